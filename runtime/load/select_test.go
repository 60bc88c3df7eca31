package load

import (
	"errors"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// selectFromGraph selects among top, which reads mid, which reads base; and side and side+, which stand alone.
func selectFromGraph(patterns string) ([]*manifest.Load, error) {
	project := &Project{Manifest: manifest.Manifest{Loads: []manifest.Load{
		{Name: "base"},
		{Name: "mid", Needs: []string{"base"}},
		{Name: "top", Needs: []string{"mid"}},
		{Name: "side"},
		{Name: "side+"},
	}}}
	return project.Select(strings.Fields(patterns))
}

func TestSelectFollowsDependencies(t *testing.T) {
	for patterns, want := range map[string]string{
		"":             "base mid top side side+",
		"top base top": "base top",
		"base+":        "base mid top",
		"mid+":         "mid top",
		"+mid":         "base mid",
		"+mid+":        "base mid top",
		"side+":        "side+",
		"side++":       "side+",
	} {
		loads, err := selectFromGraph(patterns)
		var names []string
		for _, load := range loads {
			names = append(names, load.Name)
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%q selects %q, %v; want %q", patterns, got, err, want)
		}
	}
}

func TestSelectRefusesAnUnknownName(t *testing.T) {
	for _, patterns := range []string{"base nope", "+", "Base", "++mid"} {
		_, err := selectFromGraph(patterns)
		if usage, ok := errors.AsType[*UsageError](err); !ok || !strings.Contains(usage.Message, "the loads are base, mid") {
			t.Errorf("%q gives %v", patterns, err)
		}
	}
}
