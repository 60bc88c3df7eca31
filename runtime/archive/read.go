package archive

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/archive/columnar"
	"github.com/penstock-sql/penstock/runtime/archive/store"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Reader returns what load.Options needs for loads that read an archive. dir is the project's folder.
func Reader(dir string) load.ArchiveReader {
	return func(ctx context.Context, s *session.Session, query load.ArchiveQuery) (*load.ArchivedRows, error) {
		known, from, err := locate(ctx, s, dir, query.Job)
		if err != nil {
			return nil, err
		}
		if known.ID == "" {
			// A new database must not take the archive for empty.
			found, err := readCatalog(ctx, from)
			if err != nil {
				return nil, err
			}
			return nil, checkAttached(known, found, from, query.Job)
		}
		slices.Sort(query.Files)
		files := slices.DeleteFunc(slices.Clone(known.Files), func(file File) bool {
			_, wanted := slices.BinarySearch(query.Files, file.Name)
			return !wanted
		})
		all, columns := query.Job.Archiving.Columns, make([]manifest.StoredColumn, len(query.Columns))
		for i, name := range query.Columns {
			columns[i] = all[slices.IndexFunc(all, func(c manifest.StoredColumn) bool { return c.Name == name })]
			if err := checkValues(known.column(name), files, slices.Contains(query.Required, name)); err != nil {
				return nil, err
			}
		}
		return rowsOf(known, from, files, columns, query.Job.Archiving.Read)
	}
}

func (f File) column(id int) *columnar.Column {
	if at := slices.IndexFunc(f.Columns, func(c columnar.Column) bool { return c.ID == id }); at >= 0 {
		return &f.Columns[at]
	}
	return nil
}

// checkValues refuses to read as NULL what is not.
func checkValues(c column, files []File, required bool) error {
	for _, file := range files {
		switch stored := file.column(c.ID); {
		case stored == nil && c.Unknown:
			return fmt.Errorf("%s is older than column %s, whose values only the table can compute; restore its rows, and archive them again", file.Name, c.Name)
		case required && (stored == nil && c.Fill == nil || stored != nil && stored.Nulls > 0):
			return fmt.Errorf("%s has rows with no value in column %s, on whose NOT NULL this load relies; drop that, or restore the rows and fill them in", file.Name, c.Name)
		}
	}
	return nil
}

// rowsOf reads files as the table's columns are now.
func rowsOf(known *catalog, from store.Store, files []File, columns []manifest.StoredColumn, limits manifest.Reading) (*load.ArchivedRows, error) {
	format, header, trailer := columnar.Binary, columnar.Header, columnar.Trailer
	wanted := make([]columnar.Wanted, len(columns))
	for i, now := range columns {
		c := known.column(now.Name)
		wanted[i] = columnar.Wanted{ID: c.ID, Fill: c.Fill}
		for _, file := range files {
			was := file.column(c.ID)
			if was != nil && !converts(*was, columnar.Column{Type: c.Type, Stored: now.Stored}) {
				return nil, fmt.Errorf("%s has column %s as %s, which Penstock cannot turn into %s; change it back, restore, and then change it again", file.Name, c.Name, was.Type, c.Type)
			}
			if was == nil && c.Fill != nil || was != nil && unlimited(was.Stored) != unlimited(now.Stored) {
				format, header, trailer = columnar.Text, nil, nil
			}
		}
	}
	return &load.ArchivedRows{Text: format == columnar.Text, Write: func(ctx context.Context, to io.Writer) error {
		if _, err := to.Write(header); err != nil {
			return err
		}
		open := func(ctx context.Context, file File) (*os.File, error) { return fetch(ctx, from, file) }
		if err := inGroups(ctx, files, limits, open, func(file File, opened *os.File) error {
			if err := columnar.Read(to, opened, file.Bytes, wanted, format); err != nil {
				return fmt.Errorf("%s/%s: %w", from, file.Name, err)
			}
			return nil
		}); err != nil {
			return err
		}
		_, err := to.Write(trailer)
		return err
	}}, nil
}

func unlimited(stored string) string { return strings.Split(stored, "(")[0] }

// widenings lists, by a column's former kind, those that read its text as ALTER TABLE would convert it.
var widenings = map[string][]string{
	"smallint": numbers, "integer": numbers, "bigint": numbers, "numeric": {"text"},
	"date": {"timestamp without time zone", "timestamp with time zone", "text"}, "timestamp without time zone": {"timestamp with time zone"},
	"json": {"jsonb", "text"}, "jsonb": {"json", "text"}, "uuid": {"text"},
}

var numbers = []string{"smallint", "integer", "bigint", "numeric", "double precision", "text"}

func converts(was, now columnar.Column) bool {
	kind := func(c columnar.Column) string {
		// Their cast to text is not their text.
		if base := unlimited(c.Type); base == "character" || base == "bpchar" || base == "inet" {
			return base
		}
		return unlimited(c.Stored)
	}
	return kind(was) == kind(now) || kind(was) == "text" || slices.Contains(widenings[kind(was)], kind(now))
}
