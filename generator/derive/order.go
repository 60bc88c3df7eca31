package derive

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

var collectors = []string{"array_agg", "string_agg", "xmlagg", "json_agg", "jsonb_agg", "json_object_agg", "jsonb_object_agg", "any_value"}

// Warnings points out what can make the load's result differ from run to run
// while its tables stay the same.
func (d *Deriver) Warnings() (warnings []string) {
	var unknown error
	defer query.Recover(&unknown)
	visit(d.Model.Root, func(q *query.Query) {
		warnings = append(warnings, d.unordered(q)...)
		if (q.Limited || q.DistinctOn != nil) && !q.Sorted {
			warnings = append(warnings, "LIMIT or DISTINCT ON has no ORDER BY, so it may pick other rows each time")
		}
	})
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// unordered lists a block's aggregates whose result depends on the order of its rows.
func (d *Deriver) unordered(q *query.Query) (warnings []string) {
	for _, x := range q.Exprs {
		for _, call := range x.Aggregates {
			switch {
			case call.Ordered, call.Distinct && call.Builtin:
			case slices.Contains(collectors, call.Name) || !call.Builtin:
				warnings = append(warnings, call.Name+"() has no ORDER BY, so its result can differ from run to run")
			case (call.Name == "sum" || call.Name == "avg") && d.isFloat(q, call.Args[0]):
				warnings = append(warnings, call.Name+"() of floats rounds by the order of rows, so it can differ from run to run")
			}
		}
	}
	return warnings
}

func (d *Deriver) isFloat(q *query.Query, x *query.Expr) bool {
	column := x.Origin()
	if column == nil && len(q.Outer) == 0 {
		column = &d.describe(query.Edits{}.Rows(q, query.Edits{}.Expr(x)))[0]
	}
	floating := func(c query.Column) bool { return c.Type == "real" || c.Type == "double precision" }
	if column != nil {
		return floating(*column)
	}
	return slices.ContainsFunc(x.Cols, func(col query.Col) bool {
		origin := query.ColumnExpr(col).Origin()
		return origin != nil && floating(*origin)
	})
}
