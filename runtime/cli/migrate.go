package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/migrate"
)

type migrateCommand struct {
	Job     string         `arg:"" help:"The name of a file under jobs/."`
	Action  string         `arg:"" enum:"init,delta,final,status,unfreeze,abort" help:"One of init, delta, final, status, unfreeze and abort."`
	Replace bool           `help:"With init: clear the rows that the target already has in the migration's scope."`
	Again   bool           `help:"With init: begin anew a migration that is done."`
	Read    bool           `help:"With delta: only read the changes into staging. The next delta applies them."`
	Until   *time.Duration `placeholder:"DURATION" help:"With delta: repeat until one takes less than this."`
	Workers workers        `embed:""`
	Flags   dryRun         `embed:""`
}

func (migrateCommand) Help() string {
	return Example("init copies while the source is in use, delta catches up, and final is the downtime. After it the source refuses writes until unfreeze. abort gives up before that.",
		"penstock migrate move init",
		"penstock migrate move delta --until 2s",
		"penstock migrate move final")
}

func (c *migrateCommand) checkFlags() error {
	switch {
	case (c.Replace || c.Again) && c.Action != "init":
		return Usagef("--replace and --again belong to init")
	case (c.Read || c.Until != nil) && c.Action != "delta":
		return Usagef("--read and --until belong to delta")
	case c.Read && c.Until != nil:
		return Usagef("--read and --until cannot be used together")
	case c.Until != nil && *c.Until <= 0:
		return Usagef("--until must be longer than 0")
	}
	return nil
}

func (c *migrateCommand) Run(ctx context.Context, s *Session) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	progress, requests := s.newProgress(), []migrate.Request{}
	m, err := c.open(ctx, s, migrate.Options{Observe: progress.observe, Announce: func(event migrate.Event) {
		if event.Request != nil {
			requests, event.Message = append(requests, *event.Request), summary(event.Request)
		}
		progress.announce(c.Job + ": " + event.Message)
	}})
	if err != nil {
		return err
	}
	if c.Flags.DryRun && c.Action != "status" {
		preview, err := c.preview(ctx, m)
		progress.finish(nil)
		return s.reportFindings(s.printPreview(preview, err))
	}
	err = c.act(ctx, s, m)
	progress.finish(nil)
	s.Report("requests", requests)
	return s.reportFindings(err)
}

func (c *migrateCommand) open(ctx context.Context, s *Session, o migrate.Options) (*migrate.Migration, error) {
	options := load.Options{Observe: o.Observe}
	if err := c.Workers.apply(&options); err != nil {
		return nil, err
	}
	// A frozen source must be released even while a definition is being edited.
	project, err := s.project()
	if err != nil && (c.Action == "unfreeze" || c.Action == "abort" || c.Action == "status") {
		project, err = load.Open(s.generated())
	}
	if err != nil {
		return nil, err
	}
	found, err := job.Find(project, c.Job, manifest.Migration)
	if err != nil {
		return nil, err
	}
	if o.Source, err = s.source(ctx, found.From, project, options); err != nil {
		return nil, err
	}
	switch {
	case c.Action == "unfreeze":
	case found.To == "":
		o.Target, err = s.open(ctx, project, options)
	default:
		o.Target, err = s.source(ctx, found.To, project, options)
	}
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"status", "unfreeze", "abort"}, c.Action) {
		client, err := s.Client(ctx, found.From, "pg_dump")
		if err != nil {
			return nil, err
		}
		o.Dump = client.Command
	}
	o.Workers = options.Workers
	return migrate.Open(project, c.Job, o)
}

func (c *migrateCommand) preview(ctx context.Context, m *migrate.Migration) (*job.Preview, error) {
	switch c.Action {
	case "init":
		return m.PreviewInit(ctx, migrate.Permits{Replace: c.Replace, Again: c.Again})
	case "delta", "final":
		return m.PreviewDelta(ctx, c.Action == "final")
	default:
		return m.PreviewRelease(ctx, c.Action == "abort")
	}
}

func (c *migrateCommand) act(ctx context.Context, s *Session, m *migrate.Migration) error {
	switch {
	case c.Action == "init":
		return m.Init(ctx, migrate.Permits{Replace: c.Replace, Again: c.Again})
	case c.Read:
		return m.Read(ctx)
	case c.Until != nil:
		return m.Until(ctx, *c.Until)
	case c.Action == "delta":
		return m.Delta(ctx)
	case c.Action == "final":
		downtime, err := m.Final(ctx)
		s.Report("downtime_seconds", downtime.Seconds())
		return err
	case c.Action == "unfreeze":
		return m.Unfreeze(ctx)
	case c.Action == "abort":
		return m.Abort(ctx)
	}
	status, err := m.Status(ctx)
	if err == nil {
		s.Report("migration", status)
		s.printMigration(status)
	}
	return err
}

func requestName(r *migrate.Request) string {
	if r.Number == 0 {
		return string(r.Kind)
	}
	return fmt.Sprintf("delta %03d", r.Number)
}

func summary(r *migrate.Request) string {
	did := fmt.Sprintf("%s inserted, %s updated, %s deleted", number(r.Inserted), number(r.Updated), number(r.Deleted))
	if r.Kind == migrate.ReadKind {
		did = Count(computedRows(&r.Request), "row") + " and keys staged"
	}
	return fmt.Sprintf("%s at %s: %s (%s)", requestName(r), moment(r.StartedAt), did, elapsed(r.StartedAt, r.FinishedAt))
}

func (s *Session) printMigration(status *migrate.Status) {
	var phases []string
	for _, phase := range []migrate.Phase{migrate.NotStarted, migrate.Copying, migrate.Following, migrate.Switched, migrate.Done} {
		if phases = append(phases, string(phase)); phase == status.Phase {
			phases[len(phases)-1] = "[" + string(phase) + "]"
		}
	}
	s.Printf("%s: %s", status.Name, strings.Join(phases, " → "))
	if status.Frozen {
		s.Printf("The source is frozen.")
	}
	rows := [][]string{{"TABLE", "MODE", "ROWS", "SIZE", "BACKLOG", "CHECKED", "STATE"}}
	for _, t := range status.Tables {
		backlog := "-"
		if t.Mode == manifest.ByTrigger {
			backlog = number(t.Backlog)
		}
		rows = append(rows, []string{t.Name, string(t.Mode), number(t.Rows), size(t.Bytes), backlog, moment(t.CheckedAt), t.State})
	}
	s.Printf("")
	s.Table(rows)
	if len(status.Requests) > 0 {
		rows = [][]string{{"REQUEST", "STARTED", "ROWS", "TOOK"}}
		for _, r := range status.Requests {
			rows = append(rows, []string{requestName(&r), moment(r.StartedAt), number(r.Rows()), elapsed(r.StartedAt, r.FinishedAt)})
		}
		s.Printf("")
		s.Table(rows)
	}
	s.Printf("")
	for _, scan := range status.Scans {
		s.Printf("In the downtime, %s (%.1f s).", scan, scan.Seconds)
	}
	if status.DowntimeSeconds > 0 {
		s.Printf("Estimated downtime: %.1f s.", status.DowntimeSeconds)
	}
	if status.Next == "" {
		s.Printf("Nothing remains to be done.")
	} else {
		s.Printf("Next: penstock migrate %s %s", status.Name, status.Next)
	}
}
