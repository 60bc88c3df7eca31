package differential

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// failure is a case that went wrong, and all that it takes to play it again.
type failure struct {
	outcome
	testCase testCase
	tables   []*table
	tape     []int
	history  history
}

// shrink makes the query simpler and the history shorter, while the fault stays the same.
func (f *failure) shrink(t *testing.T) {
	for range 8 {
		if !f.simplerQuery(t) {
			break
		}
	}
	for size := len(f.history.steps) / 2; size > 0; size /= 2 {
		for at := 0; at < len(f.history.steps); {
			shorter := f.history
			shorter.steps = slices.Delete(slices.Clone(shorter.steps), at, min(at+size, len(shorter.steps)))
			if playable(shorter) && f.recurs(t, shorter, f.testCase) {
				f.history = shorter
			} else {
				at += size
			}
		}
	}
}

// playable reports whether the first run can install capture, which waits for writers.
func playable(h history) bool {
	first := slices.IndexFunc(h.steps, func(s step) bool { return s.mode != "" })
	return first < 0 || h.steps[first].mode != byPsql && !slices.ContainsFunc(h.steps[:first], func(s step) bool { return s.sql == "BEGIN" })
}

// simplerQuery tries many tapes in one database, each with some choices cut out or zeroed.
func (f *failure) simplerQuery(t *testing.T) bool {
	const most = 60
	tapes, cases := map[string][]int{}, map[string]testCase{}
	for at := range f.tape {
		zeroed := slices.Clone(f.tape)
		zeroed[at] = 0
		for _, tape := range [][]int{zeroed, f.tape[:at], slices.Delete(slices.Clone(f.tape), at, min(at+4, len(f.tape)))} {
			c := randomCase(&dice{tape: tape}, fmt.Sprint("s", len(tapes)), f.tables)
			if c.size() < f.testCase.size() {
				tapes[c.name], cases[c.sql] = tape, c
			}
		}
	}
	bySize := slices.SortedFunc(maps.Values(cases), func(a, b testCase) int {
		return cmp.Or(a.size()-b.size(), strings.Compare(a.sql, b.sql))
	})
	for batch := range slices.Chunk(bySize, most) {
		if f.recurs(t, f.history, batch...) {
			f.tape = tapes[f.testCase.name]
			return true
		}
	}
	return false
}

// recurs keeps the first of the cases that has the fault.
func (f *failure) recurs(t *testing.T, h history, cases ...testCase) bool {
	outcomes := play(t, h, cases)
	i := slices.IndexFunc(cases, func(c testCase) bool { return outcomes[c.name].fault == f.fault })
	if i >= 0 {
		f.testCase, f.outcome = cases[i], *outcomes[cases[i].name]
	}
	return i >= 0
}

func (c testCase) size() int { return len(c.sql) + len(strings.Join(c.setup, "")) }

// script prints the case for psql. Writers other than 0 need connections of their own.
func (f *failure) script() string {
	var out strings.Builder
	for _, sql := range slices.Concat(f.history.ddl, f.testCase.setup) {
		fmt.Fprintf(&out, "%s;\n", sql)
	}
	fmt.Fprintf(&out, "/* loads/%s.sql, with package_size %d:\n%s\n*/\n\\! penstock generate\n", f.testCase.name, f.testCase.packageSize, f.testCase.sql)
	for _, s := range f.history.steps {
		switch s.mode {
		case "":
			fmt.Fprintf(&out, "%s; -- writer %d\n", s.sql, s.writer)
		case byPsql:
			fmt.Fprintf(&out, "\\! psql -f gen/%s/delta.sql\n", f.testCase.name)
		default:
			fmt.Fprintf(&out, "\\! penstock run --mode %s\n", s.mode)
		}
	}
	return out.String()
}
