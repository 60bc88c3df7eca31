package project_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

type (
	files = map[string]string
	word  = project.Setting[string]
	table = project.Setting[project.Table]
)

var anywhere = cmp.Options{cmpopts.IgnoreTypes(diag.Position{}), cmpopts.IgnoreFields(project.Project{}, "Dir", "Inputs")}

func folder(t *testing.T, content files) string {
	t.Helper()
	dir := t.TempDir()
	for path, text := range content {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// read also holds Inputs to what Read saw.
func read(t *testing.T, dir string) *project.Project {
	t.Helper()
	p, faults := project.Read(dir)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	inputs, err := project.Inputs(dir)
	if diff := cmp.Diff(p.Inputs, inputs); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	return p
}

func TestEverySetting(t *testing.T) {
	got := read(t, folder(t, files{
		"penstock.yaml":  "schema: DW\ntimezone: Europe/Berlin\nsearch_path: [src, '\"Old Data\"']\nworkers: 3\narchive: {read: {workers: 0, max_waiting: 7}}\n",
		"schema.sql":     "CREATE SCHEMA src;",
		"loads/Bare.sql": "SELECT 1",
		"loads/fact.sql": "SELECT 2",
		"loads/fact.yaml": `target: 'Éte . "A ""b"".c"'
key: [no, 007]
strategy: rows
indexes: [[Day, store], price]
package_size: 0
commit: request
materialize: table
capture: {SRC.sale: scan, store: {timestamp: changed_at}, src.timestamp: trigger}
`,
	}))
	want := &project.Project{
		Schema: "dw", TimeZone: word{Value: "Europe/Berlin"}, SearchPath: []string{"src", "Old Data"}, Workers: 3,
		Reading:    manifest.Reading{Workers: 0, FilesPerGroup: 4, MaxWaiting: 7},
		SchemaFile: &diag.File{Path: "schema.sql", Text: "CREATE SCHEMA src;"},
		Loads: []*project.Load{{
			MaxErrors: 100, Name: "Bare", SQL: &diag.File{Path: "loads/Bare.sql", Text: "SELECT 1"},
			Target: table{Value: project.Table{Schema: "dw", Name: "Bare"}},
		}, {
			MaxErrors: 100, Name: "fact", SQL: &diag.File{Path: "loads/fact.sql", Text: "SELECT 2"},
			Target:      table{Value: project.Table{Schema: "Éte", Name: `A "b".c`}},
			Key:         []word{{Value: "no"}, {Value: "007"}},
			Indexes:     [][]word{{{Value: "Day"}, {Value: "store"}}, {{Value: "price"}}},
			PackageSize: new(int64(0)),
			Capture: []project.Capture{
				{Table: table{Value: project.Table{Schema: "src", Name: "sale"}}, Method: project.Scan},
				{Table: table{Value: project.Table{Name: "store"}}, Method: project.Timestamp, Column: word{Value: "changed_at"}},
				{Table: table{Value: project.Table{Schema: "src", Name: "timestamp"}}, Method: project.Trigger},
			},
		}},
	}
	want.Loads[1].Strategy.Value = "rows"
	if diff := cmp.Diff(want, got, anywhere); diff != "" {
		t.Error(diff)
	}
	if at := got.Loads[1].Key[1].At.String(); at != "loads/fact.yaml:2:11" {
		t.Errorf("the second key column is at %s", at)
	}
}

func TestCaptureOfTheDrivingTable(t *testing.T) {
	for settings, want := range map[string]project.Capture{
		"capture: scan":             {Method: project.Scan},
		"capture: {timestamp: at}":  {Method: project.Timestamp, Column: word{Value: "at"}},
		"capture:\n  timestamp: at": {Method: project.Timestamp, Column: word{Value: "at"}},
	} {
		got := read(t, folder(t, files{"loads/a.sql": "SELECT 1", "loads/a.yaml": settings})).Loads[0].Capture
		if diff := cmp.Diff([]project.Capture{want}, got, anywhere); diff != "" {
			t.Errorf("%s: %s", settings, diff)
		}
	}
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	settings := func(text string) *project.Project {
		return read(t, folder(t, files{"loads/a.sql": "SELECT 1", "loads/a.yaml": text}))
	}
	for clean, forms := range map[string][]string{
		"{}": {"", "\n\n", "# nothing\n", "---\n", "\uFEFF", "key:\n", "indexes: []", "~"},
		"key: [id]\nindexes: [[id]]\npackage_size: 5000\nstrategy: rows\n": {
			"\uFEFFkey: [id]\r\nindexes: [[id]]\r\npackage_size: 5000\r\nstrategy: rows",
			"key: id\nindexes: id\npackage_size: 5_000\nstrategy: Rows\n",
			"%YAML 1.2\n---\nkey: [id,] # why  \n\nindexes: [id]\npackage_size: \"5000\"\nstrategy: 'rows'\n...\n",
			"key:\n\t- id\nindexes:\n\t-\n\t\t- id\npackage_size:\t5000\nstrategy: rows\t# why\n",
			"key: &key [id]\nindexes: [*key]\npackage_size: 05000\nstrategy: >\n  rows\n---\n",
			`{"key": ["id"], "indexes": [["id"]], "package_size": 5000, "strategy": "rows"}`,
		},
	} {
		for _, form := range forms {
			if diff := cmp.Diff(settings(clean), settings(form), anywhere); diff != "" {
				t.Errorf("%q: %s", form, diff)
			}
		}
	}
}

func TestFilesAsPeopleNameThem(t *testing.T) {
	content := files{
		"Penstock.YML":                "workers: 2",
		"schema.SQL":                  "",
		"loads/by team/Sales Q1.SQL":  "SELECT 1",
		"loads/by team/sales q1.yml":  "key: id",
		"loads/cafe\u0301.sql":        "SELECT 1",
		"loads/caf\u00e9.yaml":        "key: id",
		"loads/folder.sql/v1.2.x.sql": "SELECT 1",
	}
	for _, ignored := range []string{"README.md", ".#a.sql", "._a.sql", "#a.sql#", "a.sql~", ".a.sql.swp", "a.sql.orig", "~$a.sql", ".old/a.sql", "../jobs/.gitkeep"} {
		content["loads/"+ignored] = "\x00"
	}
	p := read(t, folder(t, content))
	keys := map[string]int{}
	for _, load := range p.Loads {
		keys[load.Name] = len(load.Key)
	}
	if diff := cmp.Diff(map[string]int{"Sales Q1": 1, "caf\u00e9": 1, "v1.2.x": 0}, keys); diff != "" {
		t.Error(diff)
	}
	if p.Workers != 2 || p.SchemaFile == nil || len(p.Inputs) != 7 {
		t.Errorf("workers %d, schema %v, inputs %v", p.Workers, p.SchemaFile, p.Inputs)
	}
}

func TestInitWritesTheDefaultsAndOnlyWhatIsMissing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	if written, err := project.Init(dir); err != nil || len(written) != 2 {
		t.Fatal(written, err)
	}
	scaffolded := read(t, dir)
	bare := read(t, folder(t, files{"loads/example.sql": scaffolded.Loads[0].SQL.Text}))
	if diff := cmp.Diff(bare, scaffolded, anywhere); diff != "" {
		t.Error(diff)
	}
	if written, err := project.Init(folder(t, files{"penstock.yml": "", "loads/a.sql": ""})); err != nil || len(written) > 0 {
		t.Error(written, err)
	}
}
