package derive

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

func (d *Deriver) capturedChanges(table *query.Table) *Changes {
	if table == d.Polled {
		unsupported("%s has no triggers, and its delta would need old images", table.Name)
	}
	return d.changesOf(table)
}

// images selects the rows that only that state has.
func (c *Changes) images(s state) string {
	if s == before {
		return c.rows(query.Ident(c.Sign) + " < 0")
	}
	return c.rows(query.Ident(c.Sign) + " > 0")
}

// named prints a table as a FROM item.
func named(table *query.Table) string {
	if table.Parts == nil {
		return table.Source()
	}
	return table.Source() + " AS " + query.Ident(table.Name.Table)
}

// previousRows prints a table as of the pointer: its rows now, less the new
// images, plus the old. The form lets the planner use the table's indexes.
func (d *Deriver) previousRows(table *query.Table) string {
	if sql, known := d.previous[table]; known {
		return sql
	}
	changes := d.capturedChanges(table)
	names, sign := columnNames(changes.Columns), query.Ident(changes.Sign)
	idents := each(names, query.Ident)
	versions := []string{
		selectFrom(commas(append(slices.Clip(idents), "0::smallint")), named(table)),
		selectFrom(commas(append(changes.values(), sign)), changes.Name.String()),
	}
	if changes.Copies {
		alike := unionAll(each(d.nearNewImages(changes), func(pass []string) string {
			return selectFrom(commas(idents), table.Source()+" AS found", append(pass, d.isNewImage(changes, "found"))...)
		}))
		purpose := "The rows of " + table.Name.String() + " that were there before rows just like them came."
		older := d.stash(table.Name.Table+"_twins", purpose, names, d.withoutNewImages(changes, alike))
		versions = append(versions, selectFrom(commas(append(older.values(), "(-1)::smallint")), older.Name.String()))
	}
	d.previous[table] = query.Subquery(selectFrom(commas(idents),
		derived(unionAll(versions), "version", append(names, changes.Sign)),
		sign+" <= 0", "NOT "+d.isNewImage(changes, "version", "version."+sign+" = 0")))
	return d.previous[table]
}

// nearNewImages returns passes by which one index finds the rows that may equal a
// new image: an index that is there, or else one that the delta needs anyway.
func (d *Deriver) nearNewImages(changes *Changes) [][]string {
	table := changes.Source
	candidates := slices.Clone(table.Indexed)
	for _, lookup := range d.lookups {
		if lookup.Table == table {
			candidates = append(candidates, lookup.Columns[0])
		}
	}
	for _, index := range append(candidates, upTo(len(table.Columns))...) {
		if column := table.Columns[index]; d.Model.Read[table][index] && column.Comparable {
			d.lookups = append(d.lookups, Lookup{table, []int{index}})
			images := set{from: derived(changes.images(after), "image", nil), values: []string{query.Ident(column.Name)}, columns: []query.Column{column}}
			return filter{[]test{{"found." + query.Ident(column.Name), column, !d.columnNotNull(table, index)}}, images}.passes()
		}
	}
	return [][]string{nil}
}

// isNewImage tests whether the row under alias is among a source's new images.
func (d *Deriver) isNewImage(changes *Changes, alias string, conditions ...string) string {
	table, names := changes.Source, columnNames(changes.Columns)
	key := pick(table.Columns, d.capturedKey(table))
	if changes.Copies {
		conditions = append(conditions, image("image", names)+" = "+image(alias, names))
	}
	for _, column := range key {
		conditions = append(conditions, Equal("image", alias, column))
	}
	return exists(derived(changes.images(after), "image", nil), conditions...)
}

// withoutNewImages takes one copy of each new image out of some current rows,
// which hold all the copies of a row or none.
func (d *Deriver) withoutNewImages(changes *Changes, rows string) string {
	if !changes.Copies {
		return selectFrom("*", derived(rows, "found", nil), "NOT "+d.isNewImage(changes, "found"))
	}
	names := columnNames(changes.Columns)
	text, copies := query.Ident(FreeName("image", names)), query.Ident(FreeName("copies", names))
	counted := selectFrom("*, "+image("found", names)+" AS "+text+",\n       row_number() OVER (PARTITION BY "+image("found", names)+") AS "+copies,
		derived(rows, "found", nil))
	added := selectFrom(image("image", names)+", count(*)", derived(changes.images(after), "image", nil)) + "\nGROUP BY 1"
	return selectFrom(commas(qualify("found", names)),
		derived(counted, "found", nil)+"\nLEFT JOIN "+derived(added, "added", []string{"image", "copies"})+" ON added.image = found."+text,
		"found."+copies+" > coalesce(added.copies, 0)")
}

// image is a row's text, which needs no equality and tells 1.0 from 1.00.
func image(alias string, columns []string) string {
	return "ROW(" + commas(qualify(alias, columns)) + `)::text COLLATE "C"`
}

// Equal compares a column of two tables, with NULL equal to NULL, in a way that
// a hash join can use.
func Equal(left, right string, column query.Column) string {
	a, b := left+"."+query.Ident(column.Name), right+"."+query.Ident(column.Name)
	switch {
	case column.NotNull:
		return a + " = " + b
	case column.Array:
		// ARRAY[] takes a NULL array for an empty one.
		return "ARRAY[" + a + "] = ARRAY[" + b + "] AND (" + a + " IS NULL) = (" + b + " IS NULL)"
	}
	return "ARRAY[" + a + "] = ARRAY[" + b + "]"
}
