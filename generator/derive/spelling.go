package derive

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// showsSpelling reports whether an output may tell which of some equal values, such
// as 1.0 and 1.00, stands for their group. No change says which one the target has,
// so such an output cannot name a unit.
func showsSpelling(q *query.Query, out int) bool {
	x := q.Outputs[out]
	return !nullWithItsItems(x) && readsMerged(x, q.Grouped && !query.HasShape(q.GroupBy, x))
}

// readsMerged reports whether x reads an inexact column whose equal values are merged on the way.
func readsMerged(x *query.Expr, merged bool) bool {
	return slices.ContainsFunc(x.Cols, func(col query.Col) bool {
		switch item := col.Item; {
		case col.Index == query.WholeRow, item.Call != nil:
			return false
		case item.Table != nil:
			return merged && !item.Table.Columns[col.Index].Exact
		default:
			return passesMerged(item.Query, col.Index, merged)
		}
	})
}

func passesMerged(q *query.Query, out int, merged bool) bool {
	merged = merged || q.Grouped || q.Distinct || q.Op == query.Other
	return out < len(q.Outputs) && readsMerged(q.Outputs[out], merged) ||
		slices.ContainsFunc(q.Branches, func(branch *query.Query) bool { return passesMerged(branch, out, merged) })
}
