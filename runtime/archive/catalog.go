package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/penstock-sql/penstock/runtime/archive/columnar"
	"github.com/penstock-sql/penstock/runtime/archive/store"
	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

const catalogName = "catalog.json"

// catalog describes an archive. Its JSON is the folder's catalog.
type catalog struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Table   string `json:"table"`
	// Database identifies the one that may change the folder.
	Database   string   `json:"database"`
	Columns    []column `json:"columns"`
	LastColumn int      `json:"last_column"`
	// Files are in the order of writing.
	Files []File `json:"files"`
	// unlisted names the files that this database is to delete.
	unlisted []string
}

// column is one of the table's, as penstock.archive_columns describes it.
type column struct {
	ID      int     `json:"id"`
	Name    string  `json:"name"`
	Type    string  `json:"type"`
	Fill    *string `json:"fill"`
	Unknown bool    `json:"unknown"`
}

// File is one of an archive's.
type File struct {
	Name      string            `json:"name"`
	Rows      int64             `json:"rows"`
	Bytes     int64             `json:"bytes"`
	SHA256    string            `json:"sha256"`
	WrittenAt time.Time         `json:"written_at"`
	Columns   []columnar.Column `json:"columns"`
}

// names is the set of its files, listed or not.
func (c *catalog) names() map[string]bool {
	names := map[string]bool{}
	for _, name := range c.unlisted {
		names[name] = true
	}
	for _, file := range c.Files {
		names[file.Name] = true
	}
	return names
}

// column returns the one of that name. The caller has checked that the table has it.
func (c *catalog) column(name string) column {
	return c.Columns[slices.IndexFunc(c.Columns, func(known column) bool { return known.Name == name })]
}

const catalogSQL = `
SELECT json_build_object(
  'id', a.id, 'table', source.name, 'folder', a.folder, 'last_column', a.last_column,
  'columns', CASE WHEN a.id IS NOT NULL THEN penstock.archive_columns(source.name) END,
  'database', (SELECT system_identifier || ':' || oid FROM pg_control_system(), pg_database WHERE datname = current_database()),
  'files', (SELECT coalesce(json_agg(f ORDER BY written_at, name), '[]') FROM penstock.archive_file f WHERE archive = a.id AND listed),
  'unlisted', ARRAY(SELECT name FROM penstock.archive_file WHERE archive = a.id AND NOT listed))
FROM (SELECT $1::jsonb #>> '{}') source (name), penstock.archive_of(source.name) a`

// locate reads the catalog that a session sees, whose ID is empty if there is no archive yet, and finds its files.
func locate(ctx context.Context, s *session.Session, dir string, j *manifest.Job) (*catalog, store.Store, error) {
	found := struct {
		catalog
		Folder   string
		Unlisted []string
	}{catalog: catalog{Version: columnar.Version}}
	if err := s.Decode(ctx, &found, catalogSQL, j.Tables[0].Name); err != nil {
		return nil, nil, err
	}
	found.unlisted = found.Unlisted
	files, err := storeOf(dir, j)
	if err != nil || len(found.Files) == 0 || found.Folder == folderOf(j) {
		return &found.catalog, files, err
	}
	there, err := readCatalog(ctx, files)
	if err == nil && there == nil {
		err = job.Findings{fmt.Sprintf("%s was renamed, so its archive must be too: move %s to %s", found.Table, found.Folder, files)}
	}
	return &found.catalog, files, err
}

// folderOf names an archive's folder, so that tables can share a location.
func folderOf(j *manifest.Job) string {
	return url.QueryEscape(j.Tables[0].Schema) + "." + url.QueryEscape(j.Tables[0].Table)
}

func storeOf(dir string, j *manifest.Job) (store.Store, error) {
	location, err := manifest.Expand(j.Archiving.To)
	if err != nil {
		return nil, fmt.Errorf("job %s: %w", j.Name, err)
	}
	return store.At(dir, location, folderOf(j))
}

// readCatalog returns a folder's catalog, or nil.
func readCatalog(ctx context.Context, from store.Store) (*catalog, error) {
	file, err := from.Open(ctx, catalogName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", from, err)
	}
	defer file.Close()
	var c catalog
	if err := json.NewDecoder(file).Decode(&c); err != nil || c.ID == "" ||
		slices.ContainsFunc(c.Files, func(f File) bool { return f.Name != filepath.Base(f.Name) || filepath.Ext(f.Name) != extension }) {
		return nil, fmt.Errorf("%s/%s is damaged; delete it, and the database that wrote it writes it again", from, catalogName)
	}
	if c.Version > columnar.Version {
		return nil, fmt.Errorf("%s was written by a newer Penstock", from)
	}
	return &c, nil
}

// checkAttached refuses a folder that this database does not know whole.
func checkAttached(known, found *catalog, files store.Store, j *manifest.Job) error {
	if found == nil || known.ID == "" && len(found.Files) == 0 {
		return nil
	}
	entered := known.names()
	if found.ID == known.ID && found.Database == known.Database && !slices.ContainsFunc(found.Files, func(f File) bool { return !entered[f.Name] }) {
		return nil
	}
	return job.Findings{fmt.Sprintf("%s belongs to another database, or to a later state of this one; `penstock archive %s --attach` takes it over", files, j.Name)}
}

// checkFolder requires the folder to be this database's, with all its files. It may enter a new archive.
func (a *archive) checkFolder(ctx context.Context, enter bool) (err error) {
	if a.catalog, a.store, err = locate(ctx, a.Session, a.Dir, a.job); err != nil {
		return err
	}
	found, err := readCatalog(ctx, a.store)
	if err != nil {
		return err
	}
	if err := checkAttached(a.catalog, found, a.store, a.job); err != nil {
		return err
	}
	if _, err := a.checkPresent(ctx); err != nil || !enter {
		return err
	}
	if err := a.Query(ctx, "CALL penstock.assert_no_orphan($1)", a.table); err != nil {
		return err
	}
	return a.enterArchive(ctx)
}

func (a *archive) enterArchive(ctx context.Context) error {
	if err := a.Query(ctx, `INSERT INTO penstock.archive (id, source, folder) VALUES (coalesce((penstock.archive_of($1)).id, gen_random_uuid()), $1, $2)
		ON CONFLICT (id) DO UPDATE SET folder = $2`, a.table, folderOf(a.job)); err != nil {
		return err
	}
	return a.Query(ctx, "CALL penstock.follow_table($1)", a.table)
}

// checkPresent returns the folder's names, in order.
func (a *archive) checkPresent(ctx context.Context) ([]string, error) {
	names, err := a.store.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.store, err)
	}
	slices.Sort(names)
	for _, file := range a.catalog.Files {
		if _, present := slices.BinarySearch(names, file.Name); !present {
			return nil, job.Findings{fmt.Sprintf("%s/%s is missing; bring it back, or set `to` to where the archive is now", a.store, file.Name)}
		}
	}
	return names, nil
}

// settle has the folder follow the database: first its catalog, so that this never lists a file that is gone.
func (a *archive) settle(ctx context.Context) (err error) {
	a.observe(load.Progress{Step: "catalog"})
	if a.catalog, a.store, err = locate(ctx, a.Session, a.Dir, a.job); err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(a.catalog, "", " ")
	if err != nil {
		return err
	}
	if err := a.store.Put(ctx, catalogName, bytes.NewReader(encoded), int64(len(encoded))); err != nil || len(a.catalog.unlisted) == 0 {
		return err
	}
	a.observe(load.Progress{Step: "sweep"})
	if err := a.sweep(ctx); err != nil {
		a.Rollback(ctx)
		a.observe(load.Progress{Notice: "files that no longer count stay until the next run: " + session.Describe(err)})
	}
	return ctx.Err()
}

// sweep deletes the unlisted files. Their rows' locks keep it from one that a killed run is still committing.
func (a *archive) sweep(ctx context.Context) error {
	const unlisted = `penstock.archive_file WHERE archive = ($1::jsonb #>> '{}')::uuid AND name IN (SELECT jsonb_array_elements_text($2)) AND NOT listed`
	// A request that began while one of them was listed may still read it.
	if err := a.Decode(ctx, nil, "SELECT penstock.lock_politely('{penstock.archive_reader}', '{EXCLUSIVE}') WHERE EXISTS (SELECT FROM "+unlisted+" AND rows > 0)",
		a.catalog.ID, a.catalog.unlisted); err != nil {
		return err
	}
	if err := a.Run(ctx, a.script, "begin"); err != nil {
		return err
	}
	var names []string
	if err := a.Decode(ctx, &names, "WITH gone AS (DELETE FROM "+unlisted+" RETURNING name) SELECT json_agg(name) FROM gone", a.catalog.ID, a.catalog.unlisted); err != nil {
		return err
	}
	for _, name := range names {
		if err := a.store.Delete(ctx, name); err != nil {
			return err
		}
		a.observe(load.Progress{Step: "sweep"})
	}
	return a.Exec(ctx, "COMMIT")
}
