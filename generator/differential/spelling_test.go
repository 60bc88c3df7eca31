package differential

import (
	"fmt"
	"testing"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

func TestGroupLosesTheSpellingThatTheTargetShows(t *testing.T) {
	h := history{ddl: []string{shopSchema}, steps: []step{
		{sql: "INSERT INTO sale (id, item, amount) VALUES (1, 1, 1.0)"}, {mode: "script"},
		{sql: "INSERT INTO sale (id, item, amount) VALUES (2, 1, 1.00)"}, {mode: "script"},
		{sql: "DELETE FROM sale WHERE id = 1"}, {mode: "script"},
	}}
	var cases []testCase
	for i, sql := range []string{
		"SELECT amount::text FROM (SELECT DISTINCT amount FROM sale) s",
		"SELECT amount::text FROM (SELECT amount FROM sale UNION SELECT price FROM item) s",
		"SELECT amount::text, max(item) FROM sale GROUP BY sale.amount",
		"SELECT coalesce(amount::text, '') FROM (SELECT DISTINCT amount FROM sale) s",
		"SELECT amount, max(item) FROM sale GROUP BY amount",
	} {
		cases = append(cases, testCase{name: fmt.Sprint("q", i), sql: sql, strategies: []manifest.Strategy{groups, compare}})
	}
	for name, o := range play(t, h, cases) {
		if o.fault != "" {
			t.Errorf("%s: %s: %s", name, o.fault, o.detail)
		}
	}
}
