package query

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// Bound says that a column stands in some relation to one of the values, which read no row.
type Bound struct {
	Column Col
	// Operator is one of <, <=, =, >= and >.
	Operator string
	Values   []*Expr
}

var mirrored = map[string]string{"<": ">", "<=": ">=", "=": "=", ">=": "<=", ">": "<"}

// Bounds lists what a condition says of a bare column, wherever it is true.
func (x *Expr) Bounds() []Bound {
	var none error
	defer Recover(&none)
	op := x.node.GetAExpr()
	if op.GetLexpr() == nil || len(op.GetName()) != 1 || namesCollation(x.node) {
		return nil
	}
	bound := func(column *pg.Node, operator string, values ...*pg.Node) []Bound {
		subject, parts := x.scope.part(column), x.scope.parts(values...)
		if subject.Column == nil || subject.Column.Index == WholeRow || mirrored[operator] == "" ||
			slices.ContainsFunc(parts, func(value *Expr) bool { return len(value.Cols) > 0 || !value.PerRow() }) {
			return nil
		}
		return []Bound{{*subject.Column, operator, parts}}
	}
	name, left, list := lastName(op.GetName()), op.GetLexpr(), op.GetRexpr().GetList().GetItems()
	switch op.GetKind() {
	case pg.A_Expr_Kind_AEXPR_OP:
		return append(bound(left, name, op.GetRexpr()), bound(op.GetRexpr(), mirrored[name], left)...)
	case pg.A_Expr_Kind_AEXPR_IN:
		return bound(left, name, list...)
	case pg.A_Expr_Kind_AEXPR_BETWEEN:
		return append(bound(left, ">=", list[0]), bound(left, "<=", list[1])...)
	default:
		return nil
	}
}
