// Package shape asks a database's catalog about whole tables, for jobs. It needs
// nothing of Penstock's there, so that checks and dry runs install nothing.
package shape

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

//go:embed tables.sql
var tablesSQL string

// Table is a table with its partitions, but without the children that inherit from it.
type Table struct {
	Schema, Name string
	// Parent is set where it has such children; InTree, where it has any relatives.
	Partitioned, Parent, InTree bool
	Columns                     []Column
	// Relatives names, as SQL, the tables above it and its partitions.
	Relatives []string
	// Keys identify a row, the best first. Their columns are stored and never NULL.
	Keys [][]string
	// Unique names the columns whose change may collide with another row.
	Unique []string
}

// Column is a column of a Table.
type Column struct {
	// Collation is empty for the type's own.
	Name, Type, Collation string
	// Identity is set for GENERATED ALWAYS AS IDENTITY.
	NotNull, Generated, Identity bool
	// Exact is set where equal values are identical, and hash alike in every database.
	Exact bool
	// Textual is set where only a value's text means the same in another database.
	Textual bool
	// Unlimited is the type under any domains, without a length or precision.
	Unlimited string
	// Stored is the type that an archive keeps it as. Spelled is set where that is the text of another type.
	Stored  string
	Spelled bool
}

// Only returns the pattern of one table.
func Only(schema, table string) manifest.Pattern {
	return manifest.Pattern{Schema: "^" + regexp.QuoteMeta(schema) + "$", Table: "^" + regexp.QuoteMeta(table) + "$"}
}

// Tables describes the tables that a job's patterns match, in order of name. A
// migration cannot name a partition.
func Tables(ctx context.Context, conn *pgx.Conn, kind manifest.JobKind, patterns []manifest.Pattern) (tables []Table, err error) {
	encoded, err := json.Marshal(patterns)
	if err != nil {
		return nil, err
	}
	// Compiling the query would take twenty times as long as running it.
	var batch pgconn.Batch
	batch.ExecParams("SELECT pg_catalog.set_config('jit', 'off', true)", nil, nil, nil, nil)
	batch.ExecParams(tablesSQL, [][]byte{encoded, fmt.Append(nil, kind != manifest.Migration)}, nil, nil, nil)
	results, err := conn.PgConn().ExecBatch(ctx, &batch).ReadAll()
	if err != nil || results[1].Rows[0][0] == nil {
		return nil, err
	}
	err = json.Unmarshal(results[1].Rows[0][0], &tables)
	return tables, err
}

// Find returns the table of that name, or nil.
func Find(tables []Table, schema, name string) *Table {
	if i := slices.IndexFunc(tables, func(t Table) bool { return t.Schema == schema && t.Name == name }); i >= 0 {
		return &tables[i]
	}
	return nil
}

// Spelled returns the columns as manifest.JobTable holds them.
func (t *Table) Spelled() []string {
	spelled := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		spelled[i] = column.Name + " " + column.Type
		if column.Collation != "" {
			spelled[i] += " COLLATE " + column.Collation
		}
		if column.Generated {
			spelled[i] += " GENERATED"
		}
	}
	return spelled
}

// ColumnDifferences says how the columns differ from those expected, in any order.
func (t *Table) ColumnDifferences(expected *manifest.JobTable) (differences []string) {
	found := t.Spelled()
	for _, column := range expected.Columns {
		if !slices.Contains(found, column) {
			differences = append(differences, fmt.Sprintf("%s lacks column %s", expected.Name, column))
		}
	}
	for _, column := range found {
		if !slices.Contains(expected.Columns, column) {
			differences = append(differences, fmt.Sprintf("%s has a further column %s", expected.Name, column))
		}
	}
	return differences
}

// Differences says how a database's tables differ from those that a job was generated for.
func Differences(ctx context.Context, conn *pgx.Conn, job *manifest.Job) (differences []string, err error) {
	tables, err := Tables(ctx, conn, job.Kind, job.Patterns)
	if err != nil {
		return nil, err
	}
	expectedTables := map[*Table]bool{}
	for _, expected := range job.Tables {
		found := Find(tables, expected.Schema, expected.Table)
		if expectedTables[found] = true; found == nil {
			differences = append(differences, expected.Name+" does not exist")
			continue
		}
		differences = append(differences, found.ColumnDifferences(&expected)...)
		if expected.Key != nil && !slices.ContainsFunc(found.Keys, func(key []string) bool { return slices.Equal(key, expected.Key) }) {
			differences = append(differences, fmt.Sprintf("%s lacks the key (%s)", expected.Name, strings.Join(expected.Key, ", ")))
		}
		if found.Parent && job.Kind != manifest.Migration {
			differences = append(differences, expected.Name+" has tables that inherit from it")
		}
	}
	for i, table := range tables {
		if !expectedTables[&tables[i]] {
			differences = append(differences, fmt.Sprintf("%s.%s is new", table.Schema, table.Name))
		}
	}
	return differences, nil
}
