package load_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// notes has a load whose every row waits for advisory lock 7.
func notes(t *testing.T, settings string) *projecttest.Project {
	t.Helper()
	db := pgtest.New(t)
	db.Exec(t, `CREATE TABLE note (id int PRIMARY KEY, body text); INSERT INTO note VALUES (1, 'a');
		CREATE FUNCTION gate(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN id; END $$`)
	p := projecttest.New(t, db, map[string]string{"penstock.yaml": settings, "loads/gated.sql": "SELECT id, gate(id), body FROM note", "loads/plain.sql": "TABLE note"})
	p.Expect(t, load.Full, load.Options{})
	return p
}

const atTheGate = "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory')"

func TestARequestIsCancelledFromElsewhereOrTimesOut(t *testing.T) {
	t.Parallel()
	p := notes(t, "")
	p.DB.Exec(t, "INSERT INTO note VALUES (2, 'b')")
	_, open := p.DB.Hold(t, "SELECT pg_advisory_xact_lock(7)")
	for _, mode := range []string{"script_sync", "script_par"} {
		ended := make(chan []load.Request)
		go func() {
			requests, _ := load.Run(t.Context(), p.Pool, p.Gen, load.Options{Loads: []string{"gated"}, Mode: mode, Workers: 2})
			ended <- requests
		}()
		p.DB.WaitFor(t, atTheGate)
		running, err := monitor.Requests(t.Context(), p.Pool, monitor.Filter{Limit: 1})
		check(t, err)
		state, err := load.Cancel(t.Context(), p.Pool, running[0].ID)
		if got := (<-ended)[0]; err != nil || state != load.Cancelled || got.State != load.Cancelled || got.ID != running[0].ID {
			t.Errorf("%s: %s, %v; the run says %+v", mode, state, err, got)
		}
	}
	p.Stops(t, load.Options{Loads: []string{"gated"}, Timeout: 500 * time.Millisecond}, "State:failed Error:the request reached its timeout of 500ms")
	open()
	p.Expect(t, load.Delta, load.Options{})
}

func TestALostConnectionIsTriedAgain(t *testing.T) {
	t.Parallel()
	p := notes(t, "")
	for i, step := range []string{"open", "activate"} {
		p.DB.Exec(t, "UPDATE note SET body = body || 'x'")
		cut := sync.OnceFunc(func() {
			p.DB.Exec(t, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()")
		})
		p.Expect(t, load.Delta, load.Options{Loads: []string{"plain"}, Observe: func(progress load.Progress) {
			if progress.Step == step {
				cut()
			}
		}})
		p.DB.AssertValue(t, "SELECT count(*) FROM penstock.request WHERE state = 'failed'", "12"[i:i+1])
	}
}

func TestC9AStoppedLoadCannotFillTheDisk(t *testing.T) {
	t.Parallel()
	p := notes(t, "max_backlog: 100kB")
	only := load.Options{Loads: []string{"plain"}}
	const backlog = "SELECT count(*) FROM penstock.public__note__shadow"
	p.DB.Exec(t, "INSERT INTO note VALUES (2, 'b')")
	p.Expect(t, load.Delta, only)
	p.DB.AssertValue(t, backlog, "1")
	p.DB.Exec(t, "UPDATE penstock.public__note__shadow SET logged_at = now() - interval '3 days'")
	loads, err := monitor.Status(t.Context(), p.Pool, p.Gen.Manifest.Loads)
	if check(t, err); loads[0].Pending != 1 || loads[0].LagSeconds < 3*86400 || loads[1].LagSeconds != 0 {
		t.Errorf("status says %+v", loads)
	}

	// A writer is open while the changes are dropped.
	_, commit := p.DB.Hold(t, "INSERT INTO note VALUES (3, 'late')")
	p.DB.Exec(t, "INSERT INTO note SELECT n, repeat('x', 100) FROM generate_series(10, 2000) n")
	p.Expect(t, load.Delta, only)
	p.DB.AssertValue(t, backlog, "0")
	commit()
	if request := p.Expect(t, load.Full, load.Options{Loads: []string{"gated"}})[0]; !strings.Contains(request.Reason, "max_backlog") {
		t.Errorf("its reason is %q", request.Reason)
	}
	p.Change(t, "DELETE FROM note WHERE id = 1")

	// A migration's changes stay.
	p.DB.Exec(t, "UPDATE penstock.load SET strategy = 'migration' WHERE name = 'gated'; UPDATE note SET body = repeat('y', 100)")
	p.Expect(t, load.Delta, only)
	p.DB.AssertValue(t, "SELECT sum(images) FROM penstock.backlog('gated')", "3986")
}

func TestOldRequestsAreForgotten(t *testing.T) {
	t.Parallel()
	p := notes(t, "")
	p.DB.Exec(t, `UPDATE penstock.request SET started_at = now() - interval '31 days' WHERE load = 'gated';
		INSERT INTO penstock.request (load, kind, mode, state) SELECT 'plain', 'delta', 'script', 'done' FROM generate_series(1, 2500)`)
	p.Change(t, "INSERT INTO note VALUES (2, 'b')")
	p.DB.AssertValue(t, "SELECT (count(*) FILTER (WHERE load = 'gated'), count(*) FILTER (WHERE load = 'plain')) FROM penstock.request", "(1,2000)")
	p.DB.AssertValue(t, "SELECT count(*) FROM penstock.package", "2")
}

func TestAnUnattendedRunRefusesRoutinesThatWereReplaced(t *testing.T) {
	t.Parallel()
	p := notes(t, "")
	p.Expect(t, load.Full, load.Options{Full: true, RoutineVersions: map[string]string{"plain": "new"}})
	p.Stops(t, load.Options{Unattended: true, RoutineVersions: map[string]string{"plain": "old"}}, "the routines of plain differ")
	p.Expect(t, load.Delta, load.Options{Unattended: true, RoutineVersions: map[string]string{"plain": "new"}})
}

func TestSheddingWaitsForNoDeploy(t *testing.T) {
	t.Parallel()
	p := notes(t, "max_backlog: 100kB")
	p.DB.Exec(t, "INSERT INTO note SELECT n, repeat('x', 100) FROM generate_series(10, 2000) n")
	for _, held := range []string{"UPDATE penstock.consumer SET columns = columns", "LOCK penstock.public__note__shadow"} {
		_, commit := p.DB.Hold(t, held)
		load.Shed(t.Context(), p.Pool, p.Gen, load.Options{})
		commit()
	}
	p.Expect(t, load.Delta, load.Options{})
}
