package project

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Partitioning cuts a target by a column of dates or timestamps.
type Partitioning struct {
	Column Setting[string]
	Every  Period
}

// Period is the span of one partition, as date_trunc names it.
type Period string

// History keeps the versions of a target's rows. Track is nil where it means every column.
type History struct {
	At    diag.Position
	Track []Setting[string]
}

func (r *reader) partitioning(v *value) *Partitioning {
	faults, partitioning := len(r.faults), &Partitioning{}
	r.applyMapping(v, settings{
		"column": func(v *value) {
			name, _ := r.text(v, "a column's name")
			partitioning.Column = Setting[string]{name, v.at}
		},
		"every": func(v *value) { partitioning.Every = choice[Period](r, v, "day", "week", "month", "quarter", "year") },
	})
	if len(r.faults) == faults && (partitioning.Column.Value == "" || partitioning.Every == "") {
		r.refuse(v.at, "partition_by needs column and every").WithHint("write partition_by: {column: day, every: month}")
	}
	if len(r.faults) > faults {
		return nil
	}
	return partitioning
}

func (r *reader) history(v *value) *History {
	if v.shape != mapping {
		r.refuse(v.at, "expected {track: [column, …]}, or {} to track every column")
		return nil
	}
	history := &History{At: v.at}
	r.applyMapping(v, settings{"track": func(v *value) { history.Track = r.columns(v) }})
	return history
}

// exclusion is a setting, those that cannot go with it, and why.
type exclusion struct {
	setting string
	others  []string
	reason  string
}

var exclusions = []exclusion{
	{"materialize", []string{
		"key", "strategy", "indexes", "package_size", "capture", "commit", "partition_by", "semantic_group",
		"checks", "on_error", "max_errors", "routine", "source", "extract_from", "history",
	}, "a view stores no rows, and no request computes them"},
	{"history", []string{"partition_by"}, "a history is kept in one table"},
	{"history", []string{"commit"}, "the totals between two packages would become versions"},
	{"partition_by", []string{"commit"}, "a partitioned target commits once a request"},
}

// exclusive makes known refuse the later of two settings that exclude each other.
func (r *reader) exclusive(load *Load, known settings) settings {
	var chosen []string
	for name, read := range known {
		known[name] = func(v *value) {
			if read(v); load.leavesDefault(name) {
				return
			}
			for _, earlier := range chosen {
				for _, e := range exclusions {
					if e.setting == name && slices.Contains(e.others, earlier) || e.setting == earlier && slices.Contains(e.others, name) {
						r.refuse(v.at, "%s cannot go with %s: %s", name, earlier, e.reason).WithHint("remove one of them, or make two loads")
					}
				}
			}
			chosen = append(chosen, name)
		}
	}
	return known
}

// leavesDefault reports whether a setting that was read only spells out what holds without it.
func (l *Load) leavesDefault(setting string) bool {
	return setting == "materialize" && !l.View.Value || setting == "commit" && !l.Packaged.Value ||
		setting == "extract_from" && l.ExtractFrom.Value == manifest.Active
}
