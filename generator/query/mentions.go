package query

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
)

// Mention is a place where a statement names a table or a view.
type Mention struct {
	Name Name
	// Start and End are byte offsets.
	Start, End int
	// Qualifier is set where the name only qualifies a column, as in schema.table.column.
	Qualifier bool
}

// Mentions lists the relations that the statement names, in order. Where the
// syntax is unknown, it lists every name that could be one.
func (s *Statement) Mentions() []Mention {
	if s.tree == nil {
		return s.qualifiedNames()
	}
	var found []Mention
	var visit func(stmt *pg.SelectStmt, outer map[string]bool)
	visit = func(stmt *pg.SelectStmt, outer map[string]bool) {
		ctes := maps.Clone(outer)
		with := stmt.GetWithClause()
		for _, cte := range with.GetCtes() {
			ctes[cte.GetCommonTableExpr().GetCtename()] = with.GetRecursive() || ctes[cte.GetCommonTableExpr().GetCtename()]
		}
		for _, cte := range with.GetCtes() {
			visit(cte.GetCommonTableExpr().GetCtequery().GetSelectStmt(), ctes)
			ctes[cte.GetCommonTableExpr().GetCtename()] = true
		}
		walk(stmt, func(m proto.Message) bool {
			switch node := m.(type) {
			case *pg.WithClause:
				return false
			case *pg.SelectStmt:
				if node != stmt {
					visit(node, ctes)
					return false
				}
			case *pg.RangeVar:
				if node.GetSchemaname() != "" || !ctes[node.GetRelname()] {
					at := s.source.relationName(node)
					found = append(found, Mention{Name: Name{node.GetSchemaname(), node.GetRelname()}, Start: at.start, End: at.end})
				}
			case *pg.ColumnRef:
				if parts := names(node.GetFields()); len(parts) == 3 {
					at := s.source.dotted(node.GetLocation(), 2)
					found = append(found, Mention{Name{parts[0], parts[1]}, at.start, at.end, true})
				}
			}
			return true
		})
	}
	visit(s.tree, map[string]bool{})
	slices.SortFunc(found, func(a, b Mention) int { return a.Start - b.Start })
	return found
}

func (s *source) relationName(node *pg.RangeVar) span {
	parts := 1
	for _, qualifier := range []string{node.GetCatalogname(), node.GetSchemaname()} {
		if qualifier != "" {
			parts++
		}
	}
	return s.dotted(node.GetLocation(), parts)
}

func (s *Statement) qualifiedNames() (found []Mention) {
	src := s.source
	name := func(i int) string {
		word := src.span(i, i).text()
		if quoted, ok := strings.CutPrefix(word, `"`); ok {
			return strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
		}
		return strings.ToLower(word)
	}
	for i := 1; i+1 < len(src.tokens); i++ {
		if src.kind(i) == dot && src.kind(i-2) != dot {
			at := src.span(i-1, i+1)
			found = append(found, Mention{Name{name(i - 1), name(i + 1)}, at.start, at.end, src.kind(i+2) == dot})
		}
	}
	return found
}
