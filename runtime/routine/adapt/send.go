package adapt

import (
	"context"
	"fmt"

	"github.com/penstock-sql/penstock/runtime/routine"
	"github.com/penstock-sql/penstock/runtime/routine/codec"
)

// Send adapts the routine of an outbound job.
func Send[Row any](function func(context.Context, *routine.Delivery[Row]) error, input []Field[Row]) routine.Step {
	return func(ctx context.Context, in routine.Batch, _ []string) (_ routine.Result, err error) {
		fields, err := place(input, in.Columns, nil)
		if err != nil {
			return routine.Result{}, err
		}
		var memory codec.Memory
		rows := make([]*Row, len(in.Rows))
		for i, values := range in.Rows {
			if values == nil {
				continue
			}
			rows[i] = new(Row)
			if err := decodeRow(&memory, fields, values, i, rows[i]); err != nil {
				return routine.Result{}, err
			}
		}
		delivery := &routine.Delivery[Row]{Job: in.Load, Number: in.Number, Key: in.Key}
		for ; len(rows) > 0; rows = rows[2:] {
			delivery.Changes = append(delivery.Changes, routine.Change[Row]{Old: rows[0], New: rows[1]})
		}
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, authorsStack())
			}
		}()
		return routine.Result{}, function(ctx, delivery)
	}
}
