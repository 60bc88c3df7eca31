package plan

import (
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/templates"
)

// InPlace reports whether the target is never swapped: a rebuild writes the difference.
func (l *Load) InPlace() bool { return l.Partitioning != nil || l.History != nil }

// planTargetKind turns the plain table that was laid out into a partitioned one or a
// history. The work tables keep the SELECT's columns. wanted holds the user's indexes.
func (b *planner) planTargetKind(wanted [][]int) {
	if b.definition.Partitioning == nil && b.definition.History == nil {
		return
	}
	b.Current = "SELECT " + query.Idents(namesOf(b.Table.Columns)) + " FROM " + b.Target
	// The fresh table is only read once, but its unique index finds a repeated key.
	b.Fresh.Indexes = slices.DeleteFunc(slices.Clone(b.Fresh.Indexes), func(index Index) bool { return !index.Unique })
	// The table outlives the definition that proves a column never NULL.
	b.Table.Columns = slices.Clone(b.Table.Columns)
	for i := range b.Table.Columns {
		b.Table.Columns[i].NotNull = false
	}
	if b.definition.History != nil {
		b.planHistory(wanted)
	} else {
		b.planPartitions()
	}
	for i := range b.Table.Indexes {
		b.Table.Indexes[i].Name = b.nameByShape(b.Table.Indexes[i])
	}
	b.KeySpansUnits = b.DeclaredKey && b.Delta != nil &&
		slices.ContainsFunc(namesAt(b.facts.Columns, b.Delta.Unit), func(name string) bool { return !slices.Contains(b.Key, name) })
}

// nameByShape lets a rebuild tell by its name whether an index is still wanted.
func (b *planner) nameByShape(index Index) string {
	shape := fmt.Sprintf("%q %t %t %s", index.Columns, index.Unique, index.Hash, index.Where)
	return templates.ObjectName(b.Name, "index_"+manifest.Hash(shape)[:8])
}

// Shown returns what must equal the SELECT, as it would stand after FROM.
func (l *Load) Shown() string {
	if l.InPlace() {
		return "(" + l.Current + ")"
	}
	return l.Target
}

// IndexNames lists the names of the table's indexes.
func (t Table) IndexNames() []string {
	names := make([]string, len(t.Indexes))
	for i, index := range t.Indexes {
		names[i] = index.Name
	}
	return names
}

// Only returns the table with that one index.
func (t Table) Only(index Index) Table {
	t.Indexes = []Index{index}
	return t
}
