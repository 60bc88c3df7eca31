package derive

import (
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Prober has PostgreSQL answer what the model cannot.
type Prober interface {
	Describe(sql string) ([]query.Column, error)
	Declare(*query.Table) error
	Holds(condition string) bool
}

// Load is a SELECT to derive from.
type Load struct {
	Model   *query.Model
	Columns []query.Column
	Target  query.Name
	// Key holds the outputs that the user declared unique.
	Key []int
	// Group, if set, holds the outputs that must be the unit.
	Group []int
	// Transaction, if set, names the source columns by which sums are committed in packages.
	Transaction []string
	// NotSums, if set, says why the load cannot keep running totals.
	NotSums string
	// Filtered is set where the target may lack rows of the result, or hold others.
	Filtered bool
	// Polled is a table without old images, whose changed keys the caller finds.
	Polled *query.Table
	// WorkTable names the load's table for a role.
	WorkTable func(role string) query.Name
	Prober    Prober
}

// Delta is the SQL of a load's delta.
type Delta struct {
	Strategy manifest.Strategy
	Reason   string
	// Unit holds the outputs that name a unit. Only sums may have none.
	Unit    []int
	Changes []*Changes
	// Stashes are filled in order, and then Units.
	Stashes []*Stash
	Units   *Stash
	// Recompute selects the rows of a package's units. Sums has none.
	Recompute string
	// Stale holds the conditions, each list for a part of them, that find the
	// target's rows in those units.
	Stale   [][]string
	Sums    *Sums
	Lookups []Lookup
}

// Lookup is a search that is slow without an index on one of its columns.
type Lookup struct {
	Table   *query.Table
	Columns []int
}

// Reliance is what a derivation took from the catalog, besides types.
type Reliance struct {
	Keys    map[*query.Table][]query.Key
	NotNull map[*query.Table][]int
}

// Deriver derives from one load. Every error is a query.Unsupported.
type Deriver struct {
	Load
	Reliance Reliance

	changes []*Changes
	stashes []*Stash
	lookups []Lookup
	roles   map[string]int
	// The maps keep each answer, so that nesting costs no more than size.
	arms     map[*query.Query][]*arm
	slicings map[*query.Query][]slicing
	previous map[*query.Table]string
	groups   map[*query.Query]*Stash
}

// New returns a Deriver for the load.
func New(load Load) *Deriver {
	return &Deriver{
		Load: load, Reliance: Reliance{map[*query.Table][]query.Key{}, map[*query.Table][]int{}},
		roles: map[string]int{}, arms: map[*query.Query][]*arm{},
		slicings: map[*query.Query][]slicing{}, previous: map[*query.Table]string{}, groups: map[*query.Query]*Stash{},
	}
}

func unsupported(format string, args ...any) { panic(query.Unsupported(fmt.Sprintf(format, args...))) }

func (d *Deriver) describe(sql string) []query.Column {
	columns, err := d.Prober.Describe(sql)
	if err != nil {
		unsupported("PostgreSQL refuses its delta (%v)", err)
	}
	return columns
}

func (d *Deriver) columnsOf(q *query.Query) []query.Column {
	if q == d.Model.Root {
		return d.Columns
	}
	return d.describe(query.Edits{}.Query(q))
}

// Delta derives the cheapest exact delta. polled selects the keys of the polled
// table's changed rows, given its columns and their names in the target.
func (d *Deriver) Delta(polled func(columns, outputs []string) []string) (delta *Delta, err error) {
	defer query.Recover(&err)
	root := d.Model.Root
	if len(d.Model.Tables) == 0 {
		unsupported("it reads no table")
	}
	if len(root.Names) != len(d.Columns) {
		unsupported("it expands a function's columns with *")
	}
	sums, whyNot := d.findSums()
	if sums != nil && d.Transaction != nil {
		sums.transaction = d.transactionOf(sums)
	}
	for _, table := range d.Model.Tables {
		d.changesOf(table)
	}
	if sums != nil && d.NotSums != "" {
		sums, whyNot = nil, d.NotSums
	}
	if sums != nil && d.Polled == nil {
		delta = d.sumsDelta(sums)
	} else {
		delta = d.unitsDelta(polled, whyNot)
	}
	delta.Changes, delta.Stashes, delta.Lookups = d.changes, d.stashes, d.lookups
	return delta, nil
}

func (d *Deriver) unitsDelta(polled func(columns, outputs []string) []string, whyNotSums string) *Delta {
	root := d.Model.Root
	delta := &Delta{Strategy: manifest.Rows, Unit: d.Group}
	if d.Group == nil {
		delta.Unit = d.unit(root)
	}
	if len(delta.Unit) == 0 {
		unsupported("%s", d.whyNoUnit(root))
	}
	names := pick(columnNames(d.Columns), delta.Unit)
	delta.Reason = "a change affects only the rows of some " + listed(names)
	if cause := d.grouping(root); cause != "" {
		delta.Strategy, delta.Reason = manifest.Groups, cause+", so the touched groups of "+listed(names)+" are recomputed"
		if whyNotSums != "" {
			delta.Reason += "; it is not sums because " + whyNotSums
		}
	}
	terms, recompute := d.fromImages(delta.Unit)
	if terms == nil {
		terms = d.touched(root, delta.Unit)
		recompute = func(units set) string { return d.restrict(root, delta.Unit, units, query.Edits{}) }
	}
	if d.Polled == nil {
		delta.Units = d.units(names, terms)
	} else {
		// Polling calls functions that exist only where the load is deployed.
		key := d.polledKey(delta)
		delta.Units = d.units(names, append(slices.Clip(terms), selectFrom(query.Idents(key), d.Polled.Name.String())))
		delta.Units.SQL = distinct(names, append(terms, polled(key, names)...))
	}
	delta.Recompute = recompute(delta.Units.inPackage())
	// The bounds of a package exist only where the load is deployed.
	d.checkColumns(recompute(delta.Units.set()))
	delta.Stale = d.stale(delta)
	return delta
}

func (d *Deriver) checkColumns(sql string) {
	if !slices.EqualFunc(d.describe(sql), d.Columns, sameType) {
		unsupported("its delta would change the type of a column")
	}
}

// stale finds the target's rows in the units.
func (d *Deriver) stale(delta *Delta) [][]string {
	f := filter{set: delta.Units.inOrder()}
	for _, out := range delta.Unit {
		f.tests = append(f.tests, test{
			sql: query.Ident(d.Columns[out].Name), column: d.Columns[out], nullable: !d.notNull(d.Model.Root, out),
		})
	}
	return f.passes()
}

// polledKey returns the polled table's columns that the unit is made of.
func (d *Deriver) polledKey(delta *Delta) []string {
	var (
		indexes []int
		uses    int
	)
	visit(d.Model.Root, func(q *query.Query) {
		for _, item := range q.Items {
			if item.Table == d.Polled {
				uses++
			}
		}
	})
	if driver, _ := d.driverOf(d.Model.Root); driver != nil && driver.Table == d.Polled && uses == 1 {
		for _, out := range delta.Unit {
			if table, index := d.source(d.Model.Root, out); table == d.Polled {
				indexes = append(indexes, index)
			}
		}
	}
	key := d.strictKey(d.Polled, func(index int) bool { return slices.Contains(indexes, index) })
	if key == nil || len(indexes) != len(delta.Unit) || delta.Strategy != manifest.Rows {
		unsupported("%s has no triggers, and so no old images: it must drive the rows, once, with its key in the target", d.Polled.Name)
	}
	return pick(columnNames(d.Polled.Columns), indexes)
}

// visit calls do for a query and each one under it.
func visit(q *query.Query, do func(*query.Query)) {
	do(q)
	for _, branch := range q.Branches {
		visit(branch, do)
	}
	for _, item := range q.Items {
		if item.Query != nil {
			visit(item.Query, do)
		}
	}
	for _, link := range sublinks(q.Exprs) {
		visit(link.Query, do)
	}
}

// hasSubqueryOverGroups reports whether a grouped block runs a subquery for each
// group, and not for each row.
func hasSubqueryOverGroups(q *query.Query) bool {
	perRow := slices.Clone(q.GroupBy)
	for _, x := range results(q) {
		for _, call := range x.Aggregates {
			if perRow = append(perRow, call.Args...); call.Filter != nil {
				perRow = append(perRow, call.Filter)
			}
		}
	}
	return len(sublinks(slices.Concat(perRow, results(q)))) > len(sublinks(perRow))
}

func sublinks(exprs []*query.Expr) (links []*query.Sublink) {
	for _, x := range exprs {
		for _, link := range x.Sublinks {
			if !slices.Contains(links, link) {
				links = append(links, link)
			}
		}
	}
	return links
}
