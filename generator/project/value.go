package project

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-sql/penstock/generator/diag"
)

type shape int

const (
	null shape = iota
	scalar
	list
	mapping
)

// value is a piece of YAML, with its aliases resolved.
type value struct {
	shape   shape
	at      diag.Position
	text    string
	items   []*value
	entries []entry
	// size counts the values inside this one.
	size int
}

type entry struct{ key, value *value }

// settings holds the function that reads each name.
type settings map[string]func(*value)

// apply reads a file of settings, which may be nil.
func (r *reader) apply(file *diag.File, known settings) {
	if file == nil {
		return
	}
	if content := r.parse(file); content != nil {
		r.applyMapping(content, known)
	}
}

// applyMapping leaves a setting that has no value at its default.
func (r *reader) applyMapping(v *value, known settings) {
	if v.shape != mapping {
		r.refuse(v.at, "expected settings").WithHint("write each as `name: value`, with a space after the colon")
		return
	}
	firstLine := map[string]int{}
	for _, e := range v.entries {
		name, ok := r.text(e.key, "a setting's name")
		if !ok {
			continue
		}
		read, found := known[name]
		switch {
		case !found:
			r.refuse(e.key.at, "unknown setting %s", name).WithHint(known.hint(name))
		case firstLine[name] != 0:
			r.refuse(e.key.at, "duplicate key %s: it is already set on line %d", name, firstLine[name])
		case e.value.shape != null, name == "history": // left bare, it could be meant to switch history on
			read(e.value)
		}
		firstLine[name] = e.key.at.Line
	}
}

func (s settings) hint(unknown string) string {
	names := slices.Sorted(maps.Keys(s))
	if hint := diag.DidYouMean(unknown, names); hint != "" {
		return hint
	}
	return "this file takes " + strings.Join(names, ", ")
}

func (r *reader) text(v *value, what string) (string, bool) {
	if v.shape != scalar || v.text == "" || strings.ContainsRune(v.text, 0) {
		r.refuse(v.at, "expected %s", what)
		return "", false
	}
	return v.text, true
}

// choice reads one of words, in any letter case, or returns "".
func choice[Word ~string](r *reader, v *value, words ...Word) Word {
	names := make([]string, len(words))
	for i, word := range words {
		if v.shape == scalar && strings.EqualFold(v.text, string(word)) {
			return word
		}
		names[i] = string(word)
	}
	r.refuse(v.at, "expected one of %s", strings.Join(names, ", ")).WithHint(diag.DidYouMean(v.text, names))
	return ""
}

var digits = regexp.MustCompile(`^\d+(_\d+)*$`)

func (r *reader) number(v *value, least, most int64) (int64, bool) {
	number, err := strconv.ParseInt(strings.ReplaceAll(v.text, "_", ""), 10, 64)
	if !digits.MatchString(v.text) || err != nil || number < least || number > most {
		r.refuse(v.at, "expected a whole number from %d to %d, in digits alone", least, most)
		return 0, false
	}
	return number, true
}

// items reads a list. A lone value stands for a list of one.
func (r *reader) items(v *value) []*value {
	switch {
	case v.shape == list:
		return v.items
	case strings.Contains(v.text, ","):
		r.refuse(v.at, "a list needs brackets").WithHint("write [" + v.text + "]")
		return nil
	default:
		return []*value{v}
	}
}
