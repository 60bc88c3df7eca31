package migrate

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// assessment is a table's part in a snapshot.
type assessment struct {
	Pointer pointer
	// Reason says why the table must be copied whole.
	Reason string
	Images int64
}

// snapshot is the source at one moment, with a reader for each worker.
type snapshot struct {
	*Migration
	request *Request
	readers []*session.Session
	found   map[string]assessment
}

const assessSQL = `
SELECT json_object_agg(t.name, a)
FROM jsonb_to_recordset($2) t (name text, mode text), penstock.assess_table($1::jsonb #>> '{}', t.name, t.mode, $3::jsonb -> t.name -> 'Pointer') a`

func (m *Migration) assess(ctx context.Context, s *session.Session, current *state) (tables map[string]assessment, err error) {
	err = s.Decode(ctx, &tables, assessSQL, m.job.Consumer(), m.job.Tables, current.Tables)
	return tables, err
}

// read takes a snapshot, in which the source must still be the one generated for.
func (m *Migration) read(ctx context.Context, current *state, request *Request, use func(*snapshot) error) error {
	m.step("open")
	return m.connected(ctx, m.Source, func(leader *session.Session) (err error) {
		if err := m.begin(ctx, leader, "REPEATABLE READ READ ONLY"); err != nil {
			return err
		}
		if err := leader.Run(ctx, m.script, "read"); err != nil {
			return err
		}
		if err := m.mustMatch(ctx, leader); err != nil {
			return err
		}
		sn := &snapshot{Migration: m, request: request, readers: []*session.Session{leader}}
		if sn.found, err = m.assess(ctx, leader, current); err != nil {
			return err
		}
		defer func() {
			for _, reader := range sn.readers[1:] {
				reader.Release(ctx)
			}
		}()
		return use(sn)
	})
}

// mustMatch refuses a source that is not the one generated for.
func (m *Migration) mustMatch(ctx context.Context, s *session.Session) error {
	findings, err := m.sourceDifferences(ctx, s)
	if err != nil {
		return err
	}
	return findings.Err()
}

func (m *Migration) sourceDifferences(ctx context.Context, s *session.Session) (findings job.Findings, err error) {
	differences, err := shape.Differences(ctx, s.Conn.Conn(), m.job)
	for _, difference := range differences {
		findings.Addf("the source differs from gen/: %s; run `penstock generate` (after `penstock pull`, if there is a schema.%s.sql)", difference, m.job.From)
	}
	return findings, err
}

// recruit adds readers. One that would queue behind DDL, which waits for the leader, is done without.
func (sn *snapshot) recruit(ctx context.Context, wanted int) error {
	for leader := sn.readers[0]; len(sn.readers) < min(wanted, sn.Workers); {
		if err := leader.Exec(ctx, "SELECT pg_export_snapshot() AS snapshot"); err != nil {
			return err
		}
		reader, unavailable := session.Acquire(ctx, sn.Source, sn.job.Name)
		if unavailable != nil {
			return ctx.Err()
		}
		err := sn.begin(ctx, reader, "REPEATABLE READ READ ONLY")
		if err == nil {
			err = reader.Exec(ctx, "SET TRANSACTION SNAPSHOT '"+leader.Variables["snapshot"]+"'", "SET LOCAL lock_timeout = '1s'")
		}
		if err == nil {
			err = reader.Run(ctx, sn.script, "read")
		}
		if err != nil {
			if reader.Release(ctx); session.State(err) == "55P03" {
				return nil
			}
			return err
		}
		sn.readers = append(sn.readers, reader)
	}
	return nil
}

// lane is one worker, and its reader if it has one.
type lane struct {
	worker int
	reader *session.Session
}

// each does something for each of count items, with the snapshot's readers.
func (sn *snapshot) each(ctx context.Context, step string, count int, do func(ctx context.Context, l lane, i int) error) error {
	if err := sn.recruit(ctx, count); err != nil {
		return err
	}
	return sn.spread(ctx, step, len(sn.readers), count, func(ctx context.Context, l lane, i int) error {
		l.reader = sn.readers[l.worker-1]
		return do(ctx, l, i)
	})
}

// spread does something for each of count items, in order, on so many workers.
func (m *Migration) spread(ctx context.Context, step string, workers, count int, do func(ctx context.Context, l lane, i int) error) error {
	var taken, done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for worker := range min(workers, count) {
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < count; i = int(taken.Add(1)) - 1 {
				m.step(step)
				if err := do(ctx, lane{worker: worker + 1}, i); err != nil {
					return err
				}
				if finished := int(done.Add(1)); step == "package" {
					m.Observe(load.Progress{Load: m.job.Name, Step: step, Done: finished, Total: count})
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// relay runs a step's pairs of COPY statements, and returns the rows of all.
func (t *table) relay(ctx context.Context, from, to *session.Session, step string) (total int64, err error) {
	for statements := t.script.Step(step); len(statements) >= 2; statements = statements[2:] {
		rows, err := from.Relay(ctx, statements[0].SQL, to, statements[1].SQL)
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

// blame names the table in an error.
func (t *table) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", t.Name, err)
}
