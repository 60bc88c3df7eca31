// Package derive works out a SELECT's key and delta from its model.
//
// A delta names units: values of some output columns, such that every row that
// differs between the old result and the new has one of them. It then recomputes
// the rows of those units. Four operations, defined for every query in terms of
// each other, give all strategies:
//
//   - reach: the rows of a block's driving item that a change to another item can affect
//   - touched: the values that some outputs take in the rows that differ
//   - slice: a part of the old result and of the new, outside which the two are equal
//   - restrict: the rows whose outputs take given values
//
// Each may name too much, which costs time, and never too little.
package derive
