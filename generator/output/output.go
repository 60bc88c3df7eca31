// Package output brings a gen/ folder up to date, or says how it differs.
//
// Files are compared after manifest.Clean, so a checkout with CRLF is current.
// The only files ever removed are those that Penstock generated.
package output

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/renameio/v2"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Action is what a file needs.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Remove Action = "remove"
)

// Change is one file that is not as it should be.
type Change struct {
	// Path is the slash path from gen/.
	Path   string `json:"path"`
	Action Action `json:"action"`

	before, after string
}

// Changes compares the folder gen with files, whose keys are slash paths from it.
// Removals come first, since where letter case is ignored a renamed load has
// the same folder as before. The manifest comes last, so that a gen/ whose
// writing was interrupted is refused rather than run.
func Changes(gen string, files map[string]string) ([]Change, error) {
	changes, err := leftovers(gen, files)
	if err != nil {
		return nil, err
	}
	paths := slices.Sorted(maps.Keys(files))
	if i := slices.Index(paths, manifest.FileName); i >= 0 {
		paths = append(slices.Delete(paths, i, i+1), manifest.FileName)
	}
	for _, path := range paths {
		before, err := read(gen, path)
		removed := slices.ContainsFunc(changes, func(c Change) bool { return c.Action == Remove && strings.EqualFold(c.Path, path) })
		switch {
		case removed || errors.Is(err, fs.ErrNotExist):
			changes = append(changes, Change{Path: path, Action: Create, after: files[path]})
		case err != nil:
			return nil, err
		case before != manifest.Clean([]byte(files[path])):
			changes = append(changes, Change{Path: path, Action: Update, before: before, after: files[path]})
		}
	}
	return changes, nil
}

func read(gen, path string) (string, error) {
	content, err := fs.ReadFile(os.DirFS(gen), path)
	return manifest.Clean(content), err
}

// Apply makes the changes in order, each of them atomically.
func Apply(gen string, changes []Change) error {
	for _, change := range changes {
		if err := change.apply(gen); err != nil {
			return fmt.Errorf("cannot %s gen/%s: %w", change.Action, change.Path, err)
		}
	}
	return nil
}

func (c Change) apply(gen string) error {
	path := filepath.Join(gen, filepath.FromSlash(c.Path))
	folder := filepath.Dir(path)
	if c.Action != Remove {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		return renameio.WriteFile(path, []byte(c.after), 0o666, renameio.WithTempDir(folder))
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	for ; folder != filepath.Clean(gen); folder = filepath.Dir(folder) {
		if rest, err := os.ReadDir(folder); err != nil || len(rest) > 0 {
			return err
		}
		if err := os.Remove(folder); err != nil {
			return err
		}
	}
	return nil
}

// Diff returns the changes as a unified diff, with paths from the project.
func Diff(changes []Change) string {
	var diff strings.Builder
	for _, change := range changes {
		from, to := "a/gen/"+change.Path, "b/gen/"+change.Path
		if change.Action == Create {
			from = "/dev/null"
		}
		if change.Action == Remove {
			to = "/dev/null"
		}
		diff.WriteString(udiff.Unified(from, to, change.before, change.after))
	}
	return diff.String()
}
