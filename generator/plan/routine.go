package plan

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/gocode"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// routine is a project.Routine with its columns found.
type routine struct {
	kind manifest.RoutineKind
	// reads and writes are nil where they mean every column.
	reads  []int
	writes []query.Column
}

// resolveRoutines gives the target the columns that the routines leave.
func (b *planner) resolveRoutines() {
	selected := b.facts.Columns
	for _, setting := range b.definition.Routines {
		r := routine{kind: setting.Kind.Value}
		for _, name := range setting.Reads {
			r.reads = append(r.reads, b.findColumn(selected, name, "the SELECT"))
		}
		for _, write := range setting.Writes {
			if column, ok := b.written(r.kind, write); ok {
				r.writes = append(r.writes, column)
			}
		}
		if r.kind == manifest.Expert {
			b.Table.Columns = r.writes
			b.checkExpert(setting.Kind.At)
		}
		for _, column := range r.writes {
			if i := slices.Index(namesOf(b.Table.Columns), column.Name); i >= 0 {
				b.Table.Columns[i] = column
			} else {
				b.Table.Columns = append(b.Table.Columns, column)
			}
		}
		b.routines = append(b.routines, r)
	}
}

// written returns the column that a routine sets.
func (b *planner) written(kind manifest.RoutineKind, write project.Write) (column query.Column, ok bool) {
	faults, selected := len(b.faults), b.facts.Columns
	own := slices.Index(namesOf(selected), write.Name.Value)
	if write.Type.Value == "" || kind == manifest.Start {
		own = b.findColumn(selected, write.Name, "the SELECT")
	}
	if own >= 0 {
		column = selected[own]
	}
	if write.Type.Value != "" {
		typed, err := b.session.Describe("SELECT CAST(NULL AS " + write.Type.Value + "\n)")
		if err != nil || len(typed) != 1 {
			b.faults = append(b.faults, write.Type.At.Errorf("PostgreSQL knows no type %s", write.Type.Value).WithHint("quote a type that has a comma"))
		} else if own < 0 || typed[0].Type != column.Type {
			if own >= 0 && kind != manifest.Expert {
				b.faults = append(b.faults, write.Type.At.Errorf("column %s is a %s", column.Name, column.Type).WithHint("cast it in the SELECT, or write a new column"))
			}
			column = typed[0]
			column.Name = write.Name.Value
		}
	}
	switch {
	case slices.Contains(systemColumns, column.Name):
		b.faults = append(b.faults, write.Name.At.Errorf("a table cannot have a column named %s", column.Name))
	case kind != manifest.Expert && slices.Contains(b.Group, column.Name):
		b.faults = append(b.faults, write.Name.At.Errorf("a routine cannot write %s, which names its semantic group", column.Name))
	}
	return column, len(b.faults) == faults
}

func (b *planner) checkExpert(at diag.Position) {
	if len(b.Group) == 0 {
		b.faults = append(b.faults, at.Errorf("an expert routine needs a semantic_group").WithHint("a delta finds its rows by their group"))
	}
	for _, out := range b.group {
		wanted := b.facts.Columns[out]
		if !slices.ContainsFunc(b.Table.Columns, func(c query.Column) bool { return c.Name == wanted.Name && c.Type == wanted.Type }) {
			b.faults = append(b.faults, at.Errorf("writes must include the group's column %s, as a %s", wanted.Name, wanted.Type))
		}
	}
}

func (b *planner) isExpert() bool {
	return slices.ContainsFunc(b.routines, func(r routine) bool { return r.kind == manifest.Expert })
}

// findable returns the SELECT's columns, with those that a routine is said to
// write marked so that no key or unit is made of them.
func (b *planner) findable() []query.Column {
	columns := slices.Clone(b.facts.Columns)
	for _, r := range b.routines {
		for i, column := range columns {
			if r.kind != manifest.Expert && slices.Contains(namesOf(r.writes), column.Name) {
				columns[i].Comparable = false
			}
		}
	}
	return columns
}

// planRoutines describes the routines to the runtime, and to the Go that is generated.
func (b *planner) planRoutines() error {
	if len(b.routines) == 0 {
		return nil
	}
	b.Go = &gocode.Load{Name: b.Name, Path: b.Path}
	b.Selected = namesOf(b.facts.Columns)
	proven := make([]bool, len(b.facts.Columns))
	for out := range proven {
		proven[out] = b.deriver != nil && b.deriver.NotNull(out)
	}
	for _, r := range b.routines {
		planned := manifest.Routine{Kind: r.kind, Function: gocode.Identifier(b.Name), Columns: namesOf(b.Table.Columns)}
		if r.kind == manifest.Start {
			planned.Function, planned.Columns = planned.Function+"Start", b.Selected
		}
		described := gocode.Routine{Kind: r.kind, Function: planned.Function, Fields: b.fields(r, proven)}
		if r.kind == manifest.Expert {
			for _, column := range r.writes {
				own := slices.Index(b.Selected, column.Name)
				column.NotNull = slices.Contains(b.Group, column.Name) && proven[own]
				described.Output = append(described.Output, gocode.Field{Column: column, Written: true})
			}
		}
		for _, fields := range [][]gocode.Field{described.Fields, described.Output} {
			for i := range fields {
				var err error
				if fields[i].Type, err = b.session.TypeOf(fields[i].Column.Type); err != nil {
					return err
				}
			}
		}
		b.Routines, b.Go.Routines = append(b.Routines, planned), append(b.Go.Routines, described)
	}
	return nil
}

// fields lists what a routine sees: its group, what it reads, and what it writes.
func (b *planner) fields(r routine, proven []bool) (fields []gocode.Field) {
	for out, column := range b.facts.Columns {
		column.NotNull = proven[out]
		field := gocode.Field{
			Column:  column,
			Written: r.kind != manifest.Expert && (r.writes == nil && !slices.Contains(b.Fixed, column.Name) || slices.Contains(namesOf(r.writes), column.Name)),
		}
		// A written column keeps its value unless the routine sets another.
		field.Read = r.reads == nil || slices.Contains(r.reads, out) || slices.Contains(b.group, out) || field.Written
		if field.Read {
			fields = append(fields, field)
		}
	}
	for _, column := range r.writes {
		if r.kind == manifest.End && !slices.Contains(b.Selected, column.Name) {
			fields = append(fields, gocode.Field{Column: column, Written: true})
		}
	}
	return fields
}
