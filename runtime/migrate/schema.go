package migrate

import (
	"context"
	_ "embed"
	"encoding/json"

	"github.com/penstock-sql/penstock/runtime/dump"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

var (
	//go:embed objects.sql
	objectsSQL string
	//go:embed exists.sql
	existsSQL string
	//go:embed types.sql
	typesSQL string
)

// asDumped are the settings under which pg_dump's SQL holds.
const asDumped = "SET LOCAL search_path = ''; SET LOCAL check_function_bodies = off"

// inventory is the result of objects.sql.
type inventory struct {
	Objects                          []dump.Object
	Sequences, Unreadable, Forbidden []string
	// Unsecured names the tables without row security.
	Unsecured         []string
	Populated, Tables map[uint32]string
	// Unattached is set where a partitioned index lacks one of its parts.
	Unattached, LargeObjects bool
	Major                    int
}

func (m *Migration) inventory(ctx context.Context, s *session.Session) (found inventory, err error) {
	schemas := []string{}
	for _, pattern := range m.job.Patterns {
		if pattern.Table == manifest.AnyName {
			schemas = append(schemas, pattern.Schema)
		}
	}
	if err := s.Exec(ctx, asDumped); err != nil {
		return found, err
	}
	err = s.Decode(ctx, &found, objectsSQL, m.names(), schemas)
	return found, err
}

// sourceSchema is the source's DDL, as far as the migration needs it.
type sourceSchema struct {
	inventory
	entries []*dump.Entry
	// chosen holds what moves, and needed adds what that refers to.
	chosen, needed map[*dump.Entry]bool
	keys           map[uint32]shape.ForeignKey
	// indexes are by the oid of their constraint.
	indexes     map[uint32]shape.Index
	definitions map[string]definition
	partitions  map[string][]string
	// addresses name the needed entries that have a catalog row, in their order.
	addressed []*dump.Entry
	addresses json.RawMessage
	// types is the result of types.sql for those that are needed.
	types map[string][]string
}

func (m *Migration) sourceSchema(ctx context.Context) (*sourceSchema, error) {
	source := &sourceSchema{chosen: map[*dump.Entry]bool{}, needed: map[*dump.Entry]bool{}, keys: map[uint32]shape.ForeignKey{}, indexes: map[uint32]shape.Index{}}
	return source, m.peek(ctx, m.Source, func(s *session.Session) (err error) {
		if source.inventory, err = m.inventory(ctx, s); err != nil {
			return err
		}
		keys, err := shape.ForeignKeys(ctx, s, m.names()...)
		if err != nil {
			return err
		}
		for _, key := range keys {
			source.keys[key.OID] = key
		}
		indexes, err := shape.Indexes(ctx, s, m.names()...)
		if err != nil {
			return err
		}
		for _, index := range indexes {
			source.indexes[index.Constraint] = index
		}
		if source.definitions, err = definitions(ctx, s, source.Objects, source.Major); err != nil {
			return err
		}
		if source.partitions, err = m.partitions(ctx, s); err != nil {
			return err
		}
		// pg_dump could queue behind DDL that waits for this transaction.
		if err := s.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		var args []string
		for _, table := range source.Forbidden {
			args = append(args, "--exclude-table="+table)
		}
		archive, err := dump.Schema(ctx, m.Dump, args...)
		if err != nil {
			return err
		}
		if source.entries, err = archive.Entries(ctx); err != nil {
			return err
		}
		objects, types := source.choose(), []uint32{}
		for _, entry := range source.addressed {
			if entry.Type == "TYPE" || entry.Type == "DOMAIN" {
				types = append(types, entry.OID)
			}
		}
		if err := s.Exec(ctx, "BEGIN", asDumped); err != nil {
			return err
		}
		if err := s.Decode(ctx, &source.types, typesSQL, types); err != nil {
			return err
		}
		return s.Decode(ctx, &source.addresses, `SELECT coalesce(json_agg(a ORDER BY n), '[]')
			FROM jsonb_array_elements($1) WITH ORDINALITY o (o, n), pg_identify_object_as_address((o ->> 'class')::oid, (o ->> 'oid')::oid, 0) a`, objects)
	})
}

// choose marks the entries, and returns the objects of those that need an address.
func (source *sourceSchema) choose() []dump.Object {
	moving, objects := map[dump.Object]bool{}, []dump.Object{}
	for _, object := range source.Objects {
		moving[object] = true
	}
	var need func(*dump.Entry)
	need = func(entry *dump.Entry) {
		if !source.needed[entry] {
			source.needed[entry] = true
			for _, next := range entry.Needs {
				if entry.Type != "TABLE" || moving[entry.Object] {
					need(next)
				}
			}
		}
	}
	for _, entry := range source.entries {
		if source.chosen[entry] = moving[entry.Object]; source.chosen[entry] {
			need(entry)
		}
	}
	for _, entry := range source.entries {
		if source.needed[entry] && entry.Class != 0 {
			source.addressed, objects = append(source.addressed, entry), append(objects, entry.Object)
		}
	}
	return objects
}
