// Package differential holds the tests that compare a load's target with its
// SELECT, over random schemas, queries and transactions.
//
//	go test ./generator/differential -run Random -v -cases 20000 -seed 1
//
// A failure is shrunk, and printed as a script.
package differential
