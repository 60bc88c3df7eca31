package diag_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/penstock-sql/penstock/generator/diag"
)

func TestErrorShowsTheLineAndACaret(t *testing.T) {
	long := strings.Repeat("x", 100)
	for name, test := range map[string]struct{ text, want string }{
		"plain":   {"SELECT a,\n       p.categry,\n", "a.sql:2:8: no\n   2 |        p.categry,\n     |        ^ hint"},
		"accents": {"'é', p.", "a.sql:1:6: no\n   1 | 'é', p.\n     |      ^ hint"},
		"wide":    {"'日本', p.", "a.sql:1:7: no\n   1 | '日本', p.\n     |         ^ hint"},
		"tabs":    {"\tp.", "a.sql:1:2: no\n   1 |     p.\n     |     ^ hint"},
		"escapes": {"\x1b[2J p.", "a.sql:1:6: no\n   1 | \\x1b[2J p.\n     |         ^ hint"},
		"long":    {long + long + "p." + long, "a.sql:1:201: no\n   1 | …" + long + "p." + long[2:] + "…\n     | " + strings.Repeat(" ", 101) + "^ hint"},
	} {
		file := &diag.File{Path: "a.sql", Text: test.text}
		got := file.At(strings.Index(test.text, "p.")).Errorf("no").WithHint("hint").Error()
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAnyOffsetHasAPosition(t *testing.T) {
	file := &diag.File{Path: "a.sql", Text: "a\n日b\n\n"}
	for offset, want := range map[int]string{-1: "1:1", 1: "1:2", 2: "2:1", 3: "2:1", 4: "2:1", 5: "2:2", 99: "2:3"} {
		if got := file.At(offset).String(); got != "a.sql:"+want {
			t.Errorf("offset %d is at %s, want %s", offset, got, want)
		}
	}
}

func TestListIsSortedAndHasNoRepeats(t *testing.T) {
	if err := (diag.List{}).Err(); err != nil {
		t.Errorf("an empty list is the error %v", err)
	}
	list := diag.List{diag.Start("b").Errorf("two").WithHint("so"), diag.Start("a").Errorf("one"), diag.Start("a").Errorf("one")}
	if got, want := list.Err().Error(), "a:1:1: one\nb:1:1: two\n     so"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got, err := json.Marshal(list)
	want := `[{"file":"a","line":1,"column":1,"message":"one"},{"file":"b","line":1,"column":1,"message":"two","hint":"so"}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"id", "key", "category", "package_size"}
	for name, want := range map[string]string{"categry": "category", "KEYS": "key", "packageSize": "package_size", "xy": "", "banana": ""} {
		if got := diag.Nearest(name, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
