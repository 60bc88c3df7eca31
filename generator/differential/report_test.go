package differential

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

func TestReasonsForCompare(t *testing.T) {
	// A case's name is a part of its reason.
	list := []named{
		{"LIMIT or OFFSET", compare, "id", "SELECT id FROM item ORDER BY id LIMIT 3"},
		{"no PARTITION BY", compare, "id", "SELECT id, rank() OVER (ORDER BY k) FROM item"},
		{"one of its groups is all the rows", compare, "", "SELECT max(k) FROM item"},
		{"one of its groups is all the rows", compare, "", "SELECT k, count(*) FROM sale GROUP BY ROLLUP (k)"},
		{"share no column", compare, "id", "SELECT id, rank() OVER (PARTITION BY k ORDER BY id) a, count(*) OVER (PARTITION BY item) b FROM sale"},
		{"no output tells", compare, "", "SELECT max(k) FROM sale GROUP BY item"},
		{"no output tells", compare, "", "SELECT doc FROM item"},
		{"whole subqueries", compare, "", "SELECT (SELECT max(k) FROM item)"},
		{"reads no table", compare, "", "SELECT 1 AS one"},
		{"materialized view", compare, "", "SELECT id FROM frozen"},
		{"unlogged", compare, "", "SELECT id FROM scratch"},
		{"unmarked() is not marked IMMUTABLE", compare, "id", "SELECT id, unmarked(k) FROM item"},
		{"random() can change", compare, "id", "SELECT id FROM item WHERE random() < 2"},
		{"now() can change", compare, "id", "SELECT id FROM item WHERE now() > '2000-01-01'"},
		{"'today' can change", compare, "id", "SELECT id FROM item WHERE 'today' > date '2000-01-01'"},
		{"recursive", compare, "", "WITH RECURSIVE up AS (SELECT id, k FROM item UNION SELECT up.id, i.k FROM up JOIN item i ON i.id = up.k) SELECT * FROM up"},
		{"no ordinary column", compare, "", "SELECT id, tableoid::int > 0 AS stored FROM item"},
		{"uses TABLE", compare, "", "TABLE item"},
		{"gives a join an alias", compare, "", "SELECT j.id, j.name FROM (sale JOIN item USING (id, k)) j"},
		{"expands a value", compare, "", "SELECT id, (pair).* FROM note"},
		{"unlike types", compare, "", "SELECT k, i.id FROM item i JOIN (SELECT amount k FROM sale) s USING (k)"},
		{"cannot be grouped by", compare, "d", "SELECT d, sum(n) FROM (SELECT doc::text d, count(*) n FROM item i JOIN sale s ON s.item = i.id GROUP BY i.id) t GROUP BY d"},
	}
	for i, o := range playNamed(t, 1, list) {
		if !strings.Contains(o.Reason, list[i].name) {
			t.Errorf("%s\nhas the reason %q, want %q in it", list[i].sql, o.Reason, list[i].name)
		}
	}
}

func TestAdviceAndWarnings(t *testing.T) {
	// Each list holds a part of every piece of advice, and then of every warning.
	wanted := map[string][]string{
		"SELECT id, k FROM item": nil,
		"SELECT s.id, i.name FROM sale s JOIN item i ON i.id = s.item":              {"CREATE INDEX ON public.sale (item);"},
		"SELECT id FROM item i WHERE EXISTS (SELECT FROM note WHERE item = i.id)":   {"CREATE INDEX ON public.note (item);"},
		"SELECT k, max(id) FROM sale GROUP BY k":                                    {"CREATE INDEX ON public.sale (k);"},
		"SELECT k, count(*) FROM sale GROUP BY k":                                   nil,
		"SELECT id, string_agg(name, ',' ORDER BY n) FROM line GROUP BY id":         nil,
		"SELECT id, string_agg(name, ',') FROM line GROUP BY id":                    {"string_agg() has no ORDER BY"},
		"SELECT id, sum(n / 3::float8) FROM line GROUP BY id":                       {"sum() of floats"},
		"SELECT DISTINCT ON (id) id, name FROM line":                                {"LIMIT or DISTINCT ON has no ORDER BY"},
		"SELECT id, random() FROM item":                                             {"random() can make the result differ"},
		"SELECT id, (SELECT n FROM line WHERE line.id = item.id LIMIT 1) FROM item": {"LIMIT or DISTINCT ON has no ORDER BY"},
	}
	var cases []testCase
	for sql := range wanted {
		cases = append(cases, testCase{name: "q" + strconv.Itoa(len(cases)), sql: sql, strategies: []manifest.Strategy{rows, sums, groups, compare}})
	}
	outcomes := play(t, history{ddl: []string{shopSchema}}, cases)
	for _, c := range cases {
		o := outcomes[c.name]
		if got := slices.Concat(o.Advice, o.Warnings); o.fault != "" || !slices.EqualFunc(got, wanted[c.sql], strings.Contains) {
			t.Errorf("%s\ngives %q, want %q %s", c.sql, got, wanted[c.sql], o.detail)
		}
	}
}
