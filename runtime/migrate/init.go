package migrate

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Permits let Init do what could destroy the target's own data.
type Permits struct {
	// Replace clears the rows that it has in the scope.
	Replace bool
	// Again begins anew a migration that is done.
	Again bool
}

// Init checks both databases, creates what the target lacks, starts capture, copies
// the tables that have a delta mode, and builds their indexes. Run again, it does
// only what remains.
func (m *Migration) Init(ctx context.Context, allowed Permits) error {
	return m.command(ctx, func(current *state) error {
		current, err := m.forInit(current, allowed)
		if err != nil {
			return err
		}
		v, err := m.survey(ctx, current, allowed.Replace)
		if err != nil {
			return err
		} else if v.findings != nil {
			return v.findings
		}
		if err := m.connected(ctx, m.Target, func(s *session.Session) error { return job.Install(ctx, s, m.project) }); err != nil {
			return err
		}
		if err := m.installInSource(ctx); err != nil {
			return err
		}
		_, err = m.logged(ctx, InitKind, 0, func(request *Request) error { return m.initialize(ctx, current, v, request) })
		return err
	})
}

// forInit returns the state that Init builds on. A migration that is done has none.
func (m *Migration) forInit(current *state, allowed Permits) (*state, error) {
	switch current.Phase {
	case Switched:
		return nil, fmt.Errorf("the downtime of %s is over; run `penstock migrate %[1]s final` to finish", m.job.Name)
	case Done:
		if !allowed.Again {
			return nil, fmt.Errorf("migration %s is done, so its target may be in use; --again begins it anew, and with --replace deletes all that was written there since", m.job.Name)
		}
		return &state{Phase: NotStarted}, nil
	default:
		return current, nil
	}
}

func (m *Migration) initialize(ctx context.Context, before *state, v *survey, request *Request) error {
	m.step("schema")
	if err := m.write(ctx, func(s *session.Session) error { return m.register(ctx, s, before, v) }); err != nil {
		return err
	}
	m.step("capture")
	if err := m.startCapture(ctx); err != nil {
		return err
	}
	if err := m.releaseCapture(ctx, m.captured()); err != nil {
		return err
	}
	current, err := m.state(ctx)
	if err != nil {
		return err
	}
	var due, waiting []*table
	for _, t := range m.tables {
		if t.Mode == manifest.NoDelta && v.occupied[t.Name] {
			waiting = append(waiting, t)
		} else if t.Mode != manifest.NoDelta && current.Tables[t.Name].Pointer == nil {
			due = append(due, t)
		}
	}
	for _, t := range waiting {
		if err := m.write(ctx, func(s *session.Session) error { return m.clear(ctx, s, &copying{table: t}) }); err != nil {
			return t.blame(err)
		}
	}
	if err := m.read(ctx, current, request, func(sn *snapshot) error { return sn.copy(ctx, due) }); err != nil {
		return err
	}
	if err := m.buildIndexes(ctx); err != nil {
		return err
	}
	return m.write(ctx, func(s *session.Session) error { return m.setPhase(ctx, s, Following) })
}

// register opens the migration, and begins anew each table whose definition has changed.
func (m *Migration) register(ctx context.Context, s *session.Session, before *state, v *survey) error {
	if before.Phase == NotStarted {
		if err := s.Query(ctx, "DELETE FROM penstock.job WHERE name = $1", m.job.Name); err != nil {
			return err
		}
	}
	if err := s.Query(ctx, `INSERT INTO penstock.job (name, kind, definition, phase) VALUES ($1, 'migration', $2, $3)
		ON CONFLICT (name) DO UPDATE SET definition = $2, phase = $3`, m.job.Name, m.job.Definition, string(Copying)); err != nil {
		return err
	}
	var unchanged []string
	for _, t := range m.tables {
		if before.Tables[t.Name].Definition == t.Definition {
			unchanged = append(unchanged, t.Name)
		}
	}
	if err := m.dropWorkTables(ctx, s, unchanged); err != nil {
		return err
	}
	if err := s.Query(ctx, "DELETE FROM penstock.job_table WHERE job = $1 AND work_tables = '{}'", m.job.Name); err != nil {
		return err
	}
	if err := m.extend(ctx, s, v.schema); err != nil {
		return err
	}
	for _, t := range m.tables {
		if slices.Contains(unchanged, t.Name) {
			continue
		}
		if err := s.Query(ctx, "INSERT INTO penstock.job_table (job, name, definition, scope, shared, work_tables) VALUES ($1, $2, $3, $4, $5, '{}')",
			m.job.Name, t.Name, t.Definition, t.scope(), strconv.FormatBool(v.shared[t.Name])); err != nil {
			return err
		}
		if err := s.Run(ctx, t.script, "prepare"); err != nil {
			return t.blame(err)
		}
	}
	return nil
}

// dropWorkTables drops those of all tables but the ones to keep.
func (m *Migration) dropWorkTables(ctx context.Context, s *session.Session, keep []string) error {
	const theirs = "job = $1::jsonb #>> '{}' AND NOT $2::jsonb ? name"
	var names []string
	if err := s.Decode(ctx, &names, "SELECT json_agg(t) FROM penstock.job_table, unnest(work_tables) t WHERE "+theirs, m.job.Name, keep); err != nil {
		return err
	}
	for _, name := range names {
		if err := s.Query(ctx, "CALL penstock.drop_tables(ARRAY[$1])", name); err != nil {
			return err
		}
	}
	return s.Decode(ctx, nil, "UPDATE penstock.job_table SET work_tables = '{}' WHERE "+theirs, m.job.Name, keep)
}

func (m *Migration) analyze(ctx context.Context, wanted func(*table) bool) error {
	tables := slices.DeleteFunc(slices.Clone(m.tables), func(t *table) bool { return !wanted(t) })
	return m.spread(ctx, "analyze", m.Workers, len(tables), func(ctx context.Context, _ lane, i int) error {
		return m.write(ctx, func(s *session.Session) error { return s.Exec(ctx, "ANALYZE "+tables[i].Name) })
	})
}
