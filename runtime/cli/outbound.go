package cli

import (
	"context"
	"strconv"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/outbound"
)

type outboundCommand struct {
	Job     string  `arg:"" help:"The name of a file under jobs/."`
	Resend  *int64  `placeholder:"REQUEST" help:"Send a kept request again, with the same content and keys, and nothing new."`
	Workers workers `embed:""`
	Flags   dryRun  `embed:""`
}

func (outboundCommand) Help() string {
	return Example("The first run sends the whole table, and later ones what has changed. After a failure, the next run begins with the package that failed.",
		"penstock outbound ledger",
		"penstock outbound ledger --resend 42")
}

func (c *outboundCommand) Run(ctx context.Context, s *Session) error {
	progress := s.newProgress()
	shared := load.Options{Observe: progress.observe}
	if err := c.Workers.apply(&shared); err != nil {
		return err
	}
	options := outbound.Options{Dir: s.Dir, Routines: s.program.Routines, Observe: func(report load.Progress) {
		if done := report.Finished; done == nil {
			progress.observe(report)
		} else if done.State == load.Done {
			progress.announce(sentSummary(done))
		}
	}}
	if c.Resend != nil {
		if options.Resend = *c.Resend; options.Resend < 1 {
			return Usagef("--resend takes the ID of a request, which `penstock requests` shows")
		}
	}
	project, err := s.project()
	if err != nil {
		return err
	}
	found, err := job.Find(project, c.Job, manifest.Outbound)
	if err == nil && found.Sink.Function != "" {
		err = s.needRoutines(ctx)
	}
	if err != nil {
		return err
	}
	options.Workers = project.Workers(shared)
	pool, err := s.open(ctx, project, shared)
	if err != nil {
		return err
	}
	if c.Flags.DryRun {
		preview, err := outbound.Preview(ctx, pool, project, c.Job, options)
		progress.finish(nil)
		return s.printPreview(preview, err)
	}
	requests, err := outbound.Run(ctx, pool, project, c.Job, options)
	progress.finish(nil)
	s.Report("requests", Listed(requests))
	return err
}

func sentSummary(r *load.Request) string {
	line := r.Name + ": request " + strconv.FormatInt(r.ID, 10) + ", " + string(r.Kind) + ", sent " + Count(computedRows(r), "change") +
		" (" + Count(len(r.Packages), "package") + ", " + elapsed(r.StartedAt, r.FinishedAt) + ")"
	if r.Reason != "" {
		line += "; " + r.Reason
	}
	return line
}
