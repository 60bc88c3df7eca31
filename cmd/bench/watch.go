package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

const watchedChanges, unwatchedChanges = 300, 20

// watchLatency times single changes from their commit until the target shows them, and takes that
// percentile. The baseline is the median of `penstock run` after such a change.
func watchLatency(percentile int) preparation {
	return func(ctx context.Context, b *bench) (play, error) {
		db, err := b.newDatabase(ctx, b.Sales)
		if err != nil {
			return nil, err
		}
		p, err := db.newProject(ctx, salesFact, definition(salesFact))
		if err == nil {
			err = p.catchUp(ctx)
		}
		changed := 0
		sample := func(ctx context.Context, count, percentile int, deliver func() error) (timing, error) {
			took := make([]time.Duration, count)
			for i := range took {
				// The pauses vary, so that changes do not fall in step with the watcher.
				time.Sleep(time.Duration(30+i%17) * time.Millisecond)
				changed++
				sale := 50*(changed*7919%(b.Sales/50)) + 1 // never a void one
				if _, err := db.conn.Exec(ctx, fmt.Sprintf("UPDATE src.sale SET quantity = %d WHERE sale_id = %d", 100+changed, sale)); err != nil {
					return timing{}, err
				}
				committed := time.Now()
				err := deliver()
				for arrived := false; err == nil && !arrived; time.Sleep(500 * time.Microsecond) {
					err = db.conn.QueryRow(ctx, "SELECT quantity = $1 FROM "+p.Target+" WHERE sale_id = $2", 100+changed, sale).Scan(&arrived)
					if took[i] = time.Since(committed); took[i] > time.Minute {
						err = errors.New("a change did not arrive")
					}
				}
				if err != nil {
					return timing{}, err
				}
			}
			slices.Sort(took)
			return timing{wall: took[(count-1)*percentile/100]}, nil
		}
		return func(ctx context.Context, number int) (round, error) {
			return inTurns(number, func() (timing, error) {
				return sample(ctx, unwatchedChanges, 50, func() error {
					_, err := output(p.penstock(ctx, "run"))
					return err
				})
			}, func() (timing, error) {
				watch := p.penstock(ctx, "watch")
				if err := watch.Start(); err != nil {
					return timing{}, err
				}
				_, unstarted := sample(ctx, 1, 0, func() error { return nil })
				took, err := sample(ctx, watchedChanges, percentile, func() error { return nil })
				return took, errors.Join(unstarted, err, watch.Process.Signal(syscall.SIGTERM), watch.Wait(), p.check(ctx))
			})
		}, err
	}
}
