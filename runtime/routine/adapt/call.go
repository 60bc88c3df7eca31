// Package adapt turns an author's function into a [routine.Step]. Generated code calls it.
package adapt

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-sql/penstock/runtime/routine"
	"github.com/penstock-sql/penstock/runtime/routine/codec"
)

// Input describes the row that a routine gets.
type Input[Row any] struct {
	Verdict func(*Row) *routine.Verdict
	Fields  []Field[Row]
}

// placed is a field with the index of its column in the rows that come in, and in
// those that go out. Either is -1 where the value does not go that way.
type placed[Row any] struct {
	Field[Row]
	from, to int
}

func place[Row any](fields []Field[Row], in, out []string) ([]placed[Row], error) {
	places := make([]placed[Row], len(fields))
	for i, field := range fields {
		p := placed[Row]{field, -1, -1}
		if field.access&Read != 0 {
			if p.from = slices.Index(in, field.column); p.from < 0 {
				return nil, mismatch(field.column)
			}
		}
		if field.access&Written != 0 {
			if p.to = slices.Index(out, field.column); p.to < 0 {
				return nil, mismatch(field.column)
			}
		}
		places[i] = p
	}
	return places, nil
}

func mismatch(column string) error {
	return fmt.Errorf("the routine and the load disagree on column %s; run `penstock generate` and build again", column)
}

func (f *Field[Row]) fault(row int, err error) error {
	return &routine.RowError{Row: row, Err: fmt.Errorf("column %s: %w", f.column, err)}
}

// call is one run of a routine.
type call[Row any] struct {
	*encoder
	in      routine.Batch
	verdict func(*Row) *routine.Verdict
	fields  []placed[Row]
	rows    []Row
}

// spareRows holds the rows of calls that have ended.
type spareRows[Row any] struct{ pool sync.Pool }

// take returns count zero rows, and the function that gives them back.
func (s *spareRows[Row]) take(count int) (rows []Row, giveBack func()) {
	if spare, found := s.pool.Get().(*[]Row); found {
		rows = *spare
	}
	taken := slices.Grow(rows[:0], count)[:count]
	return taken, func() {
		clear(taken)
		s.pool.Put(&taken)
	}
}

// decode fills the rows of a routine that passes on the given columns.
func (input Input[Row]) decode(in routine.Batch, rows []Row, columns []string) (*call[Row], error) {
	fields, err := place(input.Fields, in.Columns, columns)
	if err != nil {
		return nil, err
	}
	c := &call[Row]{newEncoder(), in, input.Verdict, fields, rows}
	var memory codec.Memory
	for i, values := range in.Rows {
		if err := decodeRow(&memory, fields, values, i, &c.rows[i]); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func decodeRow[Row any](memory *codec.Memory, fields []placed[Row], values [][]byte, index int, row *Row) error {
	for f := range fields {
		if field := &fields[f]; field.from >= 0 {
			if err := field.decode(memory, values[field.from], row); err != nil {
				return field.fault(index, err)
			}
		}
	}
	return nil
}

func (c *call[Row]) run(ctx context.Context, function func(context.Context, *routine.Package[Row]) error) (err error) {
	p := routine.NewPackage(ctx, c.rows, c.in.Groups...)
	p.Load, p.Number = c.in.Load, c.in.Number
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, authorsStack())
		}
		// Cancelling ends the routine's loops, so its rows may be half done.
		if ctx.Err() != nil {
			err = ctx.Err()
		} else if _, placed := errors.AsType[*routine.RowError](err); err != nil && !placed {
			err = &routine.RowError{Row: p.Position(), Err: err}
		}
	}()
	return function(ctx, p)
}

// authorsStack returns the frames between a panic and the call of the routine.
func authorsStack() string {
	stack := string(debug.Stack())
	if _, below, found := strings.Cut(stack, "\npanic("); found {
		stack = strings.SplitAfterN(below, "\n", 3)[2]
	}
	if run := strings.Index(stack, "adapt.(*call[...]).run("); run >= 0 {
		stack = stack[:max(strings.LastIndexByte(stack[:run], '\n'), 0)]
	}
	return stack
}

// dropped reports whether a row is skipped or rejected, and records a rejection.
func (c *call[Row]) dropped(row int, result *routine.Result) bool {
	verdict := c.verdict(&c.rows[row])
	reason, rejected := verdict.Rejected()
	if rejected {
		result.Rejected = append(result.Rejected, routine.Rejection{Row: row, Reason: reason})
	}
	return rejected || verdict.Skipped()
}

var errNotWritten = errors.New("the routine changed it, but may only read it; a routine sets what its writes lists, and never a key or a group's column")

// store puts the values that the routine changed in a row into out.
func (c *call[Row]) store(row int, out [][]byte) error {
	for f := range c.fields {
		field := &c.fields[f]
		var before []byte
		if field.from >= 0 {
			before = c.in.Rows[row][field.from]
		}
		switch value, changed, err := field.encode(c.encoder, &c.rows[row], before); {
		case changed && field.to < 0:
			return field.fault(row, errNotWritten)
		case err != nil:
			return field.fault(row, err)
		case changed:
			out[field.to] = c.keep(value)
		}
	}
	return nil
}
