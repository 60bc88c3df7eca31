package project

import (
	"slices"
	"strings"
)

// captures reads a method for each table, or one method for the driving table.
func (r *reader) captures(v *value) []Capture {
	if v.shape != mapping {
		v = &value{entries: []entry{{value: v}}}
	}
	var captures []Capture
	for _, e := range v.entries {
		capture, ok := r.capture(e)
		if !ok {
			continue
		}
		if slices.ContainsFunc(captures, func(other Capture) bool { return other.Table.Value == capture.Table.Value }) {
			r.refuse(capture.Table.At, "duplicate key %s: this table's capture is already set", e.key.text)
			continue
		}
		captures = append(captures, capture)
	}
	return captures
}

// capture reads one entry, whose key is nil where a method stands alone.
// A table that is itself named timestamp must be written with its schema.
func (r *reader) capture(e entry) (Capture, bool) {
	switch {
	case e.key == nil:
		return r.method(Setting[Table]{At: e.value.at}, e.value)
	case isTimestamp(e.key):
		return r.method(Setting[Table]{At: e.key.at}, &value{shape: mapping, entries: []entry{e}})
	}
	table, named := r.table(e.key)
	capture, ok := r.method(Setting[Table]{table, e.key.at}, e.value)
	return capture, named && ok
}

func (r *reader) method(table Setting[Table], v *value) (Capture, bool) {
	if len(v.entries) == 1 && isTimestamp(v.entries[0].key) {
		column := v.entries[0].value
		name, ok := r.text(column, "the name of a timestamp column")
		return Capture{Table: table, Method: Timestamp, Column: Setting[string]{name, column.at}}, ok
	}
	method := Method(strings.ToLower(v.text))
	if method != Trigger && method != Scan {
		r.refuse(v.at, "expected trigger, scan or {timestamp: COLUMN}")
		return Capture{}, false
	}
	return Capture{Table: table, Method: method}, true
}

func isTimestamp(key *value) bool { return strings.EqualFold(key.text, string(Timestamp)) }
