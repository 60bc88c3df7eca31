package migrate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/dump"
	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/session"
)

// fate is what becomes of an entry in the target.
type fate int

const (
	absent fate = iota
	present
	created
)

// shortfall is how the target falls short of the source's schema.
type shortfall struct {
	// steps make what it lacks, each stage's in order.
	steps    []step
	findings job.Findings
	// differing names what it has, but defines in another way.
	differing []string

	source *sourceSchema
	target inventory
	fates  map[*dump.Entry]fate
	stages map[*dump.Entry]stage
	// joining holds new partitions of the target's own tables, and joins the steps that attach them.
	joining map[*dump.Entry]bool
	joins   []step
}

func (m *Migration) lacking(ctx context.Context, s *session.Session, source *sourceSchema) (f *shortfall, err error) {
	f = &shortfall{source: source, stages: map[*dump.Entry]stage{}, joining: map[*dump.Entry]bool{}}
	if f.fates, err = source.existing(ctx, s); err != nil {
		return nil, err
	}
	if f.findings, err = source.typeDifferences(ctx, s); err != nil {
		return nil, err
	}
	if f.target, err = m.inventory(ctx, s); err != nil {
		return nil, err
	}
	for _, entry := range source.entries {
		switch missing := f.need(entry, absent); {
		case f.fates[entry] == present, entry.Class != 0 && !source.needed[entry], entry.Type == "TABLE" && !source.chosen[entry]:
		case missing == nil && entry.Class == 0 && !f.owes(entry):
			f.fates[entry] = present
		case missing == nil:
			f.create(entry)
		case entry.Type == "TABLE":
			f.findings.Addf("%s needs %s, which neither moves nor is in the target", label(entry), label(missing))
		case source.chosen[entry]:
			m.notef("%s is left out: it needs %s, which neither moves nor is in the target", label(entry), label(missing))
		}
		view := source.Populated[entry.OID]
		if view != "" && entry.Type == "MATERIALIZED VIEW" && f.fates[entry] != absent {
			f.steps = append(f.steps, step{Stage: refreshing, Object: label(entry), Statements: []string{"REFRESH MATERIALIZED VIEW " + view}})
		}
	}
	inline, differing, err := source.compareDefinitions(ctx, s, f.target)
	f.steps, f.differing = slices.Concat(f.steps, f.joins, inline), differing
	return f, err
}

// need returns something that an entry needs and that has this fate, or nil.
func (f *shortfall) need(entry *dump.Entry, wanted fate) *dump.Entry {
	if at := slices.IndexFunc(entry.Needs, func(need *dump.Entry) bool { return f.fates[need] == wanted }); at >= 0 {
		return entry.Needs[at]
	}
	return nil
}

// owes reports whether the target lacks an entry that has no catalog row to look for.
// Most, such as a grant or comment, go with their object.
func (f *shortfall) owes(entry *dump.Entry) bool {
	switch {
	case f.need(entry, created) != nil:
		return true
	case entry.Type == "ROW SECURITY":
		return slices.ContainsFunc(entry.Needs, func(table *dump.Entry) bool { return slices.Contains(f.target.Unsecured, f.source.Tables[table.OID]) })
	default:
		return entry.Type == "INDEX ATTACH" && f.target.Unattached
	}
}

func (f *shortfall) create(entry *dump.Entry) {
	next := step{Stage: stageOf[entry.Type], Object: label(entry), Statements: entry.Statements}
	// Attaching a partition would make the indexes that it lacks, under other names.
	if next.Stage == indexing && slices.ContainsFunc(entry.Needs, func(need *dump.Entry) bool { return f.joining[need] }) {
		next.Stage = creating
	}
	for _, need := range entry.Needs {
		if need.Type == "TABLE" && next.Stage == indexing {
			next.Scans = f.source.Tables[need.OID]
		}
		if f.stages[need] > creating {
			next.Stage = max(next.Stage, f.stages[need], attaching)
		}
	}
	key, isKey := f.source.keys[entry.OID]
	index, isIndexed := f.source.indexes[entry.OID]
	switch {
	case entry.Type == "FK CONSTRAINT" && isKey:
		f.steps = append(f.steps, keySteps(key, false)...)
	case entry.Type == "TABLE ATTACH" && f.need(entry, present) != nil:
		f.joining[f.need(entry, created)], f.joins = true, append(f.joins, next)
	case entry.Type == "CONSTRAINT" && isIndexed && next.Stage == indexing && f.need(entry, present) == nil:
		// ADD CONSTRAINT would lock out the table's other index builds while it ran.
		f.steps = append(f.steps, step{Stage: indexing, Object: next.Object, Statements: index.Restore[:1], Scans: next.Scans})
		next.Stage, next.Statements = attaching, slices.Concat(index.Restore[1:2], entry.Statements[1:])
		fallthrough
	default:
		f.steps = append(f.steps, next)
	}
	f.fates[entry], f.stages[entry] = created, next.Stage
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
