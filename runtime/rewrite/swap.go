package rewrite

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// A table of fewer bytes is refilled in a moment.
const worthSwapping = 8 << 20

//go:embed carried.sql
var carriedSQL string

// errGaveWay ends a swap that would hold somebody up.
var errGaveWay = errors.New("the swap gave way")

func (r *rewrite) maySwap(chosen choice) bool {
	return chosen.method == manifest.DropInsert && r.script.Step("fill") != nil && chosen.size.Rows >= worthSwapping
}

// swap is the quick way to drop-insert: other connections fill a fresh table, which takes the
// table's place. False means that nothing changed, since a writer came, or something would be lost.
func (r *rewrite) swap(ctx context.Context, request *load.Request) (bool, error) {
	err := r.Attempt(ctx, func() error { return r.trySwap(ctx, request) })
	if err == nil {
		return true, nil
	}
	cleanup, cancel := session.Cleanup(ctx)
	defer cancel()
	_ = r.aside(cleanup, r.running("abandon")) // or else the next rewrite does
	// A lock, a dependent, a privilege, a name that is taken.
	if errors.Is(err, errGaveWay) || slices.Contains([]string{"55P03", "2BP01", "42501", "42P07"}, session.State(err)) {
		return false, ctx.Err()
	}
	return false, err
}

func (r *rewrite) trySwap(ctx context.Context, request *load.Request) error {
	if err := r.Exec(ctx, "SET LOCAL penstock.lock_patience = 0"); err != nil {
		return err
	}
	if err := job.LockTables(ctx, r.Session, job.NoRowLocks, r.table); err != nil {
		return err
	}
	w, err := r.way(ctx, manifest.DropInsert)
	var carried []shape.Detour
	if err := errors.Join(err, r.check(ctx), r.Decode(ctx, &carried, carriedSQL, r.table)); err != nil {
		return err
	}
	if w.findings != nil || w.unproven || slices.ContainsFunc(w.detours, shape.Detour.ForcesRowSecurity) {
		return errGaveWay
	}
	builds := r.buildAhead(w.indexes)
	detours := slices.Concat(w.detours, carried, w.indexes)
	lifted := func(steps ...string) func() error {
		return func() error {
			if err := job.LockTables(ctx, r.Session, job.NoReaders, w.tables...); err != nil {
				return err
			}
			lifts, _ := shape.Statements(detours)
			if err := r.Exec(ctx, lifts...); err != nil {
				return err
			}
			return r.steps(ctx, steps...)
		}
	}
	if err := errors.Join(r.Exec(ctx, "SAVEPOINT rehearsal"), lifted("obstacles")(), r.Exec(ctx, "ROLLBACK TO rehearsal")); err != nil {
		return err
	}
	filledBy, err := r.fill(ctx, builds, request)
	if err != nil {
		return err
	}
	if err := r.Query(ctx, "SELECT penstock.swap_await_snapshots($1, $2, '100ms'), set_config('penstock.filled_by', $2::text, true)", r.table, filledBy); err != nil {
		return err
	}
	if err := lifted("drop", "swap")(); err != nil {
		return err
	}
	if !r.Is("swapped") {
		return errGaveWay
	}
	_, restores := shape.Statements(detours)
	return r.Exec(ctx, restores...)
}

// buildAhead takes from each index the statement that builds it, and returns these for the fresh table.
func (r *rewrite) buildAhead(indexes []shape.Detour) (builds []task) {
	on := " ON " + r.table + " USING "
	for i, index := range indexes {
		if strings.Count(index.Restore[0], on) == 1 {
			indexes[i].Restore = index.Restore[1:]
			builds = append(builds, func(ctx context.Context, s *session.Session) error {
				if len(indexes) >= r.Workers { // sharing one build costs more, and there are enough to go round
					if err := s.Exec(ctx, "SET LOCAL max_parallel_maintenance_workers = 0"); err != nil {
						return err
					}
				}
				return s.Exec(ctx, strings.Replace(index.Restore[0], on, " ON "+r.job.Fresh+" USING ", 1))
			})
		}
	}
	return builds
}

// fill returns a transaction id that comes after the rows.
func (r *rewrite) fill(ctx context.Context, builds []task, request *load.Request) (filledBy string, err error) {
	var total, kept int64
	r.observe(load.Progress{Step: "fill"})
	for _, stage := range [][]task{
		{r.running("abandon")},
		{func(ctx context.Context, s *session.Session) error {
			if err := s.Run(ctx, r.script, "storage"); err != nil {
				return err
			}
			if err := s.Exec(ctx, strings.Replace(r.script.Step("fill")[0].SQL, "\n:storage", " "+s.Variables["storage"], 1)); err != nil {
				return err
			}
			kept = s.Number("ROW_COUNT")
			return s.Run(ctx, r.script, "constrain")
		}, func(ctx context.Context, s *session.Session) error {
			err := s.Run(ctx, r.script, "tally")
			total = s.Number("total")
			return err
		}},
		builds,
		{func(ctx context.Context, s *session.Session) error {
			err := s.Run(ctx, r.script, "analyze")
			filledBy = s.Variables["filled_by"]
			return err
		}},
	} {
		if err := r.whileNobodyWaits(ctx, stage); err != nil {
			return "", err
		}
	}
	request.Deleted = total - kept
	return filledBy, nil
}

// task is work for a transaction of its own.
type task func(context.Context, *session.Session) error

func (r *rewrite) running(steps ...string) task {
	return func(ctx context.Context, s *session.Session) error { return s.Run(ctx, r.script, steps...) }
}

// aside commits a task on another connection. It must not queue behind DDL that waits for this rewrite.
func (r *rewrite) aside(ctx context.Context, work task) error {
	soon, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	s, err := session.Acquire(soon, r.pool, r.job.Name)
	if err != nil {
		return errGaveWay
	}
	defer s.Release(ctx)
	if err := errors.Join(s.Run(ctx, r.script, "begin"), s.Exec(ctx, "SET LOCAL lock_timeout = '1s'")); err != nil {
		return err
	}
	if err := work(ctx, s); err != nil {
		return err
	}
	return s.Exec(ctx, "COMMIT")
}

// whileNobodyWaits runs tasks side by side. A writer that waits has a snapshot older than the fresh rows, so the swap could not happen.
func (r *rewrite) whileNobodyWaits(ctx context.Context, tasks []task) error {
	working, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() {
		group, ctx := errgroup.WithContext(working)
		group.SetLimit(max(1, 2*r.Workers-1)) // so that no core idles while the last index is built
		for _, work := range tasks {
			group.Go(func() error { return r.aside(ctx, work) })
		}
		done <- group.Wait()
	}()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(50 * time.Millisecond):
		}
		err := r.Query(ctx, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = $1::regclass
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) AS waited_for`, r.table)
		if err == nil && r.Is("waited_for") {
			err = errGaveWay
		}
		if err != nil {
			stop()
			return cmp.Or(err, <-done)
		}
	}
}
