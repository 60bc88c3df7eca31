package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// pagesAtOnce makes a package long enough to repay its commit, and short enough
// that workers end together.
const pagesAtOnce = 4096

// copying is a table that is being copied whole.
type copying struct {
	*table
	pages int64
	// staged is set where its rows cannot go straight into the target.
	staged     bool
	left, rows atomic.Int64
}

// task is work for a lane that has a reader.
type task func(context.Context, lane) error

// copy replaces the tables' rows. A table gets its pointer once all its packages have
// committed. The workers begin with the other tasks.
func (sn *snapshot) copy(ctx context.Context, tables []*table, tasks ...task) error {
	copies := make([]*copying, len(tables))
	for i, t := range tables {
		if err := sn.readers[0].Run(ctx, t.script, "split"); err != nil {
			return t.blame(err)
		}
		copies[i] = &copying{table: t, pages: sn.readers[0].Number("units")}
	}
	slices.SortStableFunc(copies, func(a, b *copying) int { return cmp.Compare(b.pages, a.pages) })
	if err := sn.spread(ctx, "clear", sn.Workers, len(copies), func(ctx context.Context, _ lane, i int) error {
		return copies[i].blame(sn.write(ctx, func(s *session.Session) error { return sn.clear(ctx, s, copies[i]) }))
	}); err != nil {
		return err
	}
	for _, c := range copies {
		for first := int64(0); first == 0 || first < c.pages; first += pagesAtOnce {
			tasks = append(tasks, func(ctx context.Context, l lane) error { return c.blame(sn.copyPages(ctx, l, c, first)) })
			c.left.Add(1)
		}
	}
	step := "package"
	if tables == nil {
		step = "changes"
	}
	return sn.each(ctx, step, len(tasks), func(ctx context.Context, l lane, i int) error { return tasks[i](ctx, l) })
}

// clear makes a table and its work tables ready for a copy.
func (m *Migration) clear(ctx context.Context, s *session.Session, c *copying) error {
	hooks, err := shape.Hooks(ctx, s, c.Name, false)
	if err != nil {
		return err
	}
	c.staged = hooks != nil || c.Protect != ""
	if err := s.Run(ctx, c.script, "empty", "forget"); err != nil {
		return err
	}
	return m.vacate(ctx, s, c.table)
}

// vacate removes the migration's rows from a table, and truncates one that has no others.
func (m *Migration) vacate(ctx context.Context, s *session.Session, t *table) error {
	if err := m.update(ctx, s, t, "pointer = NULL, staged = NULL, rows = 0, checked_at = NULL"); err != nil {
		return err
	}
	if err := s.Run(ctx, t.script, "survey"); err != nil || !s.Is("occupied") {
		return err
	}
	if !s.Is("shared") {
		// Another tenant's first row may arrive until the table is locked.
		if err := job.LockTables(ctx, s, job.NoReaders, t.Name); err != nil {
			return err
		}
		if err := s.Run(ctx, t.script, "survey"); err != nil {
			return err
		}
	}
	step := "truncate"
	if s.Is("shared") {
		step = "delete"
	}
	return quietly(ctx, s, t, func() error { return s.Run(ctx, t.script, step) })
}

// quietly does work while the target's own triggers and rules on a table are off,
// and no foreign key can carry it to another table.
func quietly(ctx context.Context, s *session.Session, t *table, do func() error) error {
	hooks, err := shape.Hooks(ctx, s, t.Name, false)
	if err == nil && hooks != nil {
		mode := job.NoWriters
		if slices.ContainsFunc(hooks, func(hook shape.Detour) bool { return hook.Exclusive }) {
			mode = job.NoReaders
		}
		err = job.LockTables(ctx, s, mode, t.Name)
	}
	if err == nil {
		err = s.Exec(ctx, "LOCK "+t.Name+" IN ROW EXCLUSIVE MODE")
	}
	if err != nil {
		return err
	}
	keys, err := shape.ForeignKeys(ctx, s, t.Name)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if key.Incoming {
			return fmt.Errorf("%s was added to the target just now; run the command again", key.Object)
		}
	}
	return shape.Around(ctx, s, hooks, do)
}

func (sn *snapshot) copyPages(ctx context.Context, l lane, c *copying, first int64) error {
	started, step, whole := time.Now(), "copy", c.pages <= pagesAtOnce
	if c.staged {
		step = "stage"
	}
	if err := l.reader.Call(ctx, "begin_package(1, %d, %d, %d)", l.worker, first, first+pagesAtOnce); err != nil {
		return err
	}
	complete := func(s *session.Session) error {
		if c.staged {
			if err := quietly(ctx, s, c.table, func() error { return s.Run(ctx, c.script, "insert", "empty") }); err != nil {
				return err
			}
		}
		return sn.update(ctx, s, c.table, "pointer = $3, rows = $4", string(sn.found[c.Name].Pointer), strconv.FormatInt(c.rows.Load(), 10))
	}
	var rows int64
	if err := sn.write(ctx, func(s *session.Session) (err error) {
		rows, err = c.relay(ctx, l.reader, s, step)
		if c.rows.Add(rows); err != nil || !whole {
			return err
		}
		return complete(s)
	}); err != nil {
		return err
	}
	if sn.count(sn.request, l.worker, started, rows, tally{inserted: rows}); whole || c.left.Add(-1) > 0 {
		return nil
	}
	return sn.write(ctx, complete)
}
