package query

import (
	"fmt"
	"slices"
	"strings"
)

// Part is a table that holds some of another's rows.
type Part struct {
	From Name
	// List selects the columns that the statement reads.
	List []string
}

// Source prints what to read for a table: its name, or else its parts.
func (t *Table) Source() string { return t.SourceWith(nil, "") }

// SourceWith also shows system columns of each part, and may test them.
func (t *Table) SourceWith(system []string, condition string) string {
	if t.Parts == nil {
		return t.Name.String()
	}
	terms := make([]string, len(t.Parts))
	for i, part := range t.Parts {
		terms[i] = strings.TrimSpace("SELECT "+strings.Join(slices.Concat(part.List, system), ", ")) + " FROM " + part.From.String()
		if condition != "" {
			terms[i] += "\nWHERE " + condition
		}
	}
	return "(\n  " + Indent(strings.Join(terms, "\nUNION ALL\n"), "  ") + "\n)"
}

// WithParts prints a statement that has no model so that it reads its tables' parts.
// It cannot see into views.
func (s *Statement) WithParts(catalog Catalog) (string, error) {
	var (
		holes   []hole
		ctes    []string
		renamed = map[string]*Table{}
		others  int
	)
	for _, mention := range s.Mentions() {
		table := catalog.Table(mention.Name)
		if table == nil || table.Parts == nil {
			others++
			continue
		}
		name := Ident(table.Name.Table)
		if renamed[name] == nil {
			renamed[name], ctes = table, append(ctes, name+" AS NOT MATERIALIZED "+table.Source())
		}
		if holes = append(holes, hole{span{s.source, mention.Start, mention.End}, name}); renamed[name] != table {
			return "", fmt.Errorf("two tables are named %s", name)
		}
	}
	inner := fill(span{s.source, 0, len(s.source.text)}, holes)
	sql := "WITH " + strings.Join(ctes, ", ") + "\nSELECT * FROM " + Subquery(inner) + " AS selected"
	// No name may mean something else than it did.
	bare, unparsed := Parse(inner)
	whole, fault := Parse(sql)
	if unparsed != nil || fault != nil || !s.Parsed() {
		return "", Unsupported("its syntax is newer than Penstock's parser")
	}
	for _, table := range renamed {
		others += len(table.Parts)
	}
	if tablesIn(bare) != tablesIn(s) || len(whole.Mentions()) != others {
		return "", Unsupported("a WITH query or another table has the name of an archived one")
	}
	return sql, nil
}

func tablesIn(s *Statement) int {
	return len(slices.DeleteFunc(s.Mentions(), func(m Mention) bool { return m.Qualifier }))
}
