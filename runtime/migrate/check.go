package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// survey is what the checks learn. Making it changes nothing.
type survey struct {
	findings job.Findings
	// schema is nil where the source could not be read.
	schema *sourceSchema
	steps  []step
	source []shape.Table
	// occupied and shared are by table, for those that the target has.
	occupied, shared map[string]bool
}

func (v *survey) add(side string, findings []string) {
	for _, finding := range findings {
		v.findings.Addf("%s: %s", side, finding)
	}
}

func (m *Migration) survey(ctx context.Context, current *state, replace bool) (v *survey, err error) {
	m.step("check")
	v = &survey{occupied: map[string]bool{}, shared: map[string]bool{}}
	if err := m.peek(ctx, m.Source, func(s *session.Session) error { return m.checkSource(ctx, s, v) }); err != nil {
		return nil, err
	}
	if v.schema, err = m.sourceSchema(ctx); err != nil {
		v.schema = nil
		v.findings.Addf("source: its schema cannot be dumped: %v", err)
	} else if v.add("source", v.schema.Unreadable); v.schema.LargeObjects {
		m.notef("the source has large objects, which do not move")
	}
	return v, m.peek(ctx, m.Target, func(s *session.Session) error {
		if err := m.checkTarget(ctx, s, v, current, replace); err != nil || v.schema == nil {
			return err
		}
		return m.rehearseSchema(ctx, s, v, current)
	})
}

const hiddenRowsSQL = `
SELECT json_agg(format('row security hides rows of %s from %I: ALTER TABLE %1$s NO FORCE ROW LEVEL SECURITY, or use a role with BYPASSRLS', c.oid::regclass, current_user))
FROM jsonb_to_recordset($1) wanted (schema text, "table" text) JOIN pg_namespace n ON nspname = wanted.schema
JOIN pg_class c ON (relnamespace, relname) = (n.oid, wanted."table") WHERE relforcerowsecurity AND row_security_active(c.oid)`

// checkAccess reports whether the role can work on the tables.
func (m *Migration) checkAccess(ctx context.Context, s *session.Session, v *survey, side string) (bool, error) {
	lacks, err := job.Lacks(ctx, s, m.job.Tables)
	if err != nil {
		return false, err
	}
	var hidden []string
	err = s.Decode(ctx, &hidden, hiddenRowsSQL, m.job.Tables)
	v.add(side, slices.Concat(lacks, hidden))
	return lacks == nil && hidden == nil, err
}

func (m *Migration) checkSource(ctx context.Context, s *session.Session, v *survey) error {
	if err := m.connected(ctx, m.Target, func(target *session.Session) error {
		same, err := s.SameDatabase(ctx, target)
		if same && err == nil {
			err = fmt.Errorf("connection %s is the migration's own target", m.job.From)
		}
		return err
	}); err != nil {
		return err
	}
	if _, err := m.checkAccess(ctx, s, v, "source"); err != nil {
		return err
	}
	differences, err := m.sourceDifferences(ctx, s)
	if v.findings = append(v.findings, differences...); err != nil {
		return err
	}
	if v.source, err = shape.Tables(ctx, s.Conn.Conn(), m.job.Kind, m.job.Patterns); err != nil {
		return err
	}
	if slices.ContainsFunc(m.tables, func(t *table) bool { return t.Mode == manifest.ByTimestamp }) {
		if err := s.Exec(ctx, `SELECT quote_ident(current_user) AS role, EXISTS (SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND usesysid IS NOT NULL AND query = '<insufficient privilege>') AS blind`); err != nil {
			return err
		}
		if s.Is("blind") {
			v.findings.Addf("source: mode timestamp must see when every open transaction began: GRANT pg_read_all_stats TO %s;", s.Variables["role"])
		}
	}
	return nil
}

func (m *Migration) checkTarget(ctx context.Context, s *session.Session, v *survey, current *state, replace bool) error {
	readable, err := m.checkAccess(ctx, s, v, "target")
	if err != nil {
		return err
	}
	tables, err := shape.Tables(ctx, s.Conn.Conn(), m.job.Kind, m.job.Patterns)
	if err != nil {
		return err
	}
	for _, t := range m.tables {
		found := shape.Find(tables, t.Schema, t.Table)
		if found == nil {
			continue
		}
		differences := append(found.ColumnDifferences(t.JobTable), stricter(t, found, shape.Find(v.source, t.Schema, t.Table))...)
		v.add("the target differs", differences)
		if differences != nil || !readable {
			continue
		}
		if err := s.Run(ctx, t.script, "survey"); err != nil {
			return t.blame(err)
		}
		v.occupied[t.Name], v.shared[t.Name] = s.Is("occupied"), s.Is("shared")
		switch known, begun := current.Tables[t.Name]; {
		case begun && known.Scope != t.scope():
			v.findings.Addf("where or protect of %s has changed since it was copied; run `penstock migrate %s abort` first", t.Name, m.job.Name)
		case !begun && !replace && v.occupied[t.Name]:
			v.findings.Addf("target: %s already holds rows in the migration's scope; --replace clears them", t.Name)
		}
	}
	if !readable {
		return nil
	}
	keys, err := shape.ForeignKeys(ctx, s, m.names()...)
	for _, key := range keys {
		if key.Grant != "" {
			v.findings.Addf("target: %s must be dropped until the downtime, which takes its table's owner: %s", key.Object, key.Grant)
		}
	}
	return err
}

func (t *table) scope() string { return t.Where + "\n" + t.Protect }

// stricter names the target's columns that would refuse the source's NULL.
func stricter(t *table, target, source *shape.Table) (differences []string) {
	for _, column := range target.Columns {
		if source != nil && column.NotNull && slices.ContainsFunc(source.Columns, func(c shape.Column) bool { return c.Name == column.Name && !c.NotNull }) {
			differences = append(differences, fmt.Sprintf("%s has NOT NULL on column %s, and the source has not", t.Name, column.Name))
		}
	}
	return differences
}

var forbiddenSchema = regexp.MustCompile(`permission denied for schema (.*) \(SQLSTATE`)

// rehearseSchema lets PostgreSQL judge the types, extensions and rights that the
// DDL needs. The caller rolls it back.
func (m *Migration) rehearseSchema(ctx context.Context, s *session.Session, v *survey, current *state) error {
	var short *shortfall
	if err := s.Attempt(ctx, func() (err error) {
		short, err = m.lacking(ctx, s, v.schema)
		return err
	}); err != nil {
		return err
	}
	v.steps = short.steps
	v.add("target", short.findings)
	for _, name := range short.differing {
		if current.Phase == NotStarted { // later, the two may only print what Init made differently
			m.notef("the target keeps its own %s, which differs from the source's", name)
		}
	}
	stages := []stage{creating}
	if !slices.Contains(slices.Concat(slices.Collect(maps.Values(v.occupied)), slices.Collect(maps.Values(v.shared))), true) {
		stages = append(stages, indexing, attaching, switching) // on empty tables they cost nothing
	}
	causes, failed := map[string]bool{}, len(v.findings) > 0
	for _, next := range inStages(v.steps, stages...) {
		err := m.run(ctx, s, next)
		state := session.State(err)
		if err != nil && (state == "" || ctx.Err() != nil) {
			return errors.Join(err, ctx.Err())
		}
		// What is missing after a failure is taken for its consequence. Rows that are in
		// the way of a new partition are cleared first.
		if err == nil || state == "23514" && next.Stage == creating || failed && slices.Contains([]string{"42P01", "42703", "42704", "42830", "42883", "3F000"}, state) {
			continue
		}
		cause := strings.ReplaceAll(session.Describe(err), "\n", " ")
		if match := forbiddenSchema.FindStringSubmatch(err.Error()); match != nil {
			cause += fmt.Sprintf(": GRANT USAGE, CREATE ON SCHEMA %s TO %s;", match[1], s.Conn.Conn().Config().User)
		}
		if failed = true; !causes[cause] {
			causes[cause] = true
			v.findings.Addf("target: cannot create %s: %s", next.Object, cause)
		}
	}
	return nil
}
