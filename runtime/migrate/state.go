package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Phase is how far a migration has come.
type Phase string

// The phases, in order.
const (
	NotStarted Phase = "not started"
	Copying    Phase = "copying"
	Following  Phase = "following"
	// Switched: the downtime is over, and foreign keys remain to be validated.
	Switched Phase = "switched"
	Done     Phase = "done"
)

// The kinds of a migration's requests, besides load.Delta.
const (
	InitKind  load.Kind = "init"
	ReadKind  load.Kind = "read"
	FinalKind load.Kind = "final"
)

// Request is one copy or delta. Only a delta has a Number.
type Request struct {
	load.Request
	Number int `json:"number,omitempty"`
}

// Rows counts the rows that it wrote.
func (r *Request) Rows() int64 { return r.Inserted + r.Updated + r.Deleted }

// Took returns its duration.
func (r *Request) Took() time.Duration { return r.FinishedAt.Sub(r.StartedAt) }

// pointer is a place in the source's history, which only the source can read.
type pointer = json.RawMessage

type tableState struct {
	Definition, Scope string
	Shared            bool
	// Pointer and Staged are nil where there is none.
	Pointer, Staged pointer
	Rows            int64
	CheckedAt       time.Time `json:"checked_at"`
}

// state is what the target knows of the migration.
type state struct {
	Phase      Phase
	Definition string
	Tables     map[string]tableState
	Steps      []step
	// Requests are the finished ones since it was opened, oldest first.
	Requests []Request
}

const stateSQL = `
SELECT json_build_object('phase', phase, 'definition', definition,
  'tables', (SELECT json_strip_nulls(json_object_agg(name, t)) FROM penstock.job_table t WHERE job = j.name),
  'steps', (SELECT json_agg(s ORDER BY stage, number) FROM penstock.job_step s WHERE job = j.name),
  'requests', (
    SELECT json_agg(r ORDER BY id) FROM (
      SELECT id, load AS name, kind, mode, state, started_at, finished_at, inserted, updated, deleted, '[]'::json AS packages,
             CASE WHEN kind IN ('delta', 'final') THEN count(*) FILTER (WHERE kind IN ('delta', 'final')) OVER (ORDER BY id) END AS number
      FROM penstock.request WHERE load = j.name AND state = 'done' AND finished_at >= j.opened_at) r))
FROM penstock.job j WHERE name = $1::jsonb #>> '{}' AND kind = 'migration'`

func (m *Migration) state(ctx context.Context) (*state, error) {
	current := &state{Phase: NotStarted}
	return current, m.connected(ctx, m.Target, func(s *session.Session) error {
		if hasJobs, _, err := job.Installed(ctx, s); err != nil || !hasJobs {
			return err
		}
		return s.Decode(ctx, current, stateSQL, m.job.Name)
	})
}

func (s *state) deltas() (deltas []Request) {
	for _, request := range s.Requests {
		if request.Number > 0 {
			deltas = append(deltas, request)
		}
	}
	return deltas
}

// next returns the action that takes the migration further, or "".
func (m *Migration) next(current *state) string {
	switch {
	case current.Phase == Done:
		return ""
	case current.Phase == Switched:
		return "final"
	case current.Phase != Following, current.Definition != m.job.Definition:
		return "init"
	}
	return "delta"
}

// mustFollow refuses a migration that cannot take a delta.
func (m *Migration) mustFollow(current *state) error {
	switch next := m.next(current); {
	case next == "delta":
		return nil
	case next == "":
		return fmt.Errorf("migration %s is done", m.job.Name)
	case current.Phase == Following:
		return fmt.Errorf("the definition of %s has changed; run `penstock migrate %[1]s init` again", m.job.Name)
	default:
		return fmt.Errorf("migration %s is in phase %q; run `penstock migrate %[1]s %[3]s`", m.job.Name, current.Phase, next)
	}
}

func (m *Migration) setPhase(ctx context.Context, s *session.Session, phase Phase) error {
	return s.Query(ctx, "UPDATE penstock.job SET phase = $2 WHERE name = $1", m.job.Name, string(phase))
}

// update sets columns of a table's state. In assignments, $3 is value.
func (m *Migration) update(ctx context.Context, s *session.Session, t *table, assignments string, values ...string) error {
	return s.Query(ctx, "UPDATE penstock.job_table SET "+assignments+" WHERE job = $1 AND name = $2", append([]string{m.job.Name, t.Name}, values...)...)
}

// logged runs work as a request, and announces it.
func (m *Migration) logged(ctx context.Context, kind load.Kind, number int, run func(*Request) error) (*Request, error) {
	mode := "par_all"
	if m.Workers == 1 {
		mode = "serial"
	}
	request := &Request{load.NewRequest(m.job.Name, kind, mode), number}
	err := m.connected(ctx, m.Target, func(s *session.Session) error { return request.Log(ctx, s) })
	if err == nil {
		err = m.holder.Call(ctx, "join_request(%d)", request.ID)
	}
	if err == nil {
		err = run(request)
	}
	if err == nil {
		err = m.connected(ctx, m.Target, func(s *session.Session) error { return request.Close(ctx, s) })
	}
	if err != nil {
		request.Fail(ctx, m.Target, err)
		return nil, err
	}
	m.Announce(Event{Request: request})
	return request, nil
}

// tally is what one package did to the target.
type tally struct{ inserted, updated, deleted int64 }

func (m *Migration) count(request *Request, worker int, started time.Time, rows int64, did tally) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	request.Inserted, request.Updated, request.Deleted = request.Inserted+did.inserted, request.Updated+did.updated, request.Deleted+did.deleted
	request.Packages = append(request.Packages, load.Package{Number: len(request.Packages) + 1, Worker: worker, Rows: rows, StartedAt: started, FinishedAt: time.Now()})
}
