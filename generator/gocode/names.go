package gocode

import (
	"go/token"
	"slices"
	"strings"
	"unicode"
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
