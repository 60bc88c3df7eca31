package rewrite

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

const (
	// A table of fewer bytes does not repay more connections.
	worthSharing = 8 << 20
	// With several ranges each, readers finish at about the same time.
	rangesPerReader = 3
)

var errNoReader = errors.New("no connection is free")

// hold copies the kept rows into files that have no name, in the table's order.
func (r *rewrite) hold(ctx context.Context, readers []*session.Session, pages int64) error {
	r.observe(load.Progress{Step: "hold"})
	for range rangesPerReader*(len(readers)-1) + 1 {
		spool, err := job.Spool()
		if err != nil {
			return err
		}
		r.held = append(r.held, spool)
	}
	count := int64(len(r.held))
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range readers {
		group.Go(func() error {
			for part := taken.Add(1); part <= count; part = taken.Add(1) {
				if err := s.Call(ctx, "begin_package(%d, 1, %d, %d)", part, pages*(part-1)/count, pages*part/count); err != nil {
					return err
				}
				if err := s.CopyOut(ctx, r.script.Step("hold")[0].SQL, io.NewOffsetWriter(r.held[part-1], 0)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *rewrite) release() {
	for _, spool := range r.held {
		_ = spool.Close() // it has no name, and is not read again
	}
	r.held = nil
}

// holdAhead reads on several connections, which it can do only while readers are let in.
// It never waits for a lock, so it cannot deadlock with a transaction that has read
// the table and now wants to write. Where the table is in use, it leaves nothing held.
func (r *rewrite) holdAhead(ctx context.Context, chosen choice) error {
	w, err := r.way(ctx, chosen.method)
	if err != nil || !r.inOnePiece(chosen) || r.Workers < 2 || chosen.size.Rows < worthSharing ||
		slices.ContainsFunc(w.detours, shape.Detour.ForcesRowSecurity) || w.findings != nil {
		return err
	}
	all := "LOCK " + strings.Join(w.tables, ", ") + " IN " + string(job.NoReaders) + " MODE NOWAIT"
	err = r.Attempt(ctx, func() error {
		if err := r.Exec(ctx, "SAVEPOINT unused", all, "ROLLBACK TO unused", "LOCK "+r.table+" IN "+string(job.NoRowLocks)+" MODE NOWAIT"); err != nil {
			return err
		}
		if err := r.shareReading(ctx); err != nil {
			return err
		}
		return r.Exec(ctx, all)
	})
	if session.State(err) == "55P03" || errors.Is(err, errNoReader) {
		r.release()
		return ctx.Err()
	}
	return err
}

// shareReading gives the readers one snapshot, since the condition may read other tables.
func (r *rewrite) shareReading(ctx context.Context) error {
	var readers []*session.Session
	snapshot := "SELECT pg_export_snapshot() AS snapshot"
	for range r.Workers {
		soon, cancel := context.WithTimeout(ctx, time.Second)
		s, err := session.Acquire(soon, r.pool, r.job.Name)
		if cancel(); err != nil {
			return errNoReader
		}
		defer s.Release(ctx)
		if err := s.Run(ctx, r.script, "begin"); err != nil {
			return err
		}
		// DDL that waits for this rewrite would keep its readers waiting for ever.
		if err := s.Exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SET LOCAL lock_timeout = '100ms'", snapshot); err != nil {
			return err
		}
		readers = append(readers, s)
		snapshot = "SET TRANSACTION SNAPSHOT '" + readers[0].Variables["snapshot"] + "'"
	}
	if err := r.steps(ctx, "measure"); err != nil {
		return err
	}
	pages := r.Number("pages")
	var tally errgroup.Group
	tally.Go(func() error { return r.Run(ctx, r.script, "tally") })
	return errors.Join(r.hold(ctx, readers, pages), tally.Wait())
}
