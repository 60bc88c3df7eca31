package routine

import (
	"context"
	"iter"
)

// Package is the rows that one call of a routine gets. No semantic group spans
// two packages. Loop over it from one goroutine, and hand the rows to as many as
// you like. A loop ends early when the request is cancelled. The values of a row
// may be kept after the routine returns; a pointer to the row may not.
type Package[Row any] struct {
	// Load and Number say which package it is.
	Load   string
	Number int

	cancelled func() error
	rows      []Row
	starts    []int
	current   int
}

// NewPackage wraps rows, which a routine then changes in place, as in a test of
// it. groups holds the index of each group's first row; with none, each row
// stands alone.
func NewPackage[Row any](ctx context.Context, rows []Row, groups ...int) *Package[Row] {
	return &Package[Row]{cancelled: ctx.Err, rows: rows, starts: groups, current: -1}
}

// Len returns the number of rows.
func (p *Package[Row]) Len() int { return len(p.rows) }

// Rows yields each row.
func (p *Package[Row]) Rows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		outer := p.current
		for i := range p.rows {
			if p.current = i; p.cancelled() != nil || !yield(&p.rows[i]) {
				return
			}
		}
		p.current = outer
	}
}

// Groups yields the rows of each semantic group, or each row alone if the load
// has none. A group is never empty. Its rows are in no particular order, and its
// slice is yours to sort.
func (p *Package[Row]) Groups() iter.Seq[[]*Row] {
	return func(yield func([]*Row) bool) {
		outer := p.current
		rows := make([]*Row, len(p.rows))
		for i := range rows {
			rows[i] = &p.rows[i]
		}
		for group, start := 0, 0; start < len(rows); group++ {
			end := p.end(group)
			if p.current = start; p.cancelled() != nil || !yield(rows[start:end:end]) {
				return
			}
			start = end
		}
		p.current = outer
	}
}

func (p *Package[Row]) end(group int) int {
	switch {
	case len(p.starts) == 0:
		return group + 1
	case group+1 < len(p.starts):
		return p.starts[group+1]
	}
	return len(p.rows)
}

// Position returns the index of the row, or of the group's first row, that a loop
// is at or was left at. It is -1 before a loop and after a complete one.
func (p *Package[Row]) Position() int { return p.current }

// Output takes the rows that an expert routine makes.
type Output[Row any] func(Row)

// Add copies a row to the output. Call it from one goroutine at a time.
func (o Output[Row]) Add(row Row) { o(row) }
