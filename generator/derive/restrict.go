package derive

import (
	"github.com/penstock-sql/penstock/generator/query"
)

// restrict selects exactly the rows of a query whose outputs are in the set. The
// planner takes no join into a grouping or a union, so this does.
func (d *Deriver) restrict(q *query.Query, outs []int, values set, e query.Edits) string {
	columns := d.columnsOf(q)
	alike := keep(upTo(len(outs)), func(i int) bool {
		return (values.columns != nil || columns[outs[i]].Exact) && all(q.Branches, func(branch *query.Query) bool {
			own := d.columnsOf(branch)[outs[i]]
			return query.Alike(&own, &columns[outs[i]])
		})
	})
	pushed := keep(alike, func(i int) bool { return separable(q, outs[i]) })
	locating := keep(alike, func(i int) bool { return locates(q, outs[i]) })
	var sql string
	switch inner := pick(outs, pushed); {
	case len(pushed) == 0 && len(locating) > 0:
		parts := d.partitionsWith(q, pick(q.Outputs, pick(outs, locating)), values.pick(locating), e)
		sql = printAll(q, d.restrictRows(q, nil, partition(q), parts, e))
	case len(pushed) == 0:
		sql = e.Query(q)
	case q.Op == query.Block:
		sql = printAll(q, d.restrictRows(q, nil, pick(q.Outputs, inner), values.pick(pushed), e))
	default:
		sql = d.withBranches(q, e, func(branch *query.Query) string { return d.restrict(branch, inner, values.pick(pushed), e) })
	}
	if len(pushed) == len(outs) {
		return sql
	}
	names, f := distinctNames(columnNames(columns)), filter{set: values}
	for _, out := range outs {
		f.tests = append(f.tests, test{query.Ident(names[out]), columns[out], !d.notNull(q, out)})
	}
	return selectFrom("*", derived(sql, "unfiltered", names), f.once())
}

// partitionsWith returns the partitions of a block that have a row whose exprs are in the set.
func (d *Deriver) partitionsWith(q *query.Query, exprs []*query.Expr, values set, e query.Edits) set {
	parts := partition(q)
	terms := each(d.restrictRows(q, nil, exprs, values, e), func(e query.Edits) string { return e.Rows(q, e.List(parts)) })
	names := distinctNames(namesOf(parts))
	return set{
		from: derived(unionAll(terms), "located", names), values: each(names, query.Ident),
		columns: d.describe(query.Edits{}.Rows(q, query.Edits{}.List(parts))),
	}
}

// printAll prints the union of a query under each of the edits.
func printAll(q *query.Query, edits []query.Edits) string {
	return unionOfAny(each(edits, func(e query.Edits) string { return e.Query(q) }))
}

// withBranches prints a set operation over other SQL for each of its branches.
func (d *Deriver) withBranches(q *query.Query, e query.Edits, sql func(*query.Query) string) string {
	e.Branches = map[*query.Query]string{}
	for _, branch := range q.Branches {
		e.Branches[branch] = query.Subquery(d.asUnion(q, branch, upTo(len(q.Names)), sql(branch)))
	}
	return e.Query(q)
}

// restrictRows returns edits, no two of which share a row, that narrow a block's
// FROM clause, or only one arm of it, to where exprs are in the set.
func (d *Deriver) restrictRows(q *query.Query, only *arm, exprs []*query.Expr, values set, e query.Edits) (edits []query.Edits) {
	arms := d.armsOf(q)
	switch {
	case only != nil:
		arms = []*arm{only}
	case len(arms) > 1 && !plain(q):
		// A group may span arms, which then cannot be computed apart.
		f := d.filterOf(q, exprs, values, e, func(x *query.Expr) bool { return d.neverNull(q, x) })
		return each(f.passes(), func(pass []string) query.Edits { return withWhere(e, q, pass) })
	}
	for _, a := range arms {
		e, driver := a.edits(q, e), a.driver()
		exprs := each(exprs, a.narrowed)
		d.noteRestriction(q, a, exprs)
		var pushed, outs []int
		if driver.Query != nil && heavy(driver.Query) {
			for i, x := range exprs {
				if own := a.onDriver(x); own != nil && own.Column != nil && own.Column.Index != query.WholeRow && findable(driver.Query, own.Column.Index) {
					pushed, outs = append(pushed, i), append(outs, own.Column.Index)
				}
			}
		}
		if len(pushed) > 0 {
			e = withItem(e, driver, query.Subquery(d.restrict(driver.Query, outs, values.pick(pushed), base(e))))
		}
		if len(pushed) == len(exprs) && len(pushed) > 0 {
			edits = append(edits, d.narrow(a, e, nil))
			continue
		}
		notNull := func(x *query.Expr) bool { return d.notNullIn(a, x) }
		e = d.narrow(a, e, func(hoisted query.Edits, items []*query.Item) ([][]string, []*query.Expr) {
			ready := keep(upTo(len(exprs)), func(i int) bool { return len(exprs[i].Cols) > 0 && within(exprs[i], items) })
			if len(ready) == 0 {
				return nil, nil
			}
			return d.filterOf(q, pick(exprs, ready), values.pick(ready), hoisted, notNull).passes(), pick(exprs, ready)
		})
		for _, pass := range d.filterOf(q, exprs, values, e, notNull).passes() {
			edits = append(edits, withWhere(e, q, pass))
		}
	}
	return edits
}

func (d *Deriver) filterOf(q *query.Query, exprs []*query.Expr, values set, e query.Edits, notNull func(*query.Expr) bool) filter {
	columns := d.describe(query.Edits{}.Rows(q, query.Edits{}.List(exprs)))
	f := filter{set: values}
	for i, x := range exprs {
		sql := e.Operand(x)
		if x.Constant {
			sql += "::" + columns[i].Type
		}
		f.tests = append(f.tests, test{sql, columns[i], !notNull(x)})
	}
	return f
}

// base keeps only the state in which edits read the tables.
func base(e query.Edits) query.Edits { return query.Edits{Tables: e.Tables} }

// noteRestriction records the searches that recomputing an arm makes.
func (d *Deriver) noteRestriction(q *query.Query, a *arm, exprs []*query.Expr) {
	d.noteSearch(each(exprs, func(x *query.Expr) *query.Expr {
		if own := a.onDriver(x); own != nil {
			return own
		}
		return x
	}))
	for _, s := range a.steps[1:] {
		for _, item := range s.from.Items() {
			if d.noteJoin(item, s.on); len(item.Outer()) > 0 && item.Query != nil {
				d.noteCorrelated(item.Query)
			}
		}
	}
	for _, link := range sublinks(q.Exprs) {
		d.noteCorrelated(link.Query)
	}
}

func (d *Deriver) noteCorrelated(q *query.Query) {
	for _, item := range q.Items {
		d.noteJoin(item, q.Where)
	}
}
