package migrate

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// stage says when a step runs. The numbers are stored.
type stage int

const (
	creating stage = iota
	// indexing and attaching follow the copy.
	indexing
	attaching
	// switching ends the downtime, and the rest follow it.
	switching
	refreshing
	validating
)

// stageOf holds pg_dump's types of entry that must wait.
var stageOf = map[string]stage{
	"CONSTRAINT": indexing, "INDEX": indexing, "INDEX ATTACH": attaching, "STATISTICS": attaching,
	"FK CONSTRAINT": switching, "CHECK CONSTRAINT": switching, "TRIGGER": switching, "RULE": switching, "POLICY": switching, "ROW SECURITY": switching,
}

// step is DDL that the target is owed: a row of penstock.job_step.
type step struct {
	Stage      stage    `json:"stage"`
	Object     string   `json:"object"`
	Statements []string `json:"statements"`
	Scans      string   `json:"scans,omitempty"`
	Lifted     bool     `json:"lifted"`
}

// keySteps adds a foreign key without reading its table, where every supported version allows that.
func keySteps(key shape.ForeignKey, lifted bool) []step {
	add := step{Stage: switching, Object: key.Object, Statements: []string{key.Add, key.Comment}, Lifted: lifted}
	switch {
	case !key.Valid:
	case key.Partitioned:
		add.Scans = key.Table
	default:
		add.Statements[0] += " NOT VALID"
		return []step{add, {Stage: validating, Object: key.Object, Statements: []string{key.Validate}, Lifted: lifted}}
	}
	return []step{add}
}

func inStages(steps []step, stages ...stage) (chosen []step) {
	for _, wanted := range stages {
		for _, candidate := range steps {
			if candidate.Stage == wanted {
				chosen = append(chosen, candidate)
			}
		}
	}
	return chosen
}

// optional matches what may need a role or a right that the target does not have.
var optional = regexp.MustCompile(`^(GRANT |REVOKE |(RE)?SET SESSION AUTHORIZATION|COMMENT ON EXTENSION |ALTER DEFAULT PRIVILEGES |ALTER [^\n]* OWNER TO [^\n]*$)`)

// run takes it for done if the object has come to exist, as an index does on a partition that is attached.
func (m *Migration) run(ctx context.Context, s *session.Session, next step) error {
	err := s.Attempt(ctx, func() error {
		for _, sql := range next.Statements {
			if !optional.MatchString(sql) {
				if err := s.Exec(ctx, sql); err != nil {
					return err
				}
			} else if err := s.Attempt(ctx, func() error { return s.Exec(ctx, sql) }); session.State(err) != "" && ctx.Err() == nil {
				cause, _, _ := strings.Cut(session.Describe(err), "\n")
				m.notef("an owner, grant or comment is left out: %s", cause)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	duplicate := slices.Contains([]string{"42P07", "42710", "42P16"}, session.State(err))
	if err == nil || duplicate && next.Stage != creating && next.Stage != refreshing {
		return nil
	}
	return fmt.Errorf("%s: %w", next.Object, err)
}

// settle runs stored steps in the session's transaction, and forgets them.
func (m *Migration) settle(ctx context.Context, s *session.Session, steps ...step) error {
	if err := s.Exec(ctx, asDumped, "SET LOCAL row_security TO DEFAULT"); err != nil {
		return err
	}
	for _, next := range steps {
		if err := m.run(ctx, s, next); err != nil {
			return err
		}
		if err := s.Query(ctx, "DELETE FROM penstock.job_step WHERE (job, stage, object) = ($1, $2, $3)", m.job.Name, strconv.Itoa(int(next.Stage)), next.Object); err != nil {
			return err
		}
	}
	return nil
}

// settleTogether does that without queueing in front of the writers of tables that others use.
func (m *Migration) settleTogether(ctx context.Context, s *session.Session, current *state, steps []step) error {
	var shared []string
	for _, t := range m.tables {
		if current.Tables[t.Name].Shared && steps != nil {
			shared = append(shared, t.Name)
		}
	}
	if err := job.LockTables(ctx, s, job.NoWriters, shared...); err != nil {
		return err
	}
	return m.settle(ctx, s, steps...)
}

// settleApart commits each step by itself, so that a crash keeps what was built.
func (m *Migration) settleApart(ctx context.Context, name string, workers int, steps []step) error {
	return m.spread(ctx, name, workers, len(steps), func(ctx context.Context, _ lane, i int) (err error) {
		for range 3 {
			if err = m.write(ctx, func(s *session.Session) error { return m.settle(ctx, s, steps[i]) }); session.State(err) != "40P01" {
				break
			}
		}
		return err
	})
}

// extend creates what the target lacks now, and stores the rest.
func (m *Migration) extend(ctx context.Context, s *session.Session, source *sourceSchema) error {
	short, err := m.lacking(ctx, s, source)
	if err != nil {
		return err
	} else if short.findings != nil {
		return short.findings
	}
	if err := m.liftKeys(ctx, s); err != nil {
		return err
	}
	// A default partition may hold rows that belong in a new one.
	grown, err := m.grown(ctx, s, source.partitions)
	if err != nil {
		return err
	}
	for _, t := range grown {
		if err := m.vacate(ctx, s, t); err != nil {
			return t.blame(err)
		}
	}
	if err := m.settle(ctx, s, inStages(short.steps, creating)...); err != nil {
		return err
	}
	return m.owe(ctx, s, slices.DeleteFunc(short.steps, func(next step) bool { return next.Stage == creating }))
}

func (m *Migration) owe(ctx context.Context, s *session.Session, steps []step) error {
	return s.Decode(ctx, nil, `INSERT INTO penstock.job_step (job, stage, object, statements, scans, lifted)
		SELECT $1::jsonb #>> '{}', stage, object, coalesce(statements, '{}'), scans, lifted
		FROM jsonb_populate_recordset(NULL::penstock.job_step, nullif($2::jsonb, 'null')) ON CONFLICT DO NOTHING`, m.job.Name, steps)
}

// liftKeys drops the target's foreign keys until the downtime. They would refuse
// rows whose tables have yet to move, and cascade when a row is replaced.
func (m *Migration) liftKeys(ctx context.Context, s *session.Session) error {
	if err := s.Exec(ctx, asDumped); err != nil {
		return err
	}
	keys, err := shape.ForeignKeys(ctx, s, m.names()...)
	if err != nil || keys == nil {
		return err
	}
	var lifted []step
	var locked, drops []string
	for _, key := range keys {
		m.notef("%s is dropped until the downtime", key.Object)
		lifted, locked, drops = append(lifted, keySteps(key, true)...), append(locked, key.Table, key.References), append(drops, key.Drop)
	}
	if err := job.LockTables(ctx, s, job.NoReaders, locked...); err != nil {
		return err
	}
	if err := s.Exec(ctx, drops...); err != nil {
		return err
	}
	return m.owe(ctx, s, lifted)
}

// partitions names those of each partitioned table.
func (m *Migration) partitions(ctx context.Context, s *session.Session) (found map[string][]string, err error) {
	err = s.Decode(ctx, &found, `
		SELECT json_object_agg(name, ARRAY(SELECT (pg_identify_object(c.tableoid, relid, 0)).identity FROM pg_partition_tree(c.oid)))
		FROM jsonb_array_elements_text($1) name JOIN pg_class c ON c.oid = to_regclass(name) WHERE relkind = 'p'`, m.names())
	return found, err
}

// grown lists the target's tables that lack one of the source's partitions.
func (m *Migration) grown(ctx context.Context, s *session.Session, source map[string][]string) (tables []*table, err error) {
	target, err := m.partitions(ctx, s)
	for _, t := range m.tables {
		if has := target[t.Name]; has != nil && slices.ContainsFunc(source[t.Name], func(name string) bool { return !slices.Contains(has, name) }) {
			tables = append(tables, t)
		}
	}
	return tables, err
}

// buildIndexes runs the stored steps that follow a copy.
func (m *Migration) buildIndexes(ctx context.Context) error {
	current, err := m.state(ctx)
	if err != nil {
		return err
	}
	builds := inStages(current.Steps, indexing)
	if err := m.peek(ctx, m.Target, func(s *session.Session) error { return m.schedule(ctx, s, builds) }); err != nil {
		return err
	}
	if err := m.settleApart(ctx, "index", m.Workers, builds); err != nil {
		return err
	}
	return m.write(ctx, func(s *session.Session) error {
		return m.settleTogether(ctx, s, current, inStages(current.Steps, attaching))
	})
}

// schedule puts the largest builds first. One that has the server's parallel workers
// costs more in all, so they go only to one that would outlast the rest.
func (m *Migration) schedule(ctx context.Context, s *session.Session, builds []step) error {
	var tables []string
	for _, build := range builds {
		if build.Scans != "" {
			tables = append(tables, build.Scans)
		}
	}
	bytes, err := shape.RowBytes(ctx, s.Conn.Conn(), tables)
	var total int64
	for _, table := range tables {
		total += bytes[table]
	}
	slices.SortStableFunc(builds, func(a, b step) int { return cmp.Compare(bytes[b.Scans], bytes[a.Scans]) })
	for i, build := range builds {
		if m.Workers > 1 && bytes[build.Scans]*int64(m.Workers) <= total {
			builds[i].Statements = slices.Insert(build.Statements, 0, "SET LOCAL max_parallel_maintenance_workers = 0")
		}
	}
	return err
}

// converge gives the target what the source has gained since Init.
func (m *Migration) converge(ctx context.Context) error {
	m.step("schema")
	if err := m.peek(ctx, m.Source, func(s *session.Session) error { return m.mustMatch(ctx, s) }); err != nil {
		return err
	}
	source, err := m.sourceSchema(ctx)
	if err != nil {
		return err
	}
	if err := m.write(ctx, func(s *session.Session) error { return m.extend(ctx, s, source) }); err != nil {
		return err
	}
	return m.buildIndexes(ctx)
}
