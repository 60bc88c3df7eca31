package plan

import (
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// Archive moves the rows for which Condition is true into files, and back.
type Archive struct {
	Table     query.Name
	Alias     string
	Condition string
	// Sent selects each column as it is stored, and Received as the table has it again.
	Sent, Received []string
	// Incoming takes the rows of one file.
	Incoming Table
	Key      []string
	table    *shape.Table
}

func (b *jobPlanner) planArchive(definition *project.Archive) {
	b.Kind = manifest.Archive
	table := b.ownTable(definition.Table)
	if table == nil {
		return
	}
	a := &Archive{Table: nameOf(table), Alias: query.Ident(table.Name), Incoming: Table{Name: temporary("penstock_incoming")}, table: table}
	archiving := definition.Archiving
	for _, column := range table.Columns {
		name, sent := query.Ident(column.Name), query.Ident(column.Name)
		if column.Spelled {
			// A cast to text is not always the value's own spelling.
			sent = "CASE WHEN num_nulls(" + name + ") = 0 THEN concat(" + name + ") END"
		}
		// With no length, so that a value that has become too long is refused and not cut.
		received := query.Column{Name: column.Name, Type: column.Unlimited, Collation: column.Collation}
		a.Sent, a.Received = append(a.Sent, sent), append(a.Received, name+"::"+received.TypeClause()+" AS "+name)
		a.Incoming.Columns = append(a.Incoming.Columns, query.Column{Name: column.Name, Type: column.Stored})
		archiving.Columns = append(archiving.Columns, manifest.StoredColumn{Name: column.Name, Stored: column.Stored, Generated: column.Generated})
	}
	if len(table.Keys) > 0 {
		a.Key = table.Keys[0]
	}
	var conditions []string
	if definition.Age.Value != "" {
		conditions = append(conditions, b.olderThan(table, definition))
	}
	if definition.Where.Value != "" {
		conditions = append(conditions, "("+b.acceptedSQL(definition.Where, func(sql string) []string {
			return []string{"SELECT FROM " + a.Table.String() + " AS " + a.Alias + " WHERE (" + sql + ")"}
		})+")")
	}
	if statement, fault := query.Parse("SELECT " + definition.Where.Value); fault == nil && slices.ContainsFunc(statement.Mentions(), func(m query.Mention) bool {
		return m.Name.Table == table.Name && (m.Name.Schema == "" || m.Name.Schema == table.Schema)
	}) {
		b.refuse(definition.Where.At, "keep what it needs to know in another table", "this condition reads %s, so it would change as the rows leave", a.Table)
	}
	a.Condition = strings.Join(conditions, " AND ")
	b.Archive, b.Archiving = a, &archiving
	b.Patterns, b.Tables = []manifest.Pattern{shape.Only(table.Schema, table.Name)}, []manifest.JobTable{jobTable(table)}
	b.Definition = b.fingerprint(a.Table.String(), a.Condition)
}

func (b *jobPlanner) olderThan(table *shape.Table, definition *project.Archive) string {
	column, age := b.column(table, definition.AgeColumn), "interval "+query.Literal(definition.Age.Value)
	switch {
	case column == nil:
		return ""
	case column.Stored != "date" && !strings.HasPrefix(column.Stored, "timestamp"):
		b.refuse(definition.AgeColumn.At, "use where for any other condition", "column %s is a %s, not a date or a timestamp", column.Name, column.Type)
	case !b.session.Holds(age + " > interval '0'"):
		b.refuse(definition.Age.At, "write 24 months, or 90 days", "this is not an age")
	}
	return query.Ident(column.Name) + " < now() - " + age
}

// Takes reports whether archiving removes rows from a table, named as in SQL.
func (a *Archive) Takes(table string) bool {
	return table == a.Table.String() || slices.Contains(a.table.Relatives, table)
}
