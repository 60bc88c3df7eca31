package migrate

import (
	"context"
	"strconv"
	"time"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// pass is a variant of the delta.
type pass int

const (
	ordinary pass = iota
	// readOnly stops at the work tables.
	readOnly
	// checking also compares the checksum of every table that has a delta mode.
	checking
	// last runs in the downtime. It also moves the other tables, and checks what it moved.
	last
)

// Delta applies what Read has staged, and all that has changed since.
func (m *Migration) Delta(ctx context.Context) error { return m.deltaCommand(ctx, ordinary) }

// Read stages the changes in the target's work tables, and applies none.
func (m *Migration) Read(ctx context.Context) error { return m.deltaCommand(ctx, readOnly) }

func (m *Migration) deltaCommand(ctx context.Context, p pass) error {
	return m.following(ctx, func() error {
		_, err := m.delta(ctx, p)
		return err
	})
}

// following runs a command that needs a finished Init.
func (m *Migration) following(ctx context.Context, run func() error) error {
	return m.command(ctx, func(current *state) error {
		if err := m.mustFollow(current); err != nil {
			return err
		}
		if err := m.installInSource(ctx); err != nil {
			return err
		}
		return run()
	})
}

func (m *Migration) delta(ctx context.Context, p pass) (*Request, error) {
	current, err := m.state(ctx)
	if err != nil {
		return nil, err
	}
	kind, number := load.Delta, len(current.deltas())+1
	switch p {
	case readOnly:
		kind, number = ReadKind, 0
	case last:
		kind = FinalKind
	case ordinary, checking:
	}
	return m.logged(ctx, kind, number, func(request *Request) (err error) {
		if p != last {
			if current, err = m.repair(ctx); err != nil {
				return err
			}
		}
		if p != readOnly {
			if current, err = m.applyStaged(ctx, current, request); err != nil {
				return err
			}
		}
		var reached pointer
		if err := m.read(ctx, current, request, func(sn *snapshot) error {
			reached = sn.found[m.tables[0].Name].Pointer
			return sn.catchUp(ctx, current, p)
		}); err != nil || p == readOnly || p == last {
			return err
		}
		m.step("finish")
		return m.inSource(ctx, func(s *session.Session) error {
			if err := s.Query(ctx, "UPDATE penstock.load SET pointer = ($2::jsonb ->> 'snapshot')::pg_snapshot WHERE name = $1", m.job.Consumer(), string(reached)); err != nil {
				return err
			}
			return s.Query(ctx, "SELECT penstock.purge($1)", m.job.Consumer())
		})
	})
}

// repair makes capture whole before a snapshot, and the target ready for it: with the
// source's new partitions, and without a foreign key that has been added. It returns the state after that.
func (m *Migration) repair(ctx context.Context) (*state, error) {
	if err := m.startCapture(ctx); err != nil {
		return nil, err
	}
	var partitions map[string][]string
	if err := m.peek(ctx, m.Source, func(s *session.Session) (err error) {
		partitions, err = m.partitions(ctx, s)
		return err
	}); err != nil {
		return nil, err
	}
	var grown []*table
	err := m.write(ctx, func(s *session.Session) (err error) {
		if grown, err = m.grown(ctx, s, partitions); err != nil {
			return err
		}
		return m.liftKeys(ctx, s)
	})
	if err == nil && grown != nil {
		err = m.converge(ctx)
	}
	if err != nil {
		return nil, err
	}
	return m.state(ctx)
}

// catchUp brings every table that is due to the snapshot.
func (sn *snapshot) catchUp(ctx context.Context, current *state, p pass) error {
	var whole, checked []*table
	var changes []task
	idle := map[string]pointer{}
	for _, t := range sn.tables {
		found := sn.found[t.Name]
		switch {
		case t.Mode == manifest.NoDelta && p != last:
			continue
		case t.Mode == manifest.NoDelta:
			whole = append(whole, t)
		case found.Reason != "":
			sn.notef("%s must be copied again, because %s", t.Name, found.Reason)
			whole = append(whole, t)
		case t.Mode == manifest.ByTrigger && found.Images == 0:
			idle[t.Name] = found.Pointer
		default:
			changes = append(changes, func(ctx context.Context, l lane) error {
				return t.blame(sn.follow(ctx, l, t, current.Tables[t.Name].Pointer, p))
			})
		}
		if p == checking || p == last && (t.Mode != manifest.ByTrigger || found.Reason != "") {
			checked = append(checked, t)
		}
	}
	if p == readOnly {
		return sn.copy(ctx, nil, changes...)
	}
	if len(idle) > 0 {
		if err := sn.write(ctx, func(s *session.Session) error {
			return s.Decode(ctx, nil, "UPDATE penstock.job_table SET pointer = $2::jsonb -> name WHERE job = $1::jsonb #>> '{}' AND $2::jsonb ? name", sn.job.Name, idle)
		}); err != nil {
			return err
		}
	}
	if err := sn.copy(ctx, whole, changes...); err != nil {
		return err
	}
	return sn.compare(ctx, checked)
}

// follow moves one table's changes since a pointer.
func (sn *snapshot) follow(ctx context.Context, l lane, t *table, since pointer, p pass) error {
	if err := l.reader.Query(ctx, "CALL penstock.read_since($1)", string(since)); err != nil {
		return err
	}
	started, reached := time.Now(), sn.found[t.Name].Pointer
	var rows int64
	var did tally
	move := func(prune bool) error {
		return sn.write(ctx, func(s *session.Session) (err error) {
			if err := s.Run(ctx, t.script, "empty"); err != nil {
				return err
			}
			if rows, err = t.relay(ctx, l.reader, s, "changes"); err != nil {
				return err
			}
			if prune {
				if _, err := t.relay(ctx, l.reader, s, "keys"); err != nil {
					return err
				}
			}
			if p == readOnly {
				return sn.update(ctx, s, t, "staged = $3", string(reached))
			}
			apply := func() (err error) {
				did, err = sn.apply(ctx, s, t, reached, prune)
				return err
			}
			if p == last && t.Mode == manifest.ByTrigger {
				err = sameChecksum(ctx, t, l.reader, s, "moved", apply)
			} else {
				err = apply()
			}
			if err != nil {
				return err
			}
			return s.Run(ctx, t.script, "empty")
		})
	}
	prune := t.Mode == manifest.ByScan || t.Mode == manifest.ByTimestamp && p >= checking
	err := move(prune)
	if !prune && missedDelete(t, err) {
		err = move(true)
	}
	sn.count(sn.request, l.worker, started, rows, did)
	return err
}

// missedDelete reports whether a new row may have met one that the source no longer has.
func missedDelete(t *table, err error) bool {
	state := session.State(err)
	return t.Mode == manifest.ByTimestamp && (state == "23505" || state == "23P01")
}

// apply writes the work tables to the target. It deletes before it inserts, so
// that rows can trade unique values.
func (m *Migration) apply(ctx context.Context, s *session.Session, t *table, reached pointer, prune bool) (did tally, err error) {
	if err := quietly(ctx, s, t, func() error {
		if err := s.Run(ctx, t.script, "analyze"); err != nil {
			return err
		}
		if prune {
			if err := s.Run(ctx, t.script, "prune"); err != nil {
				return err
			}
			did.deleted = s.Number("ROW_COUNT")
		}
		err := s.Run(ctx, t.script, "remove", "insert")
		did.updated = min(s.Number("replaced"), s.Number("ROW_COUNT"))
		did.inserted, did.deleted = s.Number("ROW_COUNT")-did.updated, did.deleted+s.Number("removed")-did.updated
		return err
	}); err != nil {
		return tally{}, err
	}
	return did, m.update(ctx, s, t, "pointer = $3, staged = NULL, rows = rows + $4", string(reached), strconv.FormatInt(did.inserted-did.deleted, 10))
}

// applyStaged applies what Read left, and returns the state after that.
func (m *Migration) applyStaged(ctx context.Context, current *state, request *Request) (*state, error) {
	var staged []*table
	for _, t := range m.tables {
		if current.Tables[t.Name].Staged != nil {
			staged = append(staged, t)
		}
	}
	if staged == nil {
		return current, nil
	}
	if err := m.spread(ctx, "apply", m.Workers, len(staged), func(ctx context.Context, l lane, i int) error {
		t, started := staged[i], time.Now()
		var did tally
		err := m.write(ctx, func(s *session.Session) (err error) {
			if did, err = m.apply(ctx, s, t, current.Tables[t.Name].Staged, t.Mode == manifest.ByScan); err != nil {
				return err
			}
			return s.Run(ctx, t.script, "empty")
		})
		if missedDelete(t, err) {
			return nil // The rest of this delta reads those changes again.
		}
		m.count(request, l.worker, started, did.inserted+did.updated+did.deleted, did)
		return t.blame(err)
	}); err != nil {
		return nil, err
	}
	return m.state(ctx)
}
