package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/outbound"
	"github.com/penstock-sql/penstock/runtime/rewrite"
	"github.com/penstock-sql/penstock/runtime/service"
)

// serving is the flags of the commands that keep running.
type serving struct {
	Listen  string  `placeholder:"ADDRESS" help:"Serve /metrics and /healthz there, such as 127.0.0.1:9187."`
	Timeout timeout `embed:""`
}

// serve runs a service until it is told to stop. Each worker may need so many connections.
func (c *serving) serve(ctx context.Context, s *Session, chosen *selection, options load.Options, connections int, run func(*service.Service) error) error {
	if err := c.Timeout.apply(&options); err != nil {
		return err
	}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, nil)
	if s.JSON {
		handler = slog.NewJSONHandler(os.Stderr, nil)
	}
	served := &service.Service{Log: slog.New(handler), Open: s.project}
	options.Observe = served.Observe
	project, usual, err := chosen.prepare(ctx, s, &options)
	if err != nil {
		return err
	}
	config := usual.Config()
	config.MaxConns = int32(connections*project.Workers(options) + 2) //nolint:gosec // Workers are far below 2³⁰.
	usual.Reset()
	if served.Pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	defer served.Pool.Close()
	options.Observe = nil
	served.Options, served.RunJob = options, s.jobRunner(served.Pool)
	if c.Listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
		if err != nil {
			return err
		}
		server := &http.Server{Handler: served.Handler(), ReadHeaderTimeout: 5 * time.Second}
		defer server.Close()
		served.Log.Info("listening", "address", listener.Addr().String())
		go func() { _ = server.Serve(listener) }() // it ends when it is closed
	}
	return run(served)
}

func (s *Session) jobRunner(pool *pgxpool.Pool) func(context.Context, *load.Project, *manifest.Job, load.Options) error {
	return func(ctx context.Context, p *load.Project, job *manifest.Job, o load.Options) (err error) {
		var request load.Request
		switch job.Kind {
		case manifest.Outbound:
			_, err = outbound.Run(ctx, pool, p, job.Name, outbound.Options{Dir: s.Dir, Routines: s.program.Routines, Workers: p.Workers(o), Observe: o.Observe})
		case manifest.Archive:
			request, err = archive.Run(ctx, pool, p, job.Name, archive.Options{Kind: archive.Move, Dir: s.Dir, Workers: p.Workers(o), Observe: o.Observe})
		case manifest.Rewrite:
			request, err = rewrite.Run(ctx, pool, p, job.Name, rewrite.Options{Workers: p.Workers(o), Observe: o.Observe})
		default:
			err = errors.New("a migration is not run on a schedule")
		}
		if request.ID != 0 {
			o.Observe(load.Progress{Load: job.Name, Finished: &request})
		}
		return err
	}
}

type watchCommand struct {
	Selection selection     `embed:""`
	Mode      string        `placeholder:"MODE" help:"A processing mode for every delta."`
	Interval  time.Duration `default:"1m" help:"How often to run the loads whose changes no trigger shows."`
	Serving   serving       `embed:""`
}

func (watchCommand) Help() string {
	return Example("Runs each load's delta as soon as a change commits, until it is stopped. It outlives a restart of the server.",
		"penstock watch --listen 127.0.0.1:9187",
		"penstock watch sales_fact+")
}

func (c *watchCommand) Run(ctx context.Context, s *Session) error {
	if c.Interval <= 0 {
		return Usagef("--interval must be longer than 0")
	}
	return c.Serving.serve(ctx, s, &c.Selection, load.Options{Mode: c.Mode}, 3, func(served *service.Service) error { return served.Watch(ctx, c.Interval) })
}

type workerCommand struct {
	Workers workers `embed:""`
	Serving serving `embed:""`
}

func (workerCommand) Help() string {
	return Example("Serves the requests of run --detach and of each schedule, until it is stopped. Start as many as you like, on any machines.",
		"penstock worker --listen 127.0.0.1:9187")
}

func (c *workerCommand) Run(ctx context.Context, s *Session) error {
	project, err := s.project()
	if err == nil && slices.ContainsFunc(project.Manifest.Jobs, func(job manifest.Job) bool { return job.Schedule != "" && job.Sink != nil && job.Sink.Function != "" }) {
		err = s.needRoutines(ctx)
	}
	if err != nil {
		return err
	}
	return c.Serving.serve(ctx, s, &selection{Workers: c.Workers}, load.Options{}, 5, func(served *service.Service) error { return served.Work(ctx) })
}
