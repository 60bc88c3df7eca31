package routine

import "context"

// Step is a routine as the runtime calls it. It passes on rows of the given columns.
type Step func(ctx context.Context, in Batch, columns []string) (Result, error)

// Steps holds a project's routines by the names of their functions.
type Steps map[string]Step

// Batch is the rows of one package.
type Batch struct {
	// Load and Number say which package it is.
	Load    string
	Number  int
	Columns []string
	// Rows holds values in PostgreSQL's binary format, and nil for NULL. A Step
	// does not change them, and may share them with its Result.
	Rows [][][]byte
	// Groups holds the index of each semantic group's first row. It is nil where
	// each row stands alone.
	Groups []int
	// Key is set for an outbound package, whose Rows are each entry's old and new row, or nil.
	Key string
}

// Result is what a Step passes on.
type Result struct {
	Rows [][][]byte
	// From holds, for each of Rows, the index of the row that it came from. It is
	// nil after an expert routine.
	From     []int
	Rejected []Rejection
	// Release, unless nil, lets a later Step use the memory of Rows and From again.
	// Calling it is optional, and done at most once.
	Release func()
}

// Rejection is a row of the Batch that goes to the error stack.
type Rejection struct {
	Row    int
	Reason string
}

// RowError is a routine's error or panic, or a value that could not be converted.
type RowError struct {
	// Row is the index of the row, or of the first row of the group, that the
	// routine had been given last. It is -1 outside any loop over them.
	Row int
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }

func (e *RowError) Unwrap() error { return e.Err }
