package schema_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
)

// C1.
func TestCaptureKeepsALateCommit(t *testing.T) {
	eachShape(t, func(_ *testing.T, c *consumer) {
		slow := c.session("BEGIN; UPDATE item SET note = 'slow' WHERE id = 1")
		c.follows("UPDATE item SET note = 'quick' WHERE id = 2")
		c.run(slow, "PREPARE TRANSACTION '"+c.Name+"'")
		c.follows("UPDATE item SET note = 'quick' WHERE id = 3")
		c.run(slow, "COMMIT PREPARED '"+c.Name+"'")
		c.wantImages("2")
		c.follows("")
		c.wantImages("0")
	})
}

// C2.
func TestCaptureUnderManyWriters(t *testing.T) {
	eachShape(t, func(t *testing.T, c *consumer) {
		other := c.consume("other", "public.item", "id", "amount")
		var writers errgroup.Group
		for writer := range 4 {
			conn := c.Connect(t)
			writers.Go(func() error {
				for turn := range 60 {
					if _, err := conn.Exec(t.Context(), fmt.Sprintf(`BEGIN;
						INSERT INTO item VALUES (%[1]d, 'a', 1), (%[1]d + 500, 'b', 2);
						SAVEPOINT kept; UPDATE item SET amount = amount + 1 WHERE id = %[2]d; RELEASE kept;
						SAVEPOINT undone; DELETE FROM item WHERE id = %[1]d; ROLLBACK TO undone;
						DELETE FROM item WHERE id = %[1]d - 2; %[3]s`,
						1000*(writer+1)+turn, writer+1, []string{"COMMIT", "COMMIT", "ROLLBACK"}[turn%3])); err != nil {
						return err
					}
				}
				return nil
			})
		}
		done := make(chan error, 1)
		go func() { done <- writers.Wait() }()
		for last := false; !last; {
			last = len(done) > 0
			c.follows("")
			other.follows("")
		}
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		c.wantImages("0")
	})
}

// installBehindWriter installs capture while a write is open, and shows that
// other writes pass meanwhile.
func (c *consumer) installBehindWriter() {
	c.t.Helper()
	writer, installer := c.session("BEGIN; INSERT INTO item VALUES (50, 'open', 1)"), c.Connect(c.t)
	script, done := c.script(), make(chan error, 1)
	go func() {
		_, err := installer.Exec(c.t.Context(), script)
		done <- err
	}()
	c.WaitFor(c.t, fmt.Sprintf("SELECT wait_event = 'PgSleep' FROM pg_stat_activity WHERE pid = %d", installer.PgConn().PID()))
	c.Exec(c.t, everyWrite)
	c.run(writer, "UPDATE item SET amount = 2 WHERE id = 50; COMMIT")
	if err := <-done; err != nil {
		c.t.Fatal(err)
	}
	c.catchUp()
	c.run(writer, "DELETE FROM item WHERE id = 50")
	c.follows("")
}

// C3.
func TestCaptureIsInstalledAroundOpenTransactions(t *testing.T) {
	r := newRig(t)
	r.Exec(t, plainItems+itemRows)
	older := r.session("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM item")
	c := r.declare("copy", "public.item", "id", "amount")
	c.installBehindWriter()
	r.run(older, "DELETE FROM item WHERE id < 0; INSERT INTO item VALUES (60), (61); COMMIT")
	c.follows("")
}

func TestCaptureInPlaceTakesNoLock(t *testing.T) {
	eachShape(t, func(_ *testing.T, c *consumer) {
		writer := c.session("BEGIN; DELETE FROM item WHERE id = 1")
		c.exec("SET penstock.lock_patience = '1ms'")
		c.exec(c.script())
		c.run(writer, "COMMIT")
		c.follows("")
	})
}

func TestAShadowIsSharedWidenedAndNarrowed(t *testing.T) {
	r := newRig(t)
	r.Exec(t, plainItems+itemRows)
	narrow := r.consume("narrow", "public.item", "id", "note")
	columns := "SELECT string_agg(field, ' ' ORDER BY field) FROM penstock.image_fields('public.item')"
	r.Exec(t, everyWrite)

	wide := r.declare("wide", "public.item", "id", "amount")
	wide.installBehindWriter()
	r.want(wide.conn, columns, "amount id note")
	narrow.follows("")
	narrow.wantImages("0")

	narrow.follows("UPDATE item SET amount = 0, note = '' WHERE id < 4")
	narrow.wantImages("6")
	wide.follows("")
	wide.wantImages("0")

	r.Exec(t, everyWrite+"SELECT penstock.release_sources('wide', '{}')")
	r.want(narrow.conn, columns, "id note")
	narrow.follows(everyWrite)
	narrow.wantImages("0")

	r.Exec(t, "SELECT penstock.release_sources('narrow', '{public.item}')")
	narrow.follows(everyWrite)
	r.Exec(t, "SELECT penstock.release_sources('narrow', '{}');"+everyWrite)
	r.want(narrow.conn, `SELECT (SELECT count(*) FROM pg_trigger) + (SELECT count(*) FROM pg_class WHERE relname ^@ 'shadow_')
		+ (SELECT count(*) FROM pg_proc WHERE proname ^@ 'shadow_' AND prorettype = 'trigger'::regtype)
		- (SELECT count(*) FROM pg_trigger WHERE tgisinternal)`, "0")
}

// One load's lost column must not stop the others for good.
func TestAShadowOutlivesOneConsumersColumn(t *testing.T) {
	c := newItemConsumer(t, plainItems)
	other := c.consume("other", "public.item", "id", "note")
	other.distrusts("ALTER TABLE item DROP amount;" + everyWrite)
	other.recovers(everyWrite)
}

func TestPauseAndResume(t *testing.T) {
	eachShape(t, func(t *testing.T, c *consumer) {
		c.Exec(t, "SELECT penstock.pause_capture('public.item');"+everyWrite)
		c.install()
		c.Exec(t, everyWrite)
		c.wantImages("0")
		c.distrusts("")
		c.distrusts(everyWrite)
		c.distrusts(everyWrite + "SELECT penstock.resume_capture('public.item')")
		c.follows(everyWrite)
		c.follows("SELECT penstock.resume_capture('public.item')")
		c.distrusts("SELECT penstock.pause_capture('public.item'); SELECT penstock.resume_capture('public.item')")
	})
}

func TestChangesRestoredFromAnotherClusterAreDiscarded(t *testing.T) {
	c := newItemConsumer(t, plainItems)
	c.Exec(t, fmt.Sprintf("DELETE FROM item WHERE id = 1; UPDATE penstock.%s SET xid = '4000000000'; DELETE FROM item WHERE id < 4", c.Shadow))
	c.Exec(t, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT penstock.discard_foreign_changes('copy'); COMMIT")
	c.wantImages("2")
}
