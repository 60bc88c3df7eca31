package query

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// scope resolves the names of one query, as PostgreSQL does.
type scope struct {
	*analysis
	source *source
	query  *Query
	parent *scope
	ctes   *cte
	// visible holds the parts of the FROM clause that a name may refer to.
	visible     []namespace
	windows     map[string]*pg.WindowDef
	windowsSeen map[*pg.WindowDef]bool
	refs        map[*pg.ColumnRef]*ref
	sublinks    map[*pg.SubLink]*Sublink
	// onlyExists is set under EXISTS, where * reads nothing.
	onlyExists bool
}

// cte is a WITH query, linked to those that it can see.
type cte struct {
	node    *pg.CommonTableExpr
	earlier *cte
	// owner has the WITH clause.
	owner *scope
}

// namespace is a part of a FROM clause with the columns that * would give.
type namespace struct {
	from    From
	columns []visibleColumn
}

type visibleColumn struct {
	name string
	expr *Expr
	// clash marks a merged column whose sides are of unlike types.
	clash bool
}

func (a *analysis) scope(src *source, parent *scope, ctes *cte) *scope {
	return &scope{
		analysis: a, source: src, query: &Query{}, parent: parent, ctes: ctes,
		windows: map[string]*pg.WindowDef{}, windowsSeen: map[*pg.WindowDef]bool{},
		refs: map[*pg.ColumnRef]*ref{}, sublinks: map[*pg.SubLink]*Sublink{},
	}
}

func (s *scope) nested() *scope { return s.scope(s.source, s, s.ctes) }

// seeing runs build while only those parts of the FROM clause are visible.
func (s *scope) seeing(visible []namespace, build func()) {
	before := s.visible
	s.visible = visible
	build()
	s.visible = before
}

func (s *scope) owns(col Col) bool { return slices.Contains(s.query.Items, col.Item) }

func (s *scope) resolve(node *pg.ColumnRef) *ref {
	if known := s.refs[node]; known != nil {
		return known
	}
	parts := names(node.GetFields())
	target := s.lookup(parts)
	if target == nil {
		unsupported("it reads %s, which is no ordinary column", s.source.dotted(node.GetLocation(), len(parts)).text())
	}
	s.use(target)
	s.refs[node] = &ref{s.source.dotted(node.GetLocation(), len(parts)), target, len(parts) > 2}
	return s.refs[node]
}

// use records that the statement reads the expression's columns.
func (s *scope) use(e *Expr) {
	for _, col := range e.Cols {
		for inner := s; inner != nil && !inner.owns(col); inner = inner.parent {
			inner.query.Outer = append(inner.query.Outer, col)
		}
		switch table := col.Item.Table; {
		case table == nil:
		case col.Index == WholeRow:
			s.readAll(table)
		default:
			s.model.Read[table][col.Index] = true
		}
	}
}

func (s *scope) readAll(table *Table) {
	s.model.Starred[table] = true
	for i := range table.Columns {
		s.model.Read[table][i] = true
	}
}

// lookup resolves a dotted name, in which * is the empty string.
func (s *scope) lookup(parts []string) *Expr {
	name := parts[len(parts)-1]
	if len(parts) > 1 {
		return s.item(parts[:len(parts)-1]).column(name)
	}
	// A function's columns may not all be known, so it may own any name that
	// nothing else has, and may hide one further out.
	var functions []*Item
	for level := s; level != nil; level = level.parent {
		if found := level.local(name); found != nil {
			if slices.ContainsFunc(functions, func(f *Item) bool { return f.vague && f.renamed == nil }) {
				unsupported("%s may be a column of a function; qualify it", Ident(name))
			}
			return found
		}
		for _, space := range level.visible {
			for _, item := range space.from.Items() {
				if item.Call != nil {
					functions = append(functions, item)
				}
			}
		}
	}
	if item := s.item(parts); item != nil {
		return item.column("")
	}
	if len(functions) == 1 {
		return functions[0].column(name)
	}
	return nil
}

func (s *scope) local(name string) *Expr {
	for _, space := range s.visible {
		for _, column := range space.columns {
			if column.name != name {
				continue
			}
			if column.clash {
				unsupported("USING merges columns %s of unlike types", Ident(name))
			}
			return column.expr
		}
	}
	return nil
}

// item finds what [schema.]alias names, or nil.
func (s *scope) item(parts []string) *Item {
	for level := s; level != nil; level = level.parent {
		for _, space := range level.visible {
			for _, item := range space.from.Items() {
				if item.Alias == parts[len(parts)-1] &&
					(len(parts) == 1 || !item.aliased && (item.Table == nil || item.Table.Name.Schema == parts[len(parts)-2])) {
					return item
				}
			}
		}
	}
	return nil
}

func (i *Item) column(name string) *Expr {
	if i == nil {
		return nil
	}
	if name == "" {
		return ColumnExpr(Col{i, WholeRow})
	}
	if i.Call != nil && !slices.Contains(i.Columns, name) {
		i.Columns = append(i.Columns, name)
	}
	if index := slices.Index(i.Columns, name); index >= 0 {
		return ColumnExpr(Col{i, index})
	}
	return nil
}

// star lists the columns that * or alias.* stands for.
func (s *scope) star(node *pg.ColumnRef) (columns []visibleColumn) {
	spaces := s.visible
	if parts := names(node.GetFields()); len(parts) > 1 {
		item := s.item(parts[:len(parts)-1])
		if item == nil {
			unsupported("it expands a value with *")
		}
		spaces = []namespace{s.namespaces[item]}
		qualifier := &ref{s.source.dotted(node.GetLocation(), len(parts)), item.column(""), len(parts) > 2}
		s.query.Exprs = append(s.query.Exprs, &Expr{refs: []*ref{qualifier}})
	}
	for _, space := range spaces {
		columns = append(columns, space.columns...)
		for _, item := range space.from.Items() {
			if item.Table != nil {
				s.readAll(item.Table)
			}
		}
	}
	for _, column := range columns {
		s.use(column.expr)
	}
	return columns
}
