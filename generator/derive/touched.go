package derive

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// touched returns plain SELECTs of the values that some outputs take in the rows
// that differ, old and new. It returns none if the query cannot change.
func (d *Deriver) touched(q *query.Query, outs []int) (terms []string) {
	switch {
	case !readsTables(q):
		return nil
	case !all(outs, func(out int) bool { return separable(q, out) }):
		names := numbered("column", len(q.Names))
		return each(states, func(s state) string {
			return selectFrom(commas(pick(names, outs)), derived(d.slice(q, s), "slice", names))
		})
	case q.Op == query.Block && (plain(q) || len(partition(q)) > 0):
		return d.touchedRows(q, pick(q.Outputs, outs))
	case q.Op == query.Block || q.Limited:
		return d.anyChange(q, query.Edits{}.List(pick(q.Outputs, outs)))
	}
	for _, branch := range q.Branches {
		if own := d.touched(branch, outs); len(own) > 0 {
			terms = append(terms, d.asUnion(q, branch, outs, unionAll(own)))
		}
	}
	return terms
}

// anyChange selects a list of constants for each change under a query.
func (d *Deriver) anyChange(q *query.Query, list string) (terms []string) {
	for _, table := range tablesOf(q) {
		if changes := d.changesOf(table); changes != nil {
			terms = append(terms, selectFrom(list, "", exists(changes.Name.String())))
		}
	}
	return terms
}

// asUnion gives some outputs of a branch the types and names that the union has for them.
func (d *Deriver) asUnion(union, branch *query.Query, outs []int, sql string) string {
	wanted, got := pick(d.columnsOf(union), outs), pick(d.columnsOf(branch), outs)
	if slices.EqualFunc(wanted, got, sameType) {
		return sql
	}
	names := distinctNames(columnNames(wanted))
	casts := each(upTo(len(outs)), func(i int) string {
		if sameType(wanted[i], got[i]) {
			return query.Ident(names[i])
		}
		return query.Ident(names[i]) + "::" + wanted[i].Type
	})
	return selectFrom(commas(casts), derived(sql, "branch", names))
}

// touchedRows is touched for expressions over the rows of a block's FROM clause.
func (d *Deriver) touchedRows(q *query.Query, exprs []*query.Expr) (terms []string) {
	for i, a := range d.armsOf(q) {
		if onDriver := each(exprs, a.onDriver); !slices.Contains(onDriver, nil) {
			terms = append(terms, d.affected(q, a, onDriver)...)
			continue
		}
		for _, s := range states {
			for _, e := range d.slicingsOf(q)[i](s) {
				terms = append(terms, e.Rows(q, e.List(exprs)))
			}
		}
	}
	return terms
}

// affected selects expressions of an arm's driver from its changed rows, and
// from those that other changes reach.
func (d *Deriver) affected(q *query.Query, a *arm, exprs []*query.Expr) (terms []string) {
	e, first := hoist(query.Edits{}, a.steps[:1]), a.steps[0]
	conditions := keep(first.on, func(x *query.Expr) bool {
		inner := a.driver().Query
		return inner == nil || all(indexesRead(a.driver(), x), func(out int) bool { return separable(inner, out) })
	})
	if images := d.imagesItem(e, a.driver(), slices.Concat(exprs, conditions)); images != "" {
		terms = append(terms, selectFrom(e.List(exprs), images, each(conditions, e.Condition)...))
	}
	for _, r := range d.reach(q, a) {
		terms = append(terms, d.print(r, func(e query.Edits) string { return e.List(exprs) }))
	}
	return terms
}
