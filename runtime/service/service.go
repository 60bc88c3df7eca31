// Package service holds the processes that keep running: Watch, which follows
// changes as they arrive, and Work, which serves detached and scheduled requests.
package service

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

// Service is what both need. Set its fields before use.
type Service struct {
	Pool    *pgxpool.Pool
	Options load.Options
	Log     *slog.Logger
	// Open returns gen/ as it is now. It is asked again from time to time, so that a deploy needs no restart.
	Open func() (*load.Project, error)
	// RunJob runs a job that is scheduled.
	RunJob func(context.Context, *load.Project, *manifest.Job, load.Options) error

	once    sync.Once
	metrics *metrics
	project atomic.Pointer[load.Project]
	// fresh names the loads that were not deployed when it started, and have not been since.
	fresh sync.Map
	// alive is when the main loop last reached the database, in Unix nanoseconds.
	alive atomic.Int64
}

// reopen keeps the project that it has while gen/ is being written.
func (s *Service) reopen() (*load.Project, error) {
	p, err := s.Open()
	if err == nil {
		s.project.Store(p)
	} else if p = s.project.Load(); p != nil {
		err = nil
	}
	return p, err
}

// options returns those for a run, which is logged and counted.
func (s *Service) options(loads ...string) load.Options {
	o := s.Options
	o.Loads, o.Unattended = loads, true
	o.Observe = func(progress load.Progress) {
		s.Observe(progress)
		if s.Options.Observe != nil {
			s.Options.Observe(progress)
		}
	}
	return o
}

func (s *Service) noteNewLoads(ctx context.Context, p *load.Project) error {
	deployed, err := monitor.Deployed(ctx, s.Pool)
	for _, l := range p.Manifest.Loads {
		if !slices.Contains(deployed, l.Name) {
			s.fresh.Store(l.Name, true)
		}
	}
	return err
}

// runUnasked runs one load for a change or a schedule. It deploys only one that the process was
// started with: any other has been removed or renamed, or waits for a deploy that may rename.
func (s *Service) runUnasked(ctx context.Context, p *load.Project, o load.Options) ([]load.Request, error) {
	var deployed bool
	if err := s.Pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM penstock.load WHERE name = $1)", pgx.QueryExecModeExec, o.Loads[0]).Scan(&deployed); err != nil {
		return nil, err
	}
	if _, fresh := s.fresh.Load(o.Loads[0]); !deployed && !fresh {
		s.Log.Warn("not deployed, so not run", "load", o.Loads[0])
		return nil, nil
	}
	requests, err := load.Run(ctx, s.Pool, p, o)
	if deployed || err == nil {
		s.fresh.Delete(o.Loads[0])
	}
	return requests, err
}

// Observe logs and counts what a request reports.
func (s *Service) Observe(progress load.Progress) {
	r := progress.Finished
	switch {
	case progress.Notice != "":
		s.Log.Warn(progress.Notice, "load", progress.Load)
		return
	case r == nil:
		return
	case r.State == load.Done:
		s.Log.Info("request done", "load", r.Name, "request", r.ID, "kind", r.Kind, "took", r.FinishedAt.Sub(r.StartedAt).Round(time.Millisecond),
			"inserted", r.Inserted, "updated", r.Updated, "deleted", r.Deleted)
	default:
		s.Log.Error("request "+string(r.State), "load", r.Name, "request", r.ID, "error", r.Error)
	}
	s.meters().count(r)
}

// reached notes how a look at the database went, and logs only a change.
func (s *Service) reached(err error, failing *bool) {
	switch {
	case err == nil:
		if s.alive.Store(time.Now().UnixNano()); *failing {
			s.Log.Info("the database answers again")
		}
	case !*failing:
		s.Log.Error("the database does not answer; trying on", "error", err)
	}
	*failing = err != nil
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
