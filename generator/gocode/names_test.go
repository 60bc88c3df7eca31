package gocode

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

func TestIdentifiersAreExportedAndDistinct(t *testing.T) {
	var fields []Field
	for _, name := range []string{"customer_id", "customer id", "_", "2nd", "größe", "名前", "type", "reject", "camelCase"} {
		fields = append(fields, Field{Column: query.Column{Name: name}})
	}
	const want = "CustomerID CustomerID_ X X2nd Größe X名前 Type Reject_ CamelCase"
	if got := strings.Join(fieldNames(fields), " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFilesAreBuiltOnEverySystem(t *testing.T) {
	for name, want := range map[string]string{
		"sales": "sales.go", "test": "test.go", "Sales 2.0": "sales_2_0.go", "_": "load.go", "gen": "gen_load.go",
		"a_test": "a_test_load.go", "a_windows": "a_windows_load.go", "a_linux_amd64": "a_linux_amd64_load.go",
	} {
		if got := fileName(name, func(file string) bool { return file == "gen.go" }); got != want {
			t.Errorf("%s is in %s, want %s", name, got, want)
		}
	}
}

func TestRefusesAFolderThatGoCannotEmbed(t *testing.T) {
	if _, err := Gen("m", nil, map[string]string{"a:b/full.sql": ""}); err == nil || !strings.Contains(err.Error(), "load a:b must be renamed") {
		t.Error(err)
	}
}

func TestStubsAreOnlyForWhatIsMissing(t *testing.T) {
	loads := []Load{{Name: "sales", Routines: []Routine{{Kind: manifest.End, Function: "Sales"}}}}
	for _, c := range []struct{ file, text, want string }{
		{"other.go", "func Sales() {}", ""},
		{"other.go", "var Sales = other", ""},
		{"sales.go", "}} func Sales(", ""},
		{"other_test.go", "func Sales() {}", "sales.go"},
		{"Sales.go", "func (T) Sales() { var Sales int }", "sales_end.go"},
	} {
		dir := filepath.Join(t.TempDir(), RoutinesDir)
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, c.file), []byte("package routines\n"+c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		stubs, err := Stubs(filepath.Dir(dir), "m", loads)
		if got := strings.Join(slices.Collect(maps.Keys(stubs)), " "); err != nil || got != c.want {
			t.Errorf("beside %q: got %q, %v; want %q", c.text, got, err, c.want)
		}
	}
}
