package archive

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/runtime/archive/columnar"
	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
)

// attach enters the files that the folder has and this database lacks, all or none.
func (a *archive) attach(ctx context.Context) (err error) {
	if a.catalog, a.store, err = locate(ctx, a.Session, a.Dir, a.job); err != nil {
		return err
	}
	found, err := readCatalog(ctx, a.store)
	switch {
	case err != nil:
		return err
	case found == nil:
		return job.Findings{fmt.Sprintf("%s has no %s, so there is nothing to attach", a.store, catalogName)}
	case a.catalog.ID != found.ID && len(a.catalog.Files) > 0:
		return job.Findings{fmt.Sprintf("%s has an archive already, and %s is another", a.table, a.store)}
	}
	files, err := a.newFiles(ctx, found)
	if err != nil {
		return err
	}
	if err := a.Run(ctx, a.script, "begin"); err != nil {
		return err
	}
	if err := a.takeOver(ctx, found, files); err != nil {
		return err
	}
	// It may have known them under the table's former name.
	known := a.catalog.names()
	files = slices.DeleteFunc(files, func(file File) bool { return known[file.Name] })
	var attached []load.Package
	for i, file := range files {
		a.observe(load.Progress{Step: "package", Done: i, Total: len(files)})
		started := time.Now()
		if err := a.attachFile(ctx, file); err != nil {
			return err
		}
		attached = append(attached, load.Package{Number: i + 1, Worker: 1, Rows: file.Rows, StartedAt: started, FinishedAt: time.Now()})
	}
	if err = a.Exec(ctx, "COMMIT"); err == nil {
		a.request.Packages = append(a.request.Packages, attached...)
	}
	return err
}

// newFiles lists those that this database does not know.
func (a *archive) newFiles(ctx context.Context, found *catalog) ([]File, error) {
	all, err := a.checkPresent(ctx)
	if err != nil {
		return nil, err
	}
	known, described := a.catalog.names(), found.names()
	files := slices.DeleteFunc(slices.Clone(found.Files), func(file File) bool { return known[file.Name] })
	strays := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return filepath.Ext(name) != extension || known[name] || described[name] })
	if len(strays) > 0 && !a.Adopt {
		return nil, job.Findings{fmt.Sprintf("%s has files that its catalog lacks, so a run was cut short: %s\n"+
			"Run the job once more on the database that wrote them. If that is gone, take them with --adopt, or move them away.", a.store, strings.Join(strays, ", "))}
	}
	for _, name := range strays {
		file, replaced, err := a.describe(ctx, name)
		if _, stays := slices.BinarySearch(all, replaced); err != nil {
			return nil, fmt.Errorf("%s/%s: %w", a.store, name, err)
		} else if stays {
			return nil, job.Findings{fmt.Sprintf("%s/%s is what a restore left of %s; move away the latter if the table has the restored rows, and otherwise the former", a.store, name, replaced)}
		}
		files = append(slices.DeleteFunc(files, func(f File) bool { return f.Name == replaced }), file)
	}
	return files, nil
}

func (a *archive) describe(ctx context.Context, name string) (file File, replaced string, err error) {
	opened, err := a.store.Open(ctx, name)
	if err != nil {
		return file, "", err
	}
	defer opened.Close()
	file = File{Name: name, WrittenAt: time.Now()}
	if file.SHA256, file.Bytes, err = checksum(opened); err != nil {
		return file, "", err
	}
	footer, rows, err := columnar.Describe(opened, file.Bytes)
	file.Columns, file.Rows = footer.Columns, rows
	return file, footer.Replaces, err
}

// takeOver gives the table the folder's archive. Where there are new files, their columns go by the folder's names.
func (a *archive) takeOver(ctx context.Context, found *catalog, files []File) (err error) {
	if a.catalog.ID != "" && a.catalog.ID != found.ID {
		if err := a.Query(ctx, `WITH moves AS (DELETE FROM penstock.archive_move WHERE archive = $1), files AS (DELETE FROM penstock.archive_file WHERE archive = $1)
			DELETE FROM penstock.archive WHERE id = $1`, a.catalog.ID); err != nil {
			return err
		}
	}
	if err := a.Query(ctx, "SELECT (SELECT source FROM penstock.archive WHERE id = $1 AND source <> $2 AND to_regclass(source) IS NOT NULL) AS rival", found.ID, a.table); err != nil {
		return err
	}
	if rival := a.Variables["rival"]; rival != "" {
		return job.Findings{fmt.Sprintf("%s is the archive of %s, which is another table", a.store, rival)}
	}
	if a.catalog.ID != found.ID || len(files) > 0 && found.LastColumn >= a.catalog.LastColumn {
		err = a.Decode(ctx, nil, `
			INSERT INTO penstock.archive AS a (id, source, folder, columns, last_column)
			SELECT id, $2::jsonb #>> '{}', '', columns, last_column FROM jsonb_populate_record(NULL::penstock.archive, $1)
			ON CONFLICT (id) DO UPDATE SET source = excluded.source, relation = NULL, last_column = greatest(a.last_column, excluded.last_column),
			  columns = CASE WHEN a.last_column > excluded.last_column THEN a.columns ELSE excluded.columns END`, found, a.table)
	}
	if err == nil && (len(files) > 0 || a.catalog.ID != found.ID) {
		err = a.Query(ctx, "UPDATE penstock.archive SET attached_at = clock_timestamp() WHERE id = $1", found.ID)
	}
	if err := errors.Join(err, a.enterArchive(ctx)); err != nil {
		return err
	}
	a.catalog, a.store, err = locate(ctx, a.Session, a.Dir, a.job)
	return err
}

func (a *archive) attachFile(ctx context.Context, file File) error {
	a.Variables["doubled"] = ""
	if err := a.receive(ctx, file, func() error { return a.Run(ctx, a.script, "doubled") }); err != nil {
		return err
	}
	if key := a.Variables["doubled"]; key != "" {
		return job.Findings{fmt.Sprintf("%s/%s holds %s, which %s has too; delete from the table the rows that are archived", a.store, file.Name, key, a.table)}
	}
	if err := a.Query(ctx, "INSERT INTO penstock.archive_file (archive, name) VALUES ($1, $2)", a.catalog.ID, file.Name); err != nil {
		return err
	}
	return a.record(ctx, a.Session, file)
}
