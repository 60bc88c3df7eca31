package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// dryRun is the flag that every job takes.
type dryRun struct {
	DryRun bool `help:"Show the SQL, the row counts, the locks and the disk needed, and change nothing."`
}

// openJob finds the mistakes that need no database, and then connects.
func (s *Session) openJob(ctx context.Context, name string, kind manifest.JobKind, flag workers, options *load.Options) (*load.Project, *pgxpool.Pool, error) {
	if err := flag.apply(options); err != nil {
		return nil, nil, err
	}
	project, err := s.project()
	if err != nil {
		return nil, nil, err
	}
	if _, err := job.Find(project, name, kind); err != nil {
		return nil, nil, err
	}
	pool, err := s.open(ctx, project, *options)
	return project, pool, err
}

// printPreview fails if the real command would.
func (s *Session) printPreview(preview *job.Preview, err error) error {
	if err != nil {
		return err
	}
	preview.Findings, preview.Notes, preview.Tables = Listed(preview.Findings), Listed(preview.Notes), Listed(preview.Tables)
	preview.Locks, preview.SQL = Listed(preview.Locks), Listed(preview.SQL)
	s.Report("dry_run", preview)
	if len(preview.SQL) > 0 {
		s.PrintText(strings.Join(preview.SQL, ";\n\n") + ";\n\n")
	}
	if len(preview.Tables) > 0 {
		rows := [][]string{{"TABLE", "ROWS", "SIZE", "ACTION"}}
		for _, t := range preview.Tables {
			rows = append(rows, []string{t.Name, number(t.Rows), size(t.Bytes), t.Action})
		}
		s.Table(rows)
	}
	for _, note := range preview.Notes {
		s.Printf("%s", note)
	}
	for _, lock := range preview.Locks {
		s.Printf("lock: %s", lock)
	}
	s.Printf("disk needed: %s, besides WAL", size(preview.DiskBytes))
	s.Printf("This was a dry run: nothing was changed.")
	return preview.Findings.Err()
}

// reportFindings lists them under --json.
func (s *Session) reportFindings(err error) error {
	if findings, found := errors.AsType[job.Findings](err); found {
		s.Report("findings", findings)
	}
	return err
}

func size(bytes int64) string {
	amount, units := float64(bytes)/1024, []string{"kB", "MB", "GB", "TB"}
	for ; amount >= 1000 && len(units) > 1; units = units[1:] {
		amount /= 1024
	}
	return fmt.Sprintf("%.3g %s", amount, units[0])
}
