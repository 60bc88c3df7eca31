package query

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
)

// Expr prints an expression.
func (e Edits) Expr(x *Expr) string {
	switch {
	case x.node != nil:
		return fill(x.span, e.exprHoles(x))
	case x.Column != nil:
		return e.column(*x.Column)
	case x.Equal != nil:
		return e.Operand(x.Equal[0]) + " = " + e.Operand(x.Equal[1])
	}
	return "coalesce(" + e.List(x.Coalesce) + ")"
}

// Operand prints an expression so that it can stand beside any operator.
func (e Edits) Operand(x *Expr) string {
	if x.Column != nil || x.Coalesce != nil || x.node.GetFuncCall().GetFuncformat() == pg.CoercionForm_COERCE_EXPLICIT_CALL {
		return e.Expr(x)
	}
	return "(" + e.Expr(x) + ")"
}

// Condition prints an expression so that it can stand beside AND.
func (e Edits) Condition(x *Expr) string {
	if x.node.GetBoolExpr().GetBoolop() == pg.BoolExprType_OR_EXPR {
		return "(" + e.Expr(x) + ")"
	}
	return e.Expr(x)
}

// List prints expressions with commas between them.
func (e Edits) List(exprs []*Expr) string {
	texts := make([]string, len(exprs))
	for i, x := range exprs {
		texts[i] = e.Expr(x)
	}
	return strings.Join(texts, ", ")
}

func (e Edits) column(col Col) string {
	item, alias := col.Item, col.Item.Alias
	if e.Hoisted[item] {
		alias = item.Unique
	}
	switch {
	// A function's only column takes its name from the alias.
	case col.Index == WholeRow, item.Call != nil && item.renamed == nil && item.Columns[col.Index] == item.Alias:
		return Ident(alias)
	case alias == "":
		return Ident(item.Columns[col.Index])
	}
	return Ident(alias) + "." + Ident(item.Columns[col.Index])
}

func (e Edits) exprHoles(exprs ...*Expr) (holes []hole) {
	for _, x := range exprs {
		for _, r := range x.refs {
			if r.long && !e.Verbatim || slices.ContainsFunc(r.target.Cols, func(c Col) bool { return e.Hoisted[c.Item] }) {
				text := e.Expr(r.target)
				if strings.HasSuffix(r.span.text(), "*") {
					text += ".*"
				}
				holes = append(holes, hole{r.span, text})
			}
		}
		for _, link := range x.Sublinks {
			if text, replaced := e.Lists[link.Query]; replaced {
				holes = append(holes, hole{link.Query.span, text})
			} else {
				holes = append(holes, e.holes(link.Query)...)
			}
		}
	}
	return holes
}

// Substitute prints an expression with each largest part that has a text for its
// Shape, or its Aggregate's, replaced by that text. It also returns the columns
// that are left.
func (x *Expr) Substitute(texts map[string]string) (sql string, left []*Expr) {
	if text, found := texts[x.Shape]; found {
		return text, nil
	}
	if x.node == nil {
		return "", columnExprs(x.Cols)
	}
	var holes []hole
	walk(x.node, func(m proto.Message) bool {
		node, wrapper := m.(*pg.Node)
		if !wrapper {
			return true
		}
		text, found := texts[x.scope.shape(node)]
		if call := node.GetFuncCall(); call != nil && !found {
			text, found = texts[x.scope.shape(call)]
		}
		switch {
		case node.GetAConst() != nil, node.GetSelectStmt() != nil:
			return false
		case found:
			at, located := x.span.source.extent(node)
			if !located {
				unsupported("an expression's text could not be found")
			}
			holes = append(holes, hole{at, text})
		case node.GetSubLink() != nil:
			left = append(left, columnExprs(x.scope.sublinks[node.GetSubLink()].Query.Outer)...)
		case node.GetColumnRef() != nil:
			left = append(left, x.scope.refs[node.GetColumnRef()].target)
		}
		return !found
	})
	return fill(x.span, holes), left
}

func columnExprs(cols []Col) (exprs []*Expr) {
	for _, col := range cols {
		exprs = append(exprs, ColumnExpr(col))
	}
	return exprs
}

// Dependents lists the table columns that a grouped block reads without grouping
// by them, which PostgreSQL allows where it groups by their primary key.
func (q *Query) Dependents() (columns []*Expr) {
	if len(q.GroupBy) == 0 {
		return nil
	}
	grouped := map[string]string{}
	for _, x := range q.GroupBy {
		grouped[x.Shape] = ""
	}
	for _, x := range slices.Concat(q.Outputs, q.Results) {
		for _, call := range x.Aggregates {
			grouped[call.Shape] = ""
		}
		_, left := x.Substitute(grouped)
		for _, column := range left {
			if _, listed := grouped[column.Shape]; !listed && column.Column != nil && q.groupsByKey(column.Column.Item) {
				grouped[column.Shape] = ""
				columns = append(columns, column)
			}
		}
	}
	return columns
}

func (q *Query) groupsByKey(item *Item) bool {
	return item.Table != nil && slices.ContainsFunc(item.Table.Keys, func(key Key) bool {
		return key.Primary && !slices.ContainsFunc(key.Columns, func(index int) bool {
			return !HasShape(q.GroupBy, ColumnExpr(Col{item, index}))
		})
	})
}

// HasShape reports whether the list has an expression equal to x.
func HasShape(list []*Expr, x *Expr) bool {
	return slices.ContainsFunc(list, func(other *Expr) bool { return other.Shape == x.Shape })
}
