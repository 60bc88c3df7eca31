package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Partitioning gives the target a partition for each period of a column.
type Partitioning struct {
	Column, Every string
	// Moment is the column as a timestamp, with or without time zone.
	Moment string
}

// Arrival is a table whose rows are about to enter a partitioned target.
type Arrival struct {
	*Load
	Rows query.Name
}

// Arrival returns such a table.
func (l *Load) Arrival(rows query.Name) Arrival { return Arrival{l, rows} }

func (b *planner) planPartitions() {
	setting := b.definition.Partitioning
	out := b.findColumn(b.Table.Columns, setting.Column, "the SELECT")
	if out < 0 {
		return
	}
	column := b.Table.Columns[out]
	b.Partitioning = &Partitioning{Column: column.Name, Every: string(setting.Every), Moment: query.Ident(column.Name)}
	switch base := cmp.Or(column.Base, column.Type); {
	case base == "date":
		b.Partitioning.Moment += "::timestamp"
	case !strings.HasPrefix(base, "timestamp") || !strings.HasSuffix(base, " time zone"):
		b.faults = append(b.faults, setting.Column.At.Errorf("column %s is a %s, not a date or a timestamp", column.Name, column.Type))
	}
	b.TargetKind, b.Table.PartitionBy = manifest.PartitionedTarget, column.Name
	b.FullMerge.Partitioned, b.DeltaMerge.Partitioned = true, true
	for i, index := range b.Table.Indexes {
		b.Table.Indexes[i].Unique = index.Unique && slices.Contains(index.Columns, column.Name)
	}
	// Adding to a total could move its row to a partition that is not there yet.
	if b.Sums != nil && !slices.Contains(b.Delta.Unit, out) {
		b.Sums.Direct = nil
	}
}
