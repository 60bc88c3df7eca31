package project

import (
	"slices"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Routine is a step in Go. Reads and Writes are nil where they mean every column.
type Routine struct {
	Kind   Setting[manifest.RoutineKind]
	Reads  []Setting[string]
	Writes []Write
}

// Write is a column that a routine sets. Type's Value is empty for one of the SELECT's own type.
type Write struct{ Name, Type Setting[string] }

// Check is a condition that each of the target's rows must not fail.
type Check struct {
	Name      string
	Condition Setting[string]
}

// routines reads one routine, or a start routine and then one other.
func (r *reader) routines(v *value) (routines []Routine) {
	for _, item := range r.items(v) {
		routine := Routine{Kind: Setting[manifest.RoutineKind]{manifest.End, item.at}}
		known := settings{
			"kind": func(v *value) {
				routine.Kind = Setting[manifest.RoutineKind]{choice(r, v, manifest.Start, manifest.End, manifest.Expert), v.at}
			},
			"reads":  func(v *value) { routine.Reads = r.columns(v) },
			"writes": func(v *value) { routine.Writes = r.writes(v) },
		}
		if item.shape == scalar {
			known["kind"](item)
		} else {
			r.applyMapping(item, known)
		}
		switch kind := routine.Kind; {
		case kind.Value == "":
		case len(routines) > 0 && (routines[len(routines)-1].Kind.Value != manifest.Start || kind.Value == manifest.Start):
			r.refuse(kind.At, "a load has at most a start routine, and then one end or expert routine")
		case kind.Value == manifest.Expert && routine.Writes == nil:
			r.refuse(kind.At, "an expert routine needs writes").WithHint("list the whole output row: writes: {customer_id: bigint, total: numeric}")
		default:
			routines = append(routines, routine)
		}
	}
	return routines
}

// writes reads names with types, or a list of names.
func (r *reader) writes(v *value) (writes []Write) {
	if v.shape != mapping {
		for _, name := range r.columns(v) {
			writes = append(writes, Write{Name: name})
		}
		return writes
	}
	r.named(v, "a column's name", func(name Setting[string], v *value) {
		write := Write{Name: name, Type: Setting[string]{At: v.at}}
		if v.shape != null {
			write.Type.Value, _ = r.text(v, "a PostgreSQL type; quote one that has a comma")
		}
		if r.fits(name.Value, name.At) {
			writes = append(writes, write)
		}
	})
	return writes
}

func (r *reader) checks(v *value) (checks []Check) {
	r.named(v, "a check's name", func(name Setting[string], v *value) {
		if condition, ok := r.text(v, "a condition, such as quantity > 0"); ok {
			checks = append(checks, Check{name.Value, Setting[string]{condition, v.at}})
		}
	})
	return checks
}

// named calls read for each entry of a mapping whose keys the user chooses.
func (r *reader) named(v *value, what string, read func(Setting[string], *value)) {
	if v.shape != mapping {
		r.refuse(v.at, "expected {name: value, …}")
	}
	var seen []string
	for _, e := range v.entries {
		switch name, ok := r.text(e.key, what); {
		case !ok:
		case slices.Contains(seen, name):
			r.refuse(e.key.at, "duplicate key %s", name)
		default:
			seen = append(seen, name)
			read(Setting[string]{name, e.key.at}, e.value)
		}
	}
}
