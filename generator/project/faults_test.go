package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/project"
)

// wantFault expects exactly one fault, whose text has each of the parts.
func wantFault(t *testing.T, dir string, parts ...string) {
	t.Helper()
	_, faults := project.Read(dir)
	for _, part := range parts {
		if len(faults) != 1 || !strings.Contains(faults.Error(), part) {
			t.Errorf("want one fault with %q, got:\n%.600s", part, faults.Error())
		}
	}
}

func TestFaultsInALoadsSettings(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 80 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string][]string{
		"keys: [id]":                             {"a.yaml:1:1: unknown setting keys", "did you mean key?"},
		"banana: 1":                              {"this file takes capture, "},
		"key: a\n\nkey: b":                       {"a.yaml:3:1: duplicate key key", "line 1"},
		"capture: {t: scan, T: scan}":            {"a.yaml:1:20: duplicate key T"},
		"key: [é, é]":                            {"a.yaml:1:10: column é is listed twice"},
		"key: a, b":                              {"a.yaml:1:6:", "write [a, b]"},
		"key: []":                                {"at least one column"},
		"key: [[a]]":                             {"a.yaml:1:7: expected a column's name"},
		"key: {a: b}":                            {"expected a column's name"},
		"key:[a]":                                {"a space after the colon"},
		"key: [a":                                {"invalid YAML"},
		"key: *b":                                {"no anchor &b"},
		"key: !!str a":                           {"!!str has no meaning"},
		"key: a\n---\nkey: b":                    {"a.yaml:3:", "second YAML document"},
		"indexes: [a, b]":                        {"one index or several"},
		"strategy: row":                          {"a.yaml:1:11: expected one of rows,", "did you mean rows?"},
		"package_size: 50,000":                   {"whole number"},
		"package_size: -1":                       {"whole number"},
		"package_size: 1.5":                      {"whole number"},
		"capture: {t: timestamp}":                {"a.yaml:1:14: expected trigger, scan or {timestamp: COLUMN}"},
		"capture: [scan]":                        {"expected trigger"},
		"{materialize: view, key: [a]}":          {"key cannot go with materialize"},
		"{commit: package, history: {}}":         {"history cannot go with commit"},
		"partition_by: {column: a}":              {"partition_by needs column and every"},
		"partition_by: {column: a, every: hour}": {"expected one of day, week"},
		"history:":                               {"to track every column"},
		"history: true":                          {"to track every column"},
		"target: a.b.c":                          {"a.b.c is not a table's name"},
		"target: a.":                             {"is not a table's name"},
		"target: my table":                       {"double quotes"},
		`target: "My Mart"."T"`:                  {"invalid YAML", "double quotes"},
		"target: Penstock.load":                  {"schema penstock is reserved"},
		"target: pg_temp.t":                      {"schema pg_temp is reserved"},
		"target: b":                              {"a.yaml:1:9: load a has the same target as load b"},
		"\xFF\xFEk\x00":                          {"a.yaml:1:1:", "UTF-16"},
		"k\x00e\x00y\x00":                        {"UTF-16"},
		"key: caf\xE9":                           {"a.yaml:1:9: byte 0xE9 is not valid UTF-8"},
		"key: a\x00":                             {"a.yaml:1:7:", "NUL"},
		laughs:                                   {"more than 10000 values"},
		strings.Repeat("[", 60_000):              {"nested more than 16 deep"},
		strings.Repeat("- ", 30_000):             {"nested more than 16 deep"},
		strings.Repeat("a: ", 20_000):            {"nested more than 16 deep"},
		strings.Repeat("#", 64<<10+1):            {"the limit is 64 KiB"},
		"target: " + strings.Repeat("é", 32):     {"the name has 64 bytes"},
	} {
		wantFault(t, folder(t, files{"loads/a.sql": "SELECT 1", "loads/b.sql": "SELECT 1", "loads/a.yaml": text}), want...)
	}
}

func TestFaultsInTheFolder(t *testing.T) {
	for _, test := range []struct{ path, text, want string }{
		{"penstock.yaml", "schema: pg_catalog", "reserved"},
		{"penstock.yaml", "workers: 0", "from 1 to"},
		{"penstock.yaml", `search_path: ["$user", public]`, "each role"},
		{"penstock.yaml", "environments: {prod: {}}", "needs a database"},
		{"penstock.yaml", "time_zone: UTC", "did you mean timezone?"},
		{"jobs/purge.yaml", "kind: archive", "jobs/purge.yaml:1:1: an archive job needs the setting table"},
		{"loads/sub/SALES.sql", "", "same name as loads/sales.sql"},
		{"loads/sale.yaml", "", "did you mean loads/sales.yaml?"},
		{"loads/sub/sales.yaml", "", "there is no loads/sub/sales.sql"},
		{"loads/sales.yml", "", "same purpose as loads/sales.yaml"},
		{"loads/b.sql.txt", "", "ending in .txt"},
		{"loads/Manifest.json.sql", "", "gen/manifest.json"},
		{"loads/penstock.sql.sql", "", "gen/penstock.sql"},
		{"loads/a\nb.sql", "", `loads/a\nb.sql:1:1:`},
		{"loads/" + strings.Repeat("n", 64) + ".sql", "", "64 bytes"},
		{"loads/big.sql", strings.Repeat(" ", 1<<20+1), "the limit is 1024 KiB"},
		{"schema.sql", "\xFE\xFF\x00C", "UTF-16"},
	} {
		wantFault(t, folder(t, files{"loads/sales.sql": "SELECT 1", "loads/sales.yaml": "", test.path: test.text}), test.want)
	}
	wantFault(t, t.TempDir(), "no loads", "penstock init")
}

func TestALoopOfLinksEnds(t *testing.T) {
	dir := folder(t, files{"loads/a.sql": "SELECT 1"})
	for _, name := range []string{"x", "y", "z"} {
		if err := os.Symlink(".", filepath.Join(dir, "loads", name)); err != nil {
			t.Fatal(err)
		}
	}
	wantFault(t, dir, "symbolic link")
}

func TestOnePassFindsEveryFaultAndKeepsTheLoads(t *testing.T) {
	p, faults := project.Read(folder(t, files{
		"penstock.yaml": "worker: 1",
		"loads/a.sql":   "SELECT 1",
		"loads/a.yaml":  "keys: id\nstrategy: fast\npackage_size: 7",
		"loads/b.sql":   "\xFF\xFE",
		"loads/b.yaml":  "keys: id",
	}))
	if len(faults) != 5 || len(p.Loads) != 1 || *p.Loads[0].PackageSize != 7 {
		t.Errorf("loads %v, faults:\n%v", p.Loads, faults)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("key: &k [a, \"b\"]\nindexes:\n  - *k\ncapture: {s.t: {timestamp: c}}\ntarget: >\n  a.b\n")
	f.Add("? a\n: !!x {b, c: }\n---\n- &a\n- <<: *a\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, faults := project.Read(folder(t, files{"loads/a.sql": "SELECT 1", "loads/a.yaml": text}))
		for _, fault := range faults {
			if !strings.HasPrefix(fault.Error(), "loads/a.yaml:") || fault.Position.Line < 1 {
				t.Errorf("no position: %v", fault)
			}
		}
	})
}
