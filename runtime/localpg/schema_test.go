package localpg_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func superuser(t *testing.T) *pgx.Conn {
	t.Helper()
	db := pgtest.New(t)
	return db.As(db.AdminURL).Connect(t)
}

func wantLoaded(t *testing.T, text string, conditions ...string) {
	t.Helper()
	conn := superuser(t)
	if err := localpg.LoadSchema(t.Context(), conn, text); err != nil {
		t.Fatal(err)
	}
	for _, condition := range conditions {
		var holds bool
		if err := conn.QueryRow(t.Context(), "SELECT "+condition).Scan(&holds); err != nil || !holds {
			t.Errorf("%s: %v, %v", condition, holds, err)
		}
	}
}

func TestLoadSchemaTakesADump(t *testing.T) {
	wantLoaded(t, `\restrict abc
SET transaction_timeout = 0;
SELECT pg_catalog.set_config('search_path', '', false);
SET default_tablespace = fast;
CREATE TABLE public.sale (id int);
ALTER TABLE public.sale OWNER TO "shop ""owner""";
COPY public.sale (id) FROM stdin;
7
\.
CREATE TRIGGER sale_insert AFTER INSERT ON public.sale FOR EACH STATEMENT EXECUTE FUNCTION penstock."Sale_capture"();
ALTER TABLE public.sale ENABLE ALWAYS TRIGGER sale_insert;
BEGIN;
GRANT SELECT ON public.sale TO analyst, auditor;
COMMIT;
SET ROLE analyst;
\unrestrict abc
`,
		"(SELECT id FROM sale) = 7",
		"has_table_privilege('auditor', 'sale', 'SELECT')",
		"current_user = 'postgres'",
		"NOT EXISTS (TABLE pg_trigger)",
		"to_regnamespace('penstock') IS NULL")
}

func TestLoadSchemaTakesPagila(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(pgtest.PagilaDir(t), "pagila-schema.sql"))
	if err != nil {
		t.Fatal(err)
	}
	wantLoaded(t, string(text), "NOT EXISTS (TABLE film_list)", "current_setting('check_function_bodies')::boolean")
}

func TestLoadSchemaPointsAtTheFault(t *testing.T) {
	for _, c := range []struct{ before, fault, message string }{
		{`SELECT 'é'; CREATE TABLE "é" (id `, "integre);", "integre"},
		{"CREATE SCHEMA a;\n", "CREATE SCHEMA a;", "already exists"},
		{"BEGIN; SELECT ", "nothing;", "nothing"},
		{"SELECT ", "'open", "never closed"},
		{"", `\i more.sql`, `only psql can run \i`},
		{"BEGIN;", "", "add COMMIT"},
		{"", "GRANT USAGE ON SCHEMA public TO pg_nobody", "does not exist"},
	} {
		conn := superuser(t)
		err := localpg.LoadSchema(t.Context(), conn, c.before+c.fault)
		fault, ok := errors.AsType[*localpg.SchemaError](err)
		if !ok || fault.Offset != len(c.before) || !strings.Contains(fault.Message, c.message) {
			t.Errorf("%s: got %#v", c.before+c.fault, err)
		}
		if conn.PgConn().TxStatus() != 'I' {
			t.Errorf("%s: a transaction is left open", c.before+c.fault)
		}
	}
}
