package query

import (
	"regexp"
	"strings"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v5"
)

var (
	// idents keeps Ident's answers, each of which costs a call into the scanner.
	idents    sync.Map
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	// Keywords that servers newer than the parser's grammar restrict.
	newerKeyword = regexp.MustCompile(`^(json(_(exists|query|scalar|serialize|table|value))?|merge_action)$`)
)

// Ident quotes a name where SQL needs it.
func Ident(name string) string {
	if known, found := idents.Load(name); found {
		return known.(string)
	}
	quoted := `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	if plainName.MatchString(name) && !newerKeyword.MatchString(name) {
		scanned, err := pg.Scan(name)
		if err == nil && scanned.GetTokens()[0].GetKeywordKind() <= pg.KeywordKind_UNRESERVED_KEYWORD {
			quoted = name
		}
	}
	idents.Store(name, quoted)
	return quoted
}

// Literal quotes a string, whatever standard_conforming_strings is.
func Literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// Name is a table's name as PostgreSQL stores it. Schema is empty where the
// search path decides.
type Name struct{ Schema, Table string }

// String returns the name as SQL.
func (n Name) String() string {
	if n.Schema == "" {
		return Ident(n.Table)
	}
	return Ident(n.Schema) + "." + Ident(n.Table)
}

// Indent puts prefix before each line but the first. It leaves alone the lines
// that begin inside a quoted string or name, whose value that would change.
func Indent(sql, prefix string) string {
	if !strings.Contains(sql, "\n") {
		return sql
	}
	scanned, err := pg.Scan(sql)
	if err != nil {
		return sql
	}
	var out strings.Builder
	done := 0
	for _, token := range tokensOf(sql, scanned) {
		if token.kind == pg.Token_C_COMMENT {
			continue
		}
		gap := sql[done:token.start]
		for i := range len(gap) {
			out.WriteByte(gap[i])
			if gap[i] == '\n' && sql[done+i+1] != '\n' {
				out.WriteString(prefix)
			}
		}
		out.WriteString(sql[token.start:token.end])
		done = token.end
	}
	return out.String() + sql[done:]
}

// Subquery puts a query in parentheses, on lines of its own unless it is short.
func Subquery(sql string) string {
	if len(sql) < 100 && !strings.Contains(sql, "\n") && !strings.Contains(sql, "--") {
		return "(" + sql + ")"
	}
	return "(\n  " + Indent(sql, "  ") + "\n)"
}

// Definition returns the column as CREATE TABLE takes it.
func (c Column) Definition() string { return Ident(c.Name) + " " + c.TypeClause() }

// TypeClause returns the column's type, and its collation if that is not the type's own.
func (c Column) TypeClause() string {
	if c.Collation == "" {
		return c.Type
	}
	return c.Type + " COLLATE " + c.Collation
}
