package derive

import (
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/query"
)

// Uses holds, for each place where the SELECT reads a table, the bounds outside which its rows do not matter there.
func (d *Deriver) Uses(table *query.Table) (uses [][]query.Bound) {
	visit(d.Model.Root, func(q *query.Query) {
		for _, item := range keep(q.Items, func(item *query.Item) bool { return item.Table == table }) {
			bounds := slices.Concat(each(q.Where, (*query.Expr).Bounds)...)
			uses = append(uses, keep(bounds, func(b query.Bound) bool { return b.Column.Item == item }))
		}
	})
	return uses
}

// OwnReach says which rows of a table in parts a delta reads when no other table has
// changed: none, or else those equal to a changed row in the columns, which may be none.
func (d *Deriver) OwnReach(table *query.Table, delta *Delta) (none bool, columns []int) {
	if len(d.Uses(table)) != 1 {
		return false, nil
	}
	texts := []string{delta.Units.SQL, delta.Recompute}
	if sums := delta.Sums; sums != nil {
		if texts = append(texts, sums.Change, sums.OfTotals); sums.Contributions != nil {
			texts = append(texts, sums.Contributions.Change)
		}
	}
	for _, stash := range delta.Stashes {
		if stash.reachedIn != table {
			texts = append(texts, stash.SQL)
		}
	}
	if !strings.Contains(strings.Join(texts, "\n"), table.Parts[len(table.Parts)-1].From.String()) {
		return true, nil
	}
	root := d.Model.Root
	if delta.Sums != nil || root.Op != query.Block || root.From == nil || root.Limited || root.GroupingSets || len(root.Windows)+len(root.DistinctOn) > 0 {
		return false, nil
	}
	driver, block := d.rowDriver(root)
	for _, x := range pick(root.Outputs, delta.Unit) {
		if block == root && driver.Table == table && x.Column != nil && x.Column.Item == driver && x.Column.Index != query.WholeRow {
			columns = append(columns, x.Column.Index)
		}
	}
	return false, columns
}
