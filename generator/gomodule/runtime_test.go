package gomodule

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
)

var update = flag.Bool("update", false, "renew runtime.mod and runtime.sum")

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	output, err := cmd.Output()
	check(t, err)
	return string(output)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(text)
}

func TestRuntimeModHasThisModulesVersions(t *testing.T) {
	if *update {
		renew(t)
	}
	const format = `{{with .Module}}{{if .Main}}go {{.GoVersion}}{{else}}{{.Path}} {{.Version}}{{end}}{{end}}`
	for line := range strings.Lines(run(t, "../..", "list", "-deps", "-f", format, "./runtime/...")) {
		if !strings.Contains(read(t, "runtime.mod"), strings.TrimSpace(line)) {
			t.Fatalf("runtime.mod lacks %srun go test ./generator/gomodule -update", line)
		}
	}
}

// renew cuts this module's requirements down to the runtime's.
func renew(t *testing.T) {
	t.Helper()
	files, err := runtimeFiles()
	check(t, err)
	files["go.mod"], files["go.sum"] = read(t, "../../go.mod"), read(t, "../../go.sum")
	dir := t.TempDir()
	check(t, writeAll(dir, files))
	run(t, dir, "mod", "tidy")
	// A project's go mod tidy would drop what only the libraries' tests need.
	needed := strings.Fields(run(t, dir, "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./..."))
	tidied, err := modfile.Parse("go.mod", []byte(read(t, dir, "go.mod")), nil)
	check(t, err)
	for _, require := range tidied.Require {
		if !slices.Contains(needed, require.Mod.Path) {
			run(t, dir, "mod", "edit", "-droprequire", require.Mod.Path)
		}
	}
	check(t, writeAll(".", map[string]string{"runtime.mod": read(t, dir, "go.mod"), "runtime.sum": read(t, dir, "go.sum")}))
}
