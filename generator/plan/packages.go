package plan

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

const defaultTransactions = 10_000

// resolveTransaction finds the semantic group among the columns of the sources.
func (b *planner) resolveTransaction() {
	if b.definition.Group == nil {
		b.faults = append(b.faults, b.definition.Packaged.At.Errorf("commit: package needs a semantic_group").
			WithHint("name the source columns that identify a transaction, such as [receipt_id]"))
	}
	var columns []query.Column
	for _, relation := range b.baseTables() {
		columns = append(columns, relation.Columns...)
	}
	for _, setting := range b.definition.Group {
		if index := b.findColumn(columns, setting, "what this load reads"); index >= 0 {
			b.transaction = append(b.transaction, columns[index].Name)
		}
	}
}

// planPackages lays out the staging of a load that commits by package.
func (b *planner) planPackages() {
	if !b.Packaged {
		return
	}
	if b.Sums == nil {
		b.faults = append(b.faults, b.definition.Packaged.At.Errorf("commit: package needs strategy sums, and this load's is %s: %s", b.Strategy, b.Reason))
		return
	}
	if b.TransactionsAPackage = defaultTransactions; b.PackageSize != nil {
		b.TransactionsAPackage = *b.PackageSize
	}
	contributions := b.Sums.Contributions
	b.Contributions, b.ContributionIndex = b.workTable("contributions"), contributions.Package
	b.WorkTables = append(b.WorkTables, Table{
		Name: b.Contributions, Published: true, Columns: slices.Concat([]query.Column{{Name: contributions.Package, Type: "integer"}}, b.Sums.Columns),
	})
	for _, relation := range b.facts.Relations {
		for i, source := range contributions.Source {
			if relation.Table == source {
				relation.Used = append(relation.Used, contributions.Columns[i])
			}
		}
	}
}
