package derive

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Sums is the SQL of a load that keeps running totals. Parts and State have the
// same columns: the groups, the classes, a count of rows, and the sums.
type Sums struct {
	Parts, State query.Name
	Columns      []query.Column
	// Groups and Classes name columns; Unit is the groups that the target shows.
	Groups, Classes []string
	Unit            []query.Column
	// Full sums a package of the full load. Change is the new slice less the old.
	Full   Split
	Change string
	// Totals nets the parts. OfParts and OfTotals give the load's rows.
	Totals, OfParts, OfTotals string
	// InUnits is Delta.Stale for State.
	InUnits [][]string
	// Recall, if set, selects the totals of the units from the target itself. State
	// then holds only the groups of more than one class.
	Recall string
	// Direct, set with Recall, adds a part to its group's row where the class is the same.
	Direct *Direct
	// Contributions, if set, takes the place of Change.
	Contributions *Contributions
}

// sumsNames holds the quoted names of the columns of parts.
type sumsNames struct {
	groups, keys, sums []string
	rows, sign         string
	// classOf computes the keys that follow the groups.
	classOf []string
	// grouped has the groups' types.
	grouped []query.Column
}

func (d *Deriver) nameSums(t *totals) sumsNames {
	var (
		n     sumsNames
		taken []string
	)
	name := func(wanted string) string {
		taken = append(taken, FreeName(wanted, taken))
		return query.Ident(taken[len(taken)-1])
	}
	for i, wanted := range namesOf(t.groups) {
		if t.outs[i] >= 0 {
			wanted = d.Columns[t.outs[i]].Name
		}
		n.groups = append(n.groups, name(wanted))
	}
	n.keys = slices.Clone(n.groups)
	// Of equal groups such as 1.0 and 1.00, the target must show one that is still there.
	n.grouped = d.describe(query.Edits{}.Rows(t.block, query.Edits{}.List(t.groups)))
	for i, column := range n.grouped {
		if !column.Exact {
			n.keys, n.classOf = append(n.keys, name("spelling")), append(n.classOf, "ROW("+n.groups[i]+`)::text COLLATE "C"`)
		}
	}
	n.rows, n.sign = name("row_count"), name("sign")
	for i, m := range t.measures {
		m.name = name("sum_" + strconv.Itoa(i+1))
		n.sums = append(n.sums, m.name)
		if m.class != "" {
			m.className = name("class_" + strconv.Itoa(i+1))
			n.keys, n.classOf = append(n.keys, m.className), append(n.classOf, fmt.Sprintf(m.class, m.name))
		}
	}
	return n
}

// order puts groups in the order of the target's key, so that a delta moves
// through the index and the table from end to end.
func (n sumsNames) order(owner string) string {
	if len(n.groups) == 0 {
		return ""
	}
	return "\nORDER BY " + commas(each(n.groups, func(group string) string { return owner + group }))
}

func groupBy(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "\nGROUP BY " + commas(list)
}

// measured selects the groups and measures of the rows that the edits leave. Rows
// that get a sign also get their transaction.
func (t *totals) measured(e query.Edits, sign ...string) string {
	values := slices.Concat(each(t.groups, e.Expr), each(t.measures, func(m *measure) string { return m.sql(e) }), sign)
	if sign != nil {
		values = append(values, each(t.transaction, e.Expr)...)
	}
	return e.Rows(t.block, strings.Join(values, ",\n       "))
}

// byClass computes aggregates over measured rows, by group and class.
func (n sumsNames) byClass(aggregates, rows []string, more ...string) string {
	from := "(\n  " + query.Indent(unionAll(rows), "  ") + "\n  OFFSET 0 -- so that each value is computed once\n) AS measured"
	if columns := slices.Concat(n.groups, n.sums, more); len(columns) > 0 {
		from += " (" + commas(columns) + ")"
	}
	return selectFrom(commas(slices.Concat(n.groups, n.classOf, aggregates)), from) +
		groupBy(each(upTo(len(n.keys)), func(i int) string { return strconv.Itoa(i + 1) }))
}

func (t *totals) partial(n sumsNames, e query.Edits) string {
	return n.byClass(append([]string{"count(*)"}, each(n.sums, func(sum string) string { return "sum(" + sum + ")" })...), []string{t.measured(e)})
}

// signedRows selects the old slice with sign -1, and the new with 1.
func (d *Deriver) signedRows(t *totals) (rows []string) {
	for _, e := range d.sliceRows(t.block, before) {
		rows = append(rows, d.oldRows(t, e)...)
	}
	for _, e := range d.sliceRows(t.block, after) {
		rows = append(rows, t.measured(e, "1"))
	}
	return rows
}

func (t *totals) signedSums(n sumsNames) []string {
	aggregates := []string{"sum(" + n.sign + ")"}
	for _, m := range t.measures {
		aggregates = append(aggregates, "sum("+m.name+"::"+m.sumType+" * "+n.sign+")::"+m.sumType)
	}
	return aggregates
}

// change sums signed rows, and leaves out what cancels.
func (t *totals) change(n sumsNames, rows []string) string {
	aggregates := t.signedSums(n)
	return n.byClass(aggregates, rows, n.sign) + "\nHAVING " + strings.Join(aggregates, " <> 0 OR ") + " <> 0" + n.order("")
}

// oldRows reads the joined tables as they are, and so with their statistics, for
// as long as none of them has changed.
func (d *Deriver) oldRows(t *totals, e query.Edits) []string {
	var changed []string
	noting, current := e, e
	noting.Tables, current.Tables = func(table *query.Table) string {
		if test := exists(d.capturedChanges(table).Name.String()); !slices.Contains(changed, test) {
			changed = append(changed, test)
		}
		return e.Tables(table)
	}, nil
	if sql := t.measured(noting, "-1"); changed == nil {
		return []string{sql}
	}
	return []string{
		t.measured(withWhere(current, t.block, []string{"NOT " + anyOf(changed)}), "-1"),
		t.measured(withWhere(e, t.block, []string{anyOf(changed)}), "-1"),
	}
}

// output computes the load's rows from a table of partial sums.
func (d *Deriver) output(t *totals, n sumsNames, from string) string {
	texts := map[string]string{}
	for i, x := range t.groups {
		texts[x.Shape] = "part." + n.groups[i]
	}
	for call, m := range t.calls {
		texts[call.Shape] = m.final(call, n.rows)
	}
	substitute := func(x *query.Expr) string {
		sql, left := x.Substitute(texts)
		if len(left) > 0 {
			unsupported("it spells a group in two ways")
		}
		return sql
	}
	q, names := t.block, d.columnsOf(t.block)
	list := each(upTo(len(q.Outputs)), func(i int) string {
		sql := substitute(q.Outputs[i])
		// A column of USING is one group with its side, but may be of a wider type.
		if at := slices.IndexFunc(t.groups, func(x *query.Expr) bool { return x.Shape == q.Outputs[i].Shape }); at >= 0 && !sameType(n.grouped[at], names[i]) {
			sql += "::" + names[i].Type
		}
		return sql + " AS " + query.Ident(names[i].Name)
	})
	sql := selectFrom(strings.Join(list, ",\n       "), from+" AS part") + groupBy(each(n.groups, func(g string) string { return "part." + g }))
	if q.Having != nil {
		sql += "\nHAVING " + substitute(q.Having)
	} else if len(n.groups) == 0 && len(t.calls) == 0 {
		sql += "\nGROUP BY ()"
	}
	if t.holder == nil {
		return sql + n.order("part.")
	}
	return withItem(query.Edits{}, t.holder, query.Subquery(sql)).Query(d.Model.Root)
}

func (d *Deriver) sumsDelta(t *totals) *Delta {
	n := d.nameSums(t)
	driver, pages := d.byPages(t.block)
	sums := &Sums{Parts: d.WorkTable("parts"), State: d.WorkTable("state"), Full: Split{SQL: t.partial(n, pages)}}
	if rows := d.signedRows(t); t.transaction != nil {
		sums.Contributions = d.contributions(t, n, rows)
	} else {
		sums.Change = t.change(n, rows)
		d.describe(sums.Change)
	}
	if driver != nil {
		sums.Full.Driver = driver.Table
	}
	stored := slices.Concat(n.keys, []string{n.rows}, n.sums)
	sums.Columns = d.describe("SELECT * FROM " + query.Subquery(t.partial(n, query.Edits{})) + " AS part (" + commas(stored) + ")")
	d.declare(sums.Parts, sums.Columns)
	d.declare(sums.State, sums.Columns)
	names := columnNames(sums.Columns)
	sums.Groups, sums.Classes = names[:len(n.groups)], names[len(n.groups):len(n.keys)]

	netted := each(upTo(len(stored))[len(n.keys):], func(i int) string { return "sum(" + stored[i] + ")::" + sums.Columns[i].Type + " AS " + stored[i] })
	sums.Totals = selectFrom(commas(slices.Concat(n.keys, netted)), sums.Parts.String()) + groupBy(n.keys) + "\nHAVING sum(" + n.rows + ") <> 0"
	if sums.Contributions != nil {
		sums.Contributions.Taken = selectFrom(commas(slices.Concat(n.keys, netted)), "taken") + groupBy(n.keys) + "\nHAVING count(*) > 0"
	}
	sums.OfParts, sums.OfTotals = d.output(t, n, sums.Parts.String()), d.output(t, n, query.Subquery(sums.Totals))
	d.checkColumns(sums.OfTotals)

	delta := &Delta{Strategy: manifest.Sums, Sums: sums, Reason: "its aggregates are counts and exact sums, to which changes are added"}
	var inState filter
	for i, out := range t.outs {
		if out >= 0 {
			column := sums.Columns[i]
			column.NotNull = d.neverNull(t.block, t.groups[i])
			delta.Unit, sums.Unit = append(delta.Unit, out), append(sums.Unit, column)
			inState.tests = append(inState.tests, test{n.groups[i], column, !column.NotNull})
		}
	}
	unit := columnNames(sums.Unit)
	delta.Units = d.units(unit, []string{selectFrom(query.Idents(unit), sums.Parts.String())})
	inState.set = delta.Units.inOrder()
	sums.InUnits, delta.Stale = inState.passes(), d.stale(delta)
	d.useTargetAsState(t, n, delta)
	return delta
}
