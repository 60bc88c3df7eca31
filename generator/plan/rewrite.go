package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/shape"
	"github.com/penstock-sql/penstock/templates"
)

// Rewrite deletes or converts the rows for which Condition is true.
type Rewrite struct {
	Rows
	Table, Kept query.Name
	// Leaf is the column of Kept that holds a row's partition, and Chosen says whether to convert it.
	Leaf, Chosen string
	// Holds is set where the kept rows can go back as they are, by one COPY.
	Holds     bool
	Condition string
	// Converted names the columns that get Values. Row is a whole converted row.
	Converted, Values, Row []string
	// Moves is set where an UPDATE could fail although its result is valid.
	Moves bool
}

func (b *jobPlanner) planRewrite(definition *project.Rewrite) {
	b.Kind, b.Method, b.Converts = manifest.Rewrite, definition.Method, definition.Convert != nil
	table := b.ownTable(definition.Table)
	if table == nil {
		return
	}
	r := &Rewrite{Rows: rowsOf(table), Table: nameOf(table), Condition: "true"}
	r.Kept, r.Leaf = query.Name{Schema: "penstock", Table: templates.ObjectName(b.Name, "kept")}, derive.FreeName("leaf", r.All)
	r.Chosen, r.Holds = derive.FreeName("chosen", r.All), !b.Converts && !table.Partitioned
	if r.Holds {
		b.Fresh = query.Name{Schema: "penstock", Table: templates.ObjectName(b.Name, "fresh")}.String()
	}
	b.Rewrite, b.Patterns, b.Tables = r, []manifest.Pattern{shape.Only(table.Schema, table.Name)}, []manifest.JobTable{jobTable(table)}
	if condition := cmp.Or(definition.DeleteWhere, definition.Where); condition.Value != "" {
		r.Condition = b.acceptedSQL(condition, func(sql string) []string { return []string{"SELECT " + r.from() + " WHERE (" + sql + ")"} })
	}
	for _, name := range r.Stored {
		r.Row = append(r.Row, query.Ident(name))
	}
	for _, conversion := range definition.Convert {
		b.planConversion(table, conversion)
	}
	b.Definition = b.fingerprint(slices.Concat([]string{r.Table.String(), r.Condition, query.Idents(r.Converted)}, r.Values)...)
}

func (r *Rewrite) from() string { return "FROM " + r.Table.String() + " AS " + r.Alias }

func (b *jobPlanner) planConversion(table *shape.Table, conversion project.Conversion) {
	r, column := b.Rewrite, b.column(table, conversion.Column)
	switch {
	case column == nil:
		return
	case column.Generated:
		b.refuse(conversion.Column.At, "convert the columns that it is made from", "column %s is generated", column.Name)
		return
	case slices.Contains(r.Converted, column.Name):
		b.refuse(conversion.Column.At, "", "column %s is converted twice", column.Name)
		return
	}
	r.Converted = append(r.Converted, column.Name)
	value := "(" + b.acceptedSQL(conversion.Expression, func(sql string) []string {
		return []string{
			// This refuses aggregates, functions that return sets, and system columns, which a copy of the row lacks.
			fmt.Sprintf("SELECT FROM (TABLE %s) AS %s WHERE (%s) IS NULL", r.Table, r.Alias, sql),
			fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT (%s) %s", r.Table, query.Ident(column.Name), sql, r.from()),
		}
	}) + ")"
	r.Values, r.Row[slices.Index(r.Stored, column.Name)] = append(r.Values, value), value
	r.Moves = r.Moves || column.Identity || slices.Contains(table.Unique, column.Name)
}
