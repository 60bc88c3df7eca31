package ui

import (
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// folder holds the scripts of one load or job.
type folder struct {
	Name    string
	Scripts []string
}

type scriptLine struct {
	Text string
	// Step is the name of the step that the line begins, if any.
	Step    string
	Comment bool
}

// scripts lists the SQL files of the manifest whose path has the prefix. No other file is ever served.
func (v *visit) scripts(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.project.Manifest.Files)), func(file string) bool {
		return !strings.HasPrefix(file, prefix) || path.Ext(file) != ".sql"
	})
}

func (v *visit) scriptIndex() (folders []folder, _ error) {
	v.Title, v.Section = "Generated SQL", "sql"
	for _, file := range v.scripts("") {
		name, _, nested := strings.Cut(file, "/")
		if !nested {
			name = ""
		}
		at := slices.IndexFunc(folders, func(f folder) bool { return f.Name == name })
		if at < 0 {
			at, folders = len(folders), append(folders, folder{Name: name})
		}
		folders[at].Scripts = append(folders[at].Scripts, file)
	}
	return folders, nil
}

func (v *visit) script() (lines []scriptLine, _ error) {
	file := v.asked.PathValue("path")
	v.Title, v.Section = "gen/"+file, "sql"
	if !slices.Contains(v.scripts(""), file) {
		return nil, notFound(fmt.Sprintf("gen/ has no script %q.", file))
	}
	content, err := fs.ReadFile(v.Gen, file)
	for text := range strings.Lines(manifest.Clean(content)) {
		line := scriptLine{Text: text, Comment: strings.HasPrefix(strings.TrimSpace(text), "--")}
		if marker, found := strings.CutPrefix(text, "-- step: "); found {
			line.Step, _, _ = strings.Cut(strings.TrimSpace(marker), ".")
		}
		lines = append(lines, line)
	}
	return lines, err
}

// link is an anchor's text and target.
type link struct{ Text, To string }

func scriptLink(file string) link {
	shown := link{Text: file, To: (&url.URL{Path: "/sql/" + file}).EscapedPath()}
	if _, rest, nested := strings.Cut(file, "/"); nested {
		shown.Text = rest
	}
	return shown
}
