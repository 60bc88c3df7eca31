package project

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Edit is a load's YAML file as it should be.
type Edit struct {
	Load string `json:"load"`
	// Path is the slash path from the project.
	Path    string `json:"path"`
	Changed bool   `json:"changed"`
	OnDisk  string `json:"-"`
	Content string `json:"-"`
}

// SetExtraction gives the chosen loads that extract_from, and leaves every other
// byte of their files as it is. It writes nothing. The error is a diag.List.
func SetExtraction(dir string, chosen func(load string) bool, to manifest.Extraction) (edits []Edit, err error) {
	var r reader
	definitions := r.withoutRivals(r.find(dir))
	for _, query := range definitions {
		name := path.Base(query.stem())
		if query.role != loadQuery || !chosen(name) {
			continue
		}
		edit := Edit{Load: name, Path: query.stem() + ".yaml", OnDisk: strings.TrimSuffix(query.onDisk, filepath.Ext(query.onDisk)) + ".yaml"}
		var content []byte
		if at := slices.IndexFunc(definitions, func(d definition) bool { return d.role == loadSettings && strings.EqualFold(d.stem(), query.stem()) }); at >= 0 {
			edit.Path, edit.OnDisk = definitions[at].path, definitions[at].onDisk
			if file := r.open(definitions[at]); file == nil || !r.isText(file) {
				continue
			}
			if content, err = os.ReadFile(edit.OnDisk); err != nil {
				return nil, err
			}
		}
		edit.Content = r.withSetting(edit.Path, string(content), "extract_from", string(to))
		edit.Changed = edit.Content != string(content)
		edits = append(edits, edit)
	}
	return edits, r.faults.Err()
}

// withSetting tries the places where a setting can go, and takes the first after which the file means what it should.
func (r *reader) withSetting(path, text, name, word string) string {
	others := func(r *reader, text string) (settings []string, found string) {
		content := r.parse(&diag.File{Path: path, Text: manifest.Clean([]byte(text))})
		if content == nil {
			return nil, ""
		}
		r.applyMapping(&value{shape: content.shape, at: content.at}, nil)
		for _, e := range content.entries {
			if e.key.text == name {
				found += e.value.spelled()
			} else {
				settings = append(settings, e.key.text+":"+e.value.spelled())
			}
		}
		return settings, found
	}
	faults := len(r.faults)
	before, old := others(r, text)
	if len(r.faults) > faults || old == word {
		return text
	}
	setting, newline := name+": "+word, "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	var candidates []string
	splice := func(pattern string, with func(indent string) string) {
		for _, at := range regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, maxNesting) {
			candidates = append(candidates, text[:at[4]]+with(text[at[2]:at[3]])+text[at[5]:])
		}
	}
	splice(`(`+name+`["']?[ \t]*:(?:\s|#.*)+["']?)([\w-]+)`, func(string) string { return word })
	splice(`(`+name+`["']?[ \t]*:)()`, func(string) string { return " " + word })
	ended := text
	if last := strings.TrimPrefix(text, "\uFEFF"); last != "" && !strings.HasSuffix(last, "\n") {
		ended += newline
	}
	candidates = append(candidates, ended+setting+newline)
	splice(`(?m)^\x{FEFF}?([ \t]*)()[\w"']`, func(indent string) string { return setting + newline + indent })
	splice(`(\{)()`, func(string) string { return setting + ", " })
	for _, candidate := range candidates {
		var trial reader
		if after, now := others(&trial, candidate); trial.faults == nil && now == word && slices.Equal(before, after) {
			return candidate
		}
	}
	r.refuse(diag.Start(path), "%s cannot be set here without changing something else", name).WithHint("write `" + setting + "` by hand")
	return text
}

// spelled is equal for values that mean the same.
func (v *value) spelled() string {
	text := v.text
	for _, item := range v.items {
		text += "\x00-" + item.spelled()
	}
	for _, e := range v.entries {
		text += "\x00" + e.key.text + ":" + e.value.spelled()
	}
	return text
}
