package plan

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/shape"
	"github.com/penstock-sql/penstock/templates"
)

// Archived is a source whose archived rows a request copies into Stage, and reads from there.
type Archived struct {
	// Step names its step in a script.
	Step   string
	Source query.Name
	Stage  Table
	// Trial takes the place of Stage in debug.sql.
	Trial query.Name
	// Ranges defines the columns by whose range the conditions choose files. Always
	// holds for each file that matters to the SELECT, and one of InDelta too for a delta.
	Ranges          []string
	Always, InDelta []string
	// Keys are those that the delta takes to be unique, in Both the table and its archive.
	Keys []ArchivedKey
	Both string

	job      *Job
	relation *catalog.Relation
}

// ArchivedKey is a key that the table's index no longer guards.
type ArchivedKey struct {
	Columns    []string
	NullsEqual bool
	// Changed selects its values in a delta's images.
	Changed string
	// Ordered, if set, is an indexed column of it whose ranges can rule a repeat out.
	Ordered *query.Column
}

// findArchives notes the archive jobs that touch the load's sources, and which of them it reads.
func (b *planner) findArchives(jobs []*Job) {
	setting := b.definition.ExtractFrom
	b.ExtractFrom = setting.Value
	for _, job := range jobs {
		if b.Connection == "" {
			b.findArchive(job)
		}
	}
	if b.ExtractFrom == manifest.ArchiveAlone && b.ArchivedBy == nil {
		b.faults = append(b.faults, setting.At.Errorf("no table that this load reads has an archive job"))
	}
}

func (b *planner) findArchive(job *Job) {
	table, at := job.Archive.Table, b.definition.ExtractFrom.At
	taken := slices.DeleteFunc(b.baseTables(), func(r *catalog.Relation) bool { return !job.Archive.Takes(r.Name.String()) })
	named := regexp.MustCompile(`(?i)(^|[^\w$])` + regexp.QuoteMeta(table.Table) + `($|[^\w$])`)
	function := slices.IndexFunc(b.facts.Unstable, func(u catalog.Instability) bool { return named.MatchString(u.Body) })
	if len(taken) == 0 && function < 0 {
		return
	}
	b.ArchivedBy = append(b.ArchivedBy, job.Name)
	switch relative := slices.IndexFunc(taken, func(r *catalog.Relation) bool { return r.Name != table }); {
	case b.ExtractFrom == "":
		b.Warnings = append(b.Warnings, fmt.Sprintf("job %s archives %s, and will not run until this load sets extract_from", job.Name, table))
	case b.ExtractFrom == manifest.Active:
	case function >= 0:
		b.faults = append(b.faults, at.Errorf("%s may read %s, and would not see its archive", b.facts.Unstable[function].What, table).
			WithHint("read the table in the SELECT itself, or set extract_from: active"))
	case relative >= 0:
		b.faults = append(b.faults, at.Errorf("job %s archives %s, which shares rows with %s", job.Name, table, taken[relative].Name).
			WithHint("read and archive the same table, or set extract_from: active"))
	default:
		b.Archived = append(b.Archived, &Archived{Step: fmt.Sprint("archive_", len(b.Archived)+1), Source: table, job: job, relation: taken[0]})
	}
}

// readArchives has the SELECT, and all that is derived from it, read each archived table in parts.
// model is nil if the SELECT has none, for that reason.
func (b *planner) readArchives(model *query.Model, noModel error) (err error) {
	if b.Archived == nil {
		return nil
	}
	for _, a := range b.Archived {
		if err := b.planStage(a, model); err != nil {
			return err
		}
	}
	if model == nil && slices.ContainsFunc(b.facts.Relations, func(r *catalog.Relation) bool { return r.Kind == catalog.View }) {
		return fmt.Errorf("%w, and it reads a view", noModel)
	}
	print := func(stage func(*Archived) query.Name) (sql string, err error) {
		defer query.Recover(&err)
		for _, a := range b.Archived {
			a.relation.Parts[len(a.relation.Parts)-1].From = stage(a)
		}
		if model == nil {
			return b.statement.WithParts(b.session)
		}
		return query.Edits{}.Query(model.Root), nil
	}
	if b.TrialSelect, err = print(func(a *Archived) query.Name { return a.Trial }); err != nil {
		return err
	}
	if b.Select, err = print(func(a *Archived) query.Name { return a.Stage.Name }); err != nil {
		return err
	}
	// That function exists only where the load is deployed.
	columns, err := b.session.Describe(strings.ReplaceAll(b.Select, "penstock.from_archive(", "concat("))
	if err == nil && !slices.EqualFunc(columns, b.facts.Columns, func(x, y query.Column) bool { return x.Type == y.Type }) {
		return errors.New("a column would change its type")
	}
	return err
}

func (b *planner) planStage(a *Archived, model *query.Model) error {
	table, role := a.relation.Table, derivedRole(a)
	a.Stage, a.Trial = Table{Name: b.workTable(role), Unlogged: true}, temporary(templates.ObjectName("penstock", role))
	active, archived := query.Part{From: table.Name}, query.Part{From: a.Stage.Name}
	for index, column := range table.Columns {
		if model != nil && !model.Read[table][index] && !slices.Contains(b.transaction, column.Name) {
			continue
		}
		name, stored := query.Ident(column.Name), a.stored(index)
		value := name
		if column.Builtin && !stored.Spelled && stored.Stored == "text" {
			stored.Stored = column.Type // COPY refuses a value that a cast would cut short
		}
		switch {
		case column.Opaque && stored.Spelled:
			value = "penstock.from_archive(" + name + ", NULL::" + column.Type + ")::" + column.TypeClause() + " AS " + name
		case column.TypeClause() != stored.Stored:
			value += "::" + column.TypeClause()
		}
		active.List, archived.List = append(active.List, name), append(archived.List, value)
		a.Stage.Columns = append(a.Stage.Columns, query.Column{Name: column.Name, Type: stored.Stored})
	}
	if table.Parts = []query.Part{active, archived}; b.ExtractFrom == manifest.ArchiveAlone {
		table.Parts = table.Parts[1:]
	}
	return b.session.Declare(&query.Table{Name: a.Stage.Name, Columns: a.Stage.Columns})
}

func derivedRole(a *Archived) string {
	return a.Source.Table + "_" + strings.TrimSuffix(a.Step, "_1")
}

func (a *Archived) stored(index int) shape.Column { return a.job.Archive.table.Columns[index] }

// planArchives follows the choice of a strategy.
func (b *planner) planArchives() {
	for _, a := range b.Archived {
		table, read := a.relation.Table, manifest.Archived{Job: a.job.Name, Columns: namesOf(a.Stage.Columns)}
		if b.deriver != nil {
			b.chooseFiles(a)
			b.indexStage(a)
		}
		b.WorkTables = append(b.WorkTables, a.Stage)
		b.Archives, a.Both = append(b.Archives, read), table.Source()
	}
}

// requireValues comes last, once all that relies on a NOT NULL has said so.
func (b *planner) requireValues() {
	for i, a := range b.Archived {
		if table := a.relation.Table; b.deriver != nil {
			b.Archives[i].Required = slices.Compact(namesAt(table.Columns, slices.Sorted(slices.Values(b.deriver.Reliance.NotNull[table]))))
		}
	}
}

// indexStage gives a table that is searched, and does not merely drive the load, the indexes that it has itself.
func (b *planner) indexStage(a *Archived) {
	table := a.relation.Table
	if len(b.deriver.Uses(table)) == 1 && b.deriver.Driver() == table {
		return
	}
	for _, index := range slices.Compact(slices.Sorted(slices.Values(table.Indexed))) {
		column := table.Columns[index]
		if slices.Contains(namesOf(a.Stage.Columns), column.Name) && a.ranged(index) {
			a.Stage.Indexes = append(a.Stage.Indexes, b.finder(fmt.Sprint(derivedRole(a), "_", index+1), []query.Column{column})...)
		}
	}
}

var (
	orderedType = regexp.MustCompile(`^(smallint|integer|bigint|numeric\(|date|time|uuid)`)
	textType    = regexp.MustCompile(`^(text|character varying(\(\d+\))?)$`)
)

// ranged reports whether a file's range of a column tells which values it cannot hold.
func (a *Archived) ranged(index int) bool {
	column := a.relation.Columns[index]
	return a.ordered(index) || textType.MatchString(column.Type) && column.Collation == ""
}

// ordered reports whether it also tells which values come before or after all of them.
func (a *Archived) ordered(index int) bool {
	return a.relation.Columns[index].Builtin && orderedType.MatchString(a.stored(index).Stored)
}

// chooseFiles writes the conditions on a file's ranges. An unknown range is NULL, and never rules a file out.
func (b *planner) chooseFiles(a *Archived) {
	table, ranges := a.relation.Table, map[int]string{}
	test := func(index int, operator, value string) string {
		column := table.Columns[index]
		if ranges[index] = column.Definition(); !a.ordered(index) {
			ranges[index] = query.Ident(column.Name) + ` text COLLATE "C"`
		}
		low, high := "low."+query.Ident(column.Name), "high."+query.Ident(column.Name)
		switch operator[0] {
		case '<':
			return low + " " + operator + " " + value
		case '>':
			return high + " " + operator + " " + value
		}
		return low + " <= " + value + " AND high." + query.Ident(column.Name) + " >= " + value
	}
	var uses []string
	for _, bounds := range b.deriver.Uses(table) {
		tests := []string{}
		for _, bound := range bounds {
			if values := b.boundValues(a, bound); values != nil {
				for i, value := range values {
					values[i] = test(bound.Column.Index, bound.Operator, value)
				}
				tests = append(tests, "("+strings.Join(values, " OR ")+")")
			}
		}
		uses = append(uses, strings.Join(tests, " AND "))
	}
	if uses != nil && !slices.Contains(uses, "") {
		a.Always = []string{"(" + strings.Join(uses, "\n  OR ") + ") IS NOT FALSE"}
	}
	if b.Delta != nil {
		b.chooseDeltaFiles(a, func(rows string, indexes []int) string {
			var tests []string
			for _, index := range slices.DeleteFunc(slices.Clone(indexes), func(index int) bool { return !a.ranged(index) }) {
				tests = append(tests, test(index, "=", "changed."+query.Ident(table.Columns[index].Name)))
			}
			if rows += " AS changed"; tests != nil {
				rows += "\nWHERE (" + strings.Join(tests, " AND ") + ") IS NOT FALSE"
			}
			return "EXISTS " + query.Subquery("SELECT FROM "+rows)
		})
	}
	for _, index := range slices.Sorted(maps.Keys(ranges)) {
		a.Ranges = append(a.Ranges, ranges[index])
	}
}

// boundValues prints a bound's values, unless comparing them may not follow the column's own order.
func (b *planner) boundValues(a *Archived, bound query.Bound) (values []string) {
	index := bound.Column.Index
	if !a.ordered(index) && (bound.Operator != "=" || !a.ranged(index)) {
		return nil
	}
	for _, value := range bound.Values {
		values = append(values, query.Edits{}.Operand(value))
	}
	columns, err := b.session.Describe("SELECT " + strings.Join(values, ", "))
	if err != nil || slices.ContainsFunc(columns, func(value query.Column) bool {
		// Local times run backwards when the clocks change, and bpchar ignores trailing spaces.
		return !value.Builtin || value.Collation != "" || !a.ordered(index) && !textType.MatchString(value.Type) ||
			strings.HasSuffix(a.stored(index).Stored, "without time zone") && strings.HasSuffix(value.Type, "with time zone")
	}) {
		return nil
	}
	return values
}

// chooseDeltaFiles takes a test for whether a file may hold a row that equals one of some rows in those columns.
func (b *planner) chooseDeltaFiles(a *Archived, mayHold func(rows string, indexes []int) string) {
	table := a.relation.Table
	if b.Packaged {
		a.InDelta = []string{"penstock.pointer(" + query.Literal(b.Name) + ") IS NULL"}
	}
	for _, changes := range b.Delta.Changes {
		if changes.Source != table {
			a.InDelta = append(a.InDelta, "EXISTS (SELECT FROM "+changes.Name.String()+")")
			continue
		}
		if none, columns := b.deriver.OwnReach(table, b.Delta); !none {
			a.InDelta = append(a.InDelta, mayHold(changes.Name.String(), columns))
		}
		for _, key := range table.Keys {
			if !slices.ContainsFunc(b.deriver.Reliance.Keys[table], func(relied query.Key) bool { return slices.Equal(relied.Columns, key.Columns) }) {
				continue
			}
			checked := ArchivedKey{Columns: namesAt(table.Columns, key.Columns), NullsEqual: key.NullsEqual, Changed: changes.Rows()}
			if at := slices.IndexFunc(key.Columns, func(index int) bool { return a.ordered(index) && slices.Contains(table.Indexed, index) }); at >= 0 {
				checked.Ordered = &table.Columns[key.Columns[at]]
			}
			names := query.Idents(checked.Columns)
			added := "SELECT " + names + " FROM " + changes.Name.String() + " GROUP BY " + names + " HAVING sum(" + query.Ident(changes.Sign) + ") > 0"
			a.Keys, a.InDelta = append(a.Keys, checked), append(a.InDelta, mayHold(query.Subquery(added), key.Columns))
		}
	}
	if a.InDelta == nil {
		a.InDelta = []string{"false"}
	}
}

// Fetching is how one of a load's scripts reads its archives.
type Fetching struct {
	*Load
	// InDelta is set where only what the changes reach is needed; Changed, where all other keys have been checked.
	InDelta, Changed, Trial bool
}

// Fetching returns that of a script: full, delta or debug.
func (l *Load) Fetching(script string) Fetching {
	return Fetching{l, script == "delta", script == "delta" && !l.Packaged, script == "debug"}
}

// Conditions choose an archive's files.
func (f Fetching) Conditions(a *Archived) []string {
	if !f.InDelta || a.InDelta == nil {
		return a.Always
	}
	return append(slices.Clip(a.Always), "("+strings.Join(a.InDelta, "\n  OR ")+")")
}

// ChecksKeys reports whether any archive has a key to check.
func (f Fetching) ChecksKeys() bool {
	return slices.ContainsFunc(f.Archived, func(a *Archived) bool { return a.Keys != nil })
}

// ArchivedSources names the sources whose archives the load reads.
func (l *Load) ArchivedSources() (names []string) {
	for _, a := range l.Archived {
		names = append(names, a.Source.String())
	}
	return names
}
