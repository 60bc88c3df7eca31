package project

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// maxNameBytes is where PostgreSQL would silently cut a name.
const maxNameBytes = 63

const quotingHint = `write it as in SQL; to keep double quotes, put the whole in single ones: '"My Schema"."My Table"'`

// isLoadName reports whether name can be a table's, and a folder's in gen/.
func (r *reader) isLoadName(name string, at diag.Position) bool {
	switch {
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		r.refuse(at, "a load's name must be UTF-8 without control characters").WithHint("rename the file")
	case strings.EqualFold(name, manifest.FileName), strings.EqualFold(name, manifest.InstallFile):
		r.refuse(at, "a load cannot be named %s: Penstock writes gen/%s", name, strings.ToLower(name)).WithHint("rename the file")
	default:
		return r.fits(name, at)
	}
	return false
}

func (r *reader) fits(name string, at diag.Position) bool {
	if len(name) > maxNameBytes {
		r.refuse(at, "the name has %d bytes; PostgreSQL keeps at most %d", len(name), maxNameBytes)
	}
	return len(name) <= maxNameBytes
}

// holdsTargets reports whether loads may write to schema.
func (r *reader) holdsTargets(schema string, at diag.Position) bool {
	reserved := schema == "penstock" || schema == "information_schema" || strings.HasPrefix(schema, "pg_")
	if reserved {
		r.refuse(at, "schema %s is reserved, and cannot hold a target", schema)
	}
	return !reserved
}

// table reads [schema.]name.
func (r *reader) table(v *value) (Table, bool) {
	parts := r.sqlName(v, "a table's name", 2)
	switch len(parts) {
	case 1:
		return Table{Name: parts[0]}, true
	case 2:
		return Table{parts[0], parts[1]}, true
	}
	return Table{}, false
}

func (r *reader) schema(v *value) (string, bool) {
	if parts := r.sqlName(v, "a schema's name", 1); parts != nil {
		return parts[0], true
	}
	return "", false
}

// namePart matches a quoted or a bare identifier, and the dot or end after it.
var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"\x00]|"")+)"|((?:[A-Za-z_]|[^\x00-\x7F])(?:[\w$]|[^\x00-\x7F])*))\s*(\.|$)`)

// sqlName reads a dotted name as PostgreSQL would, or returns nil.
func (r *reader) sqlName(v *value, what string, maxParts int) []string {
	return r.nameParts(v, what, maxParts, namePart, func(quoted, bare string) string { return quoted + bare })
}

// nameParts reads parts that are either quoted or bare, and passes each through spell.
func (r *reader) nameParts(v *value, what string, maxParts int, syntax *regexp.Regexp, spell func(quoted, bare string) string) []string {
	text, ok := r.text(v, what)
	if !ok {
		return nil
	}
	var parts []string
	for rest := text; len(parts) < maxParts; {
		match := syntax.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		quoted, bare := strings.ReplaceAll(match[1], `""`, `"`), strings.Map(foldASCII, match[2])
		if !r.fits(quoted+bare, v.at) {
			return nil
		}
		parts, rest = append(parts, spell(quoted, bare)), rest[len(match[0]):]
		if match[3] == "" {
			return parts
		}
	}
	r.refuse(v.at, "%s is not %s", text, what).WithHint(quotingHint)
	return nil
}

// foldASCII folds as PostgreSQL does in UTF-8, where accented letters keep their case.
func foldASCII(character rune) rune {
	if character <= unicode.MaxASCII {
		return unicode.ToLower(character)
	}
	return character
}
