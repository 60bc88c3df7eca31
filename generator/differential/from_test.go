package differential

import (
	"fmt"
	"slices"
	"strings"
)

// Most of these are names that the scripts use themselves.
var aliases = append(strings.Fields("t u v w found image version touched reached slice unit part wanted branch target added old new"), `"X y"`)

// source is a part of a FROM clause.
type source struct {
	sql string
	// columns go by their items' aliases; starred is what * gives.
	columns, starred []column
	// key is nil where none is known.
	key  []column
	join bool
	// grouped is set where an item's rows depend on each other.
	grouped bool
}

// rowSource is a block's FROM and WHERE clauses.
type rowSource struct {
	source
	// outer is what enclosing queries offer.
	outer []column
	// taken holds the aliases that a new item would hide or repeat.
	taken []string
}

// block uses up some of the budget.
func (g *grammar) block(wanted request) *rowSource {
	b := &rowSource{outer: wanted.outer, taken: each(wanted.outer, func(c column) string { return c.alias })}
	b.source = g.joins(b, choose(g.dice, 0, 0, 1, 1, 1, 2, 3))
	var conditions []string
	if g.budget > 0 && g.oneIn(7) {
		right := g.rightSide(b, b.source, true)
		conditions = append(conditions, g.link(b.columns, right.columns))
		b.source = combine(b.source, right, b.sql+", "+right.sql)
	}
	if g.oneIn(3) {
		b.columns = slices.Concat(unambiguous(b.starred), b.columns)
	}
	if wanted.linked && len(b.outer) > 0 {
		conditions = append(conditions, g.link(b.columns, b.outer))
	}
	for range choose(g.dice, 0, 0, 1, 1, 2) {
		conditions = append(conditions, g.condition(b.columns, b.outer))
	}
	if b.sql = "FROM " + b.sql; len(conditions) > 0 {
		b.sql += " WHERE " + strings.Join(conditions, choose(g.dice, " AND ", " AND ", " AND ", " OR "))
	}
	return b
}

// unambiguous returns the columns that a bare name finds.
func unambiguous(starred []column) (bare []column) {
	for _, c := range starred {
		if len(keep(starred, func(other column) bool { return other.name == c.name })) == 1 {
			bare = append(bare, column{name: c.name, sql: c.name, kind: c.kind, traced: c.traced})
		}
	}
	return bare
}

func combine(left, right source, sql string) source {
	both := source{
		sql: sql, join: true, grouped: left.grouped || right.grouped,
		columns: slices.Concat(left.columns, right.columns), starred: slices.Concat(left.starred, right.starred),
	}
	if left.key != nil && right.key != nil {
		both.key = slices.Concat(left.key, right.key)
	}
	return both
}

func (g *grammar) joins(b *rowSource, count int) source {
	left := g.item(b)
	for ; count > 0 && g.budget > 0; count-- {
		how := choose(g.dice, "JOIN", "LEFT JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
		left = g.join(b, left, how, g.rightSide(b, left, how == "JOIN" || how == "LEFT JOIN"))
	}
	return left
}

func (g *grammar) rightSide(b *rowSource, left source, lateral bool) source {
	switch form := g.below(12); {
	case form == 11 && g.budget > 1:
		nested := g.joins(b, 1)
		if nested.join {
			nested.sql = "(" + nested.sql + ")"
		}
		return nested
	case form == 10 && lateral:
		return g.function(b, left.columns)
	case form >= 8 && lateral:
		inner := g.subquery(request{outer: slices.Concat(b.outer, left.columns), linked: true})
		item := g.named(b, "LATERAL ("+inner.sql+")", inner)
		item.key = nil
		return item
	}
	return g.item(b)
}

func (g *grammar) join(b *rowSource, left source, how string, right source) source {
	both := combine(left, right, left.sql+" "+how+" "+right.sql)
	if how == "FULL JOIN" || how == "RIGHT JOIN" && right.key == nil {
		both.key = nil
	}
	shared := keep(unambiguous(left.starred), func(c column) bool {
		return c.kind.sortable && slices.Contains(namesOf(ofKind(unambiguous(right.starred), c.kind)), c.name)
	})
	switch form := g.below(8); {
	case form >= 6 && len(shared) > 0:
		using := some(g.dice, choose(g.dice, 1, 1, 2), shared)
		both.sql += " USING (" + commas(namesOf(using)) + ")"
		for i, c := range using {
			using[i].traced = !slices.ContainsFunc(both.starred, func(side column) bool { return side.name == c.name && !side.traced })
		}
		both.starred = append(using, keep(both.starred, func(c column) bool { return !slices.Contains(namesOf(using), c.name) })...)
		return both
	case form >= 3 && len(right.key) > 0 && !right.join:
		both.sql += " ON " + strings.Join(each(right.key, func(c column) string { return c.sql + " = " + g.valueOf(left.columns, c.kind).sql }), " AND ")
	case how == "FULL JOIN":
		both.sql += " ON " + g.equality(left.columns, right.columns)
	case strings.HasPrefix(right.sql, "LATERAL") && !g.oneIn(3):
		both.sql += " ON true"
	default:
		both.sql += " ON " + g.link(left.columns, right.columns)
	}
	if g.oneIn(5) {
		both.sql += " AND " + g.condition(both.columns, b.outer)
	}
	return both
}

// item returns a table, a subquery, a CTE, a view or a list of values.
func (g *grammar) item(b *rowSource) source {
	form := g.below(20)
	if form < 14 || g.budget <= 0 {
		g.budget, g.readsTable = g.budget-1, true
		t := choose(g.dice, g.tables...)
		columns := each(t.columns, func(c column) column { c.traced = true; return c })
		return g.named(b, t.name, relation{columns: columns, key: t.key})
	}
	switch {
	case form == 19 && g.oneIn(2):
		g.pinned = true
		return g.named(b, "(SELECT * FROM (VALUES (1, 'a'), (2, NULL), (2, 'b')) AS list (k, image))",
			relation{columns: []column{{name: "k", kind: integer}, {name: "image", kind: text}}})
	case form == 18 && len(g.ctes) > 0:
		g.budget--
		i := g.below(len(g.ctes))
		return g.named(b, fmt.Sprint("cte_", i), g.ctes[i])
	case form >= 18:
		inner := g.subquery(request{})
		g.ctes = append(g.ctes, inner)
		return g.named(b, fmt.Sprint("cte_", len(g.ctes)-1), inner)
	case form == 17:
		outside := g.ctes
		g.ctes = nil
		inner := g.subquery(request{})
		name := fmt.Sprintf("src.%s_view_%d", g.name, len(g.views))
		g.views, g.ctes = append(g.views, "CREATE VIEW "+name+" AS "+g.with(inner.sql)), outside
		return g.named(b, name, inner)
	}
	inner := g.subquery(request{outer: b.outer, linked: g.oneIn(3)})
	return g.named(b, "("+inner.sql+")", inner)
}

func (g *grammar) function(b *rowSource, left []column) source {
	call := "generate_series(1, (" + g.valueOf(left, integer).sql + ")::int % 4)"
	if arrays := ofKind(left, array); len(arrays) > 0 {
		call = "unnest(" + choose(g.dice, arrays...).sql + ")"
	}
	columns := []column{{name: "k", kind: integer}}
	if g.oneIn(2) {
		call, columns = call+" WITH ORDINALITY", append(columns, column{name: "n", kind: integer})
	}
	item := g.named(b, "LATERAL "+call, relation{columns: columns})
	item.sql += " (" + commas(namesOf(columns)) + ")"
	return item
}

// named gives a relation an alias.
func (g *grammar) named(b *rowSource, sql string, r relation) source {
	alias := fmt.Sprint("t", len(b.taken))
	if free := keep(aliases, func(alias string) bool { return !slices.Contains(b.taken, alias) }); len(free) > 0 {
		alias = choose(g.dice, free...)
	}
	b.taken = append(b.taken, alias)
	item := source{sql: sql + choose(g.dice, " ", " AS ") + alias, grouped: r.grouped}
	for _, c := range r.columns {
		c.alias, c.sql = alias, alias+"."+c.name
		if item.columns = append(item.columns, c); slices.Contains(r.key, c.name) {
			item.key = append(item.key, c)
		}
	}
	item.starred = item.columns
	return item
}
