package derive

import (
	"maps"
	"slices"
	"strconv"

	"github.com/penstock-sql/penstock/generator/query"
)

// WorkTable holds rows between a delta's statements, with statistics for the
// planner. It keeps the application's types as text, so as not to depend on them.
type WorkTable struct {
	Name    query.Name
	Columns []query.Column
}

// Stash is a work table and the SELECT that fills it.
type Stash struct {
	WorkTable
	Purpose, SQL string
	// Number is the column that counts the units from 0; other stashes have none.
	Number string
	// reachedIn is set where it holds the rows of that table which changes elsewhere reach.
	reachedIn *query.Table
}

// Changes holds the net changes of a source: its old images with sign -1, and its new with +1.
type Changes struct {
	WorkTable
	Source *query.Table
	Sign   string
	// Copies is set where the captured columns can repeat.
	Copies bool
}

func asText(column query.Column) bool { return !column.Builtin || column.Collation != "" }

// Stored returns the columns as the table has them.
func (w *WorkTable) Stored() []query.Column {
	return each(w.Columns, func(column query.Column) query.Column {
		if asText(column) {
			return query.Column{Name: column.Name, Type: "text"}
		}
		return column
	})
}

// values reads each column as its own type.
func (w *WorkTable) values() []string {
	return each(w.Columns, func(column query.Column) string {
		if asText(column) {
			return query.Ident(column.Name) + "::" + column.TypeClause()
		}
		return query.Ident(column.Name)
	})
}

func (w *WorkTable) rows(conditions ...string) string {
	return selectFrom(commas(w.values()), w.Name.String(), conditions...)
}

// Rows selects all its rows, with each column as its own type.
func (w *WorkTable) Rows() string { return w.rows() }

func (w *WorkTable) set() set {
	return set{from: w.Name.String(), values: w.values(), columns: w.Columns}
}

// inOrder reads the units so that an index is searched from end to end, and the
// planner knows that each comes once.
func (s *Stash) inOrder() set {
	order := commas(each(upTo(len(s.Columns)), func(i int) string { return strconv.Itoa(i + 1) }))
	units := s.set()
	units.whole = selectFrom("DISTINCT "+commas(s.values()), s.Name.String()) + " ORDER BY " + order
	return units
}

func (s *Stash) inPackage() set {
	units, number := s.set(), query.Ident(s.Number)
	units.where = []string{number + " >= penstock.first_unit() AND " + number + " < penstock.end_unit()"}
	return units
}

func (d *Deriver) workTable(role string, columns []query.Column) WorkTable {
	if d.roles[role]++; d.roles[role] > 1 {
		return d.workTable(role+"_"+strconv.Itoa(d.roles[role]), columns)
	}
	return WorkTable{d.WorkTable(role), columns}
}

func (d *Deriver) declare(name query.Name, columns []query.Column) {
	if err := d.Prober.Declare(&query.Table{Name: name, Columns: columns}); err != nil {
		unsupported("PostgreSQL refuses its delta (%v)", err)
	}
}

func (d *Deriver) newStash(role, purpose string, names []string, sql string) *Stash {
	columns := slices.Clone(d.describe(sql))
	for i, name := range distinctNames(names) {
		if columns[i].Name = name; columns[i].Opaque && asText(columns[i]) {
			unsupported("the text of a %s does not always give its value back", columns[i].Type)
		}
	}
	return &Stash{WorkTable: d.workTable(role, columns), Purpose: purpose, SQL: sql}
}

// stash keeps the rows of a SELECT for later statements.
func (d *Deriver) stash(role, purpose string, names []string, sql string) *Stash {
	stash := d.newStash(role, purpose, names, sql)
	d.declare(stash.Name, stash.Stored())
	d.stashes = append(d.stashes, stash)
	return stash
}

// units numbers the distinct values of the terms. The order is the same in
// every session that shares a snapshot, and suits an index.
func (d *Deriver) units(names, terms []string) *Stash {
	units := d.newStash("units", "", names, distinct(names, terms))
	units.Number = FreeName("unit", names)
	d.declare(units.Name, append(units.Stored(), query.Column{Name: units.Number, Type: "bigint"}))
	return units
}

func distinct(names, terms []string) string {
	if len(names) == 0 {
		return "SELECT -- one unit: the whole target"
	}
	return selectFrom("DISTINCT *", derived(unionAll(terms), "touched", names))
}

// changesOf returns nil for the polled table.
func (d *Deriver) changesOf(table *query.Table) *Changes {
	if i := slices.IndexFunc(d.changes, func(c *Changes) bool { return c.Source == table }); i >= 0 {
		return d.changes[i]
	}
	if table == d.Polled {
		return nil
	}
	columns := pick(table.Columns, slices.Sorted(maps.Keys(d.Model.Read[table])))
	for _, column := range columns {
		if column.Opaque {
			unsupported("%s.%s is a %s, whose text does not always give its value back", table.Name, query.Ident(column.Name), column.Type)
		}
	}
	changes := &Changes{
		WorkTable: d.workTable(table.Name.Table+"_changes", columns), Source: table,
		Sign: FreeName("sign", columnNames(columns)), Copies: d.capturedKey(table) == nil,
	}
	d.declare(changes.Name, append(changes.Stored(), query.Column{Name: changes.Sign, Type: "smallint"}))
	d.changes = append(d.changes, changes)
	return changes
}

// images reads a source's old and new images as a FROM item.
func (d *Deriver) images(item *query.Item) string {
	changes := d.changesOf(item.Table)
	if d.Model.Starred[item.Table] || slices.ContainsFunc(changes.Columns, asText) {
		return query.Subquery(changes.rows())
	}
	return changes.Name.String()
}
