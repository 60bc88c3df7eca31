package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// Job is all that a job's scripts are made of. Exactly one of its kinds is set.
type Job struct {
	manifest.Job
	Warnings []string

	Path       string
	SearchPath []string
	TimeZone   string
	Migration  *Migration
	Rewrite    *Rewrite
	Outbound   *Outbound
	Archive    *Archive
}

// Rows is a table as a job's SQL names it.
type Rows struct {
	// Alias is the name by which a user's condition knows it.
	Alias string
	// Stored leaves out of All the generated columns.
	All, Stored []string
	// Format is the one in which COPY keeps all its values.
	Format string
}

type jobPlanner struct {
	*Job
	project *project.Project
	session *catalog.Session
	faults  diag.List
	// failure is the first error that is no fault of the definition's.
	failure error
}

// PlanJob plans a job against the database that it reads. An outbound job needs its
// Follower planned. Faults come as a diag.List.
func PlanJob(p *project.Project, definition *project.Job, follower *Load, session *catalog.Session) (*Job, error) {
	b := &jobPlanner{project: p, session: session, Job: &Job{
		Job: manifest.Job{Name: definition.Name, Schedule: definition.Schedule}, Path: definition.Path, SearchPath: append(slices.Clip(p.SearchPath), "pg_temp"), TimeZone: p.TimeZone.Value,
	}}
	switch {
	case definition.Migration != nil:
		b.planMigration(definition.Migration)
	case definition.Outbound != nil:
		b.planOutbound(definition.Outbound, follower)
	case definition.Archive != nil:
		b.planArchive(definition.Archive)
	default:
		b.planRewrite(definition.Rewrite)
	}
	if b.failure != nil {
		return nil, b.failure
	}
	return b.Job, b.faults.Err()
}

func (b *jobPlanner) refuse(at diag.Position, hint, format string, args ...any) {
	b.faults = append(b.faults, at.Errorf(format, args...).WithHint(hint))
}

// passes reports whether err is nil, and blames a fault in SQL on a setting.
func (b *jobPlanner) passes(at diag.Position, err error) bool {
	if fault, located := errors.AsType[*query.Error](err); located {
		b.refuse(at, fault.Hint, "%s", fault.Message)
	} else if b.failure == nil {
		b.failure = err
	}
	return err == nil
}

// schemasOf lists where a table of that schema, which may be empty, is looked for.
func (b *jobPlanner) schemasOf(schema string) []string {
	if schema == "" {
		return b.project.SearchPath
	}
	return []string{schema}
}

// column finds a column by its name or, failing that, in any letter case.
func (b *jobPlanner) column(table *shape.Table, name project.Setting[string]) *shape.Column {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = column.Name
	}
	at := slices.Index(names, strings.Trim(name.Value, `"`))
	if at < 0 {
		at = slices.Index(names, strings.ToLower(name.Value))
	}
	if at < 0 {
		b.refuse(name.At, diag.DidYouMean(name.Value, names), "%s has no column %s", nameOf(table), name.Value)
		return nil
	}
	return &table.Columns[at]
}

// fingerprint identifies SQL, whatever its spacing and comments.
func (b *jobPlanner) fingerprint(texts ...string) string {
	words := slices.Concat(b.SearchPath, []string{b.TimeZone})
	for _, text := range texts {
		if statement, fault := query.Parse("SELECT " + text); fault == nil {
			text = strings.Join(statement.Tokens(), " ")
		}
		words = append(words, text)
	}
	return manifest.Hash(strings.Join(words, "\x00"))
}

func nameOf(table *shape.Table) query.Name {
	return query.Name{Schema: table.Schema, Table: table.Name}
}

func jobTable(table *shape.Table) manifest.JobTable {
	return manifest.JobTable{Name: nameOf(table).String(), Schema: table.Schema, Table: table.Name, Columns: table.Spelled()}
}

func rowsOf(table *shape.Table) Rows {
	rows := Rows{Alias: query.Ident(table.Name), Format: "binary"}
	for _, column := range table.Columns {
		if rows.All = append(rows.All, column.Name); !column.Generated {
			rows.Stored = append(rows.Stored, column.Name)
		}
		if column.Textual {
			rows.Format = "text"
		}
	}
	return rows
}

// ownTable finds the one table that a job changes.
func (b *jobPlanner) ownTable(name project.Setting[project.Table]) *shape.Table {
	for _, schema := range b.schemasOf(name.Value.Schema) {
		wanted := project.Table{Schema: schema, Name: name.Value.Name}
		if at := slices.IndexFunc(b.project.Loads, func(load *project.Load) bool { return load.Target.Value == wanted }); at >= 0 {
			b.refuse(name.At, "change its SELECT instead", "this is the target of load %s", b.project.Loads[at].Name)
			return nil
		}
		tables, err := b.session.Tables(b.Kind, shape.Only(schema, wanted.Name))
		switch {
		case !b.passes(name.At, err):
			return nil
		case len(tables) == 0:
		case tables[0].Parent:
			b.refuse(name.At, "take its children one by one", "%s has tables that inherit from it", nameOf(&tables[0]))
			return nil
		case rowsOf(&tables[0]).Stored == nil:
			b.refuse(name.At, "", "%s has no stored column", nameOf(&tables[0]))
			return nil
		default:
			return &tables[0]
		}
	}
	b.refuse(name.At, "", "there is no table %s", query.Name{Schema: name.Value.Schema, Table: name.Value.Name})
	return nil
}

// acceptedSQL has PostgreSQL accept an expression in each of its uses.
func (b *jobPlanner) acceptedSQL(text project.Setting[string], uses func(sql string) []string) string {
	sql, err := expression(text.Value)
	for _, use := range uses(sql) {
		if err == nil {
			err = b.session.Accepts(use)
		}
	}
	b.passes(text.At, err)
	return sql
}
