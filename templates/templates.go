// Package templates holds the SQL of each step, and the one path by which a
// user's names and text are quoted into it.
package templates

import (
	"embed"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

//go:embed *.sql.tmpl
var files embed.FS

const maxName = 63

var (
	lineBreaks = regexp.MustCompile(`[\r\n]+`)
	parsed     = sync.OnceValue(parse)
)

// Render executes the template of that name: a file's, or one that a file defines.
func Render[Data any](name string, data Data) (string, error) {
	return render(parsed(), name, data)
}

func render(all *template.Template, name string, data any) (string, error) {
	var text strings.Builder
	err := all.ExecuteTemplate(&text, name, data)
	return text.String(), err
}

func parse() *template.Template {
	all := template.New("").Option("missingkey=error")
	return template.Must(all.Funcs(template.FuncMap{
		"ident":      query.Ident,
		"idents":     query.Idents,
		"literal":    query.Literal,
		"literals":   literals,
		"comment":    func(text string) string { return lineBreaks.ReplaceAllString(text, " ") },
		"indent":     func(width int, sql string) string { return query.Indent(sql, strings.Repeat(" ", width)) },
		"join":       func(separator string, list []string) string { return strings.Join(list, separator) },
		"allOf":      query.And,
		"ordinals":   ordinals,
		"pair":       func(first, second string) []string { return []string{first, second} },
		"of":         qualified,
		"objectName": ObjectName,
		"include":    func(name string, data any) (string, error) { return render(all, name, data) },
		"do": func(name string, data any) (string, error) {
			body, err := render(all, name, data)
			return doBlock(body), err
		},
	}).ParseFS(files, "*.sql.tmpl"))
}

func literals(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = query.Literal(text)
	}
	return strings.Join(quoted, ", ")
}

// ordinals lists the places of first columns and so many more, for GROUP BY and ORDER BY.
func ordinals(first, more int) string {
	places := make([]string, first+more)
	for i := range places {
		places[i] = strconv.Itoa(i + 1)
	}
	return strings.Join(places, ", ")
}

// qualified lists columns, each after the SQL that owns it.
func qualified(owner string, columns []string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = owner + "." + query.Ident(column)
	}
	return strings.Join(quoted, ", ")
}

// doBlock quotes a body with a tag that it does not contain.
func doBlock(body string) string {
	tag := "$do$"
	for n := 1; strings.Contains(body, tag); n++ {
		tag = "$do" + strconv.Itoa(n) + "$"
	}
	return "DO " + tag + "\n" + body + " " + tag + ";"
}

// ObjectName joins its parts with two underscores. Where the result would be too
// long, or other parts could give it too, a hash of the parts keeps it apart.
func ObjectName(parts ...string) string {
	name := strings.Join(parts, "__")
	ambiguous := false
	for i, part := range parts {
		ambiguous = ambiguous || strings.HasPrefix(part, "_") && i > 0 || strings.HasSuffix(part, "_") ||
			strings.Contains(part, "__") && (i > 0 || !strings.HasSuffix(part, "__shadow"))
	}
	if len(name) <= maxName && !ambiguous {
		return name
	}
	role := parts[len(parts)-1]
	suffix := "_" + manifest.Hash(strings.Join(parts, "\x00"))[:12] + "__" + clip(role, 20)
	return clip(strings.Join(parts[:len(parts)-1], "__"), maxName-len(suffix)) + suffix
}

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
