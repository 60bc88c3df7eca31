package derive

import (
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/query"
)

// reached is the rows of a chain, as it is now, that meet a change.
//
// That misses nothing. Take an unchanged driving row whose results differ, and
// the first step at which its rows do: the steps before are as they were, and an
// old or new image of that step's item matches them.
type reached struct {
	chain []step
	// meets is a condition on the chain's items, and reads the expressions that it needs.
	meets []string
	reads []*query.Expr
	// narrowed gives the part of each heavy subquery that can meet the change.
	narrowed map[*query.Item]string
}

// hoist prints every item under its Unique name, so that those of nested blocks
// can share a FROM clause.
func hoist(e query.Edits, chain []step, more ...*query.Item) query.Edits {
	e.Hoisted = map[*query.Item]bool{}
	for _, item := range append(itemsOf(chain), more...) {
		e.Hoisted[item] = true
	}
	return e
}

// reach finds the rows of an arm's driver that changes to the rest of a block can affect.
func (d *Deriver) reach(q *query.Query, a *arm) []reached {
	if callsSubquery(a.driver()) {
		unsupported("its rows come from a function of a subquery")
	}
	return slices.Concat(d.reachSteps(a.steps[:1], a.steps[1:]), d.reachLinks(a.steps, slices.Concat(a.pool, resultExprs(q))))
}

func callsSubquery(item *query.Item) bool {
	return item.Call != nil && slices.ContainsFunc(item.Call.Sublinks, func(link *query.Sublink) bool { return readsTables(link.Query) })
}

// resultExprs lists a block's expressions outside its FROM and WHERE clauses.
func resultExprs(q *query.Query) []*query.Expr {
	inFrom := slices.Concat(joinConditions(q.From), q.Where)
	exprs := keep(q.Exprs, func(x *query.Expr) bool { return !slices.Contains(inFrom, x) && !isCall(q, x) })
	if q.GroupingSets && len(sublinks(exprs)) > 0 {
		unsupported("it has a subquery over grouping sets")
	}
	return exprs
}

func (d *Deriver) reachSteps(chain, steps []step) (found []reached) {
	for _, s := range steps {
		item := s.from.Items()[0]
		switch {
		case s.outer:
			found = append(found, d.reachFrom(chain, s.from, s.on, nil)...)
		case item.Call != nil:
			found = append(found, d.reachLinks(chain, []*query.Expr{item.Call})...)
		case item.Query != nil && len(item.Query.Outer) > 0:
			found = append(found, d.reachCorrelated(chain, item.Query)...)
		default:
			found = append(found, d.reachItem(chain, item, s.on)...)
		}
		chain = append(slices.Clip(chain), s)
	}
	return found
}

// reachFrom continues a chain into a FROM clause whose rows matter to each of its own.
func (d *Deriver) reachFrom(chain []step, from query.From, conditions, results []*query.Expr) (found []reached) {
	for _, a := range flatten(from, conditions) {
		a = a.ordered(nil)
		found = slices.Concat(found, d.reachSteps(chain, a.steps), d.reachLinks(slices.Concat(chain, a.steps), slices.Concat(a.pool, results)))
	}
	return found
}

func (d *Deriver) reachCorrelated(chain []step, q *query.Query) []reached {
	found := d.reachFrom(chain, q.From, q.Where, resultExprs(q))
	for _, branch := range q.Branches {
		found = append(found, d.reachCorrelated(chain, branch)...)
	}
	return found
}

func (d *Deriver) reachItem(chain []step, item *query.Item, on []*query.Expr) []reached {
	// Conditions on a subquery's aggregates would need its old results; the others may do.
	cheap := keep(on, func(x *query.Expr) bool {
		return item.Query == nil || all(indexesRead(item, x), func(out int) bool { return separable(item.Query, out) })
	})
	if slices.ContainsFunc(cheap, func(x *query.Expr) bool { return x.Equal != nil && !within(x, []*query.Item{item}) }) {
		on = cheap
	}
	e := hoist(query.Edits{}, chain, item)
	images := d.imagesItem(e, item, on)
	if images == "" {
		return nil
	}
	narrowed := map[*query.Item]string{}
	for _, s := range chain {
		if other, outs, partners := joinedOutputs(s, on, []*query.Item{item}); len(outs) > 0 {
			values := wanted([]string{selectFrom(e.List(partners), images)}, pick(other.Columns, outs))
			narrowed[other] = query.Subquery(d.restrict(other.Query, outs, values, query.Edits{}))
		}
	}
	meets := []string{exists(images, each(on, e.Condition)...)}
	if item.Table != nil {
		// Whatever the plan, a table that has not changed then costs no scan.
		meets = append(meets, exists(d.changesOf(item.Table).Name.String()))
	}
	return []reached{{chain, meets, on, narrowed}}
}

// imagesItem prints, under an item's Unique name, its changed rows with the
// columns that exprs read. It returns "" if the item cannot change.
func (d *Deriver) imagesItem(e query.Edits, item *query.Item, exprs []*query.Expr) string {
	switch {
	case item.Call != nil, item.Table != nil && item.Table == d.Polled:
		return ""
	case item.Table != nil:
		e.Items = map[*query.Item]string{item: d.images(item)}
		return e.Item(item)
	}
	outs := indexesRead(item, exprs...)
	terms := d.touched(item.Query, outs)
	if len(terms) == 0 {
		return ""
	}
	return derived(unionAll(terms), item.Unique, pick(item.Columns, outs))
}

func indexesRead(item *query.Item, exprs ...*query.Expr) (indexes []int) {
	for _, x := range exprs {
		for _, col := range x.Cols {
			if col.Item == item && col.Index == query.WholeRow {
				return upTo(len(item.Columns))
			} else if col.Item == item {
				indexes = append(indexes, col.Index)
			}
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

func (d *Deriver) reachLinks(chain []step, exprs []*query.Expr) (found []reached) {
	for _, link := range sublinks(exprs) {
		if len(link.Query.Outer) > 0 {
			found = append(found, d.reachCorrelated(chain, link.Query)...)
		} else {
			found = append(found, d.reachUncorrelated(chain, link)...)
		}
	}
	return found
}

// reachUncorrelated meets every row, unless the subquery is the right side of IN.
func (d *Deriver) reachUncorrelated(chain []step, link *query.Sublink) []reached {
	tests := link.Test
	if !all(tests, (*query.Expr).PerRow) || len(tests) != len(link.Query.Names) {
		tests = nil
	}
	terms := d.touched(link.Query, upTo(len(tests)))
	if len(terms) == 0 {
		return nil
	}
	if tests == nil {
		return []reached{{chain: chain, meets: []string{exists(derived(unionAll(terms), "touched", nil))}}}
	}
	values := d.stash("values", "The values that came into an IN list or left it.", link.Query.Names, unionAll(terms))
	e := hoist(query.Edits{}, chain)
	found := []reached{{chain, []string{row(each(tests, e.Operand)) + " IN " + query.Subquery(values.rows())}, tests, nil}}
	if link.Filters {
		return found
	}
	// NOT IN also turns on whether either side is NULL.
	for i, x := range tests {
		if !d.notNull(link.Query, i) {
			found = append(found, reached{chain: chain, meets: []string{exists(values.Name.String(), query.Ident(values.Columns[i].Name)+" IS NULL")}})
		}
		if !d.notNullIn(&arm{steps: chain}, x) {
			found = append(found, reached{chain, []string{isNull(e.Operand(x), x.Origin()), exists(values.Name.String())}, tests[i : i+1], nil})
		}
	}
	return found
}

// print selects a list from the reached rows of the driver.
func (d *Deriver) print(r reached, list func(query.Edits) string) string {
	chain := pruned(r.chain, r.reads)
	d.noteLookups(chain, r.reads)
	e := hoist(query.Edits{Items: r.narrowed}, chain)
	from, conditions := joined(e, chain)
	return selectFrom(list(e), from, append(conditions, r.meets...)...)
}

// pruned drops the steps that lead neither to the driver nor to what exprs read.
// That only lets more rows through.
func pruned(chain []step, exprs []*query.Expr) (kept []step) {
	var needed []*query.Item
	for _, x := range exprs {
		needed = append(needed, each(x.Cols, func(col query.Col) *query.Item { return col.Item })...)
	}
	for i, s := range slices.Backward(chain) {
		if i == 0 || slices.ContainsFunc(s.from.Items(), func(item *query.Item) bool { return slices.Contains(needed, item) }) {
			kept, needed = append(kept, s), append(needed, s.needs()...)
		}
	}
	slices.Reverse(kept)
	return kept
}

// joined prints a chain's FROM clause, and the conditions on its first item.
func joined(e query.Edits, chain []step) (from string, conditions []string) {
	lines := []string{printFrom(e, chain[0].from)}
	for _, s := range chain[1:] {
		keyword := "JOIN "
		if s.outer {
			keyword = "LEFT JOIN "
		}
		lines = append(lines, keyword+printFrom(e, s.from)+" ON "+conjunction(e, s.on))
	}
	return strings.Join(lines, "\n"), each(chain[0].on, e.Condition)
}

func printFrom(e query.Edits, from query.From) string {
	if join, isJoin := from.(*query.Join); isJoin {
		return "(" + printFrom(e, join.Left) + " " + string(join.Kind) + " JOIN " + printFrom(e, join.Right) + " ON " + conjunction(e, join.On) + ")"
	}
	return e.Item(from.Items()[0])
}

func conjunction(e query.Edits, conditions []*query.Expr) string {
	if len(conditions) == 0 {
		return "true"
	}
	return strings.Join(each(conditions, e.Condition), " AND ")
}

// noteLookups records the searches that lead from a change back to the driver.
func (d *Deriver) noteLookups(chain []step, last []*query.Expr) {
	for i := len(chain); i > 0; i-- {
		conditions := last
		if i < len(chain) {
			conditions = chain[i].on
		}
		for _, item := range itemsOf(chain[:i]) {
			d.noteJoin(item, conditions)
		}
	}
}

// noteJoin records a search for an item's rows by the columns that conditions
// equate to something else, or that they are.
func (d *Deriver) noteJoin(item *query.Item, conditions []*query.Expr) {
	own := []*query.Item{item}
	var sought []*query.Expr
	for _, condition := range conditions {
		if condition.Column != nil || !within(condition, own) {
			sought = append(append(sought, condition.Equal...), condition)
		}
	}
	d.noteSearch(keep(sought, func(x *query.Expr) bool { return x.Column != nil && within(x, own) }))
}

func (d *Deriver) noteSearch(exprs []*query.Expr) {
	var lookup Lookup
	for _, x := range exprs {
		if table, index := x.Trace(); table != nil && (lookup.Table == nil || lookup.Table == table) && !slices.Contains(lookup.Columns, index) {
			lookup.Table, lookup.Columns = table, append(lookup.Columns, index)
		}
	}
	if lookup.Table != nil {
		d.lookups = append(d.lookups, lookup)
	}
}
