// Package store keeps an archive's files, in a folder or under an S3 prefix.
package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/penstock-sql/penstock/runtime/job"
)

// Store is a flat set of named files. Its String shows no secret.
type Store interface {
	// Put is atomic, and the file is durable when it returns.
	Put(ctx context.Context, name string, content io.Reader, size int64) error
	// Open returns a file on this machine. A missing one is fs.ErrNotExist.
	Open(ctx context.Context, name string) (*os.File, error)
	// Delete also removes what a Put that was cut short left. A missing file is no error.
	Delete(ctx context.Context, name string) error
	List(ctx context.Context) ([]string, error)
	String() string
}

// At returns the store of that name within a location: an s3:// URL, or a path from dir.
func At(dir, location, name string) (Store, error) {
	switch {
	case strings.HasPrefix(strings.ToLower(location), "s3://"):
		return openBucket(location, name)
	case strings.Contains(location, "://"):
		return nil, errors.New("an archive goes to a folder or an s3:// URL")
	case filepath.IsAbs(location):
		dir = ""
	}
	return folder(filepath.Join(dir, location, name)), nil
}

type folder string

func (f folder) String() string { return string(f) }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) hidden(name string) string { return f.path("." + name + ".tmp") }

func (f folder) Put(_ context.Context, name string, content io.Reader, _ int64) error {
	if err := makeDir(string(f)); err != nil {
		return err
	}
	file, err := os.OpenFile(f.hidden(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o660)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return job.Rename(f.hidden(name), f.path(name))
}

// makeDir makes each new folder durable in its parent.
func makeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o770); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return job.SyncDir(filepath.Dir(path))
}

func (f folder) Open(_ context.Context, name string) (*os.File, error) { return os.Open(f.path(name)) }

func (f folder) Delete(_ context.Context, name string) error {
	if err := errors.Join(os.RemoveAll(f.hidden(name)), os.RemoveAll(f.path(name))); err != nil {
		return err
	}
	if err := job.SyncDir(string(f)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f folder) List(context.Context) (names []string, err error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
