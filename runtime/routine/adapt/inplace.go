package adapt

import (
	"context"
	"slices"
	"sync"

	"github.com/penstock-sql/penstock/runtime/routine"
)

// InPlace adapts a start or an end routine.
func InPlace[Row any](function func(context.Context, *routine.Package[Row]) error, input Input[Row]) routine.Step {
	var spare spareRows[Row]
	return func(ctx context.Context, in routine.Batch, columns []string) (routine.Result, error) {
		rows, giveBack := spare.take(len(in.Rows))
		defer giveBack()
		c, err := input.decode(in, rows, columns)
		if err != nil {
			return routine.Result{}, err
		}
		origins, err := c.origins(columns)
		if err != nil {
			return routine.Result{}, err
		}
		if err := c.run(ctx, function); err != nil {
			return routine.Result{}, err
		}
		return c.result(origins)
	}
}

// origins returns the index in the batch of each column that goes out, or -1 for one that starts as NULL.
func (c *call[Row]) origins(columns []string) ([]int, error) {
	origins := make([]int, len(columns))
	for to, column := range columns {
		if f := slices.IndexFunc(c.fields, func(p placed[Row]) bool { return p.to == to }); f >= 0 {
			origins[to] = c.fields[f].from
		} else if origins[to] = slices.Index(c.in.Columns, column); origins[to] < 0 {
			return nil, mismatch(column)
		}
	}
	return origins, nil
}

// table is the memory of a Result. Allocating it anew would cost more than all the rest.
type table struct {
	values [][]byte
	rows   [][][]byte
	from   []int
}

var tables = sync.Pool{New: func() any { return &table{from: []int{}} }}

func (c *call[Row]) result(origins []int) (routine.Result, error) {
	count, width := len(c.rows), len(origins)
	t := tables.Get().(*table)
	t.values, t.rows, t.from = slices.Grow(t.values, count*width), slices.Grow(t.rows, count), slices.Grow(t.from, count)
	result := routine.Result{Rows: t.rows, From: t.from, Release: sync.OnceFunc(func() { tables.Put(t) })}
	for i, values := range c.in.Rows {
		if c.dropped(i, &result) {
			continue
		}
		out := t.values[i*width : (i+1)*width : (i+1)*width]
		for to, from := range origins {
			if from >= 0 {
				out[to] = values[from]
			} else {
				out[to] = nil
			}
		}
		if err := c.store(i, out); err != nil {
			return routine.Result{}, err
		}
		result.Rows, result.From = append(result.Rows, out), append(result.From, i)
	}
	return result, nil
}
