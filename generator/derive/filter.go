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

// passes returns lists of conditions that no row meets twice: one for values
// without NULLs, which an index can find, and one that runs only if the set has any.
func (f filter) passes() [][]string {
	in := func(tests, values []string, conditions ...string) string {
		if len(tests) == 0 {
			return exists(f.set.from, slices.Concat(f.set.where, conditions)...)
		}
		return row(tests) + " IN " + query.Subquery(selectFrom(commas(values), f.set.from, slices.Concat(f.set.where, conditions)...))
	}
	sought := each(f.tests, func(t test) string { return t.sql })
	passes := [][]string{{in(sought, f.set.values)}}
	if f.set.whole != "" && len(sought) > 0 {
		passes[0][0] = row(sought) + " IN " + query.Subquery(f.set.whole)
	}
	nullable := keep(upTo(len(f.tests)), func(i int) bool { return f.tests[i].nullable && f.set.columns != nil })
	if len(nullable) == 0 {
		return passes
	}
	var tests, values, nullTests, nullValues []string
	for i, t := range f.tests {
		value, column := f.set.values[i], &f.set.columns[i]
		if !slices.Contains(nullable, i) {
			tests, values = append(tests, t.sql), append(values, value)
			continue
		}
		nullTests, nullValues = append(nullTests, isNull(t.sql, column)), append(nullValues, isNull(value, column))
		if len(nullable) > 1 {
			if !sameType(t.column, *column) {
				t.sql += "::" + column.Type
			}
			tests, values = append(tests, "ARRAY["+t.sql+"]"), append(values, "ARRAY["+value+"]")
		}
	}
	pass := []string{anyOf(nullTests), in(tests, values, anyOf(nullValues))}
	if len(tests) > 0 {
		pass = append(pass, in(nil, nil, anyOf(nullValues)))
	}
	return append(passes, pass)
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
