// Package gomodule gives a project with routines a Go module that builds, and builds it.
//
// The runtime is not fetched. Its source comes out of this program into
// .penstock/, beside go.mod, and a replace directive points there.
package gomodule

import (
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// defaultPath is that of a new module. It does not depend on where the project is.
const defaultPath = "warehouse"

// Module is the Go module that a project is in, or is to be in.
type Module struct {
	// Import is the import path of the project's folder.
	Import string

	// root and dir, which are absolute, hold go.mod and the project.
	root, dir string
	file      *modfile.File
	isNew     bool
	// borrowed is unset where the module has a runtime of its own choosing.
	borrowed bool
}

// Find returns the module at or above the project in dir, or else a new one. It writes nothing.
func Find(dir string) (_ *Module, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	for root, below := dir, ""; ; root, below = filepath.Dir(root), path.Join(filepath.Base(root), below) {
		// No module above can hold a folder that has no import path. Go itself
		// ignores a go.mod in the temporary folder.
		if module.CheckImportPath(path.Join(defaultPath, below)) != nil || root != dir && root == filepath.Clean(os.TempDir()) {
			break
		}
		name := filepath.Join(root, "go.mod")
		if text, err := os.ReadFile(name); err == nil {
			return open(name, text, dir, below)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if root == filepath.Dir(root) {
			break
		}
	}
	m, err := open(filepath.Join(dir, "go.mod"), []byte("module "+defaultPath+"\n"), dir, "")
	if err == nil {
		m.isNew = true
	}
	return m, err
}

func open(name string, text []byte, dir, below string) (*Module, error) {
	file, err := modfile.Parse(name, text, nil)
	if err != nil {
		return nil, err
	}
	if file.Module == nil {
		return nil, fmt.Errorf("%s has no module line", name)
	}
	m := &Module{Import: path.Join(file.Module.Mod.Path, below), root: filepath.Dir(name), dir: dir, file: file}
	if i := slices.IndexFunc(file.Replace, func(r *modfile.Replace) bool { return r.Old.Path == penstock }); i >= 0 {
		m.borrowed = file.Replace[i].New.Path == runtimeDir
	} else {
		m.borrowed = file.Module.Mod.Path != penstock && m.required(penstock) == ""
	}
	return m, nil
}

func (m *Module) required(path string) (version string) {
	for _, require := range m.file.Require {
		if require.Mod.Path == path {
			version = require.Mod.Version
		}
	}
	return version
}

// Edits returns the new text of go.mod and of go.sum, by path from the project,
// where they lack something. No version is lowered, and no line is lost.
func (m *Module) Edits() (map[string]string, error) {
	edits := map[string]string{}
	if !m.borrowed {
		return edits, nil
	}
	changed, err := m.requireRuntime()
	if err != nil {
		return nil, err
	}
	up, err := filepath.Rel(m.dir, m.root)
	if err != nil {
		return nil, err
	}
	if changed {
		edits[filepath.Join(up, "go.mod")] = string(modfile.Format(m.file.Syntax))
	}
	// Otherwise the sums stay as they are, since go mod tidy may have dropped some.
	sums, err := os.ReadFile(filepath.Join(m.root, "go.sum"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if changed || err != nil {
		edits[filepath.Join(up, "go.sum")] = mergeSums(string(sums) + "\n" + runtimeSum)
	}
	return edits, nil
}

func (m *Module) requireRuntime() (changed bool, err error) {
	runtime, err := modfile.Parse("runtime.mod", []byte(runtimeMod), nil)
	if err != nil {
		return false, err
	}
	before := string(modfile.Format(m.file.Syntax))
	if m.file.Go == nil || version.Compare("go"+m.file.Go.Version, "go"+runtime.Go.Version) < 0 {
		err = m.file.AddGoStmt(runtime.Go.Version)
	}
	var added []*modfile.Require
	for _, need := range append(runtime.Require, &modfile.Require{Mod: module.Version{Path: penstock, Version: "v0.0.0"}}) {
		if have := m.required(need.Mod.Path); have == "" {
			added = append(added, &modfile.Require{Mod: need.Mod, Indirect: need.Mod.Path != penstock})
		} else if semver.Compare(have, need.Mod.Version) < 0 {
			err = errors.Join(err, m.file.AddRequire(need.Mod.Path, need.Mod.Version))
		}
	}
	if added != nil {
		m.file.SetRequireSeparateIndirect(append(added, m.file.Require...))
		err = errors.Join(err, m.file.AddReplace(penstock, "", runtimeDir, ""))
		m.file.Cleanup()
	}
	return string(modfile.Format(m.file.Syntax)) != before, err
}

func mergeSums(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n") + "\n"
}
