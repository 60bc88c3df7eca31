package plan

import (
	"regexp"
	"slices"

	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/gocode"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/templates"
)

// Outbound follows a table as Load would, but keeps versions where that merges.
type Outbound struct {
	Load *Load
	From string
	// Fresh has the columns of the table of versions: Columns, Began, Ended and Blurred.
	Fresh        Table
	Columns      []string
	Began, Ended string
	// Blurred marks a version that a new column type has changed, so that it is sent again.
	Blurred string
	// Entry and Old are what a package's query calls a version's entry, and whether that ends it.
	Entry, Old string
	// Declared is set where nothing but the job's word makes the key unique.
	Declared bool
	// Indexes names those on the key, on Began and on Ended.
	Indexes               []string
	PackageSize, KeepDays int64
	Cells                 []Cell
	// Go is nil without a routine.
	Go *gocode.Load
}

// Cell is a column of a file.
type Cell struct {
	Name string
	// Plain is set where a spreadsheet takes no value of it for a formula.
	Plain bool
	// Simple is set where the runtime makes its JSON from its text.
	Simple bool
}

// Comparison is the rows that the source has now, and how to find what was sent of them.
type Comparison struct {
	*Outbound
	Merge Merge
	Rows  string
}

// Comparing returns the comparison of a delta's units, or else of all rows.
func (o *Outbound) Comparing(units bool) Comparison {
	if units {
		return Comparison{o, o.Load.DeltaMerge, o.Load.Delta.Recompute}
	}
	return Comparison{o, o.Load.FullMerge, o.Load.Select}
}

// Follower returns the load of all that an outbound job's table holds.
func Follower(job *project.Job) *project.Load {
	from := job.Outbound.From
	return &project.Load{
		Name: job.Name, Key: job.Outbound.Key, ExtractFrom: job.Outbound.ExtractFrom,
		SQL:    &diag.File{Path: job.Path, Text: "SELECT * FROM " + query.Name{Schema: from.Value.Schema, Table: from.Value.Name}.String()},
		Target: project.Setting[project.Table]{Value: project.Table{Schema: "penstock", Name: templates.ObjectName(job.Name, "sent")}, At: from.At},
	}
}

var (
	numbers = regexp.MustCompile(`^(smallint|integer|bigint|numeric(\(.*\))?|real|double precision|boolean|uuid|date|timestamp.*zone)$`)
	simple  = regexp.MustCompile(`^(smallint|integer|bigint|text|(numeric|character varying)(\(.*\))?)$`)
)

func (b *jobPlanner) planOutbound(definition *project.Outbound, follower *Load) {
	sink := definition.Sink.Value
	b.Kind, b.Source, b.Sink, b.Definition = manifest.Outbound, &follower.Load, &sink, follower.Definition
	from := query.Name{Schema: definition.From.Value.Schema, Table: definition.From.Value.Name}
	if len(follower.Key) == 0 {
		b.refuse(definition.From.At, "give it a primary key, or declare one here: key: [column]", "%s has no key", from)
		return
	}
	columns := namesOf(follower.Table.Columns)
	o := &Outbound{
		Load: follower, From: from.String(), Columns: columns, PackageSize: definition.PackageSize, KeepDays: definition.KeepDays,
		Began: derive.FreeName("penstock_began", columns), Ended: derive.FreeName("penstock_ended", columns),
		Entry: derive.FreeName("entry", columns), Old: derive.FreeName("is_old", columns),
		Blurred: derive.FreeName("penstock_blurred", columns), Declared: len(definition.Key) > 0,
	}
	o.Fresh = Table{Name: follower.Fresh.Name, Published: true, Columns: slices.Concat(follower.Table.Columns,
		[]query.Column{{Name: o.Began, Type: "bigint"}, {Name: o.Ended, Type: "bigint"}, {Name: o.Blurred, Type: "boolean"}})}
	for _, role := range []string{"sent_key", "sent_began", "sent_ended"} {
		o.Indexes = append(o.Indexes, templates.ObjectName(b.Name, role))
	}
	routine := gocode.Routine{Kind: manifest.Send, Function: sink.Function}
	for _, column := range follower.Table.Columns {
		o.Cells = append(o.Cells, Cell{
			Name:   column.Name,
			Plain:  numbers.MatchString(column.Type) || numbers.MatchString(column.Base),
			Simple: column.Builtin && simple.MatchString(column.Type),
		})
		if sink.Function != "" {
			described, err := b.session.TypeOf(column.Type)
			b.passes(definition.From.At, err)
			routine.Fields = append(routine.Fields, gocode.Field{Column: column, Read: true, Type: described})
		}
	}
	if sink.Function != "" {
		o.Go, sink.Columns = &gocode.Load{Name: b.Name, Path: b.Path, Routines: []gocode.Routine{routine}}, columns
	}
	b.Outbound, follower.Outbound, follower.HoldsTarget = o, o, false
	if follower.Delta == nil {
		b.Warnings = append(b.Warnings, "every run compares all rows, because "+follower.Reason)
	}
}
