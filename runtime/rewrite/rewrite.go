// Package rewrite runs a job of kind rewrite: one transaction that deletes or
// converts a table's rows, in place or by drop-insert. All that hangs on the table
// is there afterwards.
package rewrite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// Kind is that of a rewrite's request, whose Mode is the method and whose Reason explains that.
const Kind load.Kind = "rewrite"

// Options choose what Run does.
type Options struct {
	// Again allows a conversion that has been made before.
	Again bool
	// Workers is how many connections may fill a fresh table and build its indexes.
	Workers int
	Observe func(load.Progress)
}

// AlreadyDone is the error of a conversion that has been made, and was not asked for again.
type AlreadyDone struct{ At time.Time }

func (e *AlreadyDone) Error() string {
	return "this conversion was made at " + e.At.Format(time.RFC3339) + "; --again repeats it"
}

type rewrite struct {
	*session.Session
	Options
	job    *manifest.Job
	script *script.Script
	table  string
	pool   *pgxpool.Pool
}

func open(ctx context.Context, pool *pgxpool.Pool, p *load.Project, name string, o Options) (r *rewrite, err error) {
	r = &rewrite{Options: o, pool: pool}
	if r.job, err = job.Find(p, name, manifest.Rewrite); err != nil {
		return nil, err
	}
	if r.script, err = p.Script(r.job.Path()); err != nil {
		return nil, err
	}
	r.table = r.job.Tables[0].Name
	r.Session, err = session.Acquire(ctx, pool, name)
	return r, err
}

// Run makes the rewrite. After an error the table is as it was.
func Run(ctx context.Context, pool *pgxpool.Pool, p *load.Project, name string, o Options) (load.Request, error) {
	request := load.NewRequest(name, Kind, string(manifest.Auto))
	r, err := open(ctx, pool, p, name, o)
	if err != nil {
		return request, err
	}
	err = r.run(ctx, p, &request)
	if r.Release(ctx); err != nil {
		request.Fail(ctx, pool, err)
	}
	return request, err
}

func (r *rewrite) run(ctx context.Context, p *load.Project, request *load.Request) error {
	if err := r.check(ctx); err != nil {
		return err
	}
	if err := job.Install(ctx, r.Session, p); err != nil {
		return err
	}
	if err := request.Log(ctx, r.Session); err != nil {
		return err
	}
	if err := r.steps(ctx, "begin"); err != nil {
		return err
	}
	if err := errors.Join(job.Lock(ctx, r.Session, r.job.Name), r.Call(ctx, "join_request(%d)", request.ID)); err != nil {
		return err
	}
	chosen, err := r.choose(ctx, false)
	if err != nil {
		return err
	}
	request.Mode, request.Reason = string(chosen.method), chosen.reason
	if err := explained(r.apply(ctx, chosen, request)); err != nil {
		return err
	}
	if err := r.steps(ctx, "close"); err != nil {
		return err
	}
	if err := request.Close(ctx, r.Session); err != nil {
		return err
	}
	if err := r.Exec(ctx, "COMMIT"); err != nil {
		return err
	}
	if err := r.steps(ctx, "finish"); err != nil {
		r.observe(load.Progress{Notice: "the rewrite is done, but the table was not analysed: " + session.Describe(err)})
	}
	return nil
}

func (r *rewrite) check(ctx context.Context) error {
	if err := job.Fits(ctx, r.Session, r.job); err != nil {
		return err
	}
	return r.checkOnce(ctx)
}

func (r *rewrite) checkOnce(ctx context.Context) error {
	hasJobs, _, err := job.Installed(ctx, r.Session)
	if err != nil || !hasJobs || !r.job.Converts || r.Again {
		return err
	}
	var done *struct {
		Definition string
		At         time.Time `json:"opened_at"`
	}
	// A renamed file is the same conversion.
	if err := r.Decode(ctx, &done, `SELECT to_json(j) FROM penstock.job j WHERE kind = 'rewrite' AND (name = $1::jsonb #>> '{}' OR definition = $2::jsonb #>> '{}')
		ORDER BY definition <> $2::jsonb #>> '{}'`, r.job.Name, r.job.Definition); err != nil || done == nil {
		return err
	}
	if done.Definition != r.job.Definition {
		return fmt.Errorf("%s has run before, with another definition; --again runs this one on the table as it is now", r.job.Name)
	}
	return &AlreadyDone{done.At}
}

func (r *rewrite) apply(ctx context.Context, chosen choice, request *load.Request) error {
	if r.maySwap(chosen) {
		if swapped, err := r.swap(ctx, request); swapped || err != nil {
			return err
		}
	}
	return r.change(ctx, chosen, request)
}

func explained(err error) error {
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && refusal.Code == "23503" {
		return fmt.Errorf("the rewrite would break foreign key %s, so nothing was changed: %s", refusal.ConstraintName, session.Describe(err))
	}
	return err
}

// change takes the locks, and does the work with all that is in its way lifted.
func (r *rewrite) change(ctx context.Context, chosen choice, request *load.Request) error {
	var held way
	// What is in the way can change until it is locked.
	for {
		current, err := r.way(ctx, chosen.method)
		if err != nil {
			return err
		}
		settled := held.mode == current.mode && slices.Equal(held.tables, current.tables)
		if held = current; settled {
			break
		}
		r.observe(load.Progress{Step: "lock"})
		if err := job.LockTables(ctx, r.Session, held.mode, held.tables...); err != nil {
			return err
		}
	}
	if err := errors.Join(held.findings.Err(), r.check(ctx)); err != nil {
		return err
	}
	err := shape.Around(ctx, r.Session, held.detours, func() error {
		if err := r.write(ctx, chosen, held, request); err != nil {
			return err
		}
		return r.Run(ctx, r.script, "sequences")
	})
	if held.unproven && session.State(err) == "23503" {
		return fmt.Errorf("%w\nA key that is NOT VALID must hold too, so these rows may have broken it before", err)
	}
	return err
}

func (r *rewrite) write(ctx context.Context, chosen choice, held way, request *load.Request) error {
	if chosen.method == manifest.DropInsert {
		return r.dropInsert(ctx, chosen, held, request)
	}
	err := r.steps(ctx, "plain")
	r.count(request, r.Number("ROW_COUNT"))
	return err
}

func (r *rewrite) count(request *load.Request, affected int64) {
	if r.job.Converts {
		request.Updated = affected
	} else {
		request.Deleted = affected
	}
}

func (r *rewrite) steps(ctx context.Context, steps ...string) error {
	r.observe(load.Progress{Step: steps[0]})
	return r.Run(ctx, r.script, steps...)
}

func (r *rewrite) observe(progress load.Progress) {
	if progress.Load = r.job.Name; r.Observe != nil {
		r.Observe(progress)
	}
}
