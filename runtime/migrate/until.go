package migrate

import (
	"context"
	"fmt"
	"time"
)

// patience is how many deltas in a row may fail to be the shortest yet.
const patience = 4

// Until repeats Delta until one takes less than goal. It fails, with the rates,
// once the deltas have stopped getting shorter.
func (m *Migration) Until(ctx context.Context, goal time.Duration) error {
	return m.following(ctx, func() error {
		var stalled []*Request
		for {
			delta, err := m.delta(ctx, ordinary)
			if err != nil || delta.Took() < goal {
				return err
			}
			if stalled = append(stalled, delta); delta.Took() < stalled[0].Took()*9/10 {
				stalled = []*Request{delta}
			} else if len(stalled) > patience {
				return stall(goal, stalled)
			}
		}
	})
}

// stall explains deltas of which the first was as short as any. Each later one
// carried what was written since the one before it began.
func stall(goal time.Duration, deltas []*Request) error {
	var rows float64
	var busy time.Duration
	newest := deltas[len(deltas)-1]
	for _, delta := range deltas[1:] {
		rows, busy = rows+float64(delta.Rows()), busy+delta.Took()
	}
	took := newest.Took().Round(time.Millisecond)
	if rows == 0 {
		return fmt.Errorf("a delta takes %s even with nothing to move, so none will take less than %s", took, goal)
	}
	return fmt.Errorf("the writers outpace the catch-up: they change %.0f rows a second, and deltas apply %.0f rows a second\n"+
		"The last %d deltas got no shorter. The latest took %s, and the goal is %s. Slow the writers, add workers, or accept a longer downtime",
		rows/newest.StartedAt.Sub(deltas[0].StartedAt).Seconds(), rows/busy.Seconds(), patience, took, goal)
}
