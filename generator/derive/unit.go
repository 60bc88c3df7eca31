package derive

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// partitions lists the ways in which a block's rows depend on each other: rows
// that differ in an expression of every list do not.
func partitions(q *query.Query) (lists [][]*query.Expr) {
	if q.Grouped {
		lists = append(lists, q.GroupBy)
	}
	if q.DistinctOn != nil {
		lists = append(lists, q.DistinctOn)
	}
	if q.Distinct {
		lists = append(lists, q.Outputs)
	}
	if q.Limited || q.From == nil {
		lists = append(lists, nil)
	}
	return append(lists, q.Windows...)
}

// plain reports whether each row of a block's FROM clause gives its results alone.
func plain(q *query.Query) bool { return q.Op == query.Block && len(partitions(q)) == 0 }

// partition returns the expressions that cut a block that is not plain into
// parts that do not depend on each other.
func partition(q *query.Query) []*query.Expr {
	var exprs []*query.Expr
	for _, x := range partitions(q)[0] {
		if separates(q, x) && !x.Constant && !query.HasShape(exprs, x) {
			exprs = append(exprs, x)
		}
	}
	return exprs
}

// separates reports whether filtering a block's FROM clause on x is the same as
// filtering its result.
func separates(q *query.Query, x *query.Expr) bool {
	return x.PerRow() && all(partitions(q), func(list []*query.Expr) bool {
		return query.HasShape(list, x) || x.Constant && slices.ContainsFunc(list, (*query.Expr).PerRow)
	})
}

func separable(q *query.Query, out int) bool {
	if q.Op != query.Block {
		return !q.Limited
	}
	return out < len(q.Outputs) && separates(q, q.Outputs[out])
}

// locates reports whether the rows of a block's FROM clause tell which of its
// partitions can show a value of an output.
func locates(q *query.Query, out int) bool {
	return out < len(q.Outputs) && !plain(q) && !q.GroupingSets && q.Outputs[out].PerRow() && len(partition(q)) > 0
}

func findable(q *query.Query, out int) bool { return separable(q, out) || locates(q, out) }

// pushable reports whether a filter on an output gets down to the tables, if it
// passes each block where that test says.
func pushable(q *query.Query, out int, passes func(*query.Query, int) bool) bool {
	if q.Op != query.Block {
		return !q.Limited && all(q.Branches, func(branch *query.Query) bool { return !readsTables(branch) || pushable(branch, out, passes) })
	}
	return passes(q, out) && !showsSpelling(q, out) && all(q.Outputs[out].Cols, func(col query.Col) bool {
		inner := col.Item.Query
		return inner == nil || len(inner.Outer) > 0 || !readsTables(inner) || col.Index != query.WholeRow && pushable(inner, col.Index, passes)
	})
}

func readsTables(q *query.Query) bool { return len(tablesOf(q)) > 0 }

func tablesOf(q *query.Query) (tables []*query.Table) {
	visit(q, func(q *query.Query) {
		for _, item := range q.Items {
			if item.Table != nil && !slices.Contains(tables, item.Table) {
				tables = append(tables, item.Table)
			}
		}
	})
	return tables
}

// unit chooses the outputs by which a query's result is recomputed, or none.
func (d *Deriver) unit(q *query.Query) []int {
	columns := d.columnsOf(q)
	usableBy := func(passes func(*query.Query, int) bool) []int {
		return keep(upTo(len(q.Names)), func(out int) bool {
			return columns[out].Comparable && pushable(q, out, passes) && (q.Op != query.Block || len(q.Outputs[out].Cols) > 0)
		})
	}
	usable := usableBy(separable)
	among := func(outs []int) []int { return keep(usable, func(out int) bool { return slices.Contains(outs, out) }) }
	switch {
	case len(usable) == 0:
		// No output shows the partition, so it is found from the rows that differ.
		usable = usableBy(findable)
		if key := among(d.keyOf(q)); len(key) > 0 {
			return key
		}
		return usable
	case q.Op != query.Block:
		return d.unionUnit(q, usable)
	case !plain(q):
		var seen []*query.Expr
		return keep(usable, func(out int) bool {
			repeated := query.HasShape(seen, q.Outputs[out])
			seen = append(seen, q.Outputs[out])
			return !repeated
		})
	}
	arms := d.armsOf(q)
	if len(arms) == 1 {
		if outs := d.driverUnit(q, arms[0], usable); len(outs) > 0 {
			return outs
		}
	}
	key := d.keyOf(q)
	if q == d.Model.Root && d.Key != nil {
		key = d.Key
	}
	onDriver := keep(usable, func(out int) bool { return len(arms) == 1 && arms[0].onDriver(q.Outputs[out]) != nil })
	for _, outs := range [][]int{keep(among(key), func(out int) bool { return len(arms) > 1 || slices.Contains(onDriver, out) }), onDriver} {
		if len(outs) > 0 {
			return outs
		}
	}
	return usable
}

// driverUnit returns the outputs that carry the driver's key, or its own unit.
func (d *Deriver) driverUnit(q *query.Query, a *arm, usable []int) []int {
	carrier := map[int]int{}
	for _, out := range slices.Backward(usable) {
		if x := a.onDriver(q.Outputs[out]); x != nil && x.Column != nil {
			carrier[x.Column.Index] = out
		}
	}
	carried := func(index int) bool { _, found := carrier[index]; return found }
	var indexes []int
	switch driver := a.driver(); {
	case driver.Query != nil:
		indexes = keep(d.unit(driver.Query), carried)
	case driver.Table != nil:
		if i := slices.IndexFunc(driver.Table.Keys, func(key query.Key) bool { return all(key.Columns, carried) }); i >= 0 {
			indexes = driver.Table.Keys[i].Columns
		}
	}
	return slices.Sorted(slices.Values(each(indexes, func(index int) int { return carrier[index] })))
}

// unionUnit takes what each branch would, and the constants that tell them apart.
func (d *Deriver) unionUnit(q *query.Query, usable []int) []int {
	var wanted []int
	for _, branch := range keep(q.Branches, readsTables) {
		own := keep(d.unit(branch), func(out int) bool { return slices.Contains(usable, out) })
		if len(own) == 0 {
			return usable
		}
		wanted = append(wanted, own...)
	}
	key := d.keyOf(q)
	return keep(usable, func(out int) bool { return slices.Contains(wanted, out) || slices.Contains(key, out) && !q.Distinct })
}

// grouping says why the rows of a unit depend on each other, or returns "".
func (d *Deriver) grouping(q *query.Query) string {
	switch {
	case q.Op == query.Other:
		return "it has INTERSECT or EXCEPT"
	case q.Op == query.Union:
		return "it has UNION"
	case q.Op == query.UnionAll:
		for _, branch := range q.Branches {
			if cause := d.grouping(branch); cause != "" {
				return cause
			}
		}
	case q.Grouped:
		return "it aggregates"
	case q.DistinctOn != nil:
		return "it has DISTINCT ON"
	case q.Distinct:
		return "it has DISTINCT"
	case q.Windows != nil:
		return "it has a window"
	case q.From != nil && d.armsOf(q)[0].driver().Query != nil:
		return d.grouping(d.armsOf(q)[0].driver().Query)
	}
	return ""
}

// whyNoUnit explains an empty unit, and what would give one.
func (d *Deriver) whyNoUnit(q *query.Query) string {
	switch {
	case q.Limited:
		return "a LIMIT or OFFSET makes every row depend on the others"
	case q.Op != query.Block:
		if i := slices.IndexFunc(q.Branches, func(b *query.Query) bool { return readsTables(b) && len(d.unit(b)) == 0 }); i >= 0 {
			return d.whyNoUnit(q.Branches[i])
		}
	case q.From == nil:
		return "its one row is made of whole subqueries"
	case slices.ContainsFunc(q.Windows, func(list []*query.Expr) bool { return len(list) == 0 }):
		return "a window with no PARTITION BY makes every row depend on the others"
	case q.Grouped && len(q.GroupBy) == 0:
		return "one of its groups is all the rows; GROUP BY, or only count, sum and avg, would be cheaper"
	case !plain(q) && len(partition(q)) == 0:
		return "its windows and groups share no column to partition by"
	case d.armsOf(q)[0].driver().Query != nil && len(d.unit(d.armsOf(q)[0].driver().Query)) == 0:
		return d.whyNoUnit(d.armsOf(q)[0].driver().Query)
	}
	return "no output tells which rows a change affects; add the key, or the columns that it groups by"
}

// driverOf follows plain blocks down to the table that drives them, if one does.
func (d *Deriver) driverOf(q *query.Query) (driver *query.Item, block *query.Query) {
	if !plain(q) {
		return nil, nil
	}
	return d.rowDriver(q)
}

// rowDriver is driverOf for the rows of any block's FROM clause.
func (d *Deriver) rowDriver(q *query.Query) (driver *query.Item, block *query.Query) {
	arms := d.armsOf(q)
	switch driver = arms[0].driver(); {
	case len(arms) > 1, driver.Call != nil:
		return nil, nil
	case driver.Query != nil:
		return d.driverOf(driver.Query)
	}
	return driver, q
}

// source returns the column of a plain block's driving table that an output equals.
func (d *Deriver) source(q *query.Query, out int) (*query.Table, int) {
	x := d.armsOf(q)[0].onDriver(q.Outputs[out])
	switch {
	case x == nil || x.Column == nil || x.Column.Index == query.WholeRow:
		return nil, 0
	case x.Column.Item.Query != nil:
		return d.source(x.Column.Item.Query, x.Column.Index)
	}
	return x.Column.Item.Table, x.Column.Index
}
