package gomodule

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// edited writes a go.mod, and returns the module of a project below it with its edits.
func edited(t *testing.T, goMod, project string) (*Module, map[string]string) {
	t.Helper()
	root := t.TempDir()
	check(t, writeAll(root, map[string]string{"go.mod": goMod, "go.sum": "example.com/x v1.0.0 h1:kept\n", project + "/penstock.yaml": ""}))
	m, err := Find(filepath.Join(root, project))
	check(t, err)
	edits, err := m.Edits()
	check(t, err)
	return m, edits
}

func TestEditsOnlyAddAndRaise(t *testing.T) {
	m, edits := edited(t, "module example.com/shop\ngo 1.99\nrequire golang.org/x/sys v0.999.0\nrequire golang.org/x/text v0.1.0\n", "a/etl")
	if m.Import != "example.com/shop/a/etl" {
		t.Error(m.Import)
	}
	goMod := edits["../../go.mod"]
	for text, count := range map[string]int{"go 1.99": 1, "x/sys v0.999.0": 1, "x/sys": 1, "x/text": 1, "x/text v0.1.0": 0, "=> " + runtimeDir: 1} {
		if strings.Count(goMod, text) != count {
			t.Errorf("want %q %d times in\n%s", text, count, goMod)
		}
	}
	if !strings.Contains(edits["../../go.sum"], "h1:kept") {
		t.Error("a sum was lost")
	}
	if _, again := edited(t, goMod, "etl"); len(again) > 0 {
		t.Errorf("edited again: %v", again)
	}
}

func TestAModuleMayChooseItsRuntime(t *testing.T) {
	for _, goMod := range []string{"module " + penstock, "module m\nrequire " + penstock + " v1.0.0", "module m\nreplace " + penstock + " => ../fork"} {
		m, edits := edited(t, goMod, "etl")
		check(t, m.Unpack(t.Context()))
		if _, err := os.Stat(filepath.Join(m.root, runtimeDir)); len(edits) > 0 || err == nil {
			t.Errorf("%q was given a runtime: %v", goMod, edits)
		}
	}
}

func TestAFolderWithNoImportPathIsItsOwnModule(t *testing.T) {
	if m, edits := edited(t, "module m", "my etl"); m.Import != defaultPath || edits["go.mod"] == "" {
		t.Error(m.Import, edits)
	}
}

func TestUnpackReplacesAnotherVersion(t *testing.T) {
	m, _ := edited(t, "module m", ".")
	dir := filepath.Join(m.root, runtimeDir)
	check(t, writeAll(dir, map[string]string{stampFile: "old", "runtime/load/gone.go": ""}))
	check(t, m.Unpack(t.Context()))
	if _, err := os.Stat(filepath.Join(dir, "runtime/load/gone.go")); err == nil || !strings.Contains(read(t, dir, "runtime/load/run.go"), "package load") {
		t.Error("the old source is still there")
	}
}
