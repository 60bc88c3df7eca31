package job

import (
	"errors"
	"os"
	"path/filepath"
)

// Spool returns a temporary file that has no name, so that not even a crash leaves rows behind.
func Spool() (*os.File, error) {
	file, err := os.CreateTemp("", "penstock-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Rename gives a file its name, durably.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// SyncDir makes the changes to a folder's entries durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
