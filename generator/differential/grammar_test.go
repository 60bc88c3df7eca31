package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// grammar makes one SELECT, whose result depends on nothing but its tables.
type grammar struct {
	*dice
	name   string
	tables []*table
	// budget counts down the tables and subqueries that may yet be added.
	budget int
	ctes   []relation
	views  []string
	// ordered is set once a subquery has a window, DISTINCT ON or LIMIT.
	ordered bool
	// pinned is set once a constant may stand in for a key, which can then be empty.
	pinned     bool
	readsTable bool
}

// request says what a query must be like.
type request struct {
	outer []column
	// linked asks for a condition on outer.
	linked bool
	// kinds, if set, are those of the outputs; exact asks only that all be exact.
	kinds []*kind
	exact bool
}

// relation is a query, and what follows from the way it was made.
type relation struct {
	sql     string
	columns []column
	key     []string
	// grouped is set where its rows may depend on each other, and surely where they do.
	grouped, surely bool
	// additive is set where it has just count, sum and avg; ordered, as in grammar.
	additive, ordered bool
}

// randomCase returns a SELECT and what the generator must make of it.
func randomCase(d *dice, name string, tables []*table) testCase {
	var (
		g *grammar
		r relation
	)
	// A query that may need compare proves little, so it gets a second chance.
	for try := 0; try < 2 && !r.additive && !slices.ContainsFunc(r.columns, isTraced); try++ {
		g = &grammar{dice: d, name: name, tables: tables, budget: choose(d, 2, 3, 4, 5, 7)}
		r = g.query(request{})
	}
	c := testCase{name: name, sql: g.with(r.sql), setup: g.views, packageSize: choose(d, 0, 0, 2, 5)}
	switch {
	case r.additive && !g.ordered:
		c.strategies = []manifest.Strategy{manifest.Sums}
	case r.additive:
		// The subquery that has an order may be one that was made and not used.
		c.strategies = []manifest.Strategy{manifest.Groups, manifest.Sums}
	case r.surely:
		c.strategies = []manifest.Strategy{manifest.Groups}
	case r.grouped:
		// That turns on which item drives the rows.
		c.strategies = []manifest.Strategy{manifest.Rows, manifest.Sums, manifest.Groups}
	default:
		c.strategies = []manifest.Strategy{manifest.Rows}
	}
	if !slices.ContainsFunc(r.columns, isTraced) && c.strategies[0] != manifest.Sums || !g.readsTable {
		c.strategies = append(c.strategies, manifest.Compare)
	}
	c.keyed = len(r.key) > 0 && !g.pinned
	return c
}

func (g *grammar) with(sql string) string {
	var definitions []string
	for i, cte := range g.ctes {
		definitions = append(definitions, fmt.Sprintf("cte_%d AS %s(%s)", i, choose(g.dice, "", "MATERIALIZED "), cte.sql))
	}
	if definitions == nil {
		return sql
	}
	return "WITH " + commas(definitions) + "\n" + sql
}

func (g *grammar) subquery(wanted request) relation {
	g.budget--
	r := g.query(wanted)
	g.ordered = g.ordered || r.ordered
	return r
}

func (g *grammar) query(wanted request) relation {
	switch form := g.below(24); {
	case form < 10:
		return g.plain(wanted)
	case form < 17:
		return g.grouped(wanted)
	case form < 18:
		wanted.exact = true
		r := g.plain(wanted)
		r.sql, r.grouped, r.surely, r.key = "SELECT DISTINCT"+strings.TrimPrefix(r.sql, "SELECT"), true, true, namesOf(r.columns)
		return r
	case form < 21 || g.budget <= 0:
		return g.ranked(wanted)
	}
	return g.setOperation(wanted)
}

// outputs chooses among values, after those that must come first.
func (g *grammar) outputs(wanted request, first, values []column, count int) (outputs []column) {
	if wanted.kinds != nil {
		for i, k := range wanted.kinds {
			if i < len(first) && first[i].kind == k {
				outputs = append(outputs, first[i])
			} else {
				outputs = append(outputs, g.valueOf(slices.Concat(first, values), k))
			}
		}
		return outputs
	}
	outputs = slices.Concat(first, some(g.dice, count, values))
	if wanted.exact {
		outputs = keep(outputs, isExact)
	}
	if len(outputs) == 0 {
		outputs = append(outputs, g.valueOf(values, integer))
	}
	return outputs
}

// selectList names the outputs, and returns the relation so far.
func selectList(outputs, key []column) (r relation) {
	var list []string
	for i, c := range outputs {
		sql := c.sql
		if c.name == "" || slices.Contains(namesOf(r.columns), c.name) {
			for n := i; c.name == "" || slices.Contains(namesOf(r.columns), c.name); n++ {
				c.name = fmt.Sprint("column_", n+1)
			}
			sql += " AS " + c.name
		}
		list, r.columns = append(list, sql), append(r.columns, c)
	}
	r.sql = "SELECT " + commas(list)
	for _, c := range key {
		i := slices.Index(sqlOf(outputs), c.sql)
		if i < 0 {
			r.key = nil
			break
		}
		r.key = append(r.key, r.columns[i].name)
	}
	return r
}

// rowValues returns what a block can show for each row, a traced value first.
func (g *grammar) rowValues(b *rowSource, wanted request) (outputs []column) {
	first := some(g.dice, 1, keep(b.columns, func(c column) bool { return isTraced(c) && isExact(c) }))
	if b.key != nil && !g.oneIn(3) {
		first = slices.Concat(b.key, first)
	}
	values := each(some(g.dice, 4, b.columns), func(c column) column { return g.computed(b.columns, c) })
	if g.budget > 0 && g.oneIn(3) {
		offered := slices.Concat(b.outer, qualified(b.columns))
		first = append(first, g.scalar(offered, choose(g.dice, integer, integer, text, numeric)))
	} else if g.budget > 0 && g.oneIn(6) {
		first = append(first, column{sql: "(" + g.condition(b.columns, b.outer) + ")", kind: boolean})
	}
	if len(b.outer) > 0 && g.oneIn(4) {
		values = append(values, column{sql: g.valueOf(b.outer, integer).sql, kind: integer})
	}
	return g.outputs(wanted, first, values, 1+g.below(3))
}

func (g *grammar) plain(wanted request) (r relation) {
	b := g.block(wanted)
	free := wanted.kinds == nil && !wanted.exact
	switch form := g.below(12); {
	case form == 11 && free && len(unambiguous(b.starred)) == len(b.starred):
		r = selectList(b.starred, b.key)
		r.sql = "SELECT *"
	case form == 10 && free:
		alias := choose(g.dice, qualified(b.columns)...).alias
		r = selectList(keep(b.columns, func(c column) bool { return c.alias == alias }), b.key)
		r.sql = "SELECT " + alias + ".*"
	case form == 9 && free && g.oneIn(2):
		series := column{sql: "generate_series(1, (" + g.valueOf(b.columns, integer).sql + ")::int % 3)", kind: integer}
		r = selectList(append(g.rowValues(b, wanted), series), nil)
	default:
		r = selectList(g.rowValues(b, wanted), b.key)
	}
	r.sql, r.grouped = r.sql+" "+b.sql, b.grouped
	return r
}

func (g *grammar) grouped(wanted request) relation {
	b := g.block(wanted)
	groups := some(g.dice, choose(g.dice, 1, 1, 1, 2, 2, 3, 0), keep(b.columns, isExact))
	groups = each(groups, func(c column) column { return g.computed(b.columns, c) })
	// Bare constants would be taken for positions.
	groups = keep(groups, func(c column) bool { return !strings.HasPrefix(c.sql, "CAST") })
	by, shown := sqlOf(groups), groups
	if g.oneIn(8) {
		by, groups = append(by, sqlOf(some(g.dice, 1, keep(b.columns, isSortable)))...), nil
	}
	additive := !g.oneIn(3)
	calls := []column{g.aggregate(b.columns, additive)}
	for range g.below(3) {
		calls = append(calls, g.aggregate(b.columns, true))
	}
	outputs := g.outputs(wanted, slices.Concat(shown, calls), nil, 0)
	r := selectList(outputs, groups)
	r.sql, r.grouped, r.surely, r.additive = r.sql+" "+b.sql, true, true, additive
	if len(by) == 0 {
		g.pinned = true
		r.sql += choose(g.dice, " GROUP BY ()", "")
		if !slices.ContainsFunc(calls, func(c column) bool { return slices.Contains(outputs, c) }) {
			r.sql = strings.TrimSuffix(r.sql, " GROUP BY ()") + " GROUP BY ()"
		}
	} else {
		if i := slices.Index(sqlOf(outputs), by[0]); i >= 0 && g.oneIn(3) {
			by[0] = fmt.Sprint(i + 1)
		}
		r.sql += " GROUP BY " + commas(by)
	}
	if g.oneIn(4) {
		r.sql += " HAVING " + g.aggregate(b.columns, true).sql + choose(g.dice, " > 1", " <> 2", " < 3")
	}
	return r
}

// ranked returns a query whose rows depend on an order. That order covers all
// outputs, so rows that tie are alike.
func (g *grammar) ranked(wanted request) relation {
	b := g.block(wanted)
	outputs := g.rowValues(b, wanted)
	order := commas(each(outputs, func(c column) string { return "(" + c.sql + ")::text" + choose(g.dice, "", " DESC") }))
	parts := some(g.dice, choose(g.dice, 1, 1, 2), keep(outputs, func(c column) bool { return isTraced(c) && c.name != "" }))
	r := selectList(outputs, nil)
	switch form := g.below(8); {
	case len(parts) == 0, form == 7, wanted.linked && form > 3:
		r.columns = each(r.columns, func(c column) column { c.traced = false; return c })
		r.sql += " " + b.sql + " ORDER BY " + order + choose(g.dice, " LIMIT 1", " LIMIT 3", " LIMIT 2 OFFSET 1")
		g.pinned = true
	case form < 2 || wanted.kinds != nil:
		r = selectList(outputs, parts)
		on := commas(each(parts, func(c column) string { return fmt.Sprint(slices.Index(outputs, c) + 1) }))
		r.sql = fmt.Sprintf("SELECT DISTINCT ON (%s)%s %s ORDER BY %[1]s, %[4]s", on, strings.TrimPrefix(r.sql, "SELECT"), b.sql, order)
	default:
		over, clause := "(PARTITION BY "+commas(sqlOf(parts))+" ORDER BY "+order+")", ""
		if g.oneIn(3) {
			over, clause = "win", " WINDOW win AS "+over
		}
		call := choose(g.dice, "row_number()", "rank()", "count(*)", "max("+g.valueOf(b.columns, integer).sql+")")
		if hidden := some(g.dice, 1, keep(b.columns, isTraced)); len(hidden) > 0 && g.oneIn(3) {
			over, clause = "(PARTITION BY "+commas(sqlOf(hidden))+" ORDER BY "+order+")", ""
		}
		r = selectList(append(outputs, column{sql: call + " OVER " + over, kind: integer}), nil)
		if r.sql += " " + b.sql + clause; g.oneIn(2) {
			r.sql = "SELECT * FROM (" + r.sql + ") ranked WHERE " + r.columns[len(outputs)].name + " <= 2"
			g.ordered = true
		}
	}
	r.grouped, r.surely, r.ordered = true, true, true
	return r
}

func (g *grammar) setOperation(wanted request) relation {
	operator := choose(g.dice, "UNION ALL", "UNION ALL", "UNION ALL", "UNION", "UNION", "INTERSECT", "EXCEPT", "EXCEPT ALL", "INTERSECT ALL")
	wanted.exact = wanted.exact || operator != "UNION ALL"
	if slices.ContainsFunc(wanted.kinds, func(k *kind) bool { return !k.exact }) {
		operator = "UNION ALL"
	}
	r := g.subquery(wanted)
	branches := []string{r.sql}
	wanted.kinds = each(r.columns, func(c column) *kind { return c.kind })
	for range choose(g.dice, 1, 1, 2) {
		branch := g.subquery(wanted)
		for i, c := range branch.columns {
			r.columns[i].traced = r.columns[i].traced && c.traced
		}
		branches, r.grouped, r.surely = append(branches, branch.sql), r.grouped || branch.grouped, r.surely || branch.surely
	}
	r.sql = strings.Join(each(branches, func(sql string) string {
		if g.oneIn(2) || strings.Contains(sql, "ORDER BY") || strings.Contains(sql, "\n") {
			return "(" + sql + ")"
		}
		return sql
	}), "\n"+operator+" ")
	r.key, r.additive = nil, false
	if operator != "UNION ALL" {
		r.grouped, r.surely = true, true
	}
	if !strings.HasSuffix(operator, "ALL") {
		r.key = namesOf(r.columns)
	}
	return r
}
