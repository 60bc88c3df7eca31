package schema_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/pgtest"
	"github.com/penstock-sql/penstock/runtime/schema"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// rig is a database that has Penstock's schema.
type rig struct {
	*pgtest.DB
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Parallel()
	r := rig{pgtest.New(t), t}
	script := filepath.Join(t.TempDir(), "install.sql")
	if err := os.WriteFile(script, []byte(schema.Install()), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := r.Psql(t, "-f", script); err != nil {
		t.Fatal(err, out)
	}
	return r
}

// session opens a connection and runs statements on it.
func (r rig) session(sql string) *pgx.Conn {
	r.t.Helper()
	conn := r.Connect(r.t)
	r.run(conn, sql)
	return conn
}

func (r rig) run(conn *pgx.Conn, sql string) {
	r.t.Helper()
	if _, err := conn.Exec(r.t.Context(), sql); err != nil {
		r.t.Fatalf("%s: %v", sql, err)
	}
}

func (r rig) text(conn *pgx.Conn, sql string) (value string) {
	r.t.Helper()
	if err := conn.QueryRow(r.t.Context(), "SELECT ("+sql+")::text").Scan(&value); err != nil {
		r.t.Fatalf("%s: %v", sql, err)
	}
	return value
}

func (r rig) want(conn *pgx.Conn, sql, want string) {
	r.t.Helper()
	if got := r.text(conn, sql); got != want {
		r.t.Fatalf("%s = %q, want %q", sql, got, want)
	}
}
