package load

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
)

// ArchiveReader finds archived rows by the catalog that a session sees. Package
// archive has one; this package stays free of what that needs.
type ArchiveReader func(context.Context, *session.Session, ArchiveQuery) (*ArchivedRows, error)

// ArchiveQuery asks for some columns of some files.
type ArchiveQuery struct {
	Job *manifest.Job
	manifest.Archived
	Files []string
}

// ArchivedRows is the data of one COPY.
type ArchivedRows struct {
	// Text is set where it is not in the binary format.
	Text  bool
	Write func(context.Context, io.Writer) error
}

// Into runs a script's binary COPY on the rows.
func (r *ArchivedRows) Into(ctx context.Context, s *session.Session, copyIn string) error {
	if at := strings.LastIndex(copyIn, "binary"); r.Text {
		copyIn = copyIn[:at] + "text" + copyIn[at+len("binary"):]
	}
	_, err := s.Feed(ctx, copyIn, r.Write)
	return err
}

// findUnits finds a request's work. The changes say which archived rows that takes.
func (j *job) findUnits(ctx context.Context, s *link, inParallel bool) error {
	if j.load.Archives == nil {
		return j.steps(ctx, s, "changes", "units")
	}
	if err := j.steps(ctx, s, "changes"); err != nil {
		return err
	}
	j.alone = false
	if err := j.readArchives(ctx, s, inParallel); err != nil {
		return err
	}
	return j.steps(ctx, s, "keys", "units")
}

// readArchives fills the load's tables of archived rows, as of the snapshot of s.
func (j *job) readArchives(ctx context.Context, s *link, inParallel bool) error {
	for i, archived := range j.load.Archives {
		jobs, step := j.project.Manifest.Jobs, j.script.Step(fmt.Sprint("archive_", i+1))
		query := ArchiveQuery{Job: &jobs[slices.IndexFunc(jobs, func(job manifest.Job) bool { return job.Name == archived.Job })], Archived: archived}
		if err := s.Exec(ctx, step[0].SQL); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(s.Variables["files"]), &query.Files); err != nil {
			return err
		}
		if len(query.Files) == 0 && j.Kind == Delta {
			continue
		}
		j.observe(Progress{Load: j.Name, Step: "archive"})
		rows, err := j.options.Archives(ctx, s.Session, query)
		if err == nil && len(query.Files) > 0 {
			err = j.stageArchived(ctx, s, inParallel, rows, step[1:])
		}
		if err != nil {
			return fmt.Errorf("the archive of %s: %w", query.Job.Tables[0].Name, err)
		}
	}
	return nil
}

// stageArchived runs a TRUNCATE, a COPY and an ANALYZE. Other workers see the rows only if another connection commits them.
func (j *job) stageArchived(ctx context.Context, s *link, inParallel bool, rows *ArchivedRows, statements []script.Statement) error {
	var loader *link
	if inParallel {
		loader = j.secondSession(ctx)
		j.alone = j.alone || loader == nil
	}
	if loader != nil {
		defer loader.Release(ctx)
		if err := j.begin(ctx, loader, readCommitted); err != nil {
			return err
		}
		s = loader
	}
	if err := s.Exec(ctx, statements[0].SQL); err != nil {
		return err
	}
	if err := rows.Into(ctx, s.Session, statements[1].SQL); err != nil {
		return err
	}
	if err := s.Exec(ctx, statements[2].SQL); err != nil || loader == nil {
		return err
	}
	return j.commit(ctx, loader)
}

// followArchivedTables notes a new column's value for older files, before a rewrite of its table can hide it.
func (r *runner) followArchivedTables(ctx context.Context) {
	for _, job := range r.project.Manifest.Jobs {
		if job.Kind == manifest.Archive {
			// Whatever reads the archive meets the same error.
			_, _ = r.pool.Exec(ctx, "CALL penstock.follow_table($1)", pgx.QueryExecModeExec, job.Tables[0].Name)
		}
	}
}
