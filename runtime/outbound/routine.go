package outbound

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/runtime/routine"
	"github.com/penstock-sql/penstock/runtime/routine/codec"
	"github.com/penstock-sql/penstock/runtime/session"
)

type routineSink struct {
	*outbound
	step routine.Step
}

func (o *outbound) routineSink() (sink, error) {
	step := o.Routines[o.job.Sink.Function]
	if step == nil {
		return nil, fmt.Errorf("it needs routine %s, which this program lacks; build gen/cmd/load again", o.job.Sink.Function)
	}
	return routineSink{o, step}, nil
}

type pendingCall struct {
	routineSink
	batch routine.Batch
}

func (r routineSink) ready(ctx context.Context, s *session.Session, p parcel) (readied, error) {
	call := &pendingCall{r, routine.Batch{Load: r.job.Name, Number: p.number, Key: p.idempotencyKey(), Columns: r.job.Sink.Columns}}
	if _, err := s.OpenCursor(ctx, "package", r.script.Step("entries")[0].SQL, session.Binary); err != nil {
		return nil, err
	}
	var memory codec.Memory
	// Each half of an entry begins with whether it has that row.
	return call, s.Fetch(ctx, "package", 0, func(values [][]byte) {
		for half := range slices.Chunk(values, len(values)/2) {
			var row [][]byte
			for i := 1; half[0][0] == 1 && i < len(half); i++ {
				if row = append(row, nil); half[i] != nil {
					row[i-1] = memory.Bytes(half[i])
				}
			}
			call.batch.Rows = append(call.batch.Rows, row)
		}
	})
}

func (c *pendingCall) send(ctx context.Context) error {
	if _, err := c.step(ctx, c.batch, nil); err != nil {
		// Not wrapped: a database error of the routine's own says nothing of this request.
		return errors.New("routine " + c.job.Sink.Function + " failed: " + err.Error())
	}
	return ctx.Err()
}

func (c *pendingCall) discard() {}
