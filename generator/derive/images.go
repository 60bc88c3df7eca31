package derive

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// fromImages derives a delta that never looks a changed row up in its table. Where
// the unit holds the driving table's key, the rows of the units are its new images
// and the rows that other changes reach. Elsewhere it returns no terms.
func (d *Deriver) fromImages(unit []int) (terms []string, recompute func(units set) string) {
	root := d.Model.Root
	driver, block := d.driverOf(root)
	if block != root || driver.Table == d.Polled || d.Group != nil {
		return nil, nil
	}
	// A whole row of images does not have the table's type.
	if slices.ContainsFunc(root.Outputs, func(x *query.Expr) bool {
		return slices.Contains(x.Cols, query.Col{Item: driver, Index: query.WholeRow})
	}) {
		return nil, nil
	}
	a := d.armsOf(root)[0]
	exprs := each(pick(root.Outputs, unit), a.onDriver)
	if slices.ContainsFunc(exprs, func(x *query.Expr) bool { return x == nil || x.Column == nil }) {
		return nil, nil
	}
	shown := indexesRead(driver, exprs...)
	if key := d.capturedKey(driver.Table); key == nil || !all(key, func(index int) bool { return slices.Contains(shown, index) }) {
		return nil, nil
	}

	unchanged := d.unchangedRows(driver, d.reach(root, a))
	e := hoist(query.Edits{}, a.steps[:1])
	for _, rows := range append([]string{d.images(driver)}, each(unchanged, query.Subquery)...) {
		terms = append(terms, selectFrom(e.List(exprs), withItem(e, driver, rows).Item(driver), each(a.steps[0].on, e.Condition)...))
	}
	current := withItem(query.Edits{}, driver, query.Subquery(unionAll(append(unchanged, d.changesOf(driver.Table).images(after)))))
	return terms, func(units set) string {
		return printAll(root, d.restrictRows(root, nil, pick(root.Outputs, unit), units, current))
	}
}
