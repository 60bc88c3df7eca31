package query

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// block analyses a plain SELECT.
func (s *scope) block(stmt *pg.SelectStmt) {
	q := s.query
	s.source.findClauses(stmt, q)
	s.fromClause(stmt.GetFromClause())
	for _, node := range stmt.GetWindowClause() {
		s.windows[node.GetWindowDef().GetName()] = node.GetWindowDef()
	}
	q.Where = s.conditions(stmt.GetWhereClause())
	inFrom := len(q.Exprs)
	defer func() { q.Results = q.Exprs[inFrom:] }()
	for _, node := range stmt.GetWindowClause() {
		s.mention(node)
	}
	q.whereIsOr = stmt.GetWhereClause().GetBoolExpr().GetBoolop() == pg.BoolExprType_OR_EXPR
	for _, node := range stmt.GetTargetList() {
		s.output(node.GetResTarget())
	}
	for _, node := range stmt.GetGroupClause() {
		q.Grouped = true
		q.GroupBy = append(q.GroupBy, s.grouping(node)...)
	}
	if stmt.GetHavingClause() != nil {
		q.Grouped, q.Having = true, s.expr(stmt.GetHavingClause())
	}
	for _, node := range stmt.GetDistinctClause() {
		if node.GetNode() == nil {
			q.Distinct = true
		} else {
			q.DistinctOn = append(q.DistinctOn, s.outputOrExpr(node))
		}
	}
	for _, node := range stmt.GetSortClause() {
		s.outputOrExpr(node.GetSortBy().GetNode())
	}
}

func isStar(parts []*pg.Node) bool { return len(parts) > 0 && parts[len(parts)-1].GetAStar() != nil }

func (s *scope) output(target *pg.ResTarget) {
	q, value := s.query, target.GetVal()
	switch {
	case isStar(value.GetAIndirection().GetIndirection()):
		unsupported("it expands a value with *")
	case !isStar(value.GetColumnRef().GetFields()):
		name := target.GetName()
		if name == "" {
			name, _ = defaultName(value)
		}
		q.Names, q.Outputs = append(q.Names, name), append(q.Outputs, s.expr(value))
	case !s.onlyExists || len(q.Windows) > 0 || q.afterGroup.source != nil:
		for _, column := range s.star(value.GetColumnRef()) {
			q.Names, q.Outputs = append(q.Names, column.name), append(q.Outputs, column.expr)
		}
	}
}

// defaultName returns the name that PostgreSQL gives an output without a label.
// A weak name yields to that of a cast around it.
func defaultName(node *pg.Node) (name string, strong bool) {
	switch value := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lastName(value.ColumnRef.GetFields()), true
	case *pg.Node_FuncCall:
		return lastName(value.FuncCall.GetFuncname()), true
	case *pg.Node_AIndirection:
		for _, field := range slices.Backward(names(value.AIndirection.GetIndirection())) {
			if field != "" {
				return field, true
			}
		}
		return defaultName(value.AIndirection.GetArg())
	case *pg.Node_CollateClause:
		return defaultName(value.CollateClause.GetArg())
	case *pg.Node_TypeCast:
		if name, strong = defaultName(value.TypeCast.GetArg()); strong {
			return name, true
		}
		return lastName(value.TypeCast.GetTypeName().GetNames()), false
	case *pg.Node_CaseExpr:
		if name, strong = defaultName(value.CaseExpr.GetDefresult()); strong {
			return name, true
		}
		return "case", false
	case *pg.Node_SubLink:
		targets := value.SubLink.GetSubselect().GetSelectStmt().GetTargetList()
		if kind := value.SubLink.GetSubLinkType(); kind != pg.SubLinkType_EXPR_SUBLINK || len(targets) == 0 {
			return strings.ToLower(strings.TrimSuffix(kind.String(), "_SUBLINK")), true
		}
		if name = targets[0].GetResTarget().GetName(); name == "" {
			name, _ = defaultName(targets[0].GetResTarget().GetVal())
		}
		return name, true
	case *pg.Node_MinMaxExpr:
		return strings.ToLower(strings.TrimPrefix(value.MinMaxExpr.GetOp().String(), "IS_")), true
	case *pg.Node_CoalesceExpr:
		return "coalesce", true
	case *pg.Node_AArrayExpr:
		return "array", true
	case *pg.Node_RowExpr:
		return "row", true
	case *pg.Node_AExpr:
		if value.AExpr.GetKind() == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif", true
		}
	}
	return "?column?", false
}

// outputOrExpr resolves an entry of ORDER BY or DISTINCT ON, where a number or
// a bare name means an output.
func (s *scope) outputOrExpr(node *pg.Node) *Expr {
	q := s.query
	if number := node.GetAConst().GetIval(); number != nil {
		if int(number.GetIval()) > len(q.Outputs) {
			unsupported("it refers by number to a column of *")
		}
		return q.Outputs[number.GetIval()-1]
	}
	if parts := names(node.GetColumnRef().GetFields()); len(parts) == 1 {
		if index := slices.Index(q.Names, parts[0]); index >= 0 {
			return q.Outputs[index]
		}
	}
	return s.expr(node)
}

// grouping resolves an entry of GROUP BY, where an input column hides an output.
func (s *scope) grouping(node *pg.Node) (exprs []*Expr) {
	if set := node.GetGroupingSet(); set != nil {
		s.query.GroupingSets = s.query.GroupingSets || set.GetKind() != pg.GroupingSetKind_GROUPING_SET_EMPTY
		for _, member := range set.GetContent() {
			s.grouping(member)
		}
		return nil
	}
	if row := node.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		for _, member := range row.GetArgs() {
			exprs = append(exprs, s.grouping(member)...)
		}
		return exprs
	}
	if parts := names(node.GetColumnRef().GetFields()); len(parts) == 1 && s.local(parts[0]) != nil {
		return []*Expr{s.expr(node)}
	}
	return []*Expr{s.outputOrExpr(node)}
}
