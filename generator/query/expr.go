package query

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
)

// Expr is an expression whose columns are resolved.
type Expr struct {
	// Shape is equal for expressions that are spelled alike over the same columns.
	Shape string
	// Cols lists the columns that it reads, those of its subqueries' outer references too.
	Cols []Col
	// Column is set where it is just a column.
	Column *Col
	// Coalesce is set for COALESCE, and for a column that FULL JOIN merges.
	Coalesce []*Expr
	// Equal holds the sides of a = b.
	Equal []*Expr
	// Constant is set for a literal, with or without a cast. Null marks NULL.
	Constant, Null bool
	Literal        string

	Sublinks             []*Sublink
	Aggregates           []*Aggregate
	Windowed, ReturnsSet bool

	// An expression that stands for part of * or USING has neither span nor node.
	span  span
	node  *pg.Node
	refs  []*ref
	scope *scope
}

// PerRow reports whether a row of the FROM clause is all that it takes to evaluate it.
func (e *Expr) PerRow() bool {
	return len(e.Aggregates) == 0 && len(e.Sublinks) == 0 && !e.Windowed && !e.ReturnsSet
}

// IsAggregate reports whether it is just a call of an aggregate.
func (e *Expr) IsAggregate() bool {
	return len(e.Aggregates) == 1 && e.node.GetFuncCall() != nil && e.scope.shape(e.node.GetFuncCall()) == e.Aggregates[0].Shape
}

// ref is a place in the text that names a column.
type ref struct {
	span   span
	target *Expr
	// long marks schema.table.column, which cannot name a subquery's column.
	long bool
}

// Sublink is a subquery in an expression.
type Sublink struct {
	Query *Query
	// Test holds the left side of IN or = ANY.
	Test []*Expr
	// Filters is set where the subquery is a whole condition, so that NULL counts as false.
	Filters bool
}

// Aggregate is a call of an aggregate function.
type Aggregate struct {
	Name                       string
	Builtin, Distinct, Ordered bool
	// Args is empty for count(*). Filter may be nil.
	Args   []*Expr
	Filter *Expr
	Shape  string
}

// ColumnExpr returns the expression that is just that column.
func ColumnExpr(col Col) *Expr {
	return &Expr{Shape: fmt.Sprintf("%p.%d", col.Item, col.Index), Cols: []Col{col}, Column: &col}
}

func equality(left, right *Expr) *Expr {
	return &Expr{Shape: left.Shape + "=" + right.Shape, Cols: slices.Concat(left.Cols, right.Cols), Equal: []*Expr{left, right}}
}

// expr analyses an expression of the scope's query, and lists it there.
func (s *scope) expr(node *pg.Node) *Expr {
	e := s.part(node)
	s.query.Exprs = append(s.query.Exprs, e)
	return e
}

// conditions cuts a condition at each AND.
func (s *scope) conditions(node *pg.Node) (conditions []*Expr) {
	if node == nil {
		return nil
	}
	if and := node.GetBoolExpr(); and.GetBoolop() == pg.BoolExprType_AND_EXPR {
		for _, arg := range and.GetArgs() {
			conditions = append(conditions, s.conditions(arg)...)
		}
		return conditions
	}
	e := s.expr(node)
	if link := node.GetSubLink(); link != nil {
		s.sublinks[link].Filters = true
	}
	if op := node.GetAExpr(); op.GetKind() == pg.A_Expr_Kind_AEXPR_OP && op.GetLexpr() != nil &&
		slices.Equal(names(op.GetName()), []string{"="}) && !namesCollation(node) {
		e.Equal = s.parts(op.GetLexpr(), op.GetRexpr())
	}
	return []*Expr{e}
}

// namesCollation finds a COLLATE, under which = may not be the = of a key.
func namesCollation(node *pg.Node) (found bool) {
	walk(node, func(m proto.Message) bool {
		_, isCollate := m.(*pg.CollateClause)
		found = found || isCollate
		return !found
	})
	return found
}

func (s *scope) parts(nodes ...*pg.Node) []*Expr {
	exprs := make([]*Expr, len(nodes))
	for i, node := range nodes {
		exprs[i] = s.part(node)
	}
	return exprs
}

// part analyses an expression. Its parts may be analysed again: subqueries and
// columns are resolved once.
func (s *scope) part(node *pg.Node) *Expr {
	at, found := s.source.extent(node)
	if !found {
		unsupported("an expression's text could not be found")
	}
	e := &Expr{span: at, node: node, scope: s}
	walk(node, func(m proto.Message) bool { return s.note(e, m) })
	e.Shape = s.shape(node)

	switch {
	case node.GetColumnRef() != nil:
		target := e.refs[0].target
		e.Column, e.Coalesce = target.Column, target.Coalesce
	case node.GetCoalesceExpr() != nil:
		e.Coalesce = s.parts(node.GetCoalesceExpr().GetArgs()...)
	}
	for node.GetTypeCast() != nil {
		node = node.GetTypeCast().GetArg()
	}
	if literal := node.GetAConst(); literal != nil {
		e.Constant, e.Null, e.Literal = true, literal.GetIsnull(), shape(literal, nil)
	}
	return e
}

func (s *scope) shape(node proto.Message) string {
	return shape(node, func(column *pg.ColumnRef) string {
		if known := s.refs[column]; known != nil {
			return known.target.Shape
		}
		return fmt.Sprintf("%p", column)
	})
}

// note records in e what one node of its tree adds, and says whether to go deeper.
func (s *scope) note(e *Expr, m proto.Message) bool {
	switch node := m.(type) {
	case *pg.SelectStmt:
		return false
	case *pg.ColumnRef:
		resolved := s.resolve(node)
		e.refs = append(e.refs, resolved)
		e.Cols = append(e.Cols, resolved.target.Cols...)
	case *pg.SubLink:
		link := s.sublink(node)
		e.Sublinks = append(e.Sublinks, link)
		e.Cols = append(e.Cols, link.Query.Outer...)
	case *pg.GroupingFunc:
		e.Aggregates = append(e.Aggregates, &Aggregate{Name: "grouping", Builtin: true})
	case *pg.JsonArrayAgg, *pg.JsonObjectAgg, *pg.JsonArrayQueryConstructor:
		unsupported("it uses an SQL/JSON aggregate")
	case *pg.FuncCall:
		function := s.catalog.Function(lastName(node.GetFuncname()))
		switch {
		case node.GetOver() != nil:
			e.Windowed = true
			s.window(node.GetOver())
		case function.Aggregate:
			e.Aggregates = append(e.Aggregates, s.aggregate(node, function))
		case function.ReturnsSet:
			e.ReturnsSet = true
		}
	}
	return true
}

func (s *scope) sublink(node *pg.SubLink) *Sublink {
	if known := s.sublinks[node]; known != nil {
		return known
	}
	stmt := node.GetSubselect().GetSelectStmt()
	inner := s.nested()
	inner.onlyExists = node.GetSubLinkType() == pg.SubLinkType_EXISTS_SUBLINK && len(stmt.GetDistinctClause()) == 0
	link := &Sublink{Query: inner.build(stmt, s.source.inside(s.source.parentheses(stmt)))}
	if operator := names(node.GetOperName()); node.GetSubLinkType() == pg.SubLinkType_ANY_SUBLINK &&
		(len(operator) == 0 || slices.Equal(operator, []string{"="})) {
		if row := node.GetTestexpr().GetRowExpr(); row != nil {
			link.Test = s.parts(row.GetArgs()...)
		} else {
			link.Test = s.parts(node.GetTestexpr())
		}
	}
	s.sublinks[node] = link
	return link
}

func (s *scope) aggregate(node *pg.FuncCall, function Function) *Aggregate {
	call := &Aggregate{
		Name: lastName(node.GetFuncname()), Builtin: function.Builtin,
		Distinct: node.GetAggDistinct(), Ordered: len(node.GetAggOrder()) > 0,
		Args: s.parts(node.GetArgs()...),
	}
	var cols []Col
	for _, arg := range call.Args {
		cols = append(cols, arg.Cols...)
	}
	if node.GetAggFilter() != nil {
		call.Filter = s.part(node.GetAggFilter())
		cols = append(cols, call.Filter.Cols...)
	}
	if len(cols) > 0 && !slices.ContainsFunc(cols, s.owns) {
		unsupported("a subquery aggregates the rows of the query around it")
	}
	call.Shape = s.shape(node)
	s.query.Grouped = true
	return call
}

// window records a window's partition, which may be that of a named window.
func (s *scope) window(over *pg.WindowDef) {
	if s.windowsSeen[over] {
		return
	}
	s.windowsSeen[over] = true
	def := over
	if over.GetName() != "" {
		def = s.windows[over.GetName()]
	}
	for def.GetRefname() != "" {
		def = s.windows[def.GetRefname()]
	}
	s.query.Windows = append(s.query.Windows, s.parts(def.GetPartitionClause()...))
}
