package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// Preview says what Run would do now, to Move or to Restore.
func Preview(ctx context.Context, pool *pgxpool.Pool, p *load.Project, name string, o Options) (*job.Preview, error) {
	a, err := open(ctx, pool, p, name, o)
	if err != nil {
		return nil, err
	}
	defer a.Release(ctx)
	preview := &job.Preview{}
	// A finding stops the real run, and here only joins the list.
	noted := func(err error) error {
		if findings, found := errors.AsType[job.Findings](err); found {
			preview.Findings = append(preview.Findings, findings...)
			return nil
		}
		return err
	}
	if err := noted(job.Fits(ctx, a.Session, a.job)); err != nil || preview.Findings != nil {
		return preview, err
	}
	if err := errors.Join(noted(a.checkReaders(ctx)), noted(a.previewFolder(ctx)), a.Run(ctx, a.script, "begin")); err != nil {
		return nil, err
	}
	write, count := shape.Delete, a.previewMove
	if a.Kind == Restore {
		write, count = shape.Insert, a.previewRestore
	}
	hooks, mode, err := a.hooks(ctx, a.Session, write)
	if err != nil {
		return nil, err
	}
	lifts, restores := shape.Statements(hooks)
	preview.SQL = lifts
	if err := noted(count(ctx, preview, hooks)); err != nil {
		return nil, err
	}
	preview.SQL = append(preview.SQL, restores...)
	waiting := map[job.LockMode]string{job.NoAltering: "only a write to one of the file's rows waits", job.NoWriters: "writers wait", job.NoReaders: "readers and writers wait"}
	preview.Locks = []string{fmt.Sprintf("%s on %s, for one file at a time: %s", mode, a.table, waiting[mode])}
	return preview, nil
}

func (a *archive) previewFolder(ctx context.Context) (err error) {
	if installed, err := hasCatalog(ctx, a.Session); err != nil {
		return err
	} else if installed {
		return a.checkFolder(ctx, false)
	}
	a.catalog = &catalog{}
	if a.store, err = storeOf(a.Dir, a.job); err != nil {
		return err
	}
	found, err := readCatalog(ctx, a.store)
	return errors.Join(err, checkAttached(a.catalog, found, a.store, a.job))
}

func (a *archive) previewMove(ctx context.Context, preview *job.Preview, hooks []shape.Detour) error {
	preview.AddSteps(a.script, "take")
	if slices.ContainsFunc(hooks, shape.Detour.ForcesRowSecurity) {
		preview.Notes = append(preview.Notes, "only the rows that the table's policies show are counted")
		if err := a.Exec(ctx, "SET LOCAL row_security = on"); err != nil {
			return err
		}
	}
	if err := a.Query(ctx, "SELECT count(*) AS rows, coalesce(sum(pg_column_size(chosen.*)), 0) AS bytes FROM (\n"+a.script.Step("chosen")[0].SQL+"\n) AS chosen"); err != nil {
		return err
	}
	preview.Tables = []job.TablePreview{{Name: a.table, Action: "archive to " + a.store.String(), Rows: a.Number("rows"), Bytes: a.Number("bytes")}}
	preview.DiskBytes = a.Number("bytes")
	preview.Notes = append(preview.Notes, "the files are compressed, and usually take a fraction of this size")
	return a.checkChosen(ctx)
}

// A row in a table takes about so many times its share of a file.
const inflation = 5

func (a *archive) previewRestore(ctx context.Context, preview *job.Preview, _ []shape.Detour) error {
	preview.SQL = append(preview.SQL, a.statement("restore", namesOf(slices.DeleteFunc(slices.Clone(a.job.Archiving.Columns), generated))))
	table := job.TablePreview{Name: a.table, Action: "restore from " + a.store.String()}
	for _, file := range a.catalog.Files {
		rows := file.Rows
		if a.Where != "" && preview.Findings == nil {
			if err := a.receive(ctx, file, func() error { return a.Query(ctx, a.statement("matching", "")) }); err != nil {
				return err
			}
			rows = a.Number("matching")
		}
		table.Rows, table.Bytes = table.Rows+rows, table.Bytes+file.Bytes*rows/file.Rows
	}
	preview.Tables, preview.DiskBytes = []job.TablePreview{table}, inflation*table.Bytes
	return nil
}
