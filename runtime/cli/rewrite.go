package cli

import (
	"context"
	"errors"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/rewrite"
)

type rewriteCommand struct {
	Job     string  `arg:"" help:"The name of a file under jobs/."`
	Again   bool    `help:"Repeat a conversion that has been made."`
	Workers workers `embed:""`
	Flags   dryRun  `embed:""`
}

func (rewriteCommand) Help() string {
	return Example("Deletes or converts a table's rows in one transaction, by drop-insert or in place. The table's own triggers do not fire.",
		"penstock rewrite purge --dry-run",
		"penstock rewrite purge")
}

func (c *rewriteCommand) Run(ctx context.Context, s *Session) error {
	progress := s.newProgress()
	shared := load.Options{Observe: progress.observe}
	project, pool, err := s.openJob(ctx, c.Job, manifest.Rewrite, c.Workers, &shared)
	if err != nil {
		return err
	}
	options := rewrite.Options{Again: c.Again, Workers: project.Workers(shared), Observe: progress.observe}
	var preview *job.Preview
	var request load.Request
	if c.Flags.DryRun {
		preview, err = rewrite.Preview(ctx, pool, project, c.Job, options)
	} else {
		request, err = rewrite.Run(ctx, pool, project, c.Job, options)
	}
	progress.finish(nil)
	s.Report("requests", []load.Request{})
	switch done, already := errors.AsType[*rewrite.AlreadyDone](err); {
	case already:
		s.Printf("%s: nothing to do: %v", c.Job, done)
		return nil
	case c.Flags.DryRun:
		return s.reportFindings(s.printPreview(preview, err))
	case request.ID != 0:
		s.Report("requests", []load.Request{request})
	}
	if err == nil {
		s.Printf("%s: %s deleted, %s converted (%s)", c.Job, Count(request.Deleted, "row"), number(request.Updated), elapsed(request.StartedAt, request.FinishedAt))
		s.Printf("  method %s, because %s", request.Mode, request.Reason)
	}
	return s.reportFindings(err)
}
