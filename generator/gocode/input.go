// Package gocode generates the Go of a project's routines.
package gocode

import (
	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Load is what the Go of one load is made of.
type Load struct {
	// Name is the load's, and Path that of its SELECT.
	Name, Path string
	Routines   []Routine
}

// Routine describes one function and its row types.
type Routine struct {
	Kind     manifest.RoutineKind
	Function string
	// Fields are the columns of the row that it gets. Output is an expert's new row.
	Fields, Output []Field
}

// Field is a column as a routine sees it.
type Field struct {
	// Column.NotNull is set where NULL is proven impossible.
	query.Column
	// Read is set where the field starts with the column's value, and Written where its value is passed on.
	Read, Written bool
	Type          Type
}

// Type is what PostgreSQL says of a column's type.
type Type = catalog.Type
