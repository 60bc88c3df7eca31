package differential

import (
	"fmt"
	"slices"
)

// column is a value that a query can name.
type column struct {
	// name is empty for a computed value, and alias unless an item qualifies it.
	name, alias, sql string
	kind             *kind
	// traced is set where a change to a table tells the value, so that it can name a unit.
	traced bool
}

func namesOf(columns []column) []string {
	return each(columns, func(c column) string { return c.name })
}

func sqlOf(columns []column) []string { return each(columns, func(c column) string { return c.sql }) }

func ofKind(columns []column, k *kind) []column {
	return keep(columns, func(c column) bool { return c.kind == k })
}

func isTraced(c column) bool { return c.traced && c.kind.sortable }

func isExact(c column) bool { return c.kind.exact }

func isSortable(c column) bool { return c.kind.sortable }

// valueOf returns a column of that kind, or else a constant.
func (g *grammar) valueOf(columns []column, k *kind) column {
	if fitting := ofKind(columns, k); len(fitting) > 0 {
		return choose(g.dice, fitting...)
	}
	g.pinned = true
	return column{sql: "CAST(" + choose(g.dice, k.values[0], "NULL") + " AS " + k.types[0] + ")", kind: k}
}

// computed returns a column, or an expression of the same kind over it.
func (g *grammar) computed(columns []column, c column) column {
	if !g.oneIn(5) {
		return c
	}
	other := g.valueOf(columns, c.kind)
	forms := []string{"coalesce(%[1]s, %[2]s)", "coalesce(%[1]s, %[3]s)", "CASE WHEN %[2]s IS NULL THEN %[3]s ELSE %[1]s END"}
	switch c.kind {
	case integer:
		forms = append(forms, "%[1]s %% 3", "abs(%[1]s - %[2]s)", "nullif(%[1]s, %[3]s)", "%[1]s::bigint", "greatest(%[1]s, %[2]s)")
	case text:
		forms = append(forms, "lower(%[1]s)", "(%[1]s || %[2]s)")
	case numeric:
		forms = append(forms, "%[1]s * %[2]s", "%[1]s + %[3]s")
	}
	return column{sql: fmt.Sprintf(choose(g.dice, forms...), c.sql, other.sql, c.kind.literal(g.dice)), kind: c.kind, traced: c.traced && other.traced}
}

// pair returns a value from each side that can be compared.
func (g *grammar) pair(left, right []column) (a, b column) {
	shared := keep(left, func(c column) bool { return c.kind.sortable && len(ofKind(right, c.kind)) > 0 })
	if len(shared) == 0 {
		return g.valueOf(left, integer), g.valueOf(right, integer)
	}
	a = choose(g.dice, shared...)
	return a, g.valueOf(right, a.kind)
}

func (g *grammar) equality(left, right []column) string {
	a, b := g.pair(left, right)
	if g.oneIn(2) {
		a, b, right = b, a, left
	}
	if g.oneIn(3) {
		b = g.computed(right, b)
	}
	return a.sql + " = " + b.sql
}

// link returns a condition between two sides, which is mostly an equality.
func (g *grammar) link(left, right []column) string {
	if !g.oneIn(6) {
		return g.equality(left, right)
	}
	a, b := g.pair(left, right)
	if g.oneIn(4) {
		return "(" + g.equality(left, right) + " OR " + g.equality(left, right) + ")"
	}
	return a.sql + choose(g.dice, " < ", " IS NOT DISTINCT FROM ", " >= ") + b.sql
}

// test returns a condition without a subquery.
func (g *grammar) test(columns []column) string {
	c := choose(g.dice, columns...)
	switch form := g.below(8); {
	case form < 2 || !c.kind.sortable:
		return c.sql + choose(g.dice, " IS NOT NULL", " IS NULL", " IS NOT NULL")
	case form == 5:
		g.pinned = true
		return c.sql + " = " + c.kind.literal(g.dice)
	case form == 6:
		return "(" + g.test(columns) + " OR " + g.test(columns) + ")"
	case form == 7:
		return c.sql + " <= " + g.valueOf(columns, c.kind).sql
	}
	return c.sql + choose(g.dice, " <> ", " >= ", " IS DISTINCT FROM ") + c.kind.literal(g.dice)
}

// condition returns any condition. outer is what enclosing queries offer.
func (g *grammar) condition(columns, outer []column) string {
	if g.budget <= 0 || !g.oneIn(2) {
		return g.test(columns)
	}
	offered := slices.Concat(outer, qualified(columns))
	var sql string
	switch g.below(6) {
	case 0, 1:
		sql = choose(g.dice, "", "NOT ") + "EXISTS (" + g.subquery(request{outer: offered, linked: true}).sql + ")"
	case 2, 3, 4:
		tested := some(g.dice, choose(g.dice, 1, 1, 2), keep(columns, isExact))
		if len(tested) == 0 {
			return g.test(columns)
		}
		wanted := g.maybeLinked(offered)
		wanted.kinds = each(tested, func(c column) *kind { return c.kind })
		operator := choose(g.dice, "IN", "NOT IN", "IN", "NOT IN", "= ANY", "<> ALL", "> ANY", ">= ALL")
		sql = fmt.Sprintf("(%s) %s (%s)", commas(sqlOf(tested)), operator, g.subquery(wanted).sql)
	default:
		sql = g.valueOf(columns, integer).sql + choose(g.dice, " <= ", " = ", " <> ") + g.scalar(offered, integer).sql
	}
	if g.oneIn(6) {
		return choose(g.dice, "("+sql+" OR "+g.test(columns)+")", "("+sql+") IS NULL", "("+sql+") IS NOT TRUE")
	}
	return sql
}

func qualified(columns []column) []column {
	return keep(columns, func(c column) bool { return c.alias != "" })
}

func (g *grammar) maybeLinked(offered []column) request {
	if g.oneIn(2) {
		return request{outer: offered, linked: true}
	}
	return request{}
}

// scalar returns a subquery of at most one row.
func (g *grammar) scalar(offered []column, k *kind) column {
	wanted := request{outer: offered, linked: true}
	if g.oneIn(4) {
		wanted = request{}
	}
	g.pinned = true
	b := g.block(wanted)
	c := g.valueOf(b.columns, k)
	if g.oneIn(2) || k != integer {
		g.ordered = true
		return column{sql: fmt.Sprintf("(SELECT %s %s ORDER BY (%[1]s)::text LIMIT 1)", c.sql, b.sql), kind: k}
	}
	return column{sql: fmt.Sprintf("(SELECT %s(%s) %s)", choose(g.dice, "count", "max", "min"), c.sql, b.sql), kind: k}
}

// aggregate returns a call of one, which can be subtracted if additive is set.
func (g *grammar) aggregate(columns []column, additive bool) column {
	// A call that reads only an outer query's columns would belong to that query.
	number := g.computed(columns, g.valueOf(columns, choose(g.dice, integer, numeric, numeric)))
	if len(ofKind(columns, numeric)) == 0 {
		number = g.computed(columns, g.valueOf(columns, integer))
	}
	anything := choose(g.dice, columns...)
	calls := []column{
		{sql: "count(*)", kind: integer}, {sql: "sum(" + number.sql + ")", kind: numeric}, {sql: "count(" + anything.sql + ")", kind: integer},
		{sql: "sum(" + number.sql + ")", kind: numeric}, {sql: "avg(" + number.sql + ")", kind: numeric},
	}
	if whole := g.valueOf(columns, integer).sql; !additive {
		calls = []column{
			{sql: "max(" + whole + ")", kind: integer}, {sql: "min(" + whole + ")", kind: integer},
			{sql: "count(DISTINCT " + whole + ")", kind: integer},
			{sql: fmt.Sprintf("string_agg((%[1]s)::text, ',' ORDER BY (%[1]s)::text)", anything.sql), kind: text},
			{sql: fmt.Sprintf("array_agg((%[1]s)::int ORDER BY %[1]s)", whole), kind: array},
			{sql: "bool_or(" + g.test(columns) + ")", kind: boolean},
		}
	}
	call := choose(g.dice, calls...)
	if g.oneIn(4) {
		call.sql += " FILTER (WHERE " + g.test(columns) + ")"
	}
	if call.kind == numeric && g.oneIn(5) {
		call.sql = fmt.Sprintf(choose(g.dice, "coalesce(%s, 0)", "%s / nullif(count(*), 0)", "round(%s, 1) + 1"), call.sql)
	}
	return call
}
