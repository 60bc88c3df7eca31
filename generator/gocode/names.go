package gocode

import (
	"cmp"
	"go/build"
	"go/token"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

var initialisms = []string{"API", "CSV", "HTML", "HTTP", "ID", "IP", "JSON", "SKU", "SQL", "URI", "URL", "UTC", "UUID", "XML"}

// Identifier returns the exported Go name of a load or a column: CustomerID for
// customer_id. One that could not begin with a capital begins with X.
func Identifier(name string) string {
	joined := camelCase(name)
	if !token.IsExported(joined) {
		return "X" + joined
	}
	return joined
}

func camelCase(name string) string {
	var joined strings.Builder
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if upper := strings.ToUpper(word); slices.Contains(initialisms, upper) {
			word = upper
		}
		letters := []rune(word)
		letters[0] = unicode.ToUpper(letters[0])
		joined.WriteString(string(letters))
	}
	return joined.String()
}

// scope holds the identifiers that are taken.
type scope map[string]bool

// claim returns name, with as many underscores after it as make it new.
func (s scope) claim(name string) string {
	for s[name] {
		name += "_"
	}
	s[name] = true
	return name
}

// The identifiers that package gen has for a routine. No suffix ends in another,
// so those of two functions never meet. An expert has no Row, so that a change of
// kind is a compile error where the routine is.
func (r Routine) rowType() string {
	if r.Kind == manifest.Expert {
		return r.Function + "Input"
	}
	return r.Function + "Row"
}

func (r Routine) outputType() string { return r.Function + "Output" }

func (r Routine) stepFunction() string { return r.Function + "Step" }

// fieldNames keeps clear of routine.Verdict, and of each other.
func fieldNames(fields []Field) []string {
	taken := scope{"Verdict": true, "Reject": true, "Rejected": true, "Skip": true, "Skipped": true}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = taken.claim(Identifier(field.Name))
	}
	return names
}

// fileName returns NAME.go, or the nearest name that is free and that Go builds
// on every system: not that of a test, nor sales_linux.go, nor _sales.go.
func fileName(name string, taken func(string) bool) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return '_'
	}, name)
	name = cmp.Or(strings.TrimLeft(name, "_"), "load")
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	for ; ; name += "_load" {
		if built, _ := nowhere.MatchFile("", name+".go"); built && !strings.HasSuffix(name, "_test") && !taken(name+".go") {
			return name + ".go"
		}
	}
}

// printable makes a name fit for a comment.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
