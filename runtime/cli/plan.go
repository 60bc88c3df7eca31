package cli

import (
	"context"
	"errors"

	"github.com/penstock-sql/penstock/runtime/deployplan"
	"github.com/penstock-sql/penstock/runtime/load"
)

type planCommand struct {
	Loads    []string `arg:"" optional:"" name:"load" help:"As for deploy. Default: all."`
	Renames  renames  `embed:""`
	Markdown bool     `help:"Print Markdown, for a pull request."`
	SQL      bool     `help:"Print each step's statements too."`
}

func (planCommand) Help() string {
	return Example("Changes nothing. The exit status is 1 if privileges are missing or something is in the way; the plan then has the script for a DBA.",
		"penstock plan --env prod",
		"penstock plan --env prod --markdown > plan.md")
}

func (c *planCommand) Run(ctx context.Context, s *Session) error {
	if c.Markdown && s.JSON {
		return Usagef("--markdown and --json cannot be used together")
	}
	project, err := s.project()
	if err != nil {
		return err
	}
	loads, err := project.Select(c.Loads)
	if err != nil {
		return err
	}
	options := load.Options{Loads: c.Loads, Renames: c.Renames.Rename}
	if err := s.provideSettings(ctx, project, loads, &options); err != nil {
		return err
	}
	pool, err := s.open(ctx, project, options)
	if err != nil {
		return err
	}
	plan, err := deployplan.Make(ctx, pool, project, options)
	if err != nil {
		return err
	}
	s.Report("plan", plan)
	if c.Markdown {
		s.PrintText(plan.Markdown(c.SQL))
	} else {
		s.PrintText(plan.Text(c.SQL))
	}
	if len(plan.Privileges)+len(plan.Obstacles) > 0 {
		return errors.New("the deploy would fail")
	}
	return nil
}
