package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/templates"
)

// MovedTable is all that one table's script is made of.
type MovedTable struct {
	manifest.JobTable
	Rows
	Job *Job
	// Source and Target name it without the tables that inherit from it.
	Source, Target string
	// Scope holds the conditions on the source's rows that move, and Own those on
	// the target's rows that the migration may delete.
	Scope, Own []string
	// Stage takes rows, and Gone what identifies the rows to remove: a key, or else
	// all columns. Aside holds rows that would be confused with protected ones.
	Stage, Gone, Aside *Table
	Identifying        []string
	// Hashed spells each column so that it hashes alike in any database. Another
	// version may compute a generated column differently, so those are left out.
	Hashed []string
	// Images is set for mode trigger, as Capture is; Poll for scan and timestamp.
	Capture *Capture
	Images  *Images
	Poll    *Poll
}

// Images has the fields that the templates of a Netting read.
type Images struct {
	Load, Shadow, Sign   string
	Stored               []query.Column
	Names, ShadowColumns []string
	Copies               bool
	// Archived stays false: a row that leaves for an archive leaves the migration's target too.
	Archived bool
}

// WorkTables lists those that the table has.
func (t *MovedTable) WorkTables() []*Table {
	return slices.DeleteFunc([]*Table{t.Stage, t.Gone, t.Aside}, func(table *Table) bool { return table == nil })
}

func (b *jobPlanner) planTable(choice *tableChoice, reason string) *MovedTable {
	t := &MovedTable{JobTable: jobTable(choice.Table), Rows: rowsOf(choice.Table), Job: b.Job}
	t.Mode, t.Reason, t.Where, t.Protect = choice.mode.Mode, reason, choice.where, choice.protect
	t.Script = b.Name + "/" + fileName(choice.Schema, choice.Name) + ".sql"
	if t.Source, t.Target = t.Name, t.Name; !choice.Partitioned {
		t.Source = "ONLY " + t.Name
	}
	if choice.Parent {
		t.Target = t.Source
	}
	if t.Identifying = t.All; len(choice.Keys) > 0 {
		t.Key, t.Identifying = choice.Keys[0], choice.Keys[0]
	}
	if t.Where != "" {
		t.Scope = []string{"(" + t.Where + ")"}
	}
	if t.Own = slices.Clone(t.Scope); t.Protect != "" {
		t.Own = append(t.Own, "("+t.Protect+") IS NOT TRUE")
	}
	var columns []query.Column
	for _, column := range choice.Columns {
		columns = append(columns, query.Column{Name: column.Name, Type: column.Type, Collation: column.Collation, Exact: column.Exact})
		hashed := query.Ident(column.Name)
		if !column.Exact {
			hashed = "convert_to(" + hashed + "::text, 'UTF8')"
		}
		if !column.Generated {
			t.Hashed = append(t.Hashed, hashed)
		}
	}
	work := func(role string, columns []query.Column) *Table {
		name := query.Name{Schema: "penstock", Table: templates.ObjectName(b.Name, choice.Schema, choice.Name, role)}
		return &Table{Name: name, Columns: columns, Published: true}
	}
	if t.Stage = work("stage", columns); t.Protect != "" {
		t.Aside = work("aside", columns)
	}
	var identifying []query.Column
	for _, at := range indexesOf(columns, t.Identifying) {
		identifying = append(identifying, columns[at])
	}
	consumer := b.Migration.Consumer
	switch t.Mode {
	case manifest.ByTrigger:
		t.Capture = &Capture{consumer, t.Name, shadowOf(nameOf(choice.Table)), t.Identifying, choice.InTree}
		t.Images = &Images{consumer, t.Capture.Shadow, derive.FreeName("sign", t.All), identifying, t.Identifying, imageFields(t.Identifying), true, false}
	case manifest.ByScan, manifest.ByTimestamp:
		t.Poll = &Poll{Load: consumer, Column: choice.mode.Column.Value}
	case manifest.NoDelta:
	}
	if t.Mode != manifest.NoDelta {
		t.Gone = work("keys", identifying)
	}
	t.Definition = b.fingerprint(t.Name, query.Literal(strings.Join(t.Columns, ",")), query.Idents(t.Key), string(t.Mode), choice.mode.Column.Value, t.Where, t.Protect)
	return t
}

var unsafeInFile = regexp.MustCompile(`[^a-z0-9_]+`)

// fileName is the same, and distinct, on any file system.
func fileName(schema, table string) string {
	safe := func(name string) string { return unsafeInFile.ReplaceAllString(strings.ToLower(name), "_") }
	name := safe(schema) + "." + safe(table)
	if name != schema+"."+table {
		name += "-" + manifest.Hash(schema + "\x00" + table)[:8]
	}
	return name
}

// Place is a table that holds some of a MovedTable's rows: those that meet Conditions.
type Place struct {
	*MovedTable
	Place      string
	Conditions []string
}

// In returns such a place.
func (t *MovedTable) In(table string, conditions []string) Place { return Place{t, table, conditions} }
