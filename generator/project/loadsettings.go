package project

import (
	"math"
	"slices"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

const (
	defaultMaxErrors = 100
	mostErrors       = 1_000_000
)

// loadSettings reads a load's YAML into load.
func (r *reader) loadSettings(load *Load) settings {
	return r.exclusive(load, settings{
		"target": func(v *value) {
			table, ok := r.table(v)
			if table.Schema == "" {
				table.Schema = load.Target.Value.Schema
			}
			if ok && r.holdsTargets(table.Schema, v.at) {
				load.Target = Setting[Table]{table, v.at}
			}
		},
		"key": func(v *value) { load.Key = r.columns(v) },
		"strategy": func(v *value) {
			strategy := choice(r, v, manifest.Rows, manifest.Sums, manifest.Groups, manifest.Compare)
			load.Strategy = Setting[manifest.Strategy]{strategy, v.at}
		},
		"indexes": func(v *value) { load.Indexes = r.indexes(v) },
		"package_size": func(v *value) {
			if size, ok := r.number(v, 0, math.MaxInt32); ok {
				load.PackageSize = &size
			}
		},
		"capture":        func(v *value) { load.Capture = r.captures(v) },
		"commit":         func(v *value) { load.Packaged = Setting[bool]{choice(r, v, "request", "package") == "package", v.at} },
		"materialize":    func(v *value) { load.View = Setting[bool]{choice(r, v, "table", "view") == "view", v.at} },
		"partition_by":   func(v *value) { load.Partitioning = r.partitioning(v) },
		"semantic_group": func(v *value) { load.Group = r.columns(v) },
		"checks":         func(v *value) { load.Checks = r.checks(v) },
		"on_error":       func(v *value) { load.Hold = choice(r, v, "stop", "hold") == "hold" },
		"max_errors":     func(v *value) { load.MaxErrors, _ = r.number(v, 0, mostErrors) },
		"routine":        func(v *value) { load.Routines = r.routines(v) },
		"source": func(v *value) {
			name, _ := r.text(v, "a connection's name")
			load.Source = Setting[string]{name, v.at}
		},
		"extract_from": func(v *value) { load.ExtractFrom = r.extraction(v) },
		"history":      func(v *value) { load.History = r.history(v) },
	})
}

// columns returns nil after any fault, since part of a key would mislead later stages.
func (r *reader) columns(v *value) []Setting[string] {
	faults := len(r.faults)
	if v.shape == list && len(v.items) == 0 {
		r.refuse(v.at, "expected at least one column")
	}
	var columns []Setting[string]
	for _, item := range r.items(v) {
		name, ok := r.text(item, "a column's name")
		if ok && slices.ContainsFunc(columns, func(column Setting[string]) bool { return column.Value == name }) {
			r.refuse(item.at, "column %s is listed twice", name)
		}
		columns = append(columns, Setting[string]{name, item.at})
	}
	if len(r.faults) > faults {
		return nil
	}
	return columns
}

func (r *reader) indexes(v *value) [][]Setting[string] {
	items := r.items(v)
	if len(items) > 1 && !slices.ContainsFunc(items, func(item *value) bool { return item.shape != scalar }) {
		r.refuse(v.at, "this could mean one index or several").
			WithHint("write [[a, b]] for one index on both columns, or [[a], [b]] for one on each")
		return nil
	}
	var indexes [][]Setting[string]
	for _, item := range items {
		if columns := r.columns(item); columns != nil {
			indexes = append(indexes, columns)
		}
	}
	return indexes
}
