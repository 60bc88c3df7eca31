package plan

import (
	"slices"

	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// History keeps the versions of the target's rows.
type History struct {
	// Track names the columns in which a change makes a new version.
	Track []string
	// Versioned is a name that no column has.
	Versioned string
}

const isCurrent = "valid_to IS NULL"

var validity = []query.Column{
	{Name: "valid_from", Type: "timestamp with time zone", NotNull: true, Builtin: true, Exact: true, Comparable: true, Narrow: true},
	{Name: "valid_to", Type: "timestamp with time zone", Builtin: true, Exact: true, Comparable: true, Narrow: true},
}

// IsCurrent is the condition that a version has not been closed.
func (*History) IsCurrent() string { return isCurrent }

func (b *planner) planHistory(wanted [][]int) {
	setting, names := b.definition.History, namesOf(b.Table.Columns)
	if len(b.key) == 0 {
		b.faults = append(b.faults, setting.At.Errorf("history needs a key, to tell which row a version belongs to").
			WithHint("none can be inferred, so declare one: key: [customer_id]"))
	}
	for _, column := range validity {
		if slices.Contains(names, column.Name) {
			b.faults = append(b.faults, setting.At.Errorf("history adds column %s, which this load has already", column.Name).WithHint("rename it with AS"))
		}
	}
	b.History = &History{Versioned: derive.FreeName("versioned", names)}
	for _, tracked := range setting.Track {
		if out := b.findColumn(b.Table.Columns, tracked, "the SELECT"); out >= 0 {
			b.History.Track = append(b.History.Track, names[out])
		}
	}
	if setting.Track == nil {
		b.History.Track = names
	}
	b.TargetKind, b.Current = manifest.HistoryTarget, b.Current+" WHERE "+isCurrent
	b.FullMerge.History, b.DeltaMerge.History = b.History, b.History
	b.Table.Indexes = b.historyIndexes(wanted)
	b.Table.Columns = slices.Concat(b.Table.Columns, validity)
}

// historyIndexes keeps closed versions out of the indexes by which a delta finds
// rows. The user's, and one that finds a key's versions, hold them all.
func (b *planner) historyIndexes(wanted [][]int) (indexes []Index) {
	for _, index := range b.targetIndexes(b.unit(), nil) {
		if index.Unique && len(index.Columns) < maxIndexColumns {
			indexes = append(indexes, Index{Columns: append(slices.Clone(b.Key), validity[0].Name)})
		}
		index.Unique, index.Where = false, isCurrent
		indexes = append(indexes, index)
	}
	for _, outs := range wanted {
		columns := namesAt(b.Table.Columns, outs)
		if !slices.ContainsFunc(indexes, func(other Index) bool { return other.Where == "" && slices.Equal(other.Columns, columns) }) {
			indexes = append(indexes, Index{Columns: columns})
		}
	}
	return indexes
}
