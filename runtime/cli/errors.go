package cli

import (
	"context"
	"slices"
	"strconv"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

type errorsCommand struct {
	List  listErrorsCommand  `cmd:"" default:"withargs" help:"List the error stack. This is the default."`
	Retry retryErrorsCommand `cmd:"" help:"Compute the loads that have errors again, in full, as after correcting a routine."`
}

type listErrorsCommand struct {
	Loads []string `arg:"" optional:"" name:"load" help:"Default: all."`
}

func (c *listErrorsCommand) stack(ctx context.Context, s *Session) ([]monitor.Error, error) {
	pool, err := s.open(ctx, nil, load.Options{})
	if err != nil {
		return nil, err
	}
	deployed, err := monitor.Deployed(ctx, pool)
	if err != nil {
		return nil, err
	}
	for _, name := range c.Loads {
		if !slices.Contains(deployed, name) {
			return nil, Usagef("no load named %q is deployed", name)
		}
	}
	return monitor.Errors(ctx, pool, c.Loads)
}

func (c *listErrorsCommand) Run(ctx context.Context, s *Session) error {
	stack, err := c.stack(ctx, s)
	if err != nil {
		return err
	}
	s.Report("errors", Listed(stack))
	if len(stack) == 0 {
		s.Printf("No errors.")
		return nil
	}
	rows := [][]string{{"LOAD", "REQUEST", "EFFECT", "REASON", "ROW"}}
	for _, e := range stack {
		effect := "stopped"
		if e.Held {
			effect = "held"
		}
		rows = append(rows, []string{e.Load, strconv.FormatInt(e.Request, 10), effect, e.Reason, string(e.Row)})
	}
	s.Table(rows)
	return nil
}

type retryErrorsCommand struct {
	Loads []string `arg:"" optional:"" name:"load" help:"Default: all."`
}

func (c *retryErrorsCommand) Run(ctx context.Context, s *Session) error {
	stack, err := (*listErrorsCommand)(c).stack(ctx, s)
	if err != nil {
		return err
	}
	if len(stack) == 0 {
		s.Report("requests", []load.Request{})
		s.Printf("No errors.")
		return nil
	}
	run := runCommand{Full: true}
	for _, e := range stack {
		run.Selection.Loads = append(run.Selection.Loads, e.Load)
	}
	// A run needs a pool of its own size.
	s.pool.Close()
	s.pool = nil
	return run.Run(ctx, s)
}
