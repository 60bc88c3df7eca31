package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/query"
)

// assume lists what the scripts take for granted, as penstock.observe reports it.
func (b *planner) assume() {
	add := func(kind string, object query.Name, detail, value string) {
		b.Assumptions = append(b.Assumptions, Assumption{kind, object.String(), detail, value})
	}
	for _, relation := range b.facts.Relations {
		if relation.Kind == catalog.View {
			add("view", relation.Name, "", relation.View)
		}
		starred := b.starred(relation)
		if starred {
			add("columns", relation.Name, arrayOf(namesOf(relation.Columns)), "all")
		}
		for _, column := range relation.Columns {
			if starred || slices.Contains(relation.Used, column.Name) {
				add("column", relation.Name, column.Name, column.TypeClause())
			}
		}
		// A table that comes earlier in the search path would take this one's place.
		for _, schema := range b.SearchPath[:max(0, slices.Index(b.SearchPath, relation.Name.Schema))] {
			if relation.Visible {
				b.Assumptions = append(b.Assumptions, Assumption{"name", relation.Name.Table, schema, "free"})
			}
		}
	}
	for _, signature := range slices.Concat(b.facts.Immutable, b.checkFunctions) {
		b.Assumptions = append(b.Assumptions, Assumption{"function", signature, "", "IMMUTABLE"})
	}
	if b.deriver != nil {
		for table, keys := range b.deriver.Reliance.Keys {
			for _, key := range keys {
				value := "unique"
				if key.NullsEqual {
					value = "unique, NULL too"
				}
				add("key", table.Name, arrayOf(namesAt(table.Columns, key.Columns)), value)
			}
		}
		for table, indexes := range b.deriver.Reliance.NotNull {
			for _, index := range indexes {
				add("not null", table.Name, table.Columns[index].Name, "present")
			}
		}
	}
	order := func(x, y Assumption) int {
		return cmp.Or(cmp.Compare(x.Object, y.Object), cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Detail, y.Detail))
	}
	slices.SortFunc(b.Assumptions, func(x, y Assumption) int { return cmp.Or(order(x, y), cmp.Compare(y.Value, x.Value)) })
	b.Assumptions = slices.CompactFunc(b.Assumptions, func(x, y Assumption) bool { return order(x, y) == 0 })
}

// starred reports whether a new column of the relation would change the result.
func (b *planner) starred(relation *catalog.Relation) bool {
	if b.deriver != nil && relation.Kind != catalog.View {
		return b.deriver.Model.Starred[relation.Table]
	}
	return relation.Direct && len(relation.Used) == len(relation.Columns)
}

// arrayOf spells names as an array's text.
func arrayOf(names []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + escape.Replace(name) + `"`
	}
	return "{" + strings.Join(quoted, ",") + "}"
}
