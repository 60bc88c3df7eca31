// Package migrate runs a job of kind migration: Init copies, Delta follows, and
// Final is the downtime.
//
// All state is in the target. Each table has its own pointer there, which commits
// with its rows, so any command can be killed and run again. The source learns of
// a pointer only afterwards, and then purges.
package migrate

import (
	"context"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/dump"
	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Options give a migration its databases. Each pool needs one connection more than Workers.
type Options struct {
	Source, Target *pgxpool.Pool
	// Dump is pg_dump on the source.
	Dump    dump.Command
	Workers int
	// Observe gets progress and notices; Announce, each Event. Neither may be nil.
	Observe  func(load.Progress)
	Announce func(Event)
}

// Event is a milestone. Request is set where one has finished.
type Event struct {
	Message string
	Request *Request
}

// Migration is one job. It runs one command at a time.
type Migration struct {
	Options
	project *load.Project
	job     *manifest.Job
	script  *script.Script
	tables  []*table
	// holder keeps the job's lock in the target during a command.
	holder *session.Session
	// mutex guards holder, the running request, and noted.
	mutex sync.Mutex
	noted map[string]bool
}

type table struct {
	*manifest.JobTable
	script *script.Script
}

// Open prepares a migration of gen/, and connects to nothing.
func Open(p *load.Project, name string, o Options) (m *Migration, err error) {
	m = &Migration{Options: o, project: p, noted: map[string]bool{}}
	m.Workers = p.Workers(load.Options{Workers: o.Workers})
	if m.job, err = job.Find(p, name, manifest.Migration); err != nil {
		return nil, err
	}
	if m.script, err = p.Script(m.job.Path()); err != nil {
		return nil, err
	}
	for i := range m.job.Tables {
		t := &table{JobTable: &m.job.Tables[i]}
		if t.script, err = p.Script(t.Script); err != nil {
			return nil, err
		}
		m.tables = append(m.tables, t)
	}
	return m, nil
}

func (m *Migration) names() (names []string) {
	for _, t := range m.tables {
		names = append(names, t.Name)
	}
	return names
}

// work is something to do in a session.
type work = func(*session.Session) error

// connected does work outside any transaction.
func (m *Migration) connected(ctx context.Context, pool *pgxpool.Pool, do work) error {
	s, err := session.Acquire(ctx, pool, m.job.Name)
	if err != nil && pool == m.Source {
		return fmt.Errorf("connection %s: %w", m.job.From, err)
	} else if err != nil {
		return err
	}
	defer s.Release(ctx)
	return do(s)
}

func (m *Migration) begin(ctx context.Context, s *session.Session, how string) error {
	statements := []string{"BEGIN ISOLATION LEVEL " + how}
	for _, setting := range m.script.Step("settings") {
		statements = append(statements, setting.SQL)
	}
	return s.Exec(ctx, statements...)
}

// peek does work in a transaction that is rolled back.
func (m *Migration) peek(ctx context.Context, pool *pgxpool.Pool, do work) error {
	return m.connected(ctx, pool, func(s *session.Session) error {
		if err := m.begin(ctx, s, "READ COMMITTED"); err != nil {
			return err
		}
		return do(s)
	})
}

// inSource commits work in the source.
func (m *Migration) inSource(ctx context.Context, do work) error {
	return m.peek(ctx, m.Source, func(s *session.Session) error {
		if err := do(s); err != nil {
			return err
		}
		return s.Exec(ctx, "COMMIT")
	})
}

// write commits work in the target, provided that this command still has the job's lock.
func (m *Migration) write(ctx context.Context, do work) error {
	return m.peek(ctx, m.Target, func(s *session.Session) error {
		if err := s.LockCommits(ctx, m.job.Consumer(), session.Shared); err != nil {
			return err
		}
		if err := do(s); err != nil {
			return err
		}
		m.mutex.Lock()
		err := m.holder.Exec(ctx, "SELECT")
		m.mutex.Unlock()
		if err != nil {
			return err
		}
		return s.Exec(ctx, "COMMIT")
	})
}

// command runs with the job's lock, once all that an earlier command left running has ended.
func (m *Migration) command(ctx context.Context, run func(*state) error) error {
	return m.peek(ctx, m.Target, func(holder *session.Session) error {
		m.holder = holder
		if err := job.Lock(ctx, holder, m.job.Name); err != nil {
			return err
		}
		if err := m.awaitCommits(ctx); err != nil {
			return err
		}
		current, err := m.state(ctx)
		if err != nil {
			return err
		}
		if current.Phase != NotStarted {
			if err := m.connected(ctx, m.Target, func(s *session.Session) error { return job.Install(ctx, s, m.project) }); err != nil {
				return err
			}
		}
		return run(current)
	})
}

// awaitCommits returns once each write that was under way has committed or rolled back.
func (m *Migration) awaitCommits(ctx context.Context) error {
	return m.peek(ctx, m.Target, func(s *session.Session) error { return s.LockCommits(ctx, m.job.Consumer(), session.Exclusive) })
}

func (m *Migration) installInSource(ctx context.Context) error {
	return m.connected(ctx, m.Source, func(s *session.Session) error { return job.Install(ctx, s, m.project) })
}

func (m *Migration) step(name string) { m.Observe(load.Progress{Load: m.job.Name, Step: name}) }

// notef gives a notice, once.
func (m *Migration) notef(format string, args ...any) {
	notice := fmt.Sprintf(format, args...)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !m.noted[notice] {
		m.noted[notice] = true
		m.Observe(load.Progress{Load: m.job.Name, Notice: notice})
	}
}

func (m *Migration) announcef(format string, args ...any) {
	m.Announce(Event{Message: fmt.Sprintf(format, args...)})
}
