package derive

import (
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/query"
)

// set is a list of rows that an IN can test.
type set struct {
	from   string
	where  []string
	values []string
	// columns is nil for the values of a join, which NULL never matches.
	columns []query.Column
	// whole, if set, is a better way to select all the values.
	whole string
}

func (s set) pick(indexes []int) set {
	s.values, s.whole = pick(s.values, indexes), ""
	if s.columns != nil {
		s.columns = pick(s.columns, indexes)
	}
	return s
}

// filter tests whether some values are in a set, with NULL equal to NULL.
type filter struct {
	tests []test
	set   set
}

type test struct {
	sql      string
	column   query.Column
	nullable bool
}

// passes returns lists of conditions that no row meets twice: one for values without
// NULLs, and others that run only if the set has some. No index finds NULL by =, so
// the first columns get a pass for each way in which they can be NULL.
func (f filter) passes() [][]string {
	sought := each(f.tests, func(t test) string { return t.sql })
	passes := [][]string{{f.in(sought, f.set.values)}}
	if f.set.whole != "" && len(sought) > 0 {
		passes[0][0] = row(sought) + " IN " + query.Subquery(f.set.whole)
	}
	switch nullable := f.nullable(); len(nullable) {
	case 0:
		return passes
	case 1:
		return append(passes, f.withNulls(nullable, nil))
	case 2:
		return append(passes, f.withNulls(nullable[:1], nil), f.withNulls(nullable[1:], nil), f.withNulls(nullable, nil))
	default:
		return append(passes, f.withNulls(nullable[:1], nullable[1:]), f.withNulls(nil, nullable[1:]))
	}
}

// once is the filter as one condition, for rows that no index has to find.
func (f filter) once() string { return f.in(f.compared(nil, f.nullable())) }

func (f filter) nullable() []int {
	return keep(upTo(len(f.tests)), func(i int) bool { return f.tests[i].nullable && f.set.columns != nil })
}

// compared returns both sides of each test that is not skipped, with NULL equal to
// NULL in the unsure ones.
func (f filter) compared(skipped, unsure []int) (tests, values []string) {
	for i, t := range f.tests {
		switch value := f.set.values[i]; {
		case slices.Contains(skipped, i):
		case slices.Contains(unsure, i):
			column := f.set.columns[i]
			// Arrays compare only where their types are the same.
			if !sameType(t.column, column) {
				t.sql += "::" + column.Type
			}
			tests, values = append(tests, "ARRAY["+t.sql+"]"), append(values, "ARRAY["+value+"]")
			// ARRAY[] takes a NULL array for an empty one.
			if column.Array {
				tests, values = append(tests, t.sql+" IS NULL"), append(values, value+" IS NULL")
			}
		default:
			tests, values = append(tests, t.sql), append(values, value)
		}
	}
	return tests, values
}

func (f filter) in(tests, values []string, conditions ...string) string {
	if conditions = slices.Concat(f.set.where, conditions); len(tests) == 0 {
		return exists(f.set.from, conditions...)
	}
	return row(tests) + " IN " + query.Subquery(selectFrom(commas(values), f.set.from, conditions...))
}

// withNulls is the pass for values that are NULL in the null columns, and may be
// in the unsure ones. If there are no null columns, some unsure one is NULL.
func (f filter) withNulls(null, unsure []int) []string {
	var nullTests, nullValues []string
	for i, t := range f.tests {
		if slices.Contains(null, i) || null == nil && slices.Contains(unsure, i) {
			nullTests, nullValues = append(nullTests, isNull(t.sql, &f.set.columns[i])), append(nullValues, isNull(f.set.values[i], &f.set.columns[i]))
		}
	}
	tests, values := f.compared(null, unsure)
	if null == nil {
		nullTests, nullValues = []string{anyOf(nullTests)}, []string{anyOf(nullValues)}
	}
	pass := append(nullTests, f.in(tests, values, nullValues...))
	if len(tests) > 0 {
		pass = append(pass, f.in(nil, nil, nullValues...))
	}
	return pass
}

func anyOf(conditions []string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// isNull avoids IS NULL where the value may be a row, which that takes for NULL if its fields are.
func isNull(value string, column *query.Column) string {
	if column != nil && column.Builtin {
		return value + " IS NULL"
	}
	return value + " IS NOT DISTINCT FROM NULL"
}
