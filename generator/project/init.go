package project

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

var (
	//go:embed scaffold/penstock.yaml
	exampleSettings string
	//go:embed scaffold/example.sql
	exampleLoad string
)

// Init gives dir the settings and the first load that it lacks, and returns the
// slash paths that it wrote. It overwrites nothing.
func Init(dir string) ([]string, error) {
	if err := os.MkdirAll(filepath.Join(dir, "loads"), 0o777); err != nil {
		return nil, err
	}
	present := new(reader).find(dir)
	written := []string{}
	for _, file := range []struct {
		role       role
		path, text string
	}{
		{projectSettings, "penstock.yaml", exampleSettings},
		{loadQuery, "loads/example.sql", exampleLoad},
	} {
		if slices.ContainsFunc(present, func(found definition) bool { return found.role == file.role }) {
			continue
		}
		if err := create(filepath.Join(dir, filepath.FromSlash(file.path)), file.text); err != nil {
			return written, err
		}
		written = append(written, file.path)
	}
	return written, nil
}

func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
