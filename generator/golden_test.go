package generator_test

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator"
	"github.com/penstock-sql/penstock/generator/output"
	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

var update = flag.Bool("update", false, "rewrite each gen/ under testdata/")

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns the files that match a pattern, by slash path from dir.
func read(t *testing.T, dir, pattern string) map[string]string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(dir), pattern)
	check(t, err)
	files := map[string]string{}
	for _, path := range paths {
		text, err := fs.ReadFile(os.DirFS(dir), path)
		check(t, err)
		files[path] = string(text)
	}
	return files
}

// Penstock's own schema is the same in every project, so the folders leave it and its hashes out.
var ownHashes = regexp.MustCompile(`("(?:functions|penstock\.sql)": )"\w+"`)

func golden(result *generator.Result) map[string]string {
	files := maps.Clone(result.Files)
	delete(files, manifest.InstallFile)
	files[manifest.FileName] = ownHashes.ReplaceAllString(files[manifest.FileName], `$1""`)
	return files
}

// Each folder is a project with a schema.sql. Its changes.sql has a statement a line.
func TestGolden(t *testing.T) {
	schemas, err := filepath.Glob("../testdata/*/schema.sql")
	if err != nil || len(schemas) == 0 {
		t.Fatal("testdata/ has no case", err)
	}
	for _, schema := range schemas {
		dir := filepath.Dir(schema)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			result, err := generator.Generate(t.Context(), dir, nil)
			check(t, err)
			gen := filepath.Join(dir, "gen")
			changes, err := output.Changes(gen, golden(result))
			check(t, err)
			if *update {
				check(t, output.Apply(gen, changes))
			} else if len(changes) > 0 {
				t.Fatalf("%s is stale; run go test ./generator -update, and review the difference", gen)
			}

			inputs, db := read(t, dir, "*.sql"), pgtest.New(t)
			db.Exec(t, inputs["schema.sql"])
			p := projecttest.New(t, db, read(t, dir, "loads/*"))
			for range 5 {
				for path, text := range result.Files {
					if path != manifest.FileName && p.Result.Files[path] != text {
						t.Fatalf("%s from the database differs from the one from schema.sql", path)
					}
				}
				earlier := p.Result.Files
				if check(t, p.Generate(t, nil)); !maps.Equal(earlier, p.Result.Files) {
					t.Fatal("generating again gave other files")
				}
			}

			runAll := func(script manifest.Script) {
				for _, load := range result.Loads {
					p.Psql(t, load.Name, script)
				}
				p.AssertExact(t)
			}
			runAll(manifest.Full)
			for statement := range strings.Lines(inputs["changes.sql"]) {
				db.Exec(t, statement)
				runAll(manifest.Delta)
			}
			p.DB.AssertValue(t, "SELECT count(*) - count(DISTINCT load) FROM penstock.request WHERE kind = 'full'", "0")
			runAll(manifest.Verify)
			runAll(manifest.Full)
		})
	}
}
