package derive

import (
	"maps"
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// knowledge is what two rows of a block are known to share.
type knowledge struct {
	*Deriver
	// values holds shapes that are equal in both rows; strict, those that cannot be NULL.
	values, strict map[string]bool
	// settled holds the items of which both have the same row.
	settled map[*query.Item]bool
	own     []*query.Item
	// tentative is set where no result rests on the answer.
	tentative bool
}

func (d *Deriver) knowing(q *query.Query, a *arm) *knowledge {
	k := &knowledge{Deriver: d, values: map[string]bool{}, strict: map[string]bool{}, settled: map[*query.Item]bool{}, own: q.Items}
	k.assume(a.pool)
	return k
}

func (k *knowledge) assume(conditions []*query.Expr) {
	for _, condition := range conditions {
		for _, side := range condition.Equal {
			k.strict[side.Shape] = true
		}
	}
}

// fixed reports whether an item's row is the same for both, as an outer query's is.
func (k *knowledge) fixed(col query.Col) bool {
	return k.settled[col.Item] || !slices.Contains(k.own, col.Item)
}

func (k *knowledge) knows(x *query.Expr) bool {
	return k.values[x.Shape] || len(x.Aggregates) == 0 && !x.Windowed && !x.ReturnsSet && all(x.Cols, k.fixed)
}

// close adds all that follows from an arm's conditions and its items' keys.
func (k *knowledge) close(a *arm) {
	for before := -1; before != len(k.values)+len(k.settled); {
		before = len(k.values) + len(k.settled)
		for _, condition := range a.pool {
			if sides := condition.Equal; sides != nil && interchangeable(sides) && slices.ContainsFunc(sides, k.knows) {
				k.values[sides[0].Shape], k.values[sides[1].Shape] = true, true
			}
		}
		for _, s := range a.steps {
			switch items := s.from.Items(); {
			case all(items, func(item *query.Item) bool { return k.settled[item] }):
			case s.outer:
				k.closeOuter(s)
			case k.identifies(items[0]):
				k.settled[items[0]] = true
			}
		}
	}
}

// closeOuter settles an outer step: either both rows match or neither does, and
// those that match are joined as by an inner join.
func (k *knowledge) closeOuter(s step) {
	items := s.from.Items()
	sameMatches := all(s.needs(), func(item *query.Item) bool { return k.fixed(query.Col{Item: item}) })
	arms := flatten(s.from, s.on)
	if !sameMatches || len(arms) > 1 {
		return
	}
	inner := *k
	inner.values, inner.strict, inner.settled = maps.Clone(k.values), maps.Clone(k.strict), maps.Clone(k.settled)
	inner.assume(arms[0].pool)
	inner.close(arms[0])
	if all(items, func(item *query.Item) bool { return inner.settled[item] }) {
		for _, item := range items {
			k.settled[item] = true
		}
	}
}

// identifies reports whether the known columns of an item pick out one of its rows.
func (k *knowledge) identifies(item *query.Item) bool {
	if !all(item.Outer(), k.fixed) {
		return false
	}
	known := map[int]bool{}
	for i := range item.Columns {
		if shape := query.ColumnExpr(query.Col{Item: item, Index: i}).Shape; k.values[shape] {
			known[i] = k.strict[shape]
		}
	}
	switch {
	case item.Call != nil:
		_, numbered := known[item.Ordinality]
		return numbered || !item.Call.ReturnsSet
	case item.Query != nil:
		return k.unique(item.Query, known, k.tentative)
	}
	for _, key := range item.Table.Keys {
		if all(key.Columns, func(i int) bool {
			strict, found := known[i]
			return found && (strict || key.NullsEqual || item.Table.Columns[i].NotNull)
		}) {
			if !k.tentative {
				k.rely(item.Table, key)
			}
			return true
		}
	}
	return false
}

func (d *Deriver) rely(table *query.Table, key query.Key) {
	d.Reliance.Keys[table] = append(d.Reliance.Keys[table], key)
	for _, index := range key.Columns {
		d.columnNotNull(table, index)
	}
}

// unique reports whether no two rows of a query are equal in the known outputs.
// Where known is true for an output, rows in which it is NULL do not count.
func (d *Deriver) unique(q *query.Query, known map[int]bool, tentative bool) bool {
	switch {
	case q.Single, q.Distinct && len(known) == len(q.Names):
		return true
	case q.Op != query.Block:
		return q.Op != query.Other && d.disjoint(q, known) &&
			all(q.Branches, func(branch *query.Query) bool { return d.unique(branch, known, tentative) })
	case len(q.Outputs) != len(q.Names):
		return false
	}
	arms := flatten(q.From, q.Where)
	closures := each(arms, func(a *arm) *knowledge {
		k := d.knowing(q, a)
		k.tentative = tentative
		for out, strict := range known {
			for _, x := range []*query.Expr{q.Outputs[out], a.narrowed(q.Outputs[out])} {
				k.values[x.Shape], k.strict[x.Shape] = true, k.strict[x.Shape] || strict
			}
		}
		// Rows of different arms share no conditions.
		if len(arms) == 1 && !q.GroupingSets {
			k.close(a)
		}
		return k
	})
	given := func(list []*query.Expr) bool { return all(list, closures[0].knows) }
	if len(arms) > 1 {
		outputs := pick(q.Outputs, slices.Collect(maps.Keys(known)))
		given = func(list []*query.Expr) bool {
			return all(list, func(x *query.Expr) bool { return query.HasShape(outputs, x) })
		}
	}
	switch {
	case q.GroupingSets, slices.ContainsFunc(q.Exprs, func(x *query.Expr) bool { return x.ReturnsSet && !isCall(q, x) }):
		return false
	case q.Distinct && given(q.Outputs), q.DistinctOn != nil && given(q.DistinctOn):
		return true
	case q.Grouped:
		return given(q.GroupBy)
	}
	for i, k := range closures {
		if k.close(arms[i]); len(k.settled) < len(q.Items) {
			return false
		}
	}
	return len(arms) == 1 || len(arms) == 2 && d.armsDisjoint(q, arms, known)
}

func isCall(q *query.Query, x *query.Expr) bool {
	return slices.ContainsFunc(q.Items, func(item *query.Item) bool { return item.Call == x })
}

// armsDisjoint reports whether the known outputs tell the arms of a full join apart.
func (d *Deriver) armsDisjoint(q *query.Query, arms []*arm, known map[int]bool) bool {
	var join *query.Join
	for join = range arms[1].joins {
		break
	}
	outputs := pick(q.Outputs, slices.Sorted(maps.Keys(known)))
	if slices.ContainsFunc(outputs, func(x *query.Expr) bool {
		return x.Column != nil && within(x, join.Left.Items()) && d.notNullIn(arms[0], x)
	}) {
		return true
	}
	// A right row with the merged values of a left row would have matched it.
	return all(join.On, func(condition *query.Expr) bool {
		return slices.ContainsFunc(outputs, func(x *query.Expr) bool {
			sides := []*query.Expr{arms[0].narrowed(x), arms[1].narrowed(x)}
			return sides[0].Shape != sides[1].Shape && query.HasShape(condition.Equal, sides[0]) && query.HasShape(condition.Equal, sides[1]) &&
				(d.notNullIn(arms[0], sides[0]) || d.notNullIn(arms[1], sides[1]))
		})
	})
}

// disjoint reports whether a known output is a different constant in each pair
// of a union's branches, and the union changes no known output's type.
func (d *Deriver) disjoint(q *query.Query, known map[int]bool) bool {
	if len(q.Outer) > 0 {
		return false
	}
	columns, outs := d.columnsOf(q), slices.Sorted(maps.Keys(known))
	constant := func(branch *query.Query, out int) string {
		if out < len(branch.Outputs) && branch.Outputs[out].Constant && !branch.GroupingSets {
			return query.Edits{}.Operand(branch.Outputs[out]) + "::" + columns[out].TypeClause()
		}
		return ""
	}
	for i, branch := range q.Branches {
		own := d.columnsOf(branch)
		if !all(outs, func(out int) bool { return constant(branch, out) != "" || query.Alike(&own[out], &columns[out]) }) {
			return false
		}
		for _, earlier := range q.Branches[:i] {
			if !slices.ContainsFunc(outs, func(out int) bool {
				a, b := constant(branch, out), constant(earlier, out)
				return a != "" && b != "" && d.Prober.Holds(a+" IS DISTINCT FROM "+b)
			}) {
				return false
			}
		}
	}
	return true
}

// InferKey returns outputs in which no two rows are equal, or none.
func (d *Deriver) InferKey() (key []int, err error) {
	defer query.Recover(&err)
	if len(d.Model.Root.Names) != len(d.Columns) {
		return nil, nil
	}
	key = d.keyOf(d.Model.Root)
	if len(key) > 0 {
		d.unique(d.Model.Root, outputSet(key), false)
	}
	return key, nil
}

// keyOf sheds the outputs that a key can do without, keeping longest those that
// come from primary keys, and then the earliest.
func (d *Deriver) keyOf(q *query.Query) []int {
	columns := d.columnsOf(q)
	key := keep(upTo(len(columns)), func(out int) bool { return columns[out].Comparable })
	if !d.unique(q, outputSet(key), true) {
		return nil
	}
	for _, spared := range []func(int) bool{func(out int) bool { return isPrimary(q, out) }, func(int) bool { return false }} {
		for _, out := range slices.Backward(slices.Clone(key)) {
			if less := keep(key, func(other int) bool { return other != out }); !spared(out) && d.unique(q, outputSet(less), true) {
				key = less
			}
		}
	}
	return key
}

func isPrimary(q *query.Query, out int) bool {
	if out >= len(q.Outputs) {
		return false
	}
	table, index := q.Outputs[out].Trace()
	return table != nil && len(table.Keys) > 0 && table.Keys[0].Primary && slices.Contains(table.Keys[0].Columns, index)
}

func outputSet(outs []int) map[int]bool {
	known := map[int]bool{}
	for _, out := range outs {
		known[out] = false
	}
	return known
}

// strictKey returns a key of the table that has no NULLs and only wanted columns, or nil.
func (d *Deriver) strictKey(table *query.Table, wanted func(int) bool) []int {
	for _, key := range table.Keys {
		if all(key.Columns, func(i int) bool { return wanted(i) && table.Columns[i].NotNull }) {
			d.rely(table, key)
			return key.Columns
		}
	}
	return nil
}

// capturedKey returns a key among the columns that the load reads, or nil.
func (d *Deriver) capturedKey(table *query.Table) []int {
	for _, key := range table.Keys {
		if all(key.Columns, func(i int) bool { return d.Model.Read[table][i] && (key.NullsEqual || table.Columns[i].NotNull) }) {
			d.rely(table, key)
			return key.Columns
		}
	}
	return nil
}
