package project

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/diag"
)

// Test is a file under tests/. gen/ does not depend on it.
type Test struct {
	// Name is its path from tests/, without the extension.
	Name string
	Load Setting[string]
	// Stages begin with the file's own given and expect, and go on with those of then.
	Stages []Stage
}

// Stage changes the sources, and says what the target then holds.
type Stage struct {
	Given []Given
	// SQL runs after the given rows are inserted.
	SQL    Setting[string]
	Expect Setting[[]Row]
}

// Given is the rows to insert into one table, whose Schema is empty where the search path decides.
type Given struct {
	Table Setting[Table]
	Rows  []Row
}

// Row holds the columns that were written, in their order.
type Row struct {
	At    diag.Position
	Cells []Cell
}

// Cell is a value in PostgreSQL's text form. Text is nil for NULL.
type Cell struct {
	Column Setting[string]
	Text   *string
}

// ReadTests reads the tests of a project, in order of name.
func ReadTests(p *Project) (tests []*Test, faults diag.List) {
	var r reader
	loads := map[string]bool{}
	for _, load := range p.Loads {
		loads[load.Name] = true
	}
	for _, folder := range r.list(definition{path: ".", onDisk: p.Dir}) {
		if !strings.EqualFold(folder.path, "tests") {
			continue
		}
		files, _ := r.walk(folder, 0)
		for _, found := range r.loadFiles(files) {
			if found.role != loadSettings {
				continue
			}
			if file := r.open(found); file != nil && r.isText(file) {
				tests = append(tests, r.test(strings.TrimPrefix(found.stem(), folder.path+"/"), file, loads))
			}
		}
	}
	return tests, r.faults
}

func (r *reader) test(name string, file *diag.File, loads map[string]bool) *Test {
	start, faults := diag.Start(file.Path), len(r.faults)
	test := &Test{Name: name, Load: Setting[string]{path.Base(name), start}}
	var first Stage
	var later []Stage
	known := r.stageSettings(&first)
	known["load"] = func(v *value) {
		if load, ok := r.text(v, "a load's name"); ok {
			test.Load = Setting[string]{load, v.at}
		}
	}
	known["then"] = func(v *value) {
		for _, item := range r.items(v) {
			var stage Stage
			before := len(r.faults)
			r.applyMapping(item, r.stageSettings(&stage))
			r.requireExpectation(stage, item.at, before)
			later = append(later, stage)
		}
	}
	r.apply(file, known)
	r.requireExpectation(first, start, faults)
	if len(r.faults) == faults && !loads[test.Load.Value] {
		hint := diag.DidYouMean(test.Load.Value, slices.Sorted(maps.Keys(loads)))
		if hint == "" {
			hint = "name the file after a load, or add load: NAME"
		}
		r.refuse(test.Load.At, "no load is named %s", test.Load.Value).WithHint(hint)
	}
	test.Stages = append([]Stage{first}, later...)
	return test
}

// requireExpectation is silent after a fault since the count given, which may be the cause.
func (r *reader) requireExpectation(stage Stage, at diag.Position, faults int) {
	if stage.Expect.Value == nil && len(r.faults) == faults {
		r.refuse(at, "expect is missing").WithHint("list the target's rows, or write expect: [] for none")
	}
}

func (r *reader) stageSettings(stage *Stage) settings {
	return settings{
		"given": func(v *value) {
			r.named(v, "a table's name", func(name Setting[string], v *value) {
				if table, ok := r.table(&value{shape: scalar, at: name.At, text: name.Value}); ok {
					stage.Given = append(stage.Given, Given{Setting[Table]{table, name.At}, r.rows(v)})
				}
			})
		},
		"sql": func(v *value) {
			sql, _ := r.text(v, "SQL statements")
			stage.SQL = Setting[string]{sql, v.at}
		},
		"expect": func(v *value) { stage.Expect = Setting[[]Row]{r.rows(v), v.at} },
	}
}

func (r *reader) rows(v *value) []Row {
	rows := []Row{}
	for _, item := range r.items(v) {
		row := Row{At: item.at}
		r.named(item, "a column's name", func(column Setting[string], v *value) {
			switch v.shape {
			case null:
				row.Cells = append(row.Cells, Cell{Column: column})
			case scalar:
				row.Cells = append(row.Cells, Cell{column, &v.text})
			case list, mapping:
				r.refuse(v.at, "expected one value").WithHint(`put an array or JSON in quotes, as in '{1,2}'`)
			}
		})
		rows = append(rows, row)
	}
	return rows
}
