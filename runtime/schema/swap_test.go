package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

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
		r.swap().fails("2BP01", "view public.notes, which uses the dropped column note", "materialized view public.m", "index mart.by_note")
		r.Exec(t, "DROP VIEW notes; DROP MATERIALIZED VIEW m; DROP INDEX mart.by_note")
		r.swap().succeeds()
		r.AssertEqual(t, "ids", "SELECT 1")
		r.AssertEqual(t, "amounts", "SELECT 1.5")
	})
	t.Run("retyped under a tower of views", func(t *testing.T) {
		r := newSwapRig(t)
		r.Exec(t, `CREATE VIEW low WITH (security_barrier) AS SELECT id, note FROM mart.fact; CREATE VIEW high AS SELECT id FROM low;
			CREATE VIEW across AS SELECT f.id, high.id AS again FROM mart.fact f JOIN high ON high.id = f.id JOIN low ON low.id = f.id;
			GRANT SELECT (id) ON low TO PUBLIC; COMMENT ON VIEW high IS 'top'; COMMENT ON COLUMN high.id IS 'number';
			CREATE POLICY few ON mart.fact USING (id > 0)`)
		before := r.dump("public")
		r.fill("SELECT 5000000000 AS id, 1 AS amount, 'a'::text AS note")
		r.Exec(t, "CREATE RULE ignore AS ON DELETE TO high DO INSTEAD NOTHING")
		r.swap().fails("2BP01", "public.high", "rule ignore")
		r.Exec(t, "DROP RULE ignore ON high; CREATE VIEW unfit AS SELECT chr(id) FROM high")
		r.swap().fails("2BP01", "chr(bigint) does not exist")
		r.Exec(t, "DROP VIEW unfit")
		r.swap().succeeds()
		r.AssertEqual(t, "across", "SELECT 5000000000, 5000000000")
		r.wantDump(before, "public")
		r.AssertValue(t, "SELECT count(*) FROM pg_policy WHERE polrelid = 'mart.fact'::regclass", "1")
	})
	t.Run("named by position", func(t *testing.T) {
		r := newSwapRig(t)
		r.Exec(t, `CREATE VIEW direct AS SELECT a, c FROM mart.fact f (a, b, c);
			CREATE VIEW joined AS SELECT a, c FROM (mart.fact CROSS JOIN (SELECT 1) one) j (a, b, c)`)
		r.fill("SELECT amount, note, id FROM (" + rowsAfterSwap + ") r")
		r.swap().fails("2BP01", "view public.direct", "view public.joined")
	})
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
