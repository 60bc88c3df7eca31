package derive

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// Split is a SELECT that reads only a package's pages of its driving table.
type Split struct {
	// Driver is nil, and the SELECT is whole, where packages would repeat work or
	// depend on each other.
	Driver *query.Table
	SQL    string
}

// Driver returns the table whose rows drive the load, or nil.
func (d *Deriver) Driver() *query.Table {
	var none error
	defer query.Recover(&none)
	for q := d.Model.Root; q != nil && q.From != nil; {
		driver := d.armsOf(q)[0].driver()
		if driver.Table != nil {
			return driver.Table
		}
		q = driver.Query
	}
	return nil
}

// Split cuts the load by pages, if its rows do not depend on each other.
func (d *Deriver) Split() (split Split) {
	var whole error
	defer query.Recover(&whole)
	root := d.Model.Root
	if !plain(root) {
		return Split{}
	}
	driver, e := d.byPages(root)
	if driver == nil {
		return Split{}
	}
	e.Verbatim = slices.Contains(root.Items, driver) && !slices.ContainsFunc(d.Model.Tables, func(t *query.Table) bool { return t.Parts != nil })
	return Split{driver.Table, e.Query(root)}
}

// byPages limits the rows of a block's FROM clause to a package's pages.
func (d *Deriver) byPages(q *query.Query) (*query.Item, query.Edits) {
	driver, block := d.rowDriver(q)
	repeats := false
	visit(q, func(inner *query.Query) {
		repeats = repeats || inner != q && len(inner.Outer) == 0 && !plain(inner) && readsTables(inner)
	})
	if driver == nil || repeats {
		return nil, query.Edits{}
	}
	pages := func(ctid string) string {
		return ctid + " >= penstock.first_tid() AND " + ctid + " < penstock.end_tid()"
	}
	if driver.Table.Parts != nil {
		return driver, withItem(query.Edits{}, driver, driver.Table.SourceWith(nil, pages("ctid")))
	}
	return driver, withWhere(query.Edits{}, block, []string{pages(query.Ident(driver.Alias) + ".ctid")})
}
