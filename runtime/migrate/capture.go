package migrate

import (
	"context"
	"slices"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// captured lists the tables that have triggers.
func (m *Migration) captured() []string {
	names := []string{}
	for _, t := range m.tables {
		if t.Mode == manifest.ByTrigger {
			names = append(names, t.Name)
		}
	}
	return names
}

// intactSQL lists the tables whose capture logs the columns that they have now.
const intactSQL = `
SELECT json_agg(source) FROM penstock.consumer c, jsonb_to_recordset($2) t (name text, key name[], columns text[])
WHERE load = $1::jsonb #>> '{}' AND source = t.name AND penstock.capture_installed(source)
  AND coalesce(c.columns = t.key, cardinality(c.columns) = cardinality(t.columns))`

// startCapture does all that must commit before a snapshot.
func (m *Migration) startCapture(ctx context.Context) error {
	var intact []string
	if err := m.inSource(ctx, func(s *session.Session) error {
		if err := s.Run(ctx, m.script, "open", "watermark"); err != nil {
			return err
		}
		return s.Decode(ctx, &intact, intactSQL, m.job.Consumer(), m.job.Tables)
	}); err != nil {
		return err
	}
	for _, t := range m.tables {
		if t.Mode != manifest.ByTrigger || slices.Contains(intact, t.Name) {
			continue
		}
		if err := m.connected(ctx, m.Source, func(s *session.Session) error { return s.Run(ctx, t.script, "capture") }); err != nil {
			return t.blame(err)
		}
	}
	return nil
}

// releaseCapture lets go of all tables but those to keep, one at a time, since each is locked.
func (m *Migration) releaseCapture(ctx context.Context, keep []string) error {
	var held []string
	if err := m.connected(ctx, m.Source, func(s *session.Session) error {
		return s.Decode(ctx, &held, "SELECT json_agg(source) FROM penstock.consumer WHERE load = $1::jsonb #>> '{}'", m.job.Consumer())
	}); err != nil {
		return err
	}
	for _, name := range held {
		if slices.Contains(keep, name) {
			continue
		}
		if err := m.inSource(ctx, func(s *session.Session) error {
			return s.Query(ctx, "SELECT penstock.release_sources($1, ARRAY(SELECT source FROM penstock.consumer WHERE load = $1 AND source <> $2))", m.job.Consumer(), name)
		}); err != nil {
			return err
		}
	}
	return nil
}

// leaveSource removes the migration's capture.
func (m *Migration) leaveSource(ctx context.Context) error {
	m.step("release")
	if err := m.releaseCapture(ctx, nil); err != nil {
		return err
	}
	return m.inSource(ctx, func(s *session.Session) error {
		return s.Query(ctx, "DELETE FROM penstock.load WHERE name = $1", m.job.Consumer())
	})
}
