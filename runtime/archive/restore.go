package archive

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// restore takes the newest file first: a row may refer to one that was archived after it.
func (a *archive) restore(ctx context.Context) error {
	for i, file := range slices.Backward(a.catalog.Files) {
		a.observe(load.Progress{Step: "package", Done: len(a.catalog.Files) - 1 - i, Total: len(a.catalog.Files)})
		if err := a.restoreFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// receive puts a file's rows in a temporary table while use runs.
func (a *archive) receive(ctx context.Context, file File, use func() error) error {
	step := a.script.Step("receive")
	if err := a.Exec(ctx, step[0].SQL); err != nil {
		return err
	}
	rows, err := rowsOf(a.catalog, a.store, []File{file}, a.job.Archiving.Columns, manifest.Reading{})
	if err != nil {
		return err
	}
	if err := rows.Into(ctx, a.Session, step[1].SQL); err != nil {
		return err
	}
	if err := use(); err != nil {
		return err
	}
	return a.Run(ctx, a.script, "discard")
}

func (a *archive) restoreFile(ctx context.Context, file File) error {
	// The table gives the others their default.
	known := slices.DeleteFunc(slices.Clone(a.job.Archiving.Columns), func(stored manifest.StoredColumn) bool {
		c := a.catalog.column(stored.Name)
		return c.Unknown && file.column(c.ID) == nil
	})
	written := slices.DeleteFunc(slices.Clone(known), generated)
	restored := load.Package{Worker: 1, StartedAt: time.Now()}
	var rest *draft
	if a.Where != "" {
		var err error
		if rest, err = a.enter(ctx, a.Session, known, file.Name); err != nil {
			return err
		}
		defer rest.spool.Close()
	}
	err := a.transaction(ctx, a.Session, shape.Insert, func() error {
		return a.receive(ctx, file, func() error {
			if err := a.Query(ctx, a.statement("restore", namesOf(written))); err != nil {
				return unfit(file, err)
			}
			if restored.Rows = a.Number("ROW_COUNT"); restored.Rows == 0 {
				return nil
			}
			return a.replace(ctx, file, file.Rows-restored.Rows, rest, namesOf(known))
		})
	})
	if restored.FinishedAt = time.Now(); err == nil && restored.Rows > 0 {
		a.count(restored)
	}
	return err
}

// replace unlists a file, and lists one of the rows that are left.
func (a *archive) replace(ctx context.Context, file File, left int64, rest *draft, columns string) error {
	if err := a.Query(ctx, "UPDATE penstock.archive_file SET listed = false WHERE archive = $1 AND name = $2 AND listed", a.catalog.ID, file.Name); err != nil {
		return err
	}
	if a.Number("ROW_COUNT") != 1 {
		return fmt.Errorf("another run has restored %s", file.Name)
	}
	if rest != nil {
		if err := rest.copy(ctx, a.Session, a.statement("remainder", columns)); err != nil {
			return err
		}
		left -= rest.Rows
	}
	if left != 0 {
		return fmt.Errorf("%d rows of %s would be neither restored nor kept", left, file.Name)
	}
	if rest == nil || rest.Rows == 0 {
		return nil
	}
	return a.list(ctx, a.Session, rest, file.WrittenAt)
}

func namesOf(columns []manifest.StoredColumn) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = pgx.Identifier{column.Name}.Sanitize()
	}
	return strings.Join(names, ", ")
}

func generated(column manifest.StoredColumn) bool { return column.Generated }

func unfit(file File, err error) error {
	if strings.HasPrefix(session.State(err), "23") {
		return fmt.Errorf("the table refuses a row of %s; leave it out by --where, or drop the constraint until the row is mended: %w", file.Name, err)
	}
	return fmt.Errorf("restoring %s: %w", file.Name, err)
}
