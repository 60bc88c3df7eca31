package plan

import (
	"slices"
	"strconv"

	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/templates"
)

const (
	maxIndexColumns = 32
	// A change to 1% of the source's rows updates about as many of a target's, but
	// several times as many of its groups.
	rowsFillFactor, groupsFillFactor = 96, 85
)

// planTables lays out the target and the work tables. wanted holds the user's indexes.
func (b *planner) planTables(wanted [][]int) {
	b.Table.Indexes, b.Table.Published = b.targetIndexes(b.unit(), wanted), true
	if b.Table.FillFactor = rowsFillFactor; b.Strategy == manifest.Sums || b.Strategy == manifest.Groups {
		b.Table.FillFactor = groupsFillFactor
	}
	b.Lock = b.workTable("lock")
	b.Fresh = Table{Name: b.workTable("fresh"), Columns: b.Table.Columns, Indexes: b.Table.Indexes, FillFactor: b.Table.FillFactor}
	b.Stage = Table{Name: b.workTable("stage"), Columns: b.Table.Columns, Unlogged: true}
	b.FullMerge, b.DeltaMerge = b.merge(b.Fresh), b.merge(b.Stage)
	if b.Delta != nil {
		b.DeltaMerge.Stale = b.Delta.Stale
		b.planDeltaTables()
	}
	b.WorkTables = append(b.WorkTables, b.Stage)
}

// unit returns the target's columns that name a delta's unit.
func (b *planner) unit() []int {
	if b.Delta == nil {
		return nil
	}
	return indexesOf(b.Table.Columns, namesAt(b.facts.Columns, b.Delta.Unit))
}

func (b *planner) planDeltaTables() {
	stage := func(name query.Name, columns []query.Column, more ...query.Column) {
		b.WorkTables = append(b.WorkTables, Table{Name: name, Columns: slices.Concat(columns, more), Unlogged: true})
	}
	for _, changes := range b.Delta.Changes {
		stage(changes.Name, changes.Stored(), query.Column{Name: changes.Sign, Type: "smallint"})
	}
	for _, stash := range b.Delta.Stashes {
		stage(stash.Name, stash.Stored())
	}
	units := b.Delta.Units
	stage(units.Name, units.Stored(), query.Column{Name: units.Number, Type: "bigint"})
	b.UnitNames = namesOf(units.Columns)
	if sums := b.Sums; sums != nil {
		stage(sums.Parts, sums.Columns)
		b.WorkTables = append(b.WorkTables, Table{
			Name: sums.State, Columns: sums.Columns, Indexes: b.finder("state_unit", sums.Unit), Published: true, FillFactor: 100,
		})
	} else if b.PackageSize != nil && *b.PackageSize > 0 {
		b.UnitIndex = &struct{ Name query.Name }{b.workTable("unit_numbers")}
	}
}

func (b *planner) targetIndexes(unit []int, wanted [][]int) (indexes []Index) {
	columns := b.Table.Columns
	inUnit := func(out int) bool { return slices.Contains(unit, out) }
	// The key's index also finds a unit, if it starts with the unit's columns.
	key := slices.Clone(b.key)
	slices.SortStableFunc(key, func(x, y int) int { return rank(inUnit(y)) - rank(inUnit(x)) })
	if !b.indexesKey() {
		key = nil
	}
	if len(key) > 0 {
		indexes = append(indexes, Index{Name: templates.ObjectName(b.Name, "key"), Columns: namesAt(columns, key), Unique: true})
	}
	if len(key) == 0 || !inUnit(key[0]) {
		unitColumns := make([]query.Column, len(unit))
		for i, out := range unit {
			unitColumns[i] = columns[out]
		}
		indexes = append(indexes, b.finder("unit", unitColumns)...)
	}
	for i, outs := range wanted {
		index := Index{Name: templates.ObjectName(b.Name, "index_"+strconv.Itoa(i+1)), Columns: namesAt(columns, outs)}
		if !slices.ContainsFunc(indexes, func(other Index) bool { return !other.Hash && slices.Equal(other.Columns, index.Columns) }) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// indexesKey reports whether the key gets a unique index. One that is only the
// whole row of a DISTINCT may be longer than an index takes.
func (b *planner) indexesKey() bool {
	wide := slices.ContainsFunc(b.key, func(out int) bool { return !b.Table.Columns[out].Narrow })
	return len(b.key) <= maxIndexColumns && (b.DeclaredKey || !wide || b.deriver == nil || !b.deriver.Model.Root.Distinct)
}

// finder returns an index that finds rows by these columns and takes any value.
func (b *planner) finder(role string, columns []query.Column) []Index {
	const enough = 4
	index := Index{Name: templates.ObjectName(b.Name, role)}
	for _, column := range columns {
		if column.Narrow && len(index.Columns) < enough {
			index.Columns = append(index.Columns, column.Name)
		}
	}
	if i := slices.IndexFunc(columns, hashable); index.Columns == nil && i >= 0 {
		index.Columns, index.Hash = []string{columns[i].Name}, true
	}
	if index.Columns == nil {
		return nil
	}
	return []Index{index}
}

func hashable(column query.Column) bool {
	return column.Builtin && (column.Exact || column.Type == "jsonb")
}

func rank(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (b *planner) merge(from Table) Merge {
	names := namesOf(b.Table.Columns)
	merge := Merge{
		Target: b.Table.Name, From: from.Name, Columns: names, Stale: [][]string{nil},
		Wanted: derive.FreeName("wanted", names), Image: derive.FreeName("image", names), Copy: derive.FreeName("copy", names),
	}
	for _, out := range b.key {
		merge.Match = append(merge.Match, derive.Equal("old", "new", b.Table.Columns[out]))
	}
	return merge
}
