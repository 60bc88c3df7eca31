package derive

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// NotNull reports whether an output is proven never to be NULL.
func (d *Deriver) NotNull(out int) (proven bool) {
	var unproven error
	defer query.Recover(&unproven)
	return len(d.Model.Root.Names) == len(d.Columns) && d.notNull(d.Model.Root, out)
}

func (d *Deriver) notNull(q *query.Query, out int) bool {
	if q.Op != query.Block {
		return all(q.Branches, func(branch *query.Query) bool { return d.notNull(branch, out) })
	}
	// Without GROUP BY there is a row even where none meets the conditions.
	if out >= len(q.Outputs) || q.GroupingSets || q.Grouped && len(q.GroupBy) == 0 && !q.Outputs[out].Constant {
		return false
	}
	return d.neverNull(q, q.Outputs[out])
}

func (d *Deriver) neverNull(q *query.Query, x *query.Expr) bool {
	return all(flatten(q.From, q.Where), func(a *arm) bool { return d.notNullIn(a, x) })
}

func (d *Deriver) notNullIn(a *arm, x *query.Expr) bool {
	switch {
	case x.Constant:
		return !x.Null
	case slices.ContainsFunc(a.pool, func(condition *query.Expr) bool { return x.Column != nil && query.HasShape(condition.Equal, x) }):
		return true
	case x.Coalesce != nil:
		return slices.ContainsFunc(x.Coalesce, func(part *query.Expr) bool { return d.notNullIn(a, part) })
	case x.Column == nil || x.Column.Index == query.WholeRow:
		return false
	}
	item, index := x.Column.Item, x.Column.Index
	switch {
	case !slices.ContainsFunc(a.steps, func(s step) bool { return !s.outer && s.from.Items()[0] == item }):
		return false
	case item.Table != nil:
		return d.columnNotNull(item.Table, index)
	case item.Query != nil:
		return d.notNull(item.Query, index)
	}
	return index == item.Ordinality
}

func (d *Deriver) columnNotNull(table *query.Table, index int) bool {
	if table.Columns[index].NotNull {
		d.Reliance.NotNull[table] = append(d.Reliance.NotNull[table], index)
	}
	return table.Columns[index].NotNull
}
