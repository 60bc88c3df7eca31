package migrate

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/dump"
	"github.com/penstock-sql/penstock/runtime/job"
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
	Populated                        map[uint32]string
	LargeObjects                     bool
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
	// addresses name the needed entries that have a catalog row, in their order.
	addressed []*dump.Entry
	addresses json.RawMessage
	// types is the result of types.sql for those that are needed.
	types map[string][]string
}

func (m *Migration) sourceSchema(ctx context.Context) (*sourceSchema, error) {
	source := &sourceSchema{chosen: map[*dump.Entry]bool{}, needed: map[*dump.Entry]bool{}, keys: map[uint32]shape.ForeignKey{}}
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

// fate is what becomes of an entry in the target.
type fate int

const (
	absent fate = iota
	present
	created
)

// lacking returns the steps that make what the target lacks, each stage's in order.
func (m *Migration) lacking(ctx context.Context, s *session.Session, source *sourceSchema) (steps []step, findings job.Findings, err error) {
	fates, err := source.existing(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	if findings, err = source.typeDifferences(ctx, s); err != nil {
		return nil, nil, err
	}
	stages := map[*dump.Entry]stage{}
	for _, entry := range source.entries {
		is := func(wanted fate) int {
			return slices.IndexFunc(entry.Needs, func(need *dump.Entry) bool { return fates[need] == wanted })
		}
		switch {
		case fates[entry] == present, entry.Class != 0 && !source.needed[entry], entry.Type == "TABLE" && !source.chosen[entry]:
			continue
		case entry.Class == 0 && (is(created) < 0 || is(absent) >= 0): // a grant or comment goes with its object
			continue
		case is(absent) >= 0 && entry.Type == "TABLE":
			findings.Addf("%s needs %s, which neither moves nor is in the target", label(entry), label(entry.Needs[is(absent)]))
			continue
		case is(absent) >= 0:
			if source.chosen[entry] {
				m.notef("%s is left out: it needs %s, which neither moves nor is in the target", label(entry), label(entry.Needs[is(absent)]))
			}
			continue
		}
		fates[entry], stages[entry] = created, stageOf[entry.Type]
		for _, need := range entry.Needs {
			if stages[need] > creating {
				stages[entry] = max(stages[entry], stages[need], attaching)
			}
		}
		if key, isKey := source.keys[entry.OID]; isKey && entry.Type == "FK CONSTRAINT" {
			steps = append(steps, keySteps(key, false)...)
		} else {
			steps = append(steps, step{Stage: stages[entry], Object: label(entry), Statements: entry.Statements})
		}
		if view := source.Populated[entry.OID]; view != "" && entry.Type == "MATERIALIZED VIEW" {
			steps = append(steps, step{Stage: refreshing, Object: label(entry), Statements: []string{"REFRESH MATERIALIZED VIEW " + view}})
		}
	}
	return steps, findings, nil
}

func (source *sourceSchema) existing(ctx context.Context, s *session.Session) (map[*dump.Entry]fate, error) {
	if err := s.Query(ctx, "SELECT set_config('penstock.addresses', $1, true)", string(source.addresses)); err != nil {
		return nil, err
	}
	if err := s.Exec(ctx, asDumped, existsSQL); err != nil {
		return nil, err
	}
	var exists []bool
	err := s.Decode(ctx, &exists, "SELECT current_setting('penstock.addresses')")
	fates := map[*dump.Entry]fate{}
	for i, found := range exists {
		if found {
			fates[source.addressed[i]] = present
		}
	}
	return fates, err
}

// typeDifferences judges the types that the target already has.
func (source *sourceSchema) typeDifferences(ctx context.Context, s *session.Session) (findings job.Findings, err error) {
	var types map[string][]string
	err = s.Decode(ctx, &types, typesSQL, nil)
	for _, name := range slices.Sorted(maps.Keys(source.types)) {
		for _, part := range source.types[name] {
			if parts, exists := types[name]; exists && !slices.Contains(parts, part) {
				findings.Addf("the target's type %s lacks %s", name, part)
			}
		}
	}
	return findings, err
}

func label(entry *dump.Entry) string {
	return strings.ToLower(entry.Type) + " " + strings.TrimPrefix(entry.Schema+".", "-.") + entry.Name
}
