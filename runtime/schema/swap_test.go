package schema_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/runtime/pgtest"
	"github.com/penstock-sql/penstock/runtime/schema"
)

const (
	rowsBeforeSwap = "SELECT g AS id, 'old ' || g AS note, g * 2 AS amount FROM generate_series(1, 10) g"
	rowsAfterSwap  = "SELECT g AS id, 'new ' || g AS note, g * 3 AS amount FROM generate_series(1, 20) g"
	reorderedRows  = "SELECT true AS added, amount, note, id FROM (" + rowsAfterSwap + ") r"
	swapSQL        = "SELECT penstock.swap($1::text::regclass, $2::text::regclass, pg_current_xact_id())"
)

// swapRig is a database whose target mart.fact holds rowsBeforeSwap.
type swapRig struct {
	*pgtest.DB
	t *testing.T
}

func newSwapRig(t *testing.T) swapRig {
	t.Helper()
	t.Parallel()
	r := swapRig{pgtest.New(t), t}
	if out, err := r.Psql(t, "-v", "ON_ERROR_STOP=1", "-f", swapInstallFile(t)); err != nil {
		t.Fatal(err, out)
	}
	r.Exec(t, "CREATE SCHEMA mart")
	r.build("mart", "fact", "fact__key", rowsBeforeSwap)
	return r
}

func swapInstallFile(t *testing.T) string {
	t.Helper()
	name := t.TempDir() + "/install.sql"
	if err := os.WriteFile(name, []byte(schema.Install()), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func (r swapRig) build(schemaName, table, key, rows string) {
	r.t.Helper()
	r.Exec(r.t, fmt.Sprintf(`CREATE TABLE %[1]s AS %[2]s; CREATE UNIQUE INDEX %[3]s ON %[1]s (id);
		COMMENT ON INDEX %[4]s IS 'Built by Penstock.'`,
		pgx.Identifier{schemaName, table}.Sanitize(), rows,
		pgx.Identifier{key}.Sanitize(), pgx.Identifier{schemaName, key}.Sanitize()))
}

func (r swapRig) fill(rows string) {
	r.t.Helper()
	r.build("penstock", "fresh", "fact__key", rows)
}

// session opens a connection and runs statements on it.
func (r swapRig) session(sql string) *pgx.Conn {
	r.t.Helper()
	conn := r.Connect(r.t)
	r.run(conn, sql)
	return conn
}

func (r swapRig) run(conn *pgx.Conn, sql string) {
	r.t.Helper()
	if _, err := conn.Exec(r.t.Context(), sql); err != nil {
		r.t.Fatalf("%s: %v", sql, err)
	}
}

func (r swapRig) text(conn *pgx.Conn, sql string) (value string) {
	r.t.Helper()
	if err := conn.QueryRow(r.t.Context(), "SELECT ("+sql+")::text").Scan(&value); err != nil {
		r.t.Fatalf("%s: %v", sql, err)
	}
	return value
}

func (r swapRig) want(conn *pgx.Conn, sql, want string) {
	r.t.Helper()
	if got := r.text(conn, sql); got != want {
		r.t.Fatalf("%s = %q, want %q", sql, got, want)
	}
}

// swapRun is a swap under way.
type swapRun struct {
	swapRig
	pid     uint32
	notices []string
	done    chan struct{}
	swapped bool
	err     error
}

func (r swapRig) start(target, fresh, patience string) *swapRun {
	r.t.Helper()
	run := &swapRun{swapRig: r, done: make(chan struct{})}
	config, err := pgx.ParseConfig(r.URL)
	if err != nil {
		r.t.Fatal(err)
	}
	config.RuntimeParams["penstock.lock_patience"] = patience
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { run.notices = append(run.notices, n.Message) }
	conn, err := pgx.ConnectConfig(r.t.Context(), config)
	if err != nil {
		r.t.Fatal(err)
	}
	run.pid = conn.PgConn().PID()
	go func() {
		defer close(run.done)
		run.err = conn.QueryRow(r.t.Context(), swapSQL, target, fresh).Scan(&run.swapped)
		run.err = errors.Join(run.err, conn.Close(r.t.Context()))
	}()
	return run
}

func (r swapRig) swap() *swapRun { return r.start("mart.fact", "penstock.fresh", "1min") }

func (s *swapRun) pauses() *swapRun {
	s.t.Helper()
	s.WaitFor(s.t, fmt.Sprintf("EXISTS (SELECT FROM pg_stat_activity WHERE pid = %d AND wait_event = 'PgSleep')", s.pid))
	return s
}

func (s *swapRun) succeeds() {
	s.t.Helper()
	if <-s.done; s.err != nil || !s.swapped {
		s.t.Fatalf("swapped = %v, error %v, notices %q", s.swapped, s.err, s.notices)
	}
}

func (s *swapRun) declines(cause string) {
	s.t.Helper()
	if <-s.done; s.err != nil || s.swapped || !strings.Contains(strings.Join(s.notices, "\n"), cause) {
		s.t.Fatalf("swapped = %v, error %v, notices %q; want it declined over %q", s.swapped, s.err, s.notices, cause)
	}
}

func (s *swapRun) fails(code string, causes ...string) {
	s.t.Helper()
	<-s.done
	var failure *pgconn.PgError
	if !errors.As(s.err, &failure) || failure.Code != code {
		s.t.Fatalf("swapped = %v, error %v; want SQLSTATE %s", s.swapped, s.err, code)
	}
	for _, cause := range causes {
		if !strings.Contains(failure.Message+failure.Hint, cause) {
			s.t.Errorf("%q with hint %q does not name %q", failure.Message, failure.Hint, cause)
		}
	}
}

func swapPid(conn *pgx.Conn) string { return fmt.Sprint("pid ", conn.PgConn().PID()) }

// dump is pg_dump's account of the definitions in the given schemas.
func (r swapRig) dump(schemas ...string) []string {
	r.t.Helper()
	bin := r.text(r.As(r.AdminURL).Connect(r.t), "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
	args := []string{"--schema-only", "--dbname", r.AdminURL}
	for _, name := range schemas {
		args = append(args, "--schema", name)
	}
	out, err := exec.CommandContext(r.t.Context(), bin+"/pg_dump", args...).CombinedOutput()
	if err != nil {
		r.t.Fatal(err, string(out))
	}
	lines := slices.DeleteFunc(strings.Split(string(out), "\n"), func(line string) bool { return strings.HasPrefix(line, `\`) })
	slices.Sort(lines) // the order of grants means nothing
	return lines
}

func (r swapRig) wantDump(before []string, schemas ...string) {
	r.t.Helper()
	if diff := cmp.Diff(before, r.dump(schemas...)); diff != "" {
		r.t.Errorf("definitions changed:\n%s", diff)
	}
}

func TestSwapKeepsWhatTheUserAttached(t *testing.T) {
	r := newSwapRig(t)
	analyst, analystURL := r.NewRole(t)
	stranger, _ := r.NewRole(t)
	owner, _ := r.NewRole(t)
	roles := strings.NewReplacer("ANALYST", analyst, "STRANGER", stranger, "NEWOWNER", owner, "MYSELF", r.Role)
	r.As(r.AdminURL).Exec(t, roles.Replace("GRANT NEWOWNER TO MYSELF"))
	r.Exec(t, roles.Replace(`
		GRANT ALL ON SCHEMA mart TO NEWOWNER, ANALYST;
		ALTER TABLE mart.fact OWNER TO NEWOWNER;
		GRANT SELECT ON mart.fact TO MYSELF, ANALYST WITH GRANT OPTION;
		SET ROLE NEWOWNER;
		GRANT UPDATE (note), SELECT (id, ctid) ON mart.fact TO PUBLIC;
		GRANT REFERENCES (id) ON mart.fact TO ANALYST WITH GRANT OPTION;
		REVOKE TRUNCATE ON mart.fact FROM NEWOWNER;
		RESET ROLE;
		ALTER DEFAULT PRIVILEGES IN SCHEMA penstock GRANT ALL ON TABLES TO STRANGER;
		COMMENT ON TABLE mart.fact IS 'it''s $$ a \ table';
		COMMENT ON COLUMN mart.fact.note IS 'free text';
		ALTER TABLE mart.fact ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY,
		  SET (fillfactor = 70, toast.autovacuum_enabled = false), ALTER id SET NOT NULL,
		  ALTER note SET STATISTICS 500, ALTER note SET STORAGE EXTERNAL, ALTER note SET COMPRESSION pglz,
		  ALTER amount SET (n_distinct = -0.5);
		ALTER TABLE mart.fact REPLICA IDENTITY USING INDEX fact__key;
		ALTER INDEX mart.fact__key SET (fillfactor = 80);
		CREATE POLICY everyone ON mart.fact USING (true);
		CREATE POLICY "only few" ON mart.fact AS RESTRICTIVE FOR SELECT TO ANALYST USING (id <= 15);
		CREATE POLICY own ON mart.fact FOR INSERT WITH CHECK (id NOT IN (SELECT amount FROM mart.fact));
		COMMENT ON POLICY own ON mart.fact IS 'reads its table';
		CREATE INDEX by_note ON mart.fact (lower(note) DESC) INCLUDE (id) WITH (fillfactor = 50) WHERE amount > 3;
		ALTER INDEX mart.by_note ALTER 1 SET STATISTICS 20;
		COMMENT ON INDEX mart.by_note IS 'for search';
		CREATE UNIQUE INDEX by_amount ON mart.fact (amount);
		ALTER TABLE mart.fact CLUSTER ON by_amount;
		CREATE VIEW mart.big WITH (security_barrier, security_invoker) AS SELECT * FROM mart.fact WHERE amount > 3 WITH CHECK OPTION;
		ALTER VIEW mart.big ALTER note SET DEFAULT 'none';
		CREATE VIEW mart.both_levels AS SELECT f.id, b.note FROM mart.fact f JOIN mart.big b USING (id);
		CREATE MATERIALIZED VIEW mart.above AS SELECT count(*) FROM mart.big;
		GRANT SELECT ON mart.big TO ANALYST`))
	before := r.dump("mart")

	for range 2 {
		r.fill(rowsAfterSwap)
		r.swap().succeeds()
		r.wantDump(before, "mart")
	}
	r.AssertEqual(t, "mart.fact", rowsAfterSwap)
	r.AssertEqual(t, "mart.both_levels", "SELECT id, note FROM mart.fact WHERE id > 1")
	r.want(r.As(analystURL).Connect(t), "SELECT max(id) FROM mart.big", "15")
	r.want(r.Connect(t), "SELECT count(*) FROM pg_class WHERE relname ~ '^(fresh|penstock_(swap|copy))'", "0")
}

func TestSwapKeepsTablespaces(t *testing.T) {
	r := newSwapRig(t)
	admin := r.As(r.AdminURL).Connect(t)
	r.run(admin, "SET allow_in_place_tablespaces = on")
	r.run(admin, fmt.Sprintf("CREATE TABLESPACE %s OWNER %s LOCATION ''", r.Name, r.Role))
	r.Exec(t, fmt.Sprintf("ALTER TABLE mart.fact SET TABLESPACE %[1]s; CREATE INDEX ON mart.fact (note) TABLESPACE %[1]s", r.Name))
	before := r.dump("mart")
	r.fill(rowsAfterSwap)
	r.swap().succeeds()
	r.wantDump(before, "mart")
	r.run(admin, "DROP TABLE mart.fact")
	r.run(admin, "DROP TABLESPACE "+r.Name)
}

func TestSwapGainsNoDefaultPrivilegeAndDropsCapture(t *testing.T) {
	r := newSwapRig(t)
	before := r.dump("mart")
	r.Exec(t, `ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
		CREATE FUNCTION penstock.noted() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER noted AFTER INSERT ON mart.fact EXECUTE FUNCTION penstock.noted()`)
	r.fill(rowsAfterSwap)
	r.swap().succeeds()
	r.wantDump(before, "mart")
}

func TestSwapDeclinesRatherThanLoseAnObject(t *testing.T) {
	for _, c := range []struct{ cause, sql, adminSQL string }{
		{cause: "materialized view public.m", sql: "CREATE MATERIALIZED VIEW m AS TABLE mart.fact"},
		{cause: "constraint child_id_fkey", sql: "CREATE TABLE child (id int REFERENCES mart.fact (id))"},
		{cause: "constraint positive", sql: "ALTER TABLE mart.fact ADD CONSTRAINT positive CHECK (id > 0)"},
		{cause: "constraint once", sql: "ALTER TABLE mart.fact ADD CONSTRAINT once UNIQUE (note)"},
		{cause: "default value", sql: "ALTER TABLE mart.fact ALTER note SET DEFAULT ''"},
		{cause: "statistics object public.s", sql: "CREATE STATISTICS s ON id, amount FROM mart.fact"},
		{cause: "trigger mine", sql: "CREATE TRIGGER mine BEFORE UPDATE ON mart.fact FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()"},
		{cause: "rule r", sql: "CREATE RULE r AS ON DELETE TO mart.fact DO INSTEAD NOTHING"},
		{cause: "table public.heir", sql: "CREATE TABLE heir () INHERITS (mart.fact)"},
		{cause: "table public.parent", sql: "CREATE TABLE parent (); ALTER TABLE mart.fact INHERIT parent"},
		{cause: "function public.f(mart.fact)", sql: "CREATE FUNCTION f(mart.fact) RETURNS int RETURN 1"},
		{cause: "function public.g()", sql: "CREATE FUNCTION g() RETURNS bigint RETURN (SELECT count(*) FROM mart.fact)"},
		{cause: "column facts of table public.holder", sql: "CREATE TABLE holder (facts mart.fact[])"},
		{cause: "sequence mart.q", sql: "CREATE SEQUENCE mart.q OWNED BY mart.fact.id"},
		{cause: "policy p on table public.other", sql: "CREATE TABLE other (id int); CREATE POLICY p ON other USING (id IN (SELECT id FROM mart.fact))"},
		{cause: "persistence", sql: "ALTER TABLE mart.fact SET UNLOGGED"},
		{cause: "publication by_name", sql: "CREATE PUBLICATION by_name FOR TABLE mart.fact"},
		{cause: "publication by_schema", adminSQL: "CREATE PUBLICATION by_schema FOR TABLES IN SCHEMA mart"},
		{cause: "publication everything", adminSQL: "CREATE PUBLICATION everything FOR ALL TABLES"},
		{cause: "view public.theirs", adminSQL: "CREATE VIEW theirs AS TABLE mart.fact"},
		{cause: "the grant by pg_monitor", adminSQL: `GRANT USAGE ON SCHEMA mart TO pg_monitor;
			GRANT SELECT ON mart.fact TO pg_monitor WITH GRANT OPTION; SET ROLE pg_monitor; GRANT SELECT ON mart.fact TO PUBLIC`},
		{cause: "index mart.last_digit", sql: "CREATE UNIQUE INDEX last_digit ON mart.fact ((id % 10))"},
		{cause: "operator public.=", sql: `CREATE EXTENSION citext; CREATE INDEX ON mart.fact (note);
			CREATE VIEW v AS SELECT note::citext IS DISTINCT FROM 'NEW 1'::citext AS other FROM mart.fact`},
	} {
		t.Run(c.cause, func(t *testing.T) {
			r := newSwapRig(t)
			r.Exec(t, c.sql)
			r.As(r.AdminURL).Exec(t, c.adminSQL)
			r.fill(rowsAfterSwap)
			before := r.dump("mart", "public", "penstock")
			r.swap().declines(c.cause)
			r.wantDump(before, "mart", "public", "penstock")
			r.AssertEqual(t, "mart.fact", rowsBeforeSwap)
		})
	}
}

func TestSwapDecidesAgainUnderTheLock(t *testing.T) {
	for cause, sql := range map[string]string{
		"materialized view public.late": "CREATE MATERIALIZED VIEW late AS TABLE mart.fact",
		"changed just now":              "CREATE INDEX ON mart.fact (note)",
	} {
		t.Run(cause, func(t *testing.T) {
			r := newSwapRig(t)
			r.fill(reorderedRows)
			user := r.session("BEGIN; " + sql)
			run := r.swap().pauses()
			r.run(user, "COMMIT")
			run.fails("2BP01", cause)
		})
	}
}

func TestSwapWithChangedColumns(t *testing.T) {
	t.Run("added and reordered under views", func(t *testing.T) {
		r := newSwapRig(t)
		r.Exec(t, `CREATE VIEW v AS TABLE mart.fact; CREATE VIEW w AS SELECT id, n FROM mart.fact JOIN v USING (id), unnest('{1}'::int[]) u (n);
			CREATE INDEX ON mart.fact (note); GRANT SELECT (amount) ON mart.fact TO PUBLIC`)
		r.fill(reorderedRows)
		r.swap().succeeds()
		r.AssertEqual(t, "mart.fact", reorderedRows)
		r.AssertEqual(t, "v", rowsAfterSwap)
		r.want(r.Connect(t), "SELECT string_agg(attname, ',') FROM pg_attribute WHERE attrelid = 'mart.fact'::regclass AND attacl IS NOT NULL", "amount")
	})
	t.Run("dropped and retyped", func(t *testing.T) {
		r := newSwapRig(t)
		r.Exec(t, `CREATE VIEW notes AS SELECT note FROM mart.fact; CREATE VIEW amounts AS SELECT amount FROM mart.fact;
			CREATE VIEW ids AS SELECT id FROM mart.fact; CREATE MATERIALIZED VIEW m AS SELECT id FROM mart.fact;
			CREATE INDEX by_note ON mart.fact (note); CREATE INDEX by_amount ON mart.fact (amount);
			GRANT SELECT (note) ON mart.fact TO PUBLIC; COMMENT ON COLUMN mart.fact.note IS 'goes'`)
		r.fill("SELECT 1 AS id, 1.5 AS amount")
		r.swap().fails("2BP01", "view public.notes, which uses the dropped column note", "materialized view public.m",
			"view public.amounts, which uses the retyped column amount", "index mart.by_note")
		r.Exec(t, "DROP VIEW notes, amounts; DROP MATERIALIZED VIEW m; DROP INDEX mart.by_note")
		r.swap().succeeds()
		r.AssertEqual(t, "ids", "SELECT 1")
	})
	t.Run("named by position", func(t *testing.T) {
		r := newSwapRig(t)
		r.Exec(t, `CREATE VIEW direct AS SELECT a, c FROM mart.fact f (a, b, c);
			CREATE VIEW joined AS SELECT a, c FROM (mart.fact CROSS JOIN (SELECT 1) one) j (a, b, c)`)
		r.fill("SELECT amount, note, id FROM (" + rowsAfterSwap + ") r")
		r.swap().fails("2BP01", "view public.direct", "view public.joined")
	})
}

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

func TestSwapHostileNames(t *testing.T) {
	r := newSwapRig(t)
	home, name, key := `My "$$ Schema`, `'; --%s ON "\(`+strings.Repeat("é", 24)+"x", strings.Repeat("ü", 31)+"k"
	target := pgx.Identifier{home, name}.Sanitize()
	names := strings.NewReplacer("HOME", pgx.Identifier{home}.Sanitize(), "TARGET", target, "ODD", `"a ""%I"" USING $$"`, "KEY", key)
	rows := names.Replace("SELECT 1 AS id, 2 AS ODD")
	r.Exec(t, names.Replace("CREATE SCHEMA HOME"))
	r.build(home, name, "old key", rows)
	r.Exec(t, names.Replace(`CREATE TABLE HOME.KEY (); CREATE INDEX ODD ON TARGET (ODD); CREATE VIEW ODD AS TABLE TARGET;
		CREATE POLICY ODD ON TARGET USING (ODD > 0); GRANT SELECT (ODD) ON TARGET TO PUBLIC; COMMENT ON COLUMN TARGET.ODD IS '%s'`))

	rows = names.Replace("SELECT 4 AS ODD, 3 AS id")
	r.build("penstock", name, key, rows)
	r.start(target, pgx.Identifier{"penstock", name}.Sanitize(), "1min").succeeds()
	r.AssertEqual(t, target, rows)
	r.AssertEqual(t, names.Replace("ODD"), "SELECT 3, 4")
	r.want(r.Connect(t), "SELECT string_agg(indexname, '|' ORDER BY indexname) FROM pg_indexes WHERE schemaname LIKE 'My%'",
		`a "%I" USING $$|`+strings.Repeat("ü", 30)+"_2")
}

func TestSwapWithChangedIndexes(t *testing.T) {
	r := newSwapRig(t)
	const inLine = `SELECT penstock.drop_outdated_indexes('mart.fact', 'penstock.fresh');
		SELECT penstock.add_missing_indexes('mart.fact', 'penstock.fresh')`
	r.Exec(t, "CREATE INDEX mine ON mart.fact (amount)")
	r.fill(rowsAfterSwap)
	usual := r.session("BEGIN; " + inLine)
	r.want(usual, "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND relation = 'mart.fact'::regclass", "0")
	r.run(usual, "COMMIT")

	r.Exec(t, `DROP INDEX penstock.fact__key; CREATE UNIQUE INDEX fact__key ON penstock.fresh (note);
		COMMENT ON INDEX penstock.fact__key IS 'Built by Penstock.'`)
	reader := r.session("BEGIN; LOCK mart.fact IN ACCESS SHARE MODE")
	r.start("mart.fact", "penstock.fresh", "50ms").fails("55P03", swapPid(reader))
	r.run(reader, "COMMIT")

	r.Exec(t, "CREATE MATERIALIZED VIEW m AS TABLE mart.fact")
	r.swap().declines("materialized view public.m")
	r.Exec(t, inLine)
	r.want(r.Connect(t), `SELECT string_agg(concat_ws(': ', indexdef, obj_description(('mart.' || indexname)::regclass)), '; ' ORDER BY indexname)
		FROM pg_indexes WHERE schemaname = 'mart'`,
		"CREATE UNIQUE INDEX fact__key ON mart.fact USING btree (note): Built by Penstock.; CREATE INDEX mine ON mart.fact USING btree (amount)")
}
