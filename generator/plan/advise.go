package plan

import (
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/query"
)

// advise names each index that the delta lacks, and what else makes the result unrepeatable.
func (b *planner) advise() {
	for _, unstable := range b.facts.Unstable {
		if !unstable.UserFunction {
			b.Warnings = append(b.Warnings, unstable.What+" can make the result differ from run to run")
		}
	}
	if b.Delta == nil {
		return
	}
	lookups := b.Delta.Lookups
	if b.Timestamped {
		table := b.session.Table(b.poll.Table)
		lookups = append(lookups, derive.Lookup{Table: table, Columns: indexesOf(table.Columns, []string{b.poll.Column})})
	}
	advised := map[*query.Table][]int{}
	for _, lookup := range lookups {
		table := lookup.Table
		indexed := slices.Concat(table.Indexed, advised[table])
		if slices.ContainsFunc(lookup.Columns, func(index int) bool { return slices.Contains(indexed, index) }) {
			continue
		}
		advised[table] = append(advised[table], lookup.Columns[0])
		b.Advice = append(b.Advice, fmt.Sprintf("a delta may have to scan %s; to avoid that: CREATE INDEX ON %[1]s (%s);",
			table.Name, query.Idents(namesAt(table.Columns, lookup.Columns))))
	}
}
