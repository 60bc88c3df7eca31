// Package project reads and validates a project's definitions. Each value keeps
// its position, so that a later stage can point at what it refuses.
package project

import (
	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// SchemaPath is the DDL of the sources, from the project's folder.
const SchemaPath = "schema.sql"

// Setting is a value and the place where it was written. A default's place is
// the start of the file that it applies to.
type Setting[T any] struct {
	Value T
	At    diag.Position
}

// Table is a name as PostgreSQL stores it: unquoted, its letter case settled.
type Table struct{ Schema, Name string }

// Project is the content of a project's folder, with defaults filled in.
type Project struct {
	Dir        string
	Schema     string
	TimeZone   Setting[string]
	SearchPath []string
	// Workers is 0 when unset.
	Workers int
	// MaxBacklog is 0 when unset.
	MaxBacklog int64
	// Reading holds the limits of an archive job that sets none.
	Reading manifest.Reading
	// SchemaFile is nil without schema.sql.
	SchemaFile   *diag.File
	Connections  map[string]*Connection
	Environments map[string]*Environment
	// Loads are in order of name.
	Loads []*Load
	Jobs  []*Job
	// Inputs equals what the function Inputs returns for the text that was read.
	Inputs map[string]string
}

// Load is one SELECT and its settings. Column names are as they were written.
type Load struct {
	Name   string
	SQL    *diag.File
	Target Setting[Table]
	Key    []Setting[string]
	// Strategy is an assertion; its Value is empty when none is made.
	Strategy Setting[manifest.Strategy]
	Indexes  [][]Setting[string]
	// PackageSize is nil when unset.
	PackageSize *int64
	Schedule    string
	Capture     []Capture
	// Source names the connection on which the SELECT runs; empty means the main database.
	Source Setting[string]
	Group  []Setting[string]
	// Packaged is set by commit: package, under which Group names columns of a source.
	Packaged Setting[bool]
	Routines []Routine
	Checks   []Check
	// Hold is set by on_error: hold.
	Hold        bool
	MaxErrors   int64
	ExtractFrom Setting[manifest.Extraction]
	// View is set by materialize: view. At most one of it, Partitioning and History is set.
	View         Setting[bool]
	Partitioning *Partitioning
	History      *History
}

// Capture says how the changes to one source are found.
type Capture struct {
	// Table's Value is zero for the load's driving table. Its Schema is empty
	// where the search path decides.
	Table  Setting[Table]
	Method Method
	// Column is set for Timestamp.
	Column Setting[string]
}

// Method is a way to find a source's changes.
type Method string

// The methods of capture.
const (
	Trigger   Method = "trigger"
	Scan      Method = "scan"
	Timestamp Method = "timestamp"
)
