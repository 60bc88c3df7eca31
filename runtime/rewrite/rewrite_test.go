package rewrite_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
	"github.com/penstock-sql/penstock/runtime/rewrite"
)

func TestMain(m *testing.M) {
	projecttest.ServeVictim(victim.run)
	pgtest.Main(m)
}

type project = projecttest.Project

func generated(t *testing.T, setup, job string) *project {
	t.Helper()
	db := pgtest.New(t)
	db.Exec(t, setup)
	return projecttest.New(t, db, map[string]string{"jobs/fix.yaml": "kind: rewrite\n" + job})
}

func try(t *testing.T, p *project, o rewrite.Options) (load.Request, error) {
	t.Helper()
	return rewrite.Run(t.Context(), p.Pool, p.Gen, "fix", o)
}

// gives requires the rewrite to leave the table with the rows that a SELECT had before, and the schema as it was.
func gives(t *testing.T, p *project, table, want string) load.Request {
	t.Helper()
	p.DB.Exec(t, "CREATE TABLE wanted AS "+want)
	before := p.DB.Schema(t)
	request, err := try(t, p, rewrite.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p.DB.AssertEqual(t, table, "TABLE wanted")
	if diff := cmp.Diff(before, p.DB.Schema(t)); diff != "" {
		t.Errorf("the schema changed:\n%s", diff)
	}
	p.DB.Exec(t, "DROP TABLE wanted")
	return request
}

func stops(t *testing.T, p *project, table, cause string) {
	t.Helper()
	state := func() string { return p.DB.Schema(t) + p.DB.Value(t, projecttest.Digest("TABLE "+table)) }
	before := state()
	if _, err := try(t, p, rewrite.Options{}); err == nil || !strings.Contains(err.Error(), cause) || state() != before {
		t.Fatalf("want a stop with %q that changes nothing, got %v", cause, err)
	}
}

func byEachMethod(t *testing.T, test func(t *testing.T, method string)) {
	t.Helper()
	t.Parallel()
	for _, method := range []string{"plain", "drop_insert"} {
		t.Run(method, func(t *testing.T) { test(t, "\nmethod: "+method) })
	}
}

const ledger = `
CREATE TABLE entry (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, tenant int, amount numeric CHECK (amount >= 0), note text DEFAULT 'none',
	twice numeric GENERATED ALWAYS AS (amount * 2) STORED, changed timestamptz DEFAULT now());
INSERT INTO entry (tenant, amount) SELECT nullif(n % 4, 3), n FROM generate_series(1, 400) n;`

func TestT2AllThatHangsOnTheTableStays(t *testing.T) {
	byEachMethod(t, func(t *testing.T, method string) {
		p := generated(t, ledger+`
			UPDATE entry SET note = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 5000) n) WHERE id = 3;
			CREATE INDEX partial ON entry (lower(left(note, 9))) WITH (fillfactor = 50) WHERE tenant > 0; COMMENT ON INDEX partial IS 'some';
			CREATE UNIQUE INDEX clustered ON entry (amount); ALTER TABLE entry CLUSTER ON clustered;
			CREATE TABLE remark (entry int REFERENCES entry ON DELETE CASCADE); INSERT INTO remark VALUES (3); COMMENT ON CONSTRAINT remark_entry_fkey ON remark IS 'why';
			CREATE VIEW totals AS SELECT id, amount FROM entry GROUP BY id; CREATE MATERIALIZED VIEW frozen AS TABLE totals;
			CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
			CREATE TRIGGER fail BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON entry EXECUTE FUNCTION fail(); ALTER TABLE entry ENABLE ALWAYS TRIGGER fail;
			CREATE RULE keep AS ON DELETE TO entry DO INSTEAD NOTHING;
			GRANT SELECT (id) ON entry TO PUBLIC; COMMENT ON TABLE entry IS 'money'; CREATE POLICY own ON entry USING (tenant = 2);
			ALTER TABLE entry ENABLE ROW LEVEL SECURITY`, "table: entry\ndelete_where: tenant < 2 -- others stay"+method)
		if request := gives(t, p, "entry", "SELECT * FROM entry WHERE tenant = 2 OR tenant IS NULL"); request.Deleted != 200 {
			t.Errorf("it logged %+v", request)
		}
		p.DB.AssertValue(t, "SELECT (count(*), (SELECT count(*) FROM remark), nextval('entry_id_seq')) FROM totals", "(200,1,401)")
	})
}

func TestRowsThatRowSecurityHidesAreKept(t *testing.T) {
	byEachMethod(t, func(t *testing.T, method string) {
		p := generated(t, ledger+"CREATE POLICY own ON entry USING (tenant = 1); ALTER TABLE entry ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
			"table: entry\ndelete_where: id > 100"+method)
		if _, err := try(t, p, rewrite.Options{}); err != nil {
			t.Fatal(err)
		}
		p.DB.As(p.DB.AdminURL).AssertValue(t, "SELECT count(*) FROM entry", "100")
		p.DB.AssertValue(t, "SELECT count(*) FROM entry", "25")
	})
}

func TestConvertChangesKeysAndRunsOnce(t *testing.T) {
	byEachMethod(t, func(t *testing.T, method string) {
		p := generated(t, ledger, "table: public.entry\nwhere: entry.id > 10\nconvert:\n  ID: id + 1\n  amount: amount + 1\n  note: NULL"+method)
		gives(t, p, "entry", `SELECT * FROM entry WHERE id <= 10 UNION ALL SELECT id + 1, tenant, amount + 1, NULL, twice + 2, changed FROM entry WHERE id > 10`)
		_, err := try(t, p, rewrite.Options{})
		if _, already := errors.AsType[*rewrite.AlreadyDone](err); !already {
			t.Fatal(err)
		}
		if request, err := try(t, p, rewrite.Options{Again: true}); err != nil || request.Updated != 390 {
			t.Fatal(request, err)
		}
		p.DB.AssertValue(t, "SELECT (max(id), nextval('entry_id_seq')) FROM entry", "(402,403)")
	})
}

func TestAConditionSeesTheTablesOwnSystemColumns(t *testing.T) {
	const condition = "ctid NOT IN (SELECT min(ctid) FROM entry GROUP BY tenant)"
	byEachMethod(t, func(t *testing.T, method string) {
		p := generated(t, ledger+"DELETE FROM entry WHERE id < 50", "table: entry\nconvert: {note: NULL}\nwhere: "+condition+method)
		gives(t, p, "entry", "SELECT id, tenant, amount, CASE WHEN NOT "+condition+" THEN note END, twice, changed FROM entry")
	})
}

func TestKeysAreBuiltAgainAsTheyWere(t *testing.T) {
	byEachMethod(t, func(t *testing.T, method string) {
		p := generated(t, ledger+`
			ALTER TABLE entry ADD CONSTRAINT once UNIQUE NULLS NOT DISTINCT (amount) INCLUDE (note) WITH (fillfactor = 60) DEFERRABLE INITIALLY DEFERRED, ADD EXCLUDE (twice WITH =);
			COMMENT ON CONSTRAINT once ON entry IS 'key'; COMMENT ON INDEX entry_pkey IS 'index';
			CREATE TABLE remark (entry int REFERENCES entry ON DELETE CASCADE); INSERT INTO remark VALUES (3);
			ALTER TABLE remark ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`, "table: entry\ndelete_where: id > 9"+method)
		gives(t, p, "entry", "SELECT * FROM entry WHERE id <= 9")
		stops(t, generated(t, ledger, "table: entry\nconvert: {id: 1}"+method), "entry", "entry_pkey")
	})
}

func TestPartitionedAndKeylessTables(t *testing.T) {
	const setup = `CREATE TABLE log (tenant int, day int, leaf json, acl aclitem) PARTITION BY LIST (tenant);
		CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1); CREATE TABLE log_2 (acl aclitem, leaf json, day int, tenant int); ALTER TABLE log ATTACH PARTITION log_2 FOR VALUES IN (2);
		CREATE TABLE log_101 PARTITION OF log FOR VALUES IN (101) PARTITION BY HASH (day); CREATE INDEX ON log (day);
		CREATE TABLE log_a PARTITION OF log_101 FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE log_b PARTITION OF log_101 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO log SELECT 1 + n % 2, n % 7, '{}' FROM generate_series(1, 100) n;`
	byEachMethod(t, func(t *testing.T, method string) {
		gives(t, generated(t, setup, "table: log\ndelete_where: day < (SELECT avg(day) FROM log)"+method), "log", "SELECT * FROM log WHERE day >= 3")
		gives(t, generated(t, setup, "table: log_2\ndelete_where: day < 5"+method), "log", "SELECT * FROM log WHERE day >= 5 OR tenant = 1")
		gives(t, generated(t, setup, "table: log\nwhere: tenant = 1\nconvert: {tenant: tenant + 100}"+method), "log",
			"SELECT CASE tenant WHEN 1 THEN 101 ELSE 2 END, day, leaf, acl FROM log")
		stops(t, generated(t, setup, "table: log\nconvert: {tenant: tenant + 100}"+method), "log", "partition")
	})
}

func TestAForeignKeyThatWouldBreakStopsIt(t *testing.T) {
	byEachMethod(t, func(t *testing.T, method string) {
		for _, action := range []string{"", "ON DELETE CASCADE ON UPDATE CASCADE", "ON DELETE SET NULL ON UPDATE RESTRICT", "DEFERRABLE INITIALLY DEFERRED", "ON DELETE CASCADE NOT VALID"} {
			for _, job := range []string{"delete_where: id > 1", "convert: {id: id + 1000}"} {
				p := generated(t, ledger+"CREATE TABLE remark AS SELECT 9 AS entry; ALTER TABLE remark ADD FOREIGN KEY (entry) REFERENCES entry "+action, "table: entry\n"+job+method)
				stops(t, p, "entry", "would break foreign key remark_entry_fkey")
				p.DB.AssertValue(t, "TABLE remark", "9")
			}
		}
		const tree = "CREATE TABLE node (id int PRIMARY KEY, parent int REFERENCES node ON UPDATE CASCADE); INSERT INTO node VALUES (1, NULL), (2, 1), (3, 2)"
		gives(t, generated(t, tree, "table: node\nconvert: {id: id + 1, parent: parent + 1}"+method), "node", "SELECT id + 1, parent + 1 AS parent FROM node")
		stops(t, generated(t, tree, "table: node\nconvert: {parent: 9}"+method), "node", "would break foreign key")
	})
}

func TestAColumnThatWasAddedSinceIsNotLost(t *testing.T) {
	p := generated(t, ledger, "table: entry\ndelete_where: id > 1")
	p.DB.Exec(t, "ALTER TABLE entry ADD late int")
	stops(t, p, "entry", "has a further column late")
}

func TestTheShareChoosesTheMethod(t *testing.T) {
	for setup, want := range map[string]string{
		"":                                 "drop_insert: 75% of the rows are affected, which is at least half",
		"DELETE FROM entry WHERE id > 125": "plain: 20% of the rows are affected, which is less than half",
		"CREATE PUBLICATION feed FOR TABLE entry": "plain: 75% of the rows are affected, but publication feed",
	} {
		p := generated(t, ledger+setup, "table: entry\ndelete_where: id > 100")
		preview, err := rewrite.Preview(t.Context(), p.Pool, p.Gen, "fix", rewrite.Options{})
		if method, _, _ := strings.Cut(want, ":"); err != nil || !strings.Contains(preview.Notes[0], method) || len(preview.SQL)*len(preview.Locks) == 0 {
			t.Error(preview, err)
		}
		p.DB.AssertValue(t, "to_regnamespace('penstock')", "")
		if request := gives(t, p, "entry", "SELECT * FROM entry WHERE id <= 100"); !strings.HasPrefix(request.Mode+": "+request.Reason, want) {
			t.Errorf("got %s: %s, want %s", request.Mode, request.Reason, want)
		}
	}
}

func TestWritesWaitAndNoReaderSeesAnEmptyTable(t *testing.T) {
	byEachMethod(t, func(t *testing.T, method string) {
		p := generated(t, ledger, "table: entry\ndelete_where: id BETWEEN 101 AND 400"+method)
		reader, _ := p.DB.Hold(t, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT")
		_, commitEarly := p.DB.Hold(t, "INSERT INTO entry (note) VALUES ('early')")
		late, written := p.DB.Connect(t), make(chan error, 1)
		const waiting = "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')"
		if _, err := try(t, p, rewrite.Options{Observe: func(progress load.Progress) {
			switch progress.Step {
			case "lock":
				go func() {
					p.DB.WaitFor(t, waiting)
					commitEarly()
				}()
			case "close":
				go func() {
					_, err := late.Exec(t.Context(), "INSERT INTO entry (note) VALUES ('late')")
					written <- err
				}()
				p.DB.WaitFor(t, waiting)
			}
		}}); errors.Join(err, <-written) != nil {
			t.Fatal(err)
		}
		p.DB.AssertValue(t, "SELECT count(*) FROM entry", "102")
		var seen int
		if err := reader.QueryRow(t.Context(), "SELECT count(*) FROM entry").Scan(&seen); err != nil || seen != 400 && seen != 101 {
			t.Errorf("an older snapshot saw %d rows: %v", seen, err)
		}
	})
}

// large is past the size at which a swap is tried.
const large = `CREATE TABLE entry (gone int, id serial PRIMARY KEY, tenant int NOT NULL DEFAULT 1 CHECK (tenant > 0), note text COLLATE "C" UNIQUE DEFERRABLE, filler text) WITH (fillfactor = 10);
ALTER TABLE entry DROP gone; INSERT INTO entry (note, filler) SELECT n, repeat('x', 700) FROM generate_series(1, 1200) n;`

const tableID = "'entry'::regclass::oid"

func TestASwapKeepsAllOrDoesNotHappen(t *testing.T) {
	t.Parallel()
	for setup, swaps := range map[string]bool{
		`CREATE INDEX partial ON entry (lower(note)) WITH (fillfactor = 50) WHERE tenant > 0; COMMENT ON INDEX partial IS 'some';
		CREATE INDEX clustered ON entry (tenant); ALTER TABLE entry CLUSTER ON clustered, ALTER filler SET STORAGE EXTERNAL, ALTER id SET STATISTICS 7, REPLICA IDENTITY FULL;
		CREATE TABLE remark (entry int REFERENCES entry ON DELETE CASCADE); INSERT INTO remark VALUES (4);
		CREATE VIEW seen AS SELECT id FROM entry; COMMENT ON CONSTRAINT entry_tenant_check ON entry IS 'why'; COMMENT ON CONSTRAINT entry_pkey ON entry IS 'key';
		CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
		CREATE TRIGGER fail BEFORE UPDATE OR TRUNCATE ON entry EXECUTE FUNCTION fail(); ALTER TABLE entry ENABLE ALWAYS TRIGGER fail;
		CREATE TRIGGER idle BEFORE INSERT ON entry EXECUTE FUNCTION fail(); ALTER TABLE entry DISABLE TRIGGER idle; COMMENT ON TRIGGER idle ON entry IS 'off';
		GRANT SELECT (id) ON entry TO PUBLIC; COMMENT ON TABLE entry IS 'money'; COMMENT ON COLUMN entry.id IS 'number';
		CREATE POLICY own ON entry USING (tenant = 2); ALTER TABLE entry ENABLE ROW LEVEL SECURITY`: true,
		"ALTER TABLE entry ADD number int GENERATED ALWAYS AS IDENTITY":                                                                         false,
		"ALTER TABLE entry ADD twice int GENERATED ALWAYS AS (id * 2) STORED":                                                                   false,
		"CREATE TABLE tenant (id int PRIMARY KEY); INSERT INTO tenant VALUES (1); ALTER TABLE entry ADD FOREIGN KEY (tenant) REFERENCES tenant": false,
		"CREATE VIEW totals AS SELECT id, note FROM entry GROUP BY id":                                                                          false,
		"CREATE MATERIALIZED VIEW frozen AS TABLE entry":                                                                                        false,
		"CREATE STATISTICS both_columns ON id, tenant FROM entry":                                                                               false,
		"CREATE FUNCTION label(entry) RETURNS text LANGUAGE sql AS 'SELECT $1.note'":                                                            false,
		"COMMENT ON TYPE entry IS 'a row'":                                                                                                      false,
		"ALTER TABLE entry SET UNLOGGED":                                                                                                        false,
	} {
		p := generated(t, large+setup, "table: entry\ndelete_where: id % 4 <> 0")
		if err := p.Generate(t, map[string]string{"loads/notes.sql": "SELECT id, note FROM entry"}); err != nil {
			t.Fatal(err)
		}
		p.Expect(t, load.Full, load.Options{})
		before := p.DB.Value(t, tableID)
		if request := gives(t, p, "entry", "SELECT * FROM entry WHERE id % 4 = 0"); request.Deleted != 900 || swaps == (p.DB.Value(t, tableID) == before) {
			t.Errorf("%s\nwant a swap: %v; it logged %+v", setup, swaps, request)
		}
		p.DB.AssertValue(t, "to_regclass('penstock.fix__fresh')", "")
		p.Expect(t, "", load.Options{})
		p.DB.Exec(t, "INSERT INTO entry DEFAULT VALUES")
		p.DB.AssertValue(t, "SELECT max(id) FROM entry", "1201")
		p.Expect(t, "", load.Options{})
	}
}

func TestASwapGivesWay(t *testing.T) {
	t.Parallel()
	for name, sql := range map[string]string{
		"to a writer":          "INSERT INTO entry (id) VALUES (2000); COMMIT",
		"to a reader's write":  "SELECT FROM entry LIMIT 1; INSERT INTO entry (id) VALUES (2000); COMMIT",
		"to an older snapshot": "SELECT",
	} {
		t.Run(name, func(t *testing.T) {
			p := generated(t, large, "table: entry\ndelete_where: id % 4 <> 0")
			before, app, done := p.DB.Value(t, tableID), p.DB.Connect(t), make(chan error, 1)
			_, err := try(t, p, rewrite.Options{Workers: 2, Observe: func(progress load.Progress) {
				if progress.Step == "fill" {
					go func() {
						_, err := app.Exec(t.Context(), "BEGIN ISOLATION LEVEL REPEATABLE READ; "+sql)
						done <- err
					}()
					p.DB.WaitFor(t, fmt.Sprintf("SELECT backend_xmin IS NOT NULL FROM pg_stat_activity WHERE pid = %d", app.PgConn().PID()))
				}
			}})
			var seen int
			if err := errors.Join(err, <-done, app.QueryRow(t.Context(), "SELECT count(*) FROM entry").Scan(&seen)); err != nil || seen != 300+strings.Count(sql, "INSERT") {
				t.Errorf("it sees %d rows: %v", seen, err)
			}
			p.DB.AssertValue(t, tableID, before)
		})
	}
}

func TestASwapThatStopsOrIsKilledChangesNothing(t *testing.T) {
	t.Parallel()
	p := generated(t, large+"CREATE TABLE remark (entry int REFERENCES entry ON DELETE CASCADE); INSERT INTO remark VALUES (5)", "table: entry\ndelete_where: id % 4 <> 0\nmethod: drop_insert")
	stops(t, p, "entry", "the rewrite would break foreign key remark_entry_fkey")
	p.DB.Exec(t, "DELETE FROM remark")
	before, schema, v := p.DB.Value(t, tableID), p.DB.Schema(t), victim{p.Dir, p.DB.URL, 1}
	for ; p.DB.Value(t, tableID) == before && projecttest.WasKilled(t, projecttest.Victim(t, v).Run()); v.Nth++ {
		p.DB.WaitFor(t, "NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'victim')")
		if got := p.DB.Value(t, "SELECT count(*) FROM entry"); got != "1200" && got != "300" || p.DB.Schema(t) != schema {
			t.Fatalf("a kill at step %d left %s rows", v.Nth, got)
		}
	}
	if p.DB.AssertValue(t, "SELECT (count(*), to_regclass('penstock.fix__fresh')) FROM entry", "(300,)"); p.DB.Value(t, tableID) == before || v.Nth < 6 {
		t.Errorf("after %d steps there was no swap", v.Nth)
	}
}

func TestLoadsAreExactAtTheirNextRun(t *testing.T) {
	byEachMethod(t, func(t *testing.T, method string) {
		p := generated(t, ledger, "table: entry\ndelete_where: id > 100"+method)
		const rows = "SELECT id, amount FROM entry"
		if err := p.Generate(t, map[string]string{
			"loads/triggered.sql": "SELECT tenant, sum(amount) FROM entry GROUP BY 1", "loads/scanned.sql": rows, "loads/dated.sql": rows,
			"loads/scanned.yaml": "capture: scan", "loads/dated.yaml": "capture: {timestamp: changed}",
		}); err != nil {
			t.Fatal(err)
		}
		p.Expect(t, load.Full, load.Options{})
		gives(t, p, "entry", "SELECT * FROM entry WHERE id <= 100")
		p.Expect(t, "", load.Options{})
		p.Change(t, "INSERT INTO entry (amount) VALUES (1)")
	})
}

type victim struct {
	Dir, URL string
	Nth      int64
}

func (v victim) run(doom func(int64) func(load.Progress)) error {
	gen, pool, err := projecttest.Reopen(v.Dir, v.URL)
	if err != nil {
		return err
	}
	_, err = rewrite.Run(context.Background(), pool, gen, "fix", rewrite.Options{Observe: doom(v.Nth)})
	if _, already := errors.AsType[*rewrite.AlreadyDone](err); already {
		return nil
	}
	return err
}

func TestACrashLeavesTheTableAsItWas(t *testing.T) {
	byEachMethod(t, func(t *testing.T, method string) {
		p := generated(t, ledger+"CREATE INDEX ON entry (tenant)", "table: entry\nconvert: {amount: amount + 1}"+method)
		schema, v := p.DB.Schema(t), victim{p.Dir, p.DB.URL, 1}
		const state = "SELECT (count(*), sum(amount - id)) FROM entry"
		for ; projecttest.WasKilled(t, projecttest.Victim(t, v).Run()); v.Nth++ {
			if got := p.DB.Value(t, state); got != "(400,0)" && got != "(400,400)" || p.DB.Schema(t) != schema {
				t.Fatalf("a kill at step %d left %s", v.Nth, got)
			}
		}
		if p.DB.AssertValue(t, state, "(400,400)"); v.Nth < 6 {
			t.Errorf("it was killed at only %d steps", v.Nth-1)
		}
	})
}

func TestFaultsInTheDefinition(t *testing.T) {
	p := generated(t, ledger, "table: entry\ndelete_where: id > 1")
	for job, want := range map[string]string{
		"table: entri\ndelete_where: true":                       "2:8: there is no table entri",
		"table: entry":                                           "1:1: a rewrite needs delete_where or convert",
		"table: entry\ndelete_where: amont = 0":                  `3:15: column "amont" does not exist`,
		"table: entry\ndelete_where: true) OR (true":             "3:15: syntax error",
		"table: entry\ndelete_where: true; DROP TABLE entry":     "3:15: a second statement",
		"table: entry\ndelete_where: true\nwhere: id = 1":        "4:8: where belongs to convert",
		"table: entry\nconvert: {note: ctid::text}":              `column "ctid" does not exist`,
		"table: entry\nconvert: {twice: 1}":                      "3:11: column twice is generated",
		"table: entry\nconvert: {id: note}":                      "is of type integer but expression is of type text",
		"table: entry\nconvert: {id: \"generate_series(1, 2)\"}": "set-returning functions are not allowed",
	} {
		if err := p.Generate(t, map[string]string{"jobs/fix.yaml": "kind: rewrite\n" + job}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngave %v, want %s", job, err, want)
		}
	}
}
