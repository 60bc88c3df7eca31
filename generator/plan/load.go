// Package plan chooses a load's key, strategy and split. Its result is plain
// data, from which the templates make the scripts.
package plan

import (
	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/gocode"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Load is all that a load's scripts are made of.
type Load struct {
	manifest.Load
	// Advice says what would make the load cheaper; Warnings, what can make it unrepeatable.
	Advice, Warnings []string

	Path       string
	SearchPath []string
	TimeZone   string
	// Select is the user's text, but for the archives that it reads. TrialSelect is that of debug.sql.
	Select, TrialSelect string
	Split               derive.Split
	// Delta is nil for compare, and Sums for all but sums.
	Delta *derive.Delta
	Sums  *derive.Sums

	// Table is the target. Mark is its comment, by which a later deploy knows it.
	Table, Fresh, Stage Table
	Mark                string
	DeclaredKey         bool
	Lock                query.Name
	// WorkTables leaves out Lock and Fresh.
	WorkTables []Table
	// UnitIndex is set where a delta may have many packages.
	UnitIndex             *struct{ Name query.Name }
	UnitNames             []string
	FullMerge, DeltaMerge Merge

	// Readable lists what the scripts name; Locks, those of them that LOCK takes;
	// Trees, those with partitions or children.
	Readable, Locks, Trees []string
	Captures               []Capture
	Nettings               []Netting
	// Polled is the JSON of the column penstock.load.polled.
	Polled      string
	Timestamped bool
	Assumptions []Assumption

	// FullByUnits is set where a full load's packages are ranges of semantic groups.
	FullByUnits bool
	// Go is nil without a routine, as is Rejects. The judgements and Errors are nil
	// without checks too.
	Go                                            *gocode.Load
	Errors, Rejects                               *Table
	FullJudgement, DeltaJudgement, TrialJudgement *Judgement
	// TrialTables are the temporary tables of debug.sql.
	TrialTables []Table
	// Source is nil where the SELECT runs in the main database.
	Source      *Side
	HoldsTarget bool
	// Under commit: package, Contributions stages parts by package, and is indexed on that column.
	Contributions        query.Name
	ContributionIndex    string
	TransactionsAPackage int64
	// Archived lists the sources whose archives it reads.
	Archived []*Archived
	// Partitioning and History are set for those kinds of target, and Current for both:
	// it selects the rows that equal the SELECT, in its order of columns.
	Partitioning *Partitioning
	History      *History
	Current      string
	// KeySpansUnits is set where only a search of the target can find that a delta repeats a key.
	KeySpansUnits bool
	// Views lists the views that it reads.
	Views []string
	// Outbound is set where the load only follows a job's table.
	Outbound *Outbound
}

// Staging is one way to stage contributions: from Rows, while the load's pointer meets a test.
type Staging struct {
	*Load
	Rows, Pointer string
}

// Staging returns such a way.
func (l *Load) Staging(rows, pointer string) Staging { return Staging{l, rows, pointer} }

// Table is a table to create.
type Table struct {
	Name    query.Name
	Columns []query.Column
	Indexes []Index
	// Unlogged is set for staging. Published is set for a lasting table, which a
	// publication of all tables would refuse to change without a replica identity.
	Unlogged, Published bool
	FillFactor          int
	// PartitionBy names the column by whose ranges it is partitioned.
	PartitionBy string `json:",omitempty"`
}

// Index is an index that Penstock builds and keeps.
type Index struct {
	Name         string
	Columns      []string
	Unique, Hash bool
	// Where is the condition of a partial index.
	Where string `json:",omitempty"`
}

// Merge makes some of the target's rows equal to those of another table.
type Merge struct {
	Target, From query.Name
	Columns      []string
	// Stale is as in derive.Delta. Match pairs old with new, and is empty without a key.
	Stale [][]string
	Match []string
	// Wanted, Image and Copy are names that no column has.
	Wanted, Image, Copy string
	// Partitioned is set where it takes tableoid and ctid to identify a row.
	Partitioned bool
	// History is set where a changed row keeps its old version.
	History *History
}

// Capture is a source's triggers and shadow table.
type Capture struct {
	Load, Source, Shadow string
	Columns              []string
	Tree                 bool
}

// Netting turns a shadow table's rows into a source's net changes.
type Netting struct {
	*derive.Changes
	Load, Shadow string
	// Archived is set where a move to or from the source's archive is no change.
	Archived             bool
	Names, ShadowColumns []string
}

// Poll finds the changed rows of a source without triggers.
type Poll struct {
	Source string `json:"source"`
	Method string `json:"method"`
	Column string `json:"column,omitempty"`

	Load          string     `json:"-"`
	Table, Target query.Name `json:"-"`
	// Key names the source's key, and Outputs the same columns in the target.
	Key, Outputs []string `json:"-"`
	// Errors, if set, is the table of the keys that are held out of the target.
	Errors string `json:"-"`
	// Versioned is set where the target also holds closed versions.
	Versioned bool `json:"-"`
}

// Assumption is a row of penstock.assumption.
type Assumption struct{ Kind, Object, Detail, Value string }

// AsSource returns the target as a load that reads it sees it.
func (l *Load) AsSource() *query.Table {
	table := &query.Table{Name: l.Table.Name, Tree: l.Partitioning != nil}
	if l.IsView() {
		table.View = l.Select
	}
	for _, column := range l.Table.Columns {
		column.NotNull = false
		table.Columns = append(table.Columns, column)
	}
	for _, index := range l.Table.Indexes {
		if index.Where != "" {
			continue
		}
		columns := indexesOf(table.Columns, index.Columns)
		if table.Indexed = append(table.Indexed, columns[0]); index.Unique {
			table.Keys = append(table.Keys, query.Key{Columns: columns, NullsEqual: true})
		}
	}
	return table
}
