package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

const (
	poll = 100 * time.Millisecond
	// tendEvery is how often a worker looks at schedules and for the work of dead workers; shedEvery, at backlogs.
	tendEvery, shedEvery = time.Second, time.Minute
)

// River would wait for a job to grow old. A worker holds a lock on its job's id, so a free lock says at once that it is gone.
const (
	holdSQL   = "SELECT pg_advisory_xact_lock_shared(1886613105, ($1::bigint % 2147483647)::integer), set_config('idle_in_transaction_session_timeout', '0', true)"
	rescueSQL = `
		UPDATE penstock.river_job
		SET state = CASE WHEN attempt < max_attempts THEN 'available' ELSE 'discarded' END::penstock.river_job_state,
		    finalized_at = CASE WHEN attempt >= max_attempts THEN now() END
		WHERE id = ANY (ARRAY(SELECT id FROM penstock.river_job WHERE state = 'running' AND attempted_at < now() - interval '3 seconds'))
		  AND state = 'running' AND pg_try_advisory_xact_lock(1886613105, (id % 2147483647)::integer)`
)

type worker struct {
	*Service
	queue *queue
}

// Work serves detached and scheduled requests, and the packages of others' requests, until ctx ends.
func (s *Service) Work(ctx context.Context) (err error) {
	p, err := s.reopen()
	if err != nil {
		return err
	}
	if _, err := load.Check(ctx, s.Pool, p.WithoutLoads(), load.Options{}); err != nil {
		return err
	}
	if err := s.noteNewLoads(ctx, p); err != nil {
		return err
	}
	w, workers, width := &worker{Service: s}, river.NewWorkers(), p.Workers(s.Options)
	river.AddWorker(workers, river.WorkFunc(w.serve))
	river.AddWorker(workers, river.WorkFunc(w.assist))
	if w.queue, err = openQueue(ctx, s.Pool, int32(2*width+3), &river.Config{ //nolint:gosec // Workers are far below 2³⁰.
		Workers: workers, Queues: map[string]river.QueueConfig{requestQueue: {MaxWorkers: width}, packageQueue: {MaxWorkers: width}},
		FetchCooldown: poll / 10, FetchPollInterval: poll, JobTimeout: -1, RescueStuckJobsAfter: 365 * 24 * time.Hour,
		CompletedJobRetentionPeriod: time.Hour, ReindexerSchedule: river.NeverSchedule(), Logger: slog.New(slog.DiscardHandler),
	}); err != nil {
		return err
	}
	defer w.queue.pool.Close()
	if err := w.queue.Start(ctx); err != nil {
		return err
	}
	s.Log.Info("working", "workers", width)
	var failing bool
	for shedAt := time.Now(); ctx.Err() == nil; pause(ctx, tendEvery) {
		if time.Now().After(shedAt) {
			shedAt = time.Now().Add(shedEvery)
			p, _ = s.reopen() // it has one to keep
			load.Shed(ctx, s.Pool, p, s.options())
		}
		_, err := w.queue.pool.Exec(ctx, rescueSQL)
		if err := errors.Join(err, w.fireSchedules(ctx)); ctx.Err() == nil {
			s.reached(err, &failing)
		}
	}
	<-w.queue.Stopped()
	return nil
}

// holding does a job's work while showing that its worker is alive.
func (w *worker) holding(ctx context.Context, job int64, work func(*load.Project) error) error {
	return pgx.BeginTxFunc(ctx, w.queue.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// Unlike a portal that stays open, a simple query leaves no snapshot.
		if _, err := tx.Exec(ctx, holdSQL, pgx.QueryExecModeSimpleProtocol, job); err != nil {
			return err
		}
		p, _ := w.reopen() // it has one to keep
		return work(p)
	})
}

// serve returns an error only to have the order tried again: a request that fails by itself is logged, and is over.
func (w *worker) serve(ctx context.Context, job *river.Job[order]) error {
	return w.holding(ctx, job.ID, func(p *load.Project) error {
		o := w.options(job.Args.Loads...)
		o.Queued, o.Full, o.Mode, o.Recruit = job.Args.Queued, job.Args.Full, job.Args.Mode, w.recruit
		o.Timeout, o.Environment = cmp.Or(job.Args.Timeout, o.Timeout), cmp.Or(job.Args.Environment, o.Environment)
		requests, err := w.run(ctx, p, job.Args.Job, o)
		if ctx.Err() != nil || session.Lost(err) || session.Unreachable(err) {
			return errors.Join(ctx.Err(), err)
		} else if err == nil {
			return nil
		} else if requests == nil {
			w.Log.Error("the run failed", "loads", job.Args.Loads, "job", job.Args.Job, "error", session.Describe(err))
		}
		_, err = w.queue.pool.Exec(ctx, "UPDATE penstock.request SET state = 'failed', error = $2, finished_at = now() WHERE id = ANY ($1) AND state = 'queued'",
			slices.Collect(maps.Values(job.Args.Queued)), "it was not begun: "+session.Describe(err))
		return err
	})
}

func (w *worker) run(ctx context.Context, p *load.Project, name string, o load.Options) ([]load.Request, error) {
	if name == "" && o.Queued == nil {
		return w.runUnasked(ctx, p, o)
	} else if name == "" {
		return load.Run(ctx, w.Pool, p, o)
	}
	at := slices.IndexFunc(p.Manifest.Jobs, func(job manifest.Job) bool { return job.Name == name })
	if at < 0 {
		return nil, fmt.Errorf("this worker's gen/ has no job %s", name)
	}
	ctx, cancel := o.WithTimeout(ctx)
	defer cancel()
	return nil, w.RunJob(ctx, p, &p.Manifest.Jobs[at], o)
}

func (w *worker) recruit(ctx context.Context, offers []load.Offer) error {
	invitations := make([]river.InsertManyParams, len(offers))
	for i, offer := range offers {
		invitations[i].Args = invitation{offer}
	}
	_, err := w.queue.InsertMany(ctx, invitations)
	return err
}

func (w *worker) assist(ctx context.Context, job *river.Job[invitation]) error {
	return w.holding(ctx, job.ID, func(p *load.Project) error {
		offer := job.Args.Offer
		packages, err := load.Assist(ctx, w.Pool, p, w.options(), offer)
		if err != nil && ctx.Err() == nil {
			w.Log.Warn("packages left to the request's own worker", "load", offer.Load, "request", offer.Request, "error", session.Describe(err))
		} else if len(packages) > 0 {
			w.Log.Info("packages done", "load", offer.Load, "request", offer.Request, "packages", len(packages))
		}
		return nil
	})
}
