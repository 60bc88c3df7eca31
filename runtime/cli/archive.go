package cli

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

type archiveCommand struct {
	Job     string  `arg:"" help:"The name of a file under jobs/."`
	Action  string  `arg:"" optional:"" help:"status lists the archive's files."`
	Restore bool    `help:"Put archived rows back in the table."`
	Where   *string `placeholder:"CONDITION" help:"With --restore: the rows to put back. Default: all."`
	Attach  bool    `help:"Take over a folder that another database wrote."`
	Adopt   bool    `help:"With --attach: also take the files that the folder's catalog lacks."`
	Workers workers `embed:""`
	Flags   dryRun  `embed:""`
}

func (archiveCommand) Help() string {
	return Example("Rows leave the table only once their file is durable and has been read back. Each load that reads the table must first choose extract_from.",
		"penstock archive old_payments --dry-run",
		"penstock archive old_payments",
		"penstock archive old_payments status",
		`penstock archive old_payments --restore --where "customer_id = 7"`)
}

func (c *archiveCommand) options(s *Session) (archive.Options, error) {
	o := archive.Options{Kind: archive.Move, Dir: s.Dir, Adopt: c.Adopt}
	switch {
	case c.Action != "" && c.Action != "status":
		return o, Usagef("after the job's name, only status may follow; did you mean --%s?", c.Action)
	case c.Action != "" && (c.Restore || c.Attach || c.Flags.DryRun), c.Attach && (c.Restore || c.Flags.DryRun):
		return o, Usagef("status and --attach go with neither each other, --restore nor --dry-run")
	case c.Where != nil && !c.Restore:
		return o, Usagef("--where belongs to --restore; the rows to archive are set in the job's file")
	case c.Adopt && !c.Attach:
		return o, Usagef("--adopt belongs to --attach")
	case c.Attach:
		o.Kind = archive.Attach
	case c.Restore:
		o.Kind = archive.Restore
	}
	if c.Where != nil {
		// An unset shell variable must not restore everything.
		if o.Where = strings.TrimRight(*c.Where, "; \t\r\n"); o.Where == "" {
			return o, Usagef("--where is empty")
		}
	}
	return o, nil
}

func (c *archiveCommand) Run(ctx context.Context, s *Session) error {
	options, err := c.options(s)
	if err != nil {
		return err
	}
	progress := s.newProgress()
	shared := load.Options{Observe: progress.observe}
	project, pool, err := s.openJob(ctx, c.Job, manifest.Archive, c.Workers, &shared)
	if err != nil {
		return err
	}
	options.Workers, options.Observe = project.Workers(shared), progress.observe
	switch {
	case c.Action != "":
		return c.status(ctx, s, pool, project)
	case c.Flags.DryRun:
		preview, err := archive.Preview(ctx, pool, project, c.Job, options)
		progress.finish(nil)
		return s.reportFindings(s.printPreview(preview, err))
	}
	request, err := archive.Run(ctx, pool, project, c.Job, options)
	progress.finish(nil)
	if s.Report("requests", []load.Request{}); request.ID != 0 {
		s.Report("requests", []load.Request{request})
	}
	if err == nil || len(request.Packages) > 0 {
		done := map[load.Kind]string{archive.Move: "archived in", archive.Restore: "restored from", archive.Attach: "attached in"}
		s.Printf("%s: %s %s %s (%s)", c.Job, Count(computedRows(&request), "row"), done[request.Kind], Count(len(request.Packages), "file"), elapsed(request.StartedAt, request.FinishedAt))
	}
	return s.reportFindings(err)
}

func (c *archiveCommand) status(ctx context.Context, s *Session, pool *pgxpool.Pool, project *load.Project) error {
	summaries, err := archive.Status(ctx, pool, project)
	for _, summary := range summaries {
		if summary.Job != c.Job {
			continue
		}
		s.Report("archive", summary)
		s.printArchive(summary)
		rows := [][]string{{"FILE", "ROWS", "SIZE", "ARCHIVED"}}
		for _, file := range summary.Files {
			rows = append(rows, []string{file.Name, number(file.Rows), size(file.Bytes), moment(file.WrittenAt)})
		}
		if len(rows) > 1 {
			s.Table(rows)
		}
	}
	return err
}

func (s *Session) printArchive(a archive.Summary) {
	switch files := Count(a.Rows, "row") + " of " + a.Table + " in " + Count(len(a.Files), "file") + " (" + size(a.Bytes) + ")"; {
	case a.Job == "":
		s.Printf("%s, for which gen/ has no job", files)
	case len(a.Files) == 0:
		s.Printf("%s: no rows of %s are archived", a.Job, a.Table)
	default:
		s.Printf("%s: %s at %s", a.Job, files, a.Location)
	}
}
