package query

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

var joinKinds = map[pg.JoinType]JoinKind{
	pg.JoinType_JOIN_INNER: Inner, pg.JoinType_JOIN_LEFT: Left,
	pg.JoinType_JOIN_RIGHT: Right, pg.JoinType_JOIN_FULL: Full,
}

func (s *scope) fromClause(nodes []*pg.Node) {
	for _, node := range nodes {
		space := s.fromPart(node)
		s.visible = append(s.visible, space)
		if s.query.From == nil {
			s.query.From = space.from
		} else {
			s.query.From = &Join{Kind: Inner, Left: s.query.From, Right: space.from}
		}
	}
}

func (s *scope) fromPart(node *pg.Node) namespace {
	switch part := node.GetNode().(type) {
	case *pg.Node_JoinExpr:
		return s.join(part.JoinExpr)
	case *pg.Node_RangeVar:
		return s.add(s.relation(part.RangeVar), part.RangeVar.GetAlias())
	case *pg.Node_RangeSubselect:
		return s.add(s.subquery(part.RangeSubselect), part.RangeSubselect.GetAlias())
	case *pg.Node_RangeFunction:
		return s.add(s.function(part.RangeFunction), part.RangeFunction.GetAlias())
	}
	unsupported("it uses TABLESAMPLE or XMLTABLE")
	return namespace{}
}

// add gives an item its alias, and lists it in the query.
func (s *scope) add(item *Item, alias *pg.Alias) namespace {
	if len(s.items) == maxItems {
		unsupported("it has more than %d tables and subqueries", maxItems)
	}
	if alias != nil {
		item.Alias, item.aliased = alias.GetAliasname(), true
	}
	if renamed := names(alias.GetColnames()); len(renamed) > 0 {
		item.renamed = renamed
		item.Columns = slices.Concat(renamed, item.Columns[min(len(renamed), len(item.Columns)):])
		if item.Table != nil {
			s.readAll(item.Table)
		}
	}
	space := namespace{from: item}
	for i, name := range item.Columns {
		space.columns = append(space.columns, visibleColumn{name: name, expr: ColumnExpr(Col{item, i})})
	}
	s.items, s.query.Items, s.namespaces[item] = append(s.items, item), append(s.query.Items, item), space
	return space
}

func (s *scope) relation(node *pg.RangeVar) *Item {
	item := &Item{Alias: node.GetRelname(), Ordinality: -1, span: s.source.relationName(node), named: true}
	for c := s.ctes; c != nil && node.GetSchemaname() == ""; c = c.earlier {
		if c.node.GetCtename() == node.GetRelname() {
			stmt := c.node.GetCtequery().GetSelectStmt()
			item.Query = s.scope(s.source, c.owner.parent, c.earlier).build(stmt, s.source.inside(s.source.parentheses(stmt)))
			// Printed in line further down, its names could mean other columns.
			if len(item.Query.Outer) > 0 && c.owner != s {
				unsupported("a subquery reads a WITH query that reads an outer query")
			}
			s.use(&Expr{Cols: item.Query.Outer})
			item.cte, item.cteColumns = true, names(c.node.GetAliascolnames())
			item.Columns = slices.Concat(item.cteColumns, item.Query.Names[min(len(item.cteColumns), len(item.Query.Names)):])
			return item
		}
	}
	table := s.catalog.Table(Name{node.GetSchemaname(), node.GetRelname()})
	if table == nil {
		unsupported("it reads %s, which is no ordinary table", item.span.text())
	}
	if !node.GetInh() {
		if table.Tree {
			unsupported("it reads ONLY %s", table.Name)
		}
		only := s.source.tokenAt(item.span.start) - 1
		if open := s.source.tokens[only]; open.kind == openParen {
			only, item.span.end = only-1, s.source.tokens[open.partner].end
		}
		item.span.start = s.source.tokens[only].start
	}
	for _, column := range table.Columns {
		item.Columns = append(item.Columns, column.Name)
	}
	if table.View != "" {
		item.Query = s.view(table)
		return item
	}
	if item.Table = table; s.model.Read[table] == nil {
		s.model.Read[table] = map[int]bool{}
		s.model.Tables = append(s.model.Tables, table)
	}
	return item
}

func (s *scope) view(table *Table) *Query {
	statement, fault := Parse(table.View)
	if fault == nil {
		statement, fault = statement.Tidy()
	}
	if fault != nil {
		unsupported("in view %s, %s", table.Name, fault.Message)
	}
	return s.statement(statement)
}

func (s *scope) subquery(node *pg.RangeSubselect) *Item {
	stmt := node.GetSubquery().GetSelectStmt()
	open := s.source.parentheses(stmt)
	item := &Item{Ordinality: -1, span: s.source.span(open, s.source.tokens[open].partner)}
	visible := s.visible
	if !node.GetLateral() {
		visible = nil
	}
	s.seeing(visible, func() { item.Query = s.nested().build(stmt, s.source.inside(open)) })
	item.Columns = item.Query.Names
	return item
}

func (s *scope) function(node *pg.RangeFunction) *Item {
	call := node.GetFunctions()[0].GetList().GetItems()[0]
	if node.GetIsRowsfrom() || call.GetFuncCall() == nil {
		unsupported("it uses ROWS FROM, or an expression in place of a function")
	}
	item := &Item{Call: s.expr(call), Alias: lastName(call.GetFuncCall().GetFuncname()), Ordinality: -1}
	function := s.catalog.Function(item.Alias)
	item.Columns = slices.Clone(function.Columns)
	// Of several arrays, unnest makes a column each.
	item.vague = function.Vague || item.Alias == "unnest" && len(call.GetFuncCall().GetArgs()) > 1
	if definitions := node.GetColdeflist(); len(definitions) > 0 {
		first, last, _ := locations(&pg.List{Items: definitions})
		open, _ := s.source.enclosing(s.source.tokenAt(first), s.source.tokenAt(last))
		item.definitions, item.Columns = s.source.inside(open), nil
		for _, definition := range definitions {
			item.Columns = append(item.Columns, definition.GetColumnDef().GetColname())
		}
	}
	if len(item.Columns) == 0 {
		item.Columns = []string{item.Alias}
		if node.GetAlias() != nil {
			item.Columns = []string{node.GetAlias().GetAliasname()}
		}
	}
	if node.GetOrdinality() {
		item.Ordinality = max(len(item.Columns), len(node.GetAlias().GetColnames())-1)
		item.Columns = append(item.Columns, "ordinality")
	}
	return item
}

func (s *scope) join(node *pg.JoinExpr) namespace {
	if node.GetAlias() != nil || node.GetJoinUsingAlias() != nil {
		unsupported("it gives a join an alias")
	}
	left := s.fromPart(node.GetLarg())
	var right namespace
	s.seeing(append(slices.Clip(s.visible), left), func() { right = s.fromPart(node.GetRarg()) })
	join := &Join{Kind: joinKinds[node.GetJointype()], Left: left.from, Right: right.from}
	if join.Kind == Full {
		join.keyword = s.source.joinKeyword(node.GetRarg())
		s.query.joins = append(s.query.joins, join)
	}
	s.seeing([]namespace{left, right}, func() { join.On = s.conditions(node.GetQuals()) })

	shared := names(node.GetUsingClause())
	if node.GetIsNatural() {
		s.seeing([]namespace{left, right}, func() { s.star(&pg.ColumnRef{}) })
		for _, column := range left.columns {
			if right.find(column.name) != nil {
				shared = append(shared, column.name)
			}
		}
	}
	space := namespace{from: join}
	for _, name := range shared {
		space.columns = append(space.columns, s.merge(join, left.find(name), right.find(name)))
	}
	for _, column := range slices.Concat(left.columns, right.columns) {
		if !slices.Contains(shared, column.name) {
			space.columns = append(space.columns, column)
		}
	}
	return space
}

func (n namespace) find(name string) *visibleColumn {
	if i := slices.IndexFunc(n.columns, func(c visibleColumn) bool { return c.name == name }); i >= 0 {
		return &n.columns[i]
	}
	return nil
}

// merge adds a USING column's condition to the join, and returns the column.
func (s *scope) merge(join *Join, left, right *visibleColumn) visibleColumn {
	if left == nil || right == nil {
		unsupported("USING names a column of a function")
	}
	condition := equality(left.expr, right.expr)
	s.use(condition)
	join.On = append(join.On, condition)
	merged := *left
	merged.clash = left.clash || right.clash || !Alike(left.expr.Origin(), right.expr.Origin())
	switch join.Kind {
	case Inner, Left:
	case Right:
		merged.expr = right.expr
	case Full:
		merged.expr = &Expr{Shape: "merged " + condition.Shape, Cols: condition.Cols, Coalesce: condition.Equal}
	}
	return merged
}

// Origin returns the table column that an expression passes on unchanged, or nil.
func (e *Expr) Origin() *Column {
	if table, index := e.Trace(); table != nil {
		return &table.Columns[index]
	}
	return nil
}

// Trace is Origin by table and index. The table is nil where there is none.
func (e *Expr) Trace() (table *Table, index int) {
	for e.Column != nil && e.Column.Index != WholeRow {
		item := e.Column.Item
		if item.Query == nil || e.Column.Index >= len(item.Query.Outputs) {
			return item.Table, e.Column.Index
		}
		e = item.Query.Outputs[e.Column.Index]
	}
	return nil, 0
}

// Alike reports whether comparing the columns is the same as comparing two
// values of either. Nothing speaks against it where one is computed.
func Alike(a, b *Column) bool {
	return a == nil || b == nil || a.family() == b.family() && (a.Collation == b.Collation || a.Exact && b.Exact)
}

func (c *Column) family() string {
	typeName := cmp.Or(c.Base, c.Type)
	switch bare, _, _ := strings.Cut(typeName, "("); bare {
	case "smallint", "integer", "bigint":
		return "integer"
	case "text", "character varying":
		return "text"
	case "numeric", "character":
		return bare
	}
	return typeName
}
