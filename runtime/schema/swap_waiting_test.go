package schema_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/pgtest"
)

const swapSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"

func TestSwapAndOlderSnapshots(t *testing.T) {
	t.Run("declines while another role holds one", func(t *testing.T) {
		r := newSwapRig(t)
		reader := r.As(r.AdminURL).Connect(t)
		r.run(reader, swapSnapshot)
		r.fill(rowsAfterSwap)
		r.swap().declines(swapPid(reader))
		r.want(reader, "SELECT count(*) FROM mart.fact", "10")
	})
	t.Run("waits when the columns differ", func(t *testing.T) {
		r := newSwapRig(t)
		reader := r.session(swapSnapshot)
		r.fill(reorderedRows)
		r.start("mart.fact", "penstock.fresh", "50ms").fails("55P03", swapPid(reader))
		run := r.swap().pauses()
		r.want(reader, "SELECT count(*) FROM mart.fact", "10")
		r.run(reader, "COMMIT")
		run.succeeds()
	})
	t.Run("follows one that is passed on", func(t *testing.T) {
		r := newSwapRig(t)
		r.session("BEGIN; SELECT pg_current_xact_id()")
		exporter := r.session(swapSnapshot)
		snapshot := r.text(exporter, "pg_export_snapshot()")
		r.fill(reorderedRows)
		run := r.start("mart.fact", "penstock.fresh", "3s").pauses()
		importer := r.session("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '" + snapshot + "'")
		r.run(exporter, "COMMIT")
		run.fails("55P03", swapPid(importer))
	})
	t.Run("is not starved by new ones that a long writer makes look old", func(t *testing.T) {
		r := newSwapRig(t)
		r.session("BEGIN; SELECT pg_current_xact_id()")
		readers := []*pgx.Conn{r.session(swapSnapshot), r.Connect(t)}
		r.fill(reorderedRows)
		run := r.swap().pauses()
		for turn := 0; ; turn++ { // one of the two always holds a snapshot
			select {
			case <-run.done:
				run.succeeds()
				r.want(readers[turn%2], "SELECT count(*) FROM mart.fact", "20")
				return
			default:
				r.run(readers[(turn+1)%2], swapSnapshot)
				r.run(readers[turn%2], "COMMIT")
			}
		}
	})
	t.Run("ignores requests and other databases", func(t *testing.T) {
		r := newSwapRig(t)
		r.session(swapSnapshot + ", pg_advisory_xact_lock_shared(1886613099, 0)")
		r.run(pgtest.New(t).Connect(t), swapSnapshot)
		r.fill(rowsAfterSwap)
		r.swap().succeeds()
	})
	t.Run("ignores them on a first load", func(t *testing.T) {
		r := newSwapRig(t)
		r.Exec(t, "TRUNCATE mart.fact")
		r.session(swapSnapshot)
		r.fill(rowsAfterSwap)
		r.swap().succeeds()
	})
	t.Run("ignores the caller's own", func(t *testing.T) {
		r := newSwapRig(t)
		caller := r.session("BEGIN; SELECT pg_current_xact_id(); SET LOCAL penstock.lock_patience = '7s'")
		r.fill(rowsAfterSwap)
		filledBy := r.text(r.Connect(t), "pg_current_xact_id()")
		r.want(caller, "penstock.swap('mart.fact', 'penstock.fresh', '"+filledBy+"')", "true")
		r.want(caller, "current_setting('penstock.lock_patience') || current_setting('lock_timeout')", "7s0")
	})
}

func TestSwapAndLocks(t *testing.T) {
	r := newSwapRig(t)
	r.fill(rowsAfterSwap)
	reader := r.session("BEGIN; LOCK mart.fact IN ACCESS SHARE MODE")
	r.swap().declines(swapPid(reader))

	r.Exec(t, "ALTER TABLE penstock.fresh ADD added int")
	r.start("mart.fact", "penstock.fresh", "50ms").fails("55P03", swapPid(reader))
	run := r.swap().pauses()
	r.AssertEqual(t, "mart.fact", rowsBeforeSwap)
	r.run(reader, "COMMIT")
	run.succeeds()
}

func TestSwapTwoTargetsUnderOneView(t *testing.T) {
	r := newSwapRig(t)
	r.build("mart", "other", "other__key", rowsBeforeSwap)
	r.Exec(t, `CREATE TABLE app (id int);
		CREATE VIEW v AS SELECT id FROM mart.fact JOIN mart.other USING (id) LEFT JOIN app USING (id)`)
	r.fill(reorderedRows)
	r.build("penstock", "fresh_other", "other__key", reorderedRows)
	r.session("BEGIN; INSERT INTO app VALUES (1)") // the view's other tables are not ours to lock

	reader := r.session("BEGIN; LOCK mart.fact, mart.other IN ACCESS SHARE MODE")
	first, second := r.swap().pauses(), r.start("mart.other", "penstock.fresh_other", "1min").pauses()
	r.want(reader, "SELECT count(*) FROM v", "10") // takes its locks in the opposite order
	r.run(reader, "COMMIT")
	first.succeeds()
	second.succeeds()
	r.AssertEqual(t, "v", "SELECT generate_series(1, 20)")
}
