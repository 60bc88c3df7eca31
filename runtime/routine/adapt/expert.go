package adapt

import (
	"context"
	"slices"

	"github.com/penstock-sql/penstock/runtime/routine"
)

// Expert adapts an expert routine.
func Expert[In, Out any](
	function func(context.Context, *routine.Package[In], routine.Output[Out]) error, input Input[In], output []Field[Out],
) routine.Step {
	var spare spareRows[In]
	return func(ctx context.Context, in routine.Batch, columns []string) (routine.Result, error) {
		made, err := newCollector(output, columns)
		if err != nil {
			return routine.Result{}, err
		}
		rows, giveBack := spare.take(len(in.Rows))
		defer giveBack()
		c, err := input.decode(in, rows, nil)
		if err != nil {
			return routine.Result{}, err
		}
		err = c.run(ctx, func(ctx context.Context, p *routine.Package[In]) error {
			if err := function(ctx, p, func(row Out) { made.add(row, p.Position()) }); err != nil {
				return err
			}
			return made.err
		})
		result := routine.Result{Rows: made.rows}
		for i := 0; i < len(c.rows) && err == nil; i++ {
			if !c.dropped(i, &result) {
				err = c.store(i, nil)
			}
		}
		if err != nil {
			return routine.Result{}, err
		}
		return result, nil
	}
}

// rowsPerBlock is how many of an expert's rows share an allocation.
const rowsPerBlock = 256

// collector encodes each row at once, so that the routine may reuse its buffers.
type collector[Row any] struct {
	*encoder
	fields []placed[Row]
	// row holds the one in hand, which would otherwise be allocated.
	row  Row
	free [][]byte
	rows [][][]byte
	err  error
}

func newCollector[Row any](output []Field[Row], columns []string) (*collector[Row], error) {
	for _, column := range columns {
		if !slices.ContainsFunc(output, func(f Field[Row]) bool { return f.column == column }) {
			return nil, mismatch(column)
		}
	}
	fields, err := place(output, nil, columns)
	return &collector[Row]{encoder: newEncoder(), fields: fields}, err
}

func (c *collector[Row]) add(row Row, position int) {
	if c.err != nil {
		return
	}
	width := len(c.fields)
	if len(c.free) < width {
		c.free = make([][]byte, rowsPerBlock*width)
	}
	out := c.free[:width:width]
	c.row, c.free = row, c.free[width:]
	for f := range c.fields {
		field := &c.fields[f]
		value, _, err := field.encode(c.encoder, &c.row, nil)
		if err != nil {
			c.err = field.fault(position, err)
			return
		}
		out[field.to] = c.keep(value)
	}
	c.rows = append(c.rows, out)
}
