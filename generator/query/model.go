package query

// Table is what the model needs to know of a relation.
type Table struct {
	Name    Name
	Columns []Column
	Keys    []Key
	// View is the SELECT of a view, and empty for any other relation.
	View string
	// Tree is set for a table with partitions, children or a parent.
	Tree bool
	// Indexed holds the columns with which an index starts.
	Indexed []int
	// Parts, if set, are read in its place.
	Parts []Part
}

// Column is a column of a table or of a result.
type Column struct {
	Name string
	// Type is as format_type spells it; Collation is empty for the type's own.
	Type, Collation string
	// Base is the type under a domain, and empty for any other.
	Base    string
	NotNull bool
	// Builtin is set where the type is PostgreSQL's own.
	Builtin bool
	// Exact is set where equal values are always identical, unlike 1.0 and 1.00.
	Exact bool
	// Array is set for arrays and for domains over them.
	Array bool
	// Comparable is set where values can be sorted; Narrow, where any fits an index.
	Comparable, Narrow bool
	// Opaque is set where a value's text does not always give that value back.
	Opaque bool
}

// Key is a set of columns in which no two rows are equal.
type Key struct {
	Columns []int
	Primary bool
	// NullsEqual is set where that holds for NULL too.
	NullsEqual bool
}

// Function is what the model needs to know of the functions of one name.
type Function struct {
	Aggregate, ReturnsSet, Builtin bool
	// Columns are the names of its OUT parameters, or of its result's fields.
	Columns []string
	// Vague is set where the calls may have other columns than those.
	Vague bool
}

// Catalog answers for the relations and functions that one statement uses.
type Catalog interface {
	// Table returns nil for a name that it does not know.
	Table(Name) *Table
	Function(name string) Function
}

// Model is an analysed statement.
type Model struct {
	Root *Query
	// Tables lists the base tables in the order that the text first names them.
	Tables []*Table
	// Read holds the columns that the statement reads, by table.
	Read map[*Table]map[int]bool
	// Starred holds the tables whose whole list of columns matters, as with *.
	Starred map[*Table]bool
}

// SetOp combines the branches of a query.
type SetOp int

// The kinds of query. Other stands for INTERSECT and EXCEPT.
const (
	Block SetOp = iota
	UnionAll
	Union
	Other
)

// Query is a SELECT block, a VALUES list, or a set operation over Branches.
type Query struct {
	Op       SetOp
	Branches []*Query
	// Names and Outputs describe the result; only a SELECT block has Outputs.
	Names   []string
	Outputs []*Expr
	// Distinct is set for DISTINCT, and for set operations without ALL.
	Distinct bool
	// Limited is set by LIMIT, OFFSET and FETCH; Single by LIMIT 1.
	Limited, Single bool
	// Sorted is set by ORDER BY.
	Sorted bool
	// Outer lists the columns of enclosing queries that this one reads.
	Outer []Col

	// From is nil where there is no FROM clause.
	From  From
	Items []*Item
	// Where is cut at each AND.
	Where []*Expr
	// Grouped is set by GROUP BY, HAVING or an aggregate.
	Grouped bool
	// GroupBy leaves out what ROLLUP, CUBE and GROUPING SETS name.
	GroupBy      []*Expr
	GroupingSets bool
	Having       *Expr
	DistinctOn   []*Expr
	// Windows holds each window's PARTITION BY.
	Windows [][]*Expr
	// Exprs lists every expression of the query, the joins' conditions included.
	Exprs []*Expr
	// Results lists those of a block that are outside its FROM and WHERE clauses.
	Results []*Expr

	span, with, from, where span
	// afterFrom is where a WHERE clause would go.
	afterFrom span
	// afterGroup is the end of the GROUP BY list.
	afterGroup span
	whereIsOr  bool
	joins      []*Join
}

// From is an *Item or a *Join.
type From interface{ Items() []*Item }

// JoinKind says which side of a join keeps its unmatched rows.
type JoinKind string

// The kinds of join. A comma and CROSS JOIN are Inner.
const (
	Inner JoinKind = "INNER"
	Left  JoinKind = "LEFT"
	Right JoinKind = "RIGHT"
	Full  JoinKind = "FULL"
)

// Join combines two parts of a FROM clause.
type Join struct {
	Kind        JoinKind
	Left, Right From
	// On is cut at each AND; USING and NATURAL appear as equalities.
	On []*Expr
	// keyword is the word FULL.
	keyword span
}

// Items lists the items under the join, from left to right.
func (j *Join) Items() []*Item { return append(j.Left.Items(), j.Right.Items()...) }

// Item is one use of a table, of a query (a subquery, view or CTE), or of a function.
type Item struct {
	Table *Table
	Query *Query
	Call  *Expr
	// Columns are the names by which the query knows the item's columns.
	Columns []string
	// Ordinality is the column that numbers a function's rows, or -1.
	Ordinality int
	// Alias is the item's name in its own block; Unique is one that no other
	// item of the statement has.
	Alias, Unique string

	// span covers a relation's name, or a subquery with its parentheses.
	span        span
	aliased     bool
	renamed     []string
	definitions span
	named, cte  bool
	// vague is set for a function whose columns are not all known.
	vague      bool
	cteColumns []string
}

// Items lists the item itself.
func (i *Item) Items() []*Item { return []*Item{i} }

// Outer lists the columns of other items that a lateral or correlated item reads.
func (i *Item) Outer() []Col {
	switch {
	case i.Query != nil:
		return i.Query.Outer
	case i.Call != nil:
		return i.Call.Cols
	}
	return nil
}

// WholeRow is the Index of a reference to an item as a whole.
const WholeRow = -1

// Col is a column of an item.
type Col struct {
	Item  *Item
	Index int
}
