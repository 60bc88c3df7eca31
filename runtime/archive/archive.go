// Package archive runs a job of kind archive, and reads its files for loads.
//
// The catalog in the database says which files count. It changes in the same
// transaction as the table, so every snapshot finds a row in exactly one place.
// A file is entered unlisted before it is written, and deleted only while it is
// unlisted; one that this database never entered is never deleted.
package archive

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/archive/store"
	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// The kinds of request. Each package of one is a file.
const (
	// Move takes rows out of the table.
	Move load.Kind = "archive"
	// Restore puts them back.
	Restore load.Kind = "restore"
	// Attach enters a folder's files in this database's catalog.
	Attach load.Kind = "attach"
)

// Options choose what Run does.
type Options struct {
	Kind load.Kind
	// Where is a condition on the rows to Restore; empty means all.
	Where string
	// Adopt lets Attach take the files that their folder's catalog lacks.
	Adopt bool
	// Dir is the project's folder.
	Dir     string
	Workers int
	Observe func(load.Progress)
}

type archive struct {
	*session.Session
	Options
	pool    *pgxpool.Pool
	project *load.Project
	job     *manifest.Job
	script  *script.Script
	table   string
	// catalog is the database's, as it was last read.
	catalog *catalog
	store   store.Store
	// mutex guards request.
	mutex   sync.Mutex
	request load.Request
}

func open(ctx context.Context, pool *pgxpool.Pool, p *load.Project, name string, o Options) (a *archive, err error) {
	a = &archive{Options: o, pool: pool, project: p, request: load.NewRequest(name, o.Kind, "serial")}
	if a.job, err = job.Find(p, name, manifest.Archive); err != nil {
		return a, err
	}
	if a.script, err = p.Script(a.job.Path()); err != nil {
		return a, err
	}
	a.table = a.job.Tables[0].Name
	a.Session, err = session.Acquire(ctx, pool, name)
	return a, err
}

// Run makes one request. After an error, each file is either done or untouched. The pool needs two connections.
func Run(ctx context.Context, pool *pgxpool.Pool, p *load.Project, name string, o Options) (load.Request, error) {
	a, err := open(ctx, pool, p, name, o)
	if err != nil {
		return a.request, err
	}
	err = a.run(ctx)
	if a.Release(ctx); err != nil {
		a.request.Fail(ctx, pool, err)
	}
	return a.request, err
}

func (a *archive) run(ctx context.Context) error {
	if err := job.Fits(ctx, a.Session, a.job); err != nil {
		return err
	}
	if err := a.checkReaders(ctx); err != nil {
		return err
	}
	if err := job.Install(ctx, a.Session, a.project); err != nil {
		return err
	}
	if err := a.request.Log(ctx, a.Session); err != nil {
		return err
	}
	keeper, err := session.Acquire(ctx, a.pool, a.job.Name)
	if err != nil {
		return err
	}
	defer keeper.Release(ctx)
	if err := errors.Join(keeper.Run(ctx, a.script, "begin"), job.Lock(ctx, keeper, a.table), keeper.Call(ctx, "join_request(%d)", a.request.ID)); err != nil {
		return err
	}
	if a.Kind == Attach {
		err = a.attach(ctx)
	} else {
		err = a.checkFolder(ctx, true)
	}
	if err == nil {
		err = a.settle(ctx)
	}
	if err != nil {
		return err
	}
	switch a.Kind {
	case Move:
		err = a.move(ctx)
	case Restore:
		err = a.restore(ctx)
	default:
	}
	if err != nil {
		a.Rollback(ctx)
		cleanup, cancel := session.Cleanup(ctx)
		defer cancel()
		_ = a.settle(cleanup) // or else the next run does
		return err
	}
	if err := a.settle(ctx); err != nil {
		return err
	}
	return a.request.Close(ctx, a.Session)
}

// transaction does work that only moves rows, by that kind of write, and commits it.
func (a *archive) transaction(ctx context.Context, s *session.Session, write shape.Event, work func() error) error {
	if err := s.Run(ctx, a.script, "begin"); err != nil {
		return err
	}
	if err := s.Call(ctx, "join_request(%d)", a.request.ID); err != nil {
		return err
	}
	hooks, mode, err := a.hooks(ctx, s, write)
	if err != nil {
		return err
	}
	if err := job.LockTables(ctx, s, mode, a.table); err != nil {
		return err
	}
	// Only now can the table no longer change.
	locked, _, err := a.hooks(ctx, s, write)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(hooks, locked, func(x, y shape.Detour) bool { return slices.Equal(x.Restore, y.Restore) }) {
		return errors.New("a trigger, rule or policy of " + a.table + " changed just now; run the job again")
	}
	if err := job.Fits(ctx, s, a.job); err != nil {
		return err
	}
	if err := shape.Around(ctx, s, hooks, work); err != nil {
		return err
	}
	a.observe(load.Progress{Step: "commit"})
	if err := s.Query(ctx, `INSERT INTO penstock.archive_move SELECT system_identifier, pg_current_xact_id_if_assigned(), $1
		FROM pg_control_system() WHERE pg_current_xact_id_if_assigned() IS NOT NULL`, a.catalog.ID); err != nil {
		return err
	}
	return s.Exec(ctx, "COMMIT")
}

// hooks lists what of the user's would act on such a write, and the lock that lifting it takes.
func (a *archive) hooks(ctx context.Context, s *session.Session, write shape.Event) ([]shape.Detour, job.LockMode, error) {
	hooks, err := shape.Hooks(ctx, s, a.table, false)
	hooks = slices.DeleteFunc(hooks, func(hook shape.Detour) bool { return hook.Events&write == 0 })
	switch {
	case slices.ContainsFunc(hooks, func(hook shape.Detour) bool { return hook.Exclusive }):
		return hooks, job.NoReaders, err
	case len(hooks) > 0:
		return hooks, job.NoWriters, err
	}
	return hooks, job.NoAltering, err
}

var placeholder = regexp.MustCompile(`"[^"]*"|:(columns|where)\b`)

// statement returns a step's statement, with its :columns and :where filled in.
func (a *archive) statement(step, columns string) string {
	values := map[string]string{":columns": columns, ":where": "true"}
	if a.Where != "" {
		values[":where"] = "(" + a.Where + "\n)"
	}
	return placeholder.ReplaceAllStringFunc(a.script.Step(step)[0].SQL, func(found string) string {
		if value, known := values[found]; known {
			return value
		}
		return found
	})
}

func (a *archive) observe(progress load.Progress) {
	if progress.Load = a.job.Name; a.Observe != nil {
		a.Observe(progress)
	}
}

// count adds a committed file to the request.
func (a *archive) count(file load.Package) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	file.Number = len(a.request.Packages) + 1
	if a.request.Packages = append(a.request.Packages, file); a.Kind == Move {
		a.request.Deleted += file.Rows
	} else if a.Kind == Restore {
		a.request.Inserted += file.Rows
	}
}
