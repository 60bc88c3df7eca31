package archive

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/runtime/archive/columnar"
	"github.com/penstock-sql/penstock/runtime/archive/store"
	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

const extension = ".parquet"

// draft is a file that is being written.
type draft struct {
	*columnar.Writer
	name  string
	spool *os.File
}

// enter names a new file, unlisted. The session must be in no transaction, so that the name outlives a crash.
func (a *archive) enter(ctx context.Context, s *session.Session, columns []manifest.StoredColumn, replaces string) (d *draft, err error) {
	d = &draft{name: time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:12]) + extension}
	if err := s.Run(ctx, a.script, "begin"); err != nil {
		return nil, err
	}
	if err := errors.Join(s.Query(ctx, "INSERT INTO penstock.archive_file (archive, name) VALUES ($1, $2)", a.catalog.ID, d.name), s.Exec(ctx, "COMMIT")); err != nil {
		return nil, err
	}
	described := make([]columnar.Column, len(columns))
	for i, stored := range columns {
		known := a.catalog.column(stored.Name)
		described[i] = columnar.Column{ID: known.ID, Name: known.Name, Type: known.Type, Stored: stored.Stored}
	}
	if d.spool, err = job.Spool(); err != nil {
		return nil, err
	}
	if d.Writer, err = columnar.NewWriter(d.spool, described, replaces); err != nil {
		return nil, errors.Join(err, d.spool.Close())
	}
	return d, nil
}

// copy adds the rows of a COPY TO STDOUT, unbuffered so that they come one by one.
func (d *draft) copy(ctx context.Context, s *session.Session, sql string) error {
	before := d.Rows
	tag, err := s.Conn.Conn().PgConn().CopyTo(ctx, d.Writer, sql)
	if err == nil && tag.RowsAffected() != d.Rows-before {
		return fmt.Errorf("the server sent %d rows, of which %d arrived", tag.RowsAffected(), d.Rows-before)
	}
	return err
}

// list stores the file, reads it back, and has it count once the session's transaction commits.
func (a *archive) list(ctx context.Context, s *session.Session, d *draft, archivedAt time.Time) (err error) {
	file := File{Name: d.name, Rows: d.Rows, WrittenAt: archivedAt}
	if file.Columns, err = d.Close(); err != nil {
		return err
	}
	if file.SHA256, file.Bytes, err = checksum(d.spool); err != nil {
		return err
	}
	// From here on, this transaction's lock keeps a sweep off the file.
	if err := a.record(ctx, s, file); err != nil {
		return err
	}
	a.observe(load.Progress{Step: "store"})
	if err := a.store.Put(ctx, d.name, io.NewSectionReader(d.spool, 0, file.Bytes), file.Bytes); err != nil {
		return fmt.Errorf("%s/%s: %w", a.store, d.name, err)
	}
	a.observe(load.Progress{Step: "verify"})
	stored, err := fetch(ctx, a.store, file)
	if err != nil {
		return err
	}
	defer stored.Close()
	if err := d.Verify(stored, file.Bytes); err != nil {
		return fmt.Errorf("%s/%s does not read back: %w", a.store, d.name, err)
	}
	return nil
}

// record lists a file that has been entered.
func (a *archive) record(ctx context.Context, s *session.Session, file File) error {
	var listed bool
	err := s.Decode(ctx, &listed, `
		UPDATE penstock.archive_file f SET (listed, rows, bytes, sha256, columns, written_at) = (true, new.rows, new.bytes, new.sha256, new.columns, new.written_at)
		FROM jsonb_populate_record(NULL::penstock.archive_file, $2) new
		WHERE f.archive = ($1::jsonb #>> '{}')::uuid AND f.name = new.name RETURNING to_json(true)`, a.catalog.ID, file)
	if err == nil && !listed {
		return errors.New("another run has taken over this archive")
	}
	return err
}

func checksum(file *os.File) (sum string, bytes int64, err error) {
	hash := sha256.New()
	bytes, err = io.Copy(hash, io.NewSectionReader(file, 0, 1<<62))
	return hex.EncodeToString(hash.Sum(nil)), bytes, err
}

// fetch opens a file that is as the catalog says.
func fetch(ctx context.Context, from store.Store, file File) (*os.File, error) {
	opened, err := from.Open(ctx, file.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s/%s is missing", from, file.Name)
	} else if err != nil {
		return nil, fmt.Errorf("%s/%s: %w", from, file.Name, err)
	}
	sum, _, err := checksum(opened)
	if err == nil && sum != file.SHA256 {
		err = errors.New("its checksum differs from the catalog's")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s/%s is damaged: %w", from, file.Name, err), opened.Close())
	}
	return opened, nil
}
