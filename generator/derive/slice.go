package derive

import (
	"maps"
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// state is the sources as of the pointer, or as they are now.
type state bool

const (
	before state = false
	after  state = true
)

var states = []state{before, after}

// slicing prints the rows of one arm that may differ, in either state. The rest
// of the arm is the same in both.
type slicing func(state) []query.Edits

func (d *Deriver) in(s state) query.Edits {
	if s == before {
		return query.Edits{Tables: d.previousRows}
	}
	return query.Edits{}
}

// slice selects a part of a query's result, outside which both states are equal.
func (d *Deriver) slice(q *query.Query, s state) string {
	switch {
	case plain(q):
		if edits := d.sliceRows(q, s); len(edits) > 0 {
			return printAll(q, edits)
		}
	case q.Op == query.UnionAll && !q.Limited:
		return d.withBranches(q, d.in(s), func(branch *query.Query) string { return d.slice(branch, s) })
	case q.Op == query.Block && len(partition(q)) > 0:
		exprs := partition(q)
		if groups := d.touchedSet(q, exprs, func() []string { return d.touchedRows(q, exprs) }); groups != nil {
			return printAll(q, d.restrictRows(q, nil, exprs, groups.set(), d.in(s)))
		}
	case q.Op != query.Block && len(d.unit(q)) > 0:
		outs := d.unit(q)
		if groups := d.touchedSet(q, make([]*query.Expr, len(outs)), func() []string { return d.touched(q, outs) }); groups != nil {
			return d.restrict(q, outs, groups.set(), d.in(s))
		}
	case readsTables(q):
		return selectFrom("*", derived(d.in(s).Query(q), "whole", nil), exists(derived(unionAll(d.anyChange(q, "")), "touched", nil)))
	}
	return selectFrom("*", derived(query.Edits{}.Query(q), "constant", nil), "false")
}

// touchedSet stashes a query's touched groups once, or returns nil if it has none.
func (d *Deriver) touchedSet(q *query.Query, exprs []*query.Expr, terms func() []string) *Stash {
	if _, known := d.groups[q]; !known {
		d.groups[q] = d.stashValues("groups", "The groups of a subquery that the changes touch.", exprs, terms())
	}
	return d.groups[q]
}

func (d *Deriver) stashValues(role, purpose string, exprs []*query.Expr, terms []string) *Stash {
	if len(terms) == 0 {
		return nil
	}
	return d.stash(role, purpose, namesOf(exprs), unionAll(terms))
}

func namesOf(exprs []*query.Expr) []string {
	return each(exprs, func(x *query.Expr) string {
		if x != nil && x.Column != nil && x.Column.Index != query.WholeRow {
			return x.Column.Item.Columns[x.Column.Index]
		}
		return "value"
	})
}

func (d *Deriver) sliceRows(q *query.Query, s state) (edits []query.Edits) {
	for _, slicing := range d.slicingsOf(q) {
		edits = append(edits, slicing(s)...)
	}
	return edits
}

func (d *Deriver) slicingsOf(q *query.Query) []slicing {
	if _, known := d.slicings[q]; !known {
		d.slicings[q] = each(d.armsOf(q), func(a *arm) slicing { return d.sliceArm(q, a) })
	}
	return d.slicings[q]
}

func (d *Deriver) sliceArm(q *query.Query, a *arm) slicing {
	driver, reached := a.driver(), d.reach(q, a)
	replaced := func(rows func(state) string) slicing {
		return func(s state) []query.Edits {
			e := withItem(a.edits(q, d.in(s)), driver, query.Subquery(rows(s)))
			return []query.Edits{d.narrow(a, e, nil)}
		}
	}
	switch {
	case driver.Table != nil:
		return replaced(d.sliceTable(driver, reached))
	case len(reached) == 0 && driver.Query != nil:
		return replaced(func(s state) string { return d.slice(driver.Query, s) })
	}
	// A subquery's rows have no identity, so they are taken by value.
	anchors := d.anchors(a)
	values := d.stashValues("reached", "The driving rows that the changes can affect.", anchors, d.affected(q, a, anchors))
	return func(s state) []query.Edits {
		if values == nil {
			return nil
		}
		return d.restrictRows(q, a, anchors, values.set(), d.in(s))
	}
}

// anchors returns columns by which to pick the rows of a driver that is no table.
func (d *Deriver) anchors(a *arm) (anchors []*query.Expr) {
	driver := a.driver()
	if driver.Query != nil {
		anchors = each(d.unit(driver.Query), func(out int) *query.Expr { return query.ColumnExpr(query.Col{Item: driver, Index: out}) })
	}
	if len(anchors) > 0 {
		return anchors
	}
	for _, s := range a.steps[1:] {
		for _, condition := range s.on {
			for _, side := range condition.Equal {
				if side.Column != nil && side.Column.Item == driver && !query.HasShape(anchors, side) {
					anchors = append(anchors, side)
				}
			}
		}
	}
	return anchors
}

// sliceTable gives a driving table's images, and its unchanged rows that other changes reach.
func (d *Deriver) sliceTable(driver *query.Item, found []reached) func(state) string {
	changes, unchanged := d.capturedChanges(driver.Table), d.unchangedRows(driver, found)
	return func(s state) string { return unionAll(append(slices.Clip(unchanged), changes.images(s))) }
}

// unchangedRows stashes the reached rows that are not new images, and returns the
// SELECT that reads them, unless nothing can reach any.
func (d *Deriver) unchangedRows(driver *query.Item, found []reached) []string {
	if len(found) == 0 {
		return nil
	}
	changes := d.capturedChanges(driver.Table)
	names := columnNames(changes.Columns)
	list := func(query.Edits) string {
		return commas(qualify(query.Ident(driver.Unique), slices.Concat([]string{"tableoid", "ctid"}, d.namesIn(driver))))
	}
	terms := each(found, func(r reached) string {
		if driver.Table.Parts != nil {
			r.narrowed = withItem(query.Edits{Items: r.narrowed}, driver, driver.Table.SourceWith([]string{"tableoid", "ctid"}, "")).Items
		}
		return d.print(r, list)
	})
	from := derived(unionAll(terms), "reached", slices.Concat([]string{"tableoid", "ctid"}, names))
	once := selectFrom("DISTINCT ON (tableoid, ctid) "+query.Idents(names), from)
	if len(names) == 0 { // DISTINCT ON needs a column
		once = selectFrom("", from) + groupBy([]string{"tableoid", "ctid"})
	}
	purpose := "The unchanged rows of " + driver.Table.Name.String() + " that other changes can affect."
	stash := d.stash("reached", purpose, names, d.withoutNewImages(changes, once))
	stash.reachedIn = driver.Table
	return []string{stash.rows()}
}

// namesIn lists a table's captured columns as an item knows them.
func (d *Deriver) namesIn(item *query.Item) []string {
	return pick(item.Columns, slices.Sorted(maps.Keys(d.Model.Read[item.Table])))
}

// edits narrows a block to the arm.
func (a *arm) edits(q *query.Query, e query.Edits) query.Edits {
	e.Joins = a.joins
	return withWhere(e, q, a.absent)
}

func withItem(e query.Edits, item *query.Item, sql string) query.Edits {
	items := map[*query.Item]string{item: sql}
	maps.Copy(items, e.Items)
	e.Items = items
	return e
}

func withWhere(e query.Edits, q *query.Query, conditions []string) query.Edits {
	e.Where = map[*query.Query][]string{q: slices.Concat(e.Where[q], conditions)}
	return e
}
