package derive

import (
	"maps"
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// heavy reports whether the planner would compute a subquery whole.
func heavy(q *query.Query) bool {
	return readsTables(q) && (!plain(q) || len(flatten(q.From, nil)) > 1 ||
		slices.ContainsFunc(q.Outputs, func(x *query.Expr) bool { return x.ReturnsSet }) ||
		slices.ContainsFunc(q.Items, func(item *query.Item) bool {
			return item.Query != nil && len(item.Query.Outer) == 0 && heavy(item.Query)
		}))
}

// restriction gives passes over some items of an arm and the expressions that they
// read, or nil if it says nothing of those items.
type restriction func(hoisted query.Edits, items []*query.Item) (passes [][]string, reads []*query.Expr)

// narrow restricts each heavy subquery of an arm, and each list that IN searches, to
// the values that the arm can ask for. Those are few where the driver has been
// replaced, or under a restriction, which may be nil.
func (d *Deriver) narrow(a *arm, e query.Edits, limit restriction) query.Edits {
	for i, s := range a.steps[1:] {
		chain := a.steps[:i+1]
		item, outs, partners := joinedOutputs(s, s.on, itemsOf(chain))
		if len(outs) == 0 {
			continue
		}
		if terms := asked(chain, partners, e, limit); terms != nil {
			e = withItem(e, item, query.Subquery(d.restrict(item.Query, outs, wanted(terms, pick(item.Columns, outs)), base(e))))
		}
	}
	for _, link := range keep(sublinks(a.pool), isNarrowable) {
		if terms := asked(a.steps, link.Test, e, limit); terms != nil {
			lists := map[*query.Query]string{link.Query: d.narrowList(link, terms, base(e))}
			maps.Copy(lists, e.Lists)
			e.Lists = lists
		}
	}
	return e
}

// asked selects expressions from a chain's rows, or returns nil unless those are few.
func asked(chain []step, exprs []*query.Expr, e query.Edits, limit restriction) []string {
	hoisted := hoist(e, chain)
	var (
		passes [][]string
		reads  []*query.Expr
	)
	if limit != nil {
		passes, reads = limit(hoisted, itemsOf(chain))
	}
	if passes == nil {
		if e.Items[itemsOf(chain)[0]] == "" {
			return nil
		}
		passes = [][]string{nil}
	}
	// Unpruned, each narrowed item would repeat all those before it.
	from, conditions := joined(hoisted, pruned(chain, slices.Concat(exprs, reads)))
	return each(passes, func(pass []string) string {
		return selectFrom(hoisted.List(exprs), from, slices.Concat(conditions, pass)...)
	})
}

func wanted(terms, names []string) set {
	names = distinctNames(names)
	return set{from: derived(unionAll(terms), "wanted", names), values: each(names, query.Ident)}
}

// isNarrowable reports whether the planner would read all of an IN list, and need not.
func isNarrowable(link *query.Sublink) bool {
	q, tests := link.Query, link.Test
	if len(q.Outer) > 0 || !readsTables(q) || len(tests) != len(q.Names) || link.Filters && !heavy(q) || !link.Filters && len(tests) > 1 {
		return false
	}
	return len(tests) > 0 && all(upTo(len(tests)), func(i int) bool {
		return tests[i].PerRow() && len(tests[i].Cols) > 0 && pushable(q, i, separable) &&
			(i >= len(q.Outputs) || interchangeable([]*query.Expr{tests[i], q.Outputs[i]}))
	})
}

// narrowList selects a part of an IN list that gives the terms' values the same answers.
func (d *Deriver) narrowList(link *query.Sublink, terms []string, e query.Edits) string {
	q, outs := link.Query, upTo(len(link.Test))
	values := wanted(terms, q.Names)
	parts := []string{d.restrict(q, outs, values, e)}
	if link.Filters {
		return parts[0]
	}
	// NOT IN also turns on a NULL in the list, and for a NULL, on whether the list is empty.
	if columns := d.columnsOf(q); !d.notNull(q, 0) {
		null := wanted([]string{"SELECT NULL::" + columns[0].Type}, q.Names)
		null.columns = columns
		parts = append(parts, d.restrict(q, outs, null, e))
	}
	anyRow := selectFrom("*", derived(e.Query(q), "list", nil), exists(values.from, isNull(values.values[0], nil))) + " LIMIT 1"
	return unionOfAny(append(parts, anyRow))
}

// joinedOutputs returns a step's item if that is a heavy subquery, its outputs that
// conditions equate to expressions of the other items, and those expressions.
func joinedOutputs(s step, conditions []*query.Expr, others []*query.Item) (item *query.Item, outs []int, partners []*query.Expr) {
	item, isItem := s.from.(*query.Item)
	if !isItem || item.Query == nil || len(item.Query.Outer) > 0 || !heavy(item.Query) {
		return nil, nil, nil
	}
	for _, condition := range conditions {
		for i, side := range condition.Equal {
			partner := condition.Equal[1-i]
			if side.Column != nil && side.Column.Item == item && side.Column.Index != query.WholeRow && pushable(item.Query, side.Column.Index, findable) &&
				len(partner.Cols) > 0 && partner.PerRow() && within(partner, others) && interchangeable(condition.Equal) {
				outs, partners = append(outs, side.Column.Index), append(partners, partner)
			}
		}
	}
	return item, outs, partners
}
