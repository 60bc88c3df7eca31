package catalog

import (
	_ "embed"
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

//go:embed relation.sql
var relationSQL string

// Kind is pg_class.relkind, except that an unlogged table has its own.
type Kind string

// The kinds that Penstock tells apart.
const (
	Plain        Kind = "r"
	Partitioned  Kind = "p"
	View         Kind = "v"
	Unlogged     Kind = "u"
	Materialized Kind = "m"
	Foreign      Kind = "f"
)

// Relation is a table or view that a SELECT reads, itself or through views.
type Relation struct {
	*query.Table
	Kind Kind
	// Direct is set where the SELECT itself names it; Visible, where the search
	// path finds it.
	Direct, Visible bool
	// Used names the columns that are read.
	Used []string
}

// Table finds a relation that the probed SELECT reads, or returns nil.
func (s *Session) Table(name query.Name) *query.Table {
	if standIn, found := s.standIns[name]; found {
		return s.declared[standIn]
	}
	if relation := s.relations[name]; relation != nil {
		return relation.Table
	}
	return nil
}

func (s *Session) relation(oid uint32) (*Relation, error) {
	r := &Relation{Table: &query.Table{}}
	err := s.tx.QueryRow(s.ctx, relationSQL, oid).
		Scan(&r.Name.Schema, &r.Name.Table, &r.Kind, &r.Tree, &r.Visible, &r.Keys, &r.Indexed)
	if err != nil {
		return nil, err
	}
	if declared := s.declared[r.Name]; declared != nil {
		if declared.View != "" {
			return &Relation{Table: declared, Kind: View}, nil
		}
		return &Relation{Table: declared, Kind: Plain}, nil
	}
	if r.Columns, err = s.columns(oid); err != nil {
		return nil, err
	}
	if r.Kind == View {
		if r.View, err = s.viewText(oid); err != nil {
			return nil, err
		}
	}
	// A view's text is qualified where the search path needs it, as the user's is.
	s.relations[r.Name] = r
	if r.Visible {
		s.relations[query.Name{Table: r.Name.Table}] = r
	}
	return r, nil
}

func (s *Session) viewText(oid uint32) (text string, err error) {
	err = s.tx.QueryRow(s.ctx, "SELECT btrim(pg_get_viewdef($1::oid), '; ')", oid).Scan(&text)
	return text, err
}

// Column returns the index of the column of that name, or -1.
func (r *Relation) Column(name string) int {
	return slices.IndexFunc(r.Columns, func(c query.Column) bool { return c.Name == name })
}
