package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

type timeout struct {
	Timeout *time.Duration `placeholder:"DURATION" help:"Fail a request that takes longer, such as 10m."`
}

func (c timeout) apply(options *load.Options) error {
	if c.Timeout != nil {
		if options.Timeout = *c.Timeout; options.Timeout <= 0 {
			return Usagef("--timeout must be longer than 0")
		}
	}
	return nil
}

type cancelCommand struct {
	Request int64 `arg:"" help:"Its ID, which penstock requests shows."`
}

func (cancelCommand) Help() string {
	return Example("What the request has not committed is undone, and its changes stay pending.", "penstock cancel 42")
}

func (c *cancelCommand) Run(ctx context.Context, s *Session) error {
	pool, err := s.open(ctx, nil, load.Options{})
	if err != nil {
		return err
	}
	state, err := load.Cancel(ctx, pool, c.Request)
	if s.Report("state", state); err == nil && state != load.Cancelled {
		return fmt.Errorf("request %d had already ended: it is %s", c.Request, state)
	} else if err == nil {
		s.Printf("request %d: cancelled", c.Request)
	}
	return err
}

type retryCommand struct {
	Request int64   `arg:"" help:"Its ID, which penstock requests shows."`
	Detach  bool    `help:"Leave it to a worker."`
	Timeout timeout `embed:""`
}

func (retryCommand) Help() string {
	return Example("Runs the load of a request that failed, was cancelled or was interrupted; in full if that was asked for.", "penstock retry 42")
}

func (c *retryCommand) Run(ctx context.Context, s *Session) error {
	project, err := s.project()
	if err != nil {
		return err
	}
	progress := s.newProgress()
	pool, err := s.open(ctx, project, load.Options{Observe: progress.observe})
	if err != nil {
		return err
	}
	requests, err := monitor.Requests(ctx, pool, monitor.Filter{ID: c.Request})
	if err != nil {
		return err
	} else if len(requests) == 0 || c.Request == 0 {
		return Usagef("there is no request %d", c.Request)
	}
	request := requests[0]
	if request.State == load.Done || request.State == load.Running || request.State == load.Queued {
		return Usagef("request %d is %s", c.Request, request.State)
	}
	for _, job := range project.Manifest.Jobs {
		if job.Name == request.Name {
			return Usagef("request %d is that of a job, which goes on where it stopped; run its command again", c.Request)
		}
	}
	run := runCommand{Selection: selection{Loads: []string{request.Name}}, Full: request.Kind == load.Full && request.Reason == "", Detach: c.Detach, Timeout: c.Timeout}
	return run.run(ctx, s, progress)
}
