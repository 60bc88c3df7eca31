package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/penstock-sql/penstock/generator"
	"github.com/penstock-sql/penstock/generator/gocode"
	"github.com/penstock-sql/penstock/generator/gomodule"
	"github.com/penstock-sql/penstock/runtime/cli"
)

// goSetup is what routines need outside gen/. It is empty for a project with none.
type goSetup struct {
	module *gomodule.Module
	// files holds new stubs, and go.mod and go.sum if they change, by path from the project.
	files       map[string]string
	moduleEdits bool
}

// addGo adds the Go files of gen/ to result.
func addGo(dir string, result *generator.Result) (setup goSetup, err error) {
	if len(result.GoLoads) == 0 {
		return setup, nil
	}
	if setup.module, err = gomodule.Find(dir); err != nil {
		return setup, err
	}
	gen, err := gocode.Gen(setup.module.Import, result.GoLoads, result.Files)
	if err != nil {
		return setup, cli.Usagef("%v", err)
	}
	maps.Copy(result.Files, gen)
	if setup.files, err = setup.module.Edits(); err != nil {
		return setup, err
	}
	setup.moduleEdits = len(setup.files) > 0
	stubs, err := gocode.Stubs(dir, setup.module.Import, result.GoLoads)
	for name, text := range stubs {
		setup.files[filepath.Join(gocode.RoutinesDir, name)] = text
	}
	return setup, err
}

func (g goSetup) paths() []string { return slices.Sorted(maps.Keys(g.files)) }

func (g goSetup) apply(ctx context.Context, s *cli.Session) error {
	if g.module == nil {
		return nil
	}
	for _, name := range g.paths() {
		path := filepath.Join(s.Dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if err == nil {
			err = renameio.WriteFile(path, []byte(g.files[name]), 0o666, renameio.WithTempDir(filepath.Dir(path)))
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", name, err)
		}
		s.Printf("wrote %s", name)
	}
	if err := g.module.Unpack(ctx); err != nil || !g.moduleEdits {
		return err
	}
	if err := g.module.Settle(ctx); err != nil {
		s.Warnf("warning: go.mod may need `go mod tidy`: %v", err)
	}
	return nil
}

// findProject serves //go:generate, which runs in the folder of the file that has the line.
func findProject(s *cli.Session) {
	if s.Dir != "." || os.Getenv("GOFILE") == "" {
		return
	}
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, definitions := range []string{"loads", "jobs"} {
			if info, err := os.Stat(filepath.Join(dir, definitions)); err == nil && info.IsDir() {
				s.Dir = dir
				return
			}
		}
	}
}
