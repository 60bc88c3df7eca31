package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/session"
)

// frozen counts the source's tables that refuse writes.
func (m *Migration) frozen(ctx context.Context) (tables int, err error) {
	err = m.connected(ctx, m.Source, func(s *session.Session) error {
		if hasJobs, _, err := job.Installed(ctx, s); err != nil || !hasJobs {
			return err
		}
		return s.Decode(ctx, &tables, "SELECT count(*) FROM penstock.freeze_triggers($1::jsonb #>> '{}') WHERE tgenabled <> 'D' AND tgtype & 1 = 1", m.job.Name)
	})
	return tables, err
}

// Unfreeze lets the source take writes again. It does not need the target.
func (m *Migration) Unfreeze(ctx context.Context) error {
	installed := false
	if err := m.inSource(ctx, func(s *session.Session) (err error) {
		if installed, _, err = job.Installed(ctx, s); err != nil || !installed {
			return err
		}
		if err := job.Lock(ctx, s, m.job.Consumer()); err != nil {
			return err
		}
		return s.Run(ctx, m.script, "unfreeze")
	}); err != nil {
		return err
	}
	m.announcef("the source takes writes")
	for more := installed; more; {
		err := m.inSource(ctx, func(s *session.Session) error {
			err := errors.Join(s.Exec(ctx, "SET LOCAL penstock.lock_patience = '5s'"), s.Query(ctx, "SELECT penstock.drop_thawed($1) AS dropped", m.job.Name))
			more = s.Is("dropped")
			return err
		})
		if err != nil {
			m.notef("disabled triggers remain in the source, until unfreeze is run again: %s", session.Describe(err))
			break
		}
	}
	return nil
}

// Abort gives the migration up. It unfreezes the source and removes its capture, and
// gives the target back the foreign keys that it had. The copied rows stay.
func (m *Migration) Abort(ctx context.Context) error {
	return m.command(ctx, func(current *state) error {
		if current.Phase == Done {
			return fmt.Errorf("migration %s is done; `penstock migrate %[1]s unfreeze` lets the source take writes again", m.job.Name)
		}
		if err := errors.Join(m.Unfreeze(ctx), m.installInSource(ctx)); err != nil {
			return err
		}
		if err := m.leaveSource(ctx); err != nil || current.Phase == NotStarted {
			return err
		}
		// Rows whose tables never moved can violate a key, which then stays NOT VALID or away.
		for _, next := range slices.DeleteFunc(current.Steps, func(next step) bool { return !next.Lifted }) {
			err := m.write(ctx, func(s *session.Session) error { return m.settleTogether(ctx, s, current, []step{next}) })
			if session.State(err) == "23503" {
				m.notef("the copied rows violate %s; once they are deleted, run: %s", next.Object, next.Statements[0])
			} else if err != nil {
				return err
			}
		}
		if err := m.write(ctx, func(s *session.Session) error {
			return errors.Join(m.dropWorkTables(ctx, s, []string{}), s.Query(ctx, "DELETE FROM penstock.job WHERE name = $1", m.job.Name))
		}); err != nil {
			return err
		}
		m.announcef("the migration is given up; the rows that it copied remain in the target")
		return nil
	})
}
