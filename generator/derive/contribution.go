package derive

import (
	"slices"
	"strconv"

	"github.com/penstock-sql/penstock/generator/query"
)

// Contributions is the SQL of a sums load that commits package by package.
type Contributions struct {
	// First selects what every row contributes, and Change what the changes do. Their
	// columns are Measured: a row's groups, its values, a sign and its transaction.
	First, Change string
	Measured      []string
	Transaction   []string
	// Package is the column that numbers a package, and Place the one that numbers a transaction.
	// Leads marks one row of each transaction.
	Package, Place, Leads string
	// Keys and Totals make parts of measured rows.
	Keys, Totals []string
	// Taken nets the parts in the table named taken.
	Taken string
	// Source has the transaction's columns.
	Source  []*query.Table
	Columns []string
}

// transactionOf finds the columns that identify a transaction, and has them captured.
func (d *Deriver) transactionOf(t *totals) (columns []*query.Expr) {
	driver, _ := d.rowDriver(t.block)
	items := slices.DeleteFunc(append([]*query.Item{driver}, t.block.Items...), func(item *query.Item) bool {
		return item == nil || item.Table == nil || !slices.Contains(t.block.Items, item)
	})
	for _, name := range d.Transaction {
		at := slices.IndexFunc(items, func(item *query.Item) bool { return slices.Contains(columnNames(item.Table.Columns), name) })
		if at < 0 {
			unsupported("no table in its FROM clause has the semantic group's column %s", name)
		}
		item := items[at]
		index := slices.Index(columnNames(item.Table.Columns), name)
		if !item.Table.Columns[index].Comparable {
			unsupported("the semantic group's column %s cannot be sorted", name)
		}
		d.Model.Read[item.Table][index] = true
		columns = append(columns, query.ColumnExpr(query.Col{Item: item, Index: index}))
	}
	return columns
}

func (d *Deriver) contributions(t *totals, n sumsNames, change []string) *Contributions {
	taken := slices.Concat(n.keys, n.sums, []string{n.rows, n.sign})
	name := func(wanted string) string {
		taken = append(taken, FreeName(wanted, taken))
		return taken[len(taken)-1]
	}
	c := &Contributions{
		First: t.measured(query.Edits{}, "1"), Change: unionAll(change), Package: name("package"), Place: name("place"), Leads: name("leads"),
		Keys: slices.Concat(n.groups, n.classOf), Totals: t.signedSums(n),
	}
	for i, column := range t.transaction {
		c.Transaction = append(c.Transaction, name("transaction_"+strconv.Itoa(i+1)))
		c.Source, c.Columns = append(c.Source, column.Column.Item.Table), append(c.Columns, column.Column.Item.Table.Columns[column.Column.Index].Name)
	}
	c.Measured = slices.Concat(n.groups, n.sums, []string{n.sign}, c.Transaction)
	d.describe(c.Change)
	return c
}
