// Package query reads a SELECT and prints variations of it.
//
// Parse checks a user's text. Analyze builds the one model from which keys and
// deltas are derived: blocks, their FROM items, and expressions whose columns
// are resolved, with views and CTEs seen through. Edits prints parts of that
// model by splicing the original text, so what is printed means what the user
// wrote and looks like it; the parser's own deparser guarantees neither.
//
// The model holds no types of its own making. This is the only package that
// imports pg_query.
package query
