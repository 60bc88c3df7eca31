package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/templates"
)

type planner struct {
	*Load
	definition *project.Load
	session    *catalog.Session
	facts      *catalog.Facts
	statement  *query.Statement
	// deriver is nil where the SELECT has no model.
	deriver *derive.Deriver
	// key holds columns of the target, and group those of the SELECT.
	key, group []int
	// transaction names source columns, under commit: package.
	transaction []string
	routines    []routine
	checks      []Check
	// checkFunctions lists the user's functions that the checks call.
	checkFunctions []string
	// poll is set where a source has no triggers.
	poll   *Poll
	faults diag.List
}

// Plan plans one load. The session knows the targets that it reads. Faults in the
// definition come as a diag.List.
func Plan(p *project.Project, definition *project.Load, statement *query.Statement, archives []*Job, session *catalog.Session) (*Load, error) {
	facts, err := session.Probe(statement)
	if fault := new(query.Error); errors.As(err, &fault) {
		return nil, diag.List{Locate(definition.SQL, fault)}
	} else if err != nil {
		return nil, err
	}
	tidy, fault := statement.Tidy()
	if fault != nil {
		return nil, diag.List{Locate(definition.SQL, fault)}
	}
	target := query.Name{Schema: definition.Target.Value.Schema, Table: definition.Target.Value.Name}
	b := &planner{definition: definition, session: session, facts: facts, statement: tidy, Load: &Load{
		Load: manifest.Load{Name: definition.Name, Target: target.String(), PackageSize: definition.PackageSize, Connection: definition.Source.Value},
		Path: definition.SQL.Path, SearchPath: append(slices.Clip(p.SearchPath), "pg_temp"), TimeZone: p.TimeZone.Value,
		Select: tidy.Probe(), TrialSelect: tidy.Probe(), Table: Table{Name: target, Columns: slices.Clone(facts.Columns)},
		Mark: "Kept by Penstock for load " + definition.Name + ".", Polled: "[]",
	}}
	b.checkOutputs(definition.SQL.At(statement.Start()))
	if b.Packaged = definition.Packaged.Value; b.Packaged {
		b.resolveTransaction()
	} else {
		b.group = b.outputs(facts.Columns, definition.Group)
		b.Group = namesAt(facts.Columns, b.group)
	}
	b.Schedule = definition.Schedule
	b.findArchives(archives)
	if b.resolveRoutines(); b.faults != nil {
		return nil, b.faults
	}
	if definition.View.Value {
		return b.planView()
	}
	if err := b.resolveChecks(); err != nil {
		return nil, err
	}
	b.key = b.outputs(b.Table.Columns, definition.Key)
	b.DeclaredKey = len(b.key) > 0
	indexes := make([][]int, len(definition.Indexes))
	for i, index := range definition.Indexes {
		indexes[i] = b.outputs(b.Table.Columns, index)
	}
	if b.faults != nil {
		return nil, b.faults
	}
	if b.chooseStrategy(); b.faults != nil {
		return nil, b.faults
	}
	b.planSources()
	b.planTables(indexes)
	b.planArchives()
	if b.planPackages(); b.faults != nil {
		return nil, b.faults
	}
	b.planErrors()
	b.planTrial()
	if err := b.planRoutines(); err != nil {
		return nil, err
	}
	b.requireValues()
	if b.planTargetKind(indexes); b.faults != nil {
		return nil, b.faults
	}
	b.assume()
	b.advise()
	b.Definition, err = b.hash()
	b.divide()
	return b.Load, err
}

// Locate gives a fault in a SELECT its place in the file.
func Locate(file *diag.File, fault *query.Error) *diag.Error {
	return file.At(fault.Offset).Errorf("%s", fault.Message).WithHint(fault.Hint)
}

func (b *planner) workTable(role string) query.Name {
	return query.Name{Schema: "penstock", Table: templates.ObjectName(b.Name, role)}
}

var systemColumns = []string{"ctid", "tableoid", "xmin", "xmax", "cmin", "cmax"}

func (b *planner) checkOutputs(at diag.Position) {
	names := namesOf(b.facts.Columns)
	if len(names) == 0 {
		b.faults = append(b.faults, at.Errorf("this SELECT has no columns"))
	}
	for i, name := range names {
		if slices.Index(names, name) < i {
			b.faults = append(b.faults, at.Errorf("two columns are named %s", query.Ident(name)).WithHint("rename one with AS"))
		} else if slices.Contains(systemColumns, name) {
			b.faults = append(b.faults, at.Errorf("a table cannot have a column named %s", name).WithHint("rename it with AS"))
		}
	}
}

// outputs finds the columns of a key or an index.
func (b *planner) outputs(columns []query.Column, settings []project.Setting[string]) (outs []int) {
	for _, setting := range settings {
		out := b.findColumn(columns, setting, "the SELECT")
		switch {
		case out < 0:
		case slices.Contains(outs, out):
			b.faults = append(b.faults, setting.At.Errorf("column %s is listed twice", setting.Value))
		case !columns[out].Comparable:
			b.faults = append(b.faults, setting.At.Errorf("column %s is a %s, which cannot be indexed", setting.Value, columns[out].Type))
		default:
			outs = append(outs, out)
		}
	}
	return outs
}

// findColumn takes a name as it is, or else as SQL would read it.
func (b *planner) findColumn(columns []query.Column, setting project.Setting[string], owner string) int {
	names := namesOf(columns)
	for _, name := range []string{setting.Value, strings.ToLower(setting.Value), strings.Trim(setting.Value, `"`)} {
		if index := slices.Index(names, name); index >= 0 {
			return index
		}
	}
	b.faults = append(b.faults, setting.At.Errorf("%s has no column %s", owner, setting.Value).WithHint(diag.DidYouMean(setting.Value, names)))
	return -1
}

// hash covers all that is deployed, and what the rows mean; not comments or package_size.
func (b *planner) hash() (string, error) {
	var parts [][]query.Part
	for _, a := range b.Archived {
		parts = append(parts, a.relation.Parts)
	}
	encoded, err := json.Marshal(struct {
		Tokens, SearchPath []string
		TimeZone, Polled   string
		Strategy           manifest.Strategy
		Key                []string
		Tables             []Table
		Captures           []Capture
		Assumptions        []Assumption
		Connection         string
		Group              []string
		Routines           []manifest.Routine
		Checks             []Check
		Hold               bool
		Parts              [][]query.Part `json:",omitempty"`
		Partitioning       *Partitioning  `json:",omitempty"`
		History            *History       `json:",omitempty"`
	}{
		b.statement.Tokens(), b.SearchPath, b.TimeZone, b.Polled, b.Strategy, b.Key, append([]Table{b.Table}, b.WorkTables...),
		b.Captures, b.Assumptions, b.Connection, b.Group, b.Routines, b.checks, b.definition.Hold, parts, b.Partitioning, b.History,
	})
	if err != nil {
		return "", fmt.Errorf("hashing %s: %w", b.Name, err)
	}
	return manifest.Hash(string(encoded)), nil
}

func namesOf(columns []query.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

func namesAt(columns []query.Column, indexes []int) []string {
	names := make([]string, len(indexes))
	for i, index := range indexes {
		names[i] = columns[index].Name
	}
	return names
}

func indexesOf(columns []query.Column, names []string) []int {
	indexes := make([]int, len(names))
	for i, name := range names {
		indexes[i] = slices.Index(namesOf(columns), name)
	}
	return indexes
}
