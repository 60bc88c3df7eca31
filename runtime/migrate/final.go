package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// shortDelta is one after which catching up further saves little downtime.
const shortDelta = 500 * time.Millisecond

var errSwitch = errors.New("the switch failed")

// Final compares checksums while the source is up, and then takes the downtime,
// whose length it returns. If it fails before that is over, the source takes
// writes again. Otherwise the source stays frozen until Unfreeze.
func (m *Migration) Final(ctx context.Context) (downtime time.Duration, err error) {
	err = m.command(ctx, func(current *state) (err error) {
		switch current.Phase {
		case Done:
			m.announcef("the migration is already done")
			return nil
		case Switched:
			return m.resume(ctx, current)
		default:
			if err := m.mustFollow(current); err != nil {
				return err
			}
		}
		if err := m.installInSource(ctx); err != nil {
			return err
		}
		if downtime, err = m.takeDowntime(ctx); err != nil {
			return errors.Join(err, m.recoverSource(ctx, errors.Is(err, errSwitch)))
		}
		m.announcef("the downtime is over, after %s: the application can use the target", downtime.Round(time.Millisecond))
		return m.finish(ctx)
	})
	return downtime, err
}

// prepare does all that can be done while the source is up.
func (m *Migration) prepare(ctx context.Context) error {
	if err := m.converge(ctx); err != nil {
		return err
	}
	current, err := m.state(ctx)
	if err != nil {
		return err
	}
	rehearsed := slices.DeleteFunc(inStages(current.Steps, switching), func(next step) bool { return next.Scans != "" })
	if err := m.peek(ctx, m.Target, func(s *session.Session) error { return m.settleTogether(ctx, s, current, rehearsed) }); err != nil {
		return err
	}
	for _, scan := range m.scans(current) {
		m.notef("in the downtime, %s", scan)
	}
	previous, err := m.delta(ctx, checking)
	if err == nil {
		m.announcef("the checksums agree")
		err = m.analyze(ctx, func(t *table) bool { return t.Mode != manifest.NoDelta })
	}
	for shrinking := true; err == nil && shrinking && previous.Took() > shortDelta; {
		var delta *Request
		if delta, err = m.delta(ctx, ordinary); err == nil {
			previous, shrinking = delta, delta.Took() < previous.Took()*3/4
		}
	}
	return err
}

func (m *Migration) takeDowntime(ctx context.Context) (downtime time.Duration, err error) {
	if err := m.prepare(ctx); err != nil {
		return 0, err
	}
	var moving inventory
	if err := m.peek(ctx, m.Source, func(s *session.Session) (err error) {
		moving, err = m.inventory(ctx, s)
		return err
	}); err != nil {
		return 0, err
	}
	// This lock keeps an Unfreeze out until the downtime is over.
	err = m.peek(ctx, m.Source, func(guard *session.Session) error {
		if err := job.Lock(ctx, guard, m.job.Consumer()); err != nil {
			return err
		}
		started := time.Now()
		m.announcef("freezing the source: the downtime begins")
		if err := m.freeze(ctx); err != nil {
			return err
		}
		if _, err := m.delta(ctx, last); err != nil {
			return err
		}
		var sequences json.RawMessage
		if err := guard.Decode(ctx, &sequences, "SELECT penstock.read_sequences(ARRAY(SELECT jsonb_array_elements_text($1)::regclass))", moving.Sequences); err != nil {
			return err
		}
		if err := m.switchOver(ctx, sequences); err != nil {
			return fmt.Errorf("%w: %w", errSwitch, err)
		}
		downtime = time.Since(started)
		return nil
	})
	return downtime, err
}

func (m *Migration) freeze(ctx context.Context) error {
	for _, statement := range m.script.Step("freeze") {
		m.step("freeze")
		if err := m.inSource(ctx, func(s *session.Session) error { return s.Exec(ctx, statement.SQL) }); err != nil {
			return err
		}
	}
	return nil
}

// switchOver makes the target whole, in one transaction.
func (m *Migration) switchOver(ctx context.Context, sequences json.RawMessage) error {
	m.step("switch")
	current, err := m.state(ctx)
	if err != nil {
		return err
	}
	return m.write(ctx, func(s *session.Session) error {
		for _, t := range m.tables {
			if t.Protect == "" {
				continue
			}
			if err := quietly(ctx, s, t, func() error {
				err := s.Run(ctx, t.script, "release")
				if yielded := s.Number("aside") - s.Number("ROW_COUNT"); err == nil && yielded > 0 {
					m.notef("%s keeps protected rows in place of %d of the source's", t.Name, yielded)
				}
				return err
			}); err != nil {
				return t.blame(err)
			}
		}
		if err := s.Query(ctx, "CALL penstock.advance_sequences($1)", string(sequences)); err != nil {
			return err
		}
		if err := m.settleTogether(ctx, s, current, inStages(current.Steps, switching)); err != nil {
			return err
		}
		return m.setPhase(ctx, s, Switched)
	})
}

// recoverSource unfreezes after a failure, even once ctx has ended. After one in the
// switch it must know that the commit did not go through.
func (m *Migration) recoverSource(ctx context.Context, inSwitch bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if inSwitch {
		err := m.awaitCommits(ctx)
		if current, unread := m.state(ctx); err != nil || unread != nil || current.Phase == Switched {
			return fmt.Errorf("it may have committed, so the source stays frozen; run `penstock migrate %s final` again", m.job.Name)
		}
	}
	if frozen, err := m.frozen(ctx); err == nil && frozen == 0 {
		return nil
	}
	if err := m.Unfreeze(ctx); err != nil {
		return fmt.Errorf("the source may still be frozen; run `penstock migrate %s unfreeze`: %w", m.job.Name, err)
	}
	return nil
}

// resume finishes after a switch that nobody may have been told of.
func (m *Migration) resume(ctx context.Context, current *state) error {
	frozen, err := m.frozen(ctx)
	if err != nil {
		return err
	}
	if frozen < len(m.tables) {
		var found map[string]assessment
		if err := m.peek(ctx, m.Source, func(s *session.Session) (err error) {
			found, err = m.assess(ctx, s, current)
			return err
		}); err != nil {
			return err
		}
		if slices.ContainsFunc(m.tables, func(t *table) bool { return found[t.Name].Images > 0 }) {
			return fmt.Errorf("the source has taken writes since the downtime, and they have not moved; `penstock migrate %s abort` ends the migration", m.job.Name)
		}
		m.notef("the source was unfrozen after the downtime; nothing written to it since has moved")
	}
	m.announcef("the downtime is over: the application can use the target")
	return m.finish(ctx)
}

// finish does what need not hold up the application.
func (m *Migration) finish(ctx context.Context) error {
	current, err := m.state(ctx)
	if err != nil {
		return err
	}
	if err := m.analyze(ctx, func(t *table) bool { return t.Mode == manifest.NoDelta }); err != nil {
		return err
	}
	err = m.settleApart(ctx, "refresh", 1, inStages(current.Steps, refreshing))
	// Each is tried, so that all that the rows violate are named.
	for _, next := range inStages(current.Steps, validating) {
		err = errors.Join(err, m.settleApart(ctx, "validate", 1, []step{next}))
	}
	if err = errors.Join(err, m.leaveSource(ctx)); err != nil {
		return fmt.Errorf("the target is in use, but the migration is not finished; mend this, then run `penstock migrate %s final` again: %w", m.job.Name, err)
	}
	if err := m.write(ctx, func(s *session.Session) error {
		return errors.Join(m.dropWorkTables(ctx, s, []string{}), m.setPhase(ctx, s, Done))
	}); err != nil {
		return err
	}
	m.announcef("done: the foreign keys are valid; `penstock migrate %s unfreeze` lets the source take writes again", m.job.Name)
	return nil
}
