package load_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

func TestT5PgBouncerInTransactionMode(t *testing.T) {
	const servers = 8
	p := generated(t, shopSetup, shopFiles("package_size: 100"))
	pooled := p.DB.As(p.DB.Bouncer(t, servers))
	p.Connect(t, pooled.URL, servers)
	for _, mode := range modes {
		p.Expect(t, load.Full, load.Options{Mode: mode, Full: true})
		p.DB.Exec(t, trade)
		p.Expect(t, load.Delta, load.Options{Mode: mode})
	}
	assertVerified(t, p)
	for _, script := range []manifest.Script{manifest.Full, manifest.Delta} {
		p.DB.Exec(t, trade)
		if output, err := pooled.Psql(t, "--file", p.Script("sums", script)); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		p.AssertExact(t, "sums")
	}

	// Each open transaction pins another of the pooler's connections.
	for range servers {
		conn := pooled.Connect(t)
		exec(t, conn, "BEGIN")
		var leaked []string
		check(t, conn.QueryRow(t.Context(), `SELECT ARRAY(
			SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val
			  AND name NOT IN ('application_name', 'client_encoding') -- the pooler sets these for each client
			UNION ALL SELECT name FROM pg_prepared_statements
			UNION ALL SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
			UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
			UNION ALL SELECT 'a request' WHERE penstock.request_id() IS NOT NULL OR penstock.budget() IS NOT NULL)`, pgx.QueryExecModeExec).Scan(&leaked))
		if len(leaked) > 0 {
			t.Errorf("a pooled session kept %v", leaked)
		}
	}
}
