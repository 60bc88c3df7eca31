package job

import (
	"errors"
	"os"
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
