package load

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// A load with a connection is deployed in both databases. The main one commits
// the source's pointer with the target's rows, and the source then follows it. A
// crash between the two commits only delays the purge.

// sourceSession connects to a load's other database, and installs Penstock's schema there.
func (r *runner) sourceSession(ctx context.Context, load *manifest.Load) (*link, error) {
	pool := r.options.Connections[load.Connection]
	version, _, err := survey(ctx, pool)
	if err != nil {
		return nil, fmt.Errorf("connection %s: %w", load.Connection, err)
	}
	s, err := acquire(ctx, pool, load.Name)
	if err != nil {
		return nil, err
	}
	if s.remote = true; version != r.project.Manifest.Functions {
		if err = r.runScript(ctx, s, manifest.InstallFile, "install"); err != nil {
			s.Release(ctx)
			return nil, err
		}
	}
	return s, nil
}

// deploySource deploys a load's part in its other database.
func (r *runner) deploySource(ctx context.Context, main *link, load *manifest.Load) error {
	source, err := r.sourceSession(ctx, load)
	if err != nil {
		return err
	}
	defer source.Release(ctx)
	if same, err := main.SameDatabase(ctx, source.Session); err != nil {
		return err
	} else if same {
		return fmt.Errorf("connection %s is the main database; remove the load's setting source", load.Connection)
	}
	if err := source.Query(ctx, "SELECT EXISTS (SELECT FROM penstock.load WHERE name = $1 AND NOT starts_with(target, 'penstock.')) AS taken", load.Name); err != nil {
		return err
	}
	if source.Is("taken") {
		return fmt.Errorf("connection %s has a load of its own named %s; rename this one", load.Connection, load.Name)
	}
	return r.runScript(ctx, source, load.Path(manifest.Deploy), "begin", "source_deploy", "capture")
}

// follow tells the source what the main database has committed.
func (j *job) follow(ctx context.Context, l lane) error {
	if err := l.writer.Query(ctx, "SELECT remote, skipped FROM penstock.load WHERE name = $1", j.Name); err != nil {
		return err
	}
	return l.reader.Query(ctx, "SELECT penstock.follow($1, nullif($2, '')::jsonb, $3) AS news",
		j.Name, l.writer.Variables["remote"], l.writer.Variables["skipped"])
}

// followApart commits that, so that every worker's snapshot has it.
func (j *job) followApart(ctx context.Context, l lane, then ...string) error {
	if err := j.begin(ctx, l.reader, readCommitted, "lock"); err != nil {
		return err
	}
	if err := j.follow(ctx, l); err != nil {
		return err
	}
	if err := l.reader.Run(ctx, j.script, then...); err != nil {
		return err
	}
	return l.reader.Exec(ctx, "COMMIT")
}

// openSource takes the request's snapshot in the other database.
func (j *job) openSource(ctx context.Context, l lane) error {
	if err := j.followApart(ctx, l, "source_prepare"); err != nil {
		return err
	}
	if err := j.steps(ctx, l.reader, "watermark"); err != nil {
		return err
	}
	if err := j.begin(ctx, l.reader, "", "lock", "read"); err != nil {
		return err
	}
	if err := j.follow(ctx, l); err != nil {
		return err
	}
	if l.reader.Is("news") {
		return &pgconn.PgError{Code: "40001", Message: "a load of the same name is reading connection " + j.load.Connection + " for another database"}
	}
	return j.open(ctx, l.reader)
}

// closeSource moves the source's snapshot into the request, with which it will commit.
func (j *job) closeSource(ctx context.Context, l lane) error {
	if err := j.sendUnits(ctx, l); err != nil {
		return err
	}
	if err := l.reader.Run(ctx, j.script, "source_prepare"); err != nil {
		return err
	}
	if err := l.reader.Exec(ctx, "SELECT penstock.hand_over() AS remote", "COMMIT"); err != nil {
		return err
	}
	return l.writer.Query(ctx, "UPDATE penstock.request SET remote = $1 WHERE id = penstock.request_id()", l.reader.Variables["remote"])
}

// purge runs the last step where the shadow tables are.
func (j *job) purge(ctx context.Context) error {
	if j.source == nil {
		return j.steps(ctx, j.owner, "finish")
	}
	source, err := j.sourceSession(ctx, j.load)
	if err != nil {
		return err
	}
	defer source.Release(ctx)
	if err := j.followApart(ctx, lane{reader: source, writer: j.owner}); err != nil {
		return err
	}
	return j.steps(ctx, source, "finish")
}

// sendUnits gives the main database the units whose rows the packages replace.
func (j *job) sendUnits(ctx context.Context, l lane) error {
	statements := j.script.Step("send_units")
	if len(statements) == 0 {
		return nil
	}
	units, err := transferOf(statements)
	if err != nil {
		return err
	}
	return l.reader.read(ctx, units.selection, defaultLimit, false, func(rows *chunk) error {
		return l.writer.copyInto(ctx, units.table, rows.Rows)
	})
}
