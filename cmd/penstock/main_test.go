package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// TestMain is the command itself when a script calls it by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "penstock" {
		main()
	}
	pgtest.Main(m)
}

// install returns a folder that holds this binary under the name penstock.
func install(t *testing.T) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	if err := os.Symlink(self, filepath.Join(bin, "penstock")); err != nil {
		t.Fatal(err)
	}
	return bin
}

// goSettings lets scripts build routines with this Go and its caches. EXAMPLES is that folder.
func goSettings(t *testing.T) (settings map[string]string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOTOOLCHAIN", "GOFLAGS").Output()
	if err == nil {
		err = json.Unmarshal(output, &settings)
	}
	if err == nil {
		settings["EXAMPLES"], err = filepath.Abs("../../examples")
	}
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

// TestScripts runs each file of testdata with a database of its own, which
// PENSTOCK_DATABASE_URL names, and a second at OTHER_URL. Scripts have these further commands:
//
//	sql STATEMENTS     run them, as the database's owner
//	await CONDITION    wait until a boolean expression holds
//	exits N COMMAND…   run it, and require that exit status
//	json               require stdout to be one JSON object, with no null in it
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	psql, err := localpg.Binary("psql")
	if err != nil {
		t.Fatal(err)
	}
	bin, settings := install(t), goSettings(t)
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			db := pgtest.New(t)
			guest, guestURL := db.NewRole(t)
			other := pgtest.New(t)
			testscript.Run(t, testscript.Params{
				Files: []string{script},
				Setup: func(env *testscript.Env) error {
					env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
					env.Setenv("PENSTOCK_DATABASE_URL", db.URL)
					env.Setenv("PENSTOCK_PG_BIN", filepath.Dir(psql))
					for name, value := range settings {
						env.Setenv(name, value)
					}
					env.Setenv("GUEST", guest)
					env.Setenv("GUEST_URL", guestURL)
					env.Setenv("DATABASE", db.Name)
					env.Setenv("OTHER_URL", other.URL)
					// A socket's path must be short, and within reach of the server's account.
					env.Setenv("TMPDIR", os.TempDir())
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"sql":   func(ts *testscript.TestScript, _ bool, args []string) { db.Exec(scriptTB{t, ts}, args[0]) },
					"await": func(ts *testscript.TestScript, _ bool, args []string) { db.WaitFor(scriptTB{t, ts}, args[0]) },
					"exits": exits,
					"json":  isJSON,
				},
			})
		})
	}
}

// scriptTB makes pgtest fail the script's line, not the test around it.
type scriptTB struct {
	testing.TB

	script *testscript.TestScript
}

func (s scriptTB) Fatal(args ...any)                 { s.script.Fatalf("%s", fmt.Sprint(args...)) }
func (s scriptTB) Fatalf(format string, args ...any) { s.script.Fatalf(format, args...) }

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func isJSON(ts *testscript.TestScript, _ bool, _ []string) {
	stdout := ts.ReadFile("stdout")
	ts.Check(json.Unmarshal([]byte(stdout), new(map[string]json.RawMessage)))
	if strings.Contains(stdout, `": null`) {
		ts.Fatalf("the JSON holds a null")
	}
}
