package load_test

import (
	"fmt"
	"net/url"
	"os"
	osexec "os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// bouncer starts PgBouncer in transaction mode before a database, on a socket of its own.
func bouncer(t *testing.T, db *pgtest.DB, servers int) (address string) {
	t.Helper()
	program, err := osexec.LookPath("pgbouncer")
	if err != nil {
		if program, err = osexec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("pgbouncer is not installed")
		}
	}
	server, err := url.Parse(db.URL)
	check(t, err)
	dir, err := os.MkdirTemp("", "bouncer") //nolint:usetesting // A socket's path must be short.
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	settings := filepath.Join(dir, "pgbouncer.ini")
	check(t, os.WriteFile(settings, fmt.Appendf(nil, "[databases]\n%s = host=%s port=%s user=%s\n"+
		"[pgbouncer]\nunix_socket_dir = %s\nauth_type = any\npool_mode = transaction\ndefault_pool_size = %d\nquery_wait_timeout = 20\n",
		db.Name, server.Query().Get("host"), server.Query().Get("port"), db.Role, dir, servers), 0o644))

	cmd := osexec.CommandContext(t.Context(), program, "--quiet", settings)
	asServersUser(t, cmd, dir, server.Query().Get("host"))
	cmd.Stderr = t.Output()
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	address = fmt.Sprintf("postgresql://%s@/%s?host=%s&port=6432&sslmode=disable", db.Role, db.Name, dir)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := pgx.Connect(t.Context(), address)
		if err == nil {
			check(t, conn.Close(t.Context()))
			return address
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// asServersUser keeps a program from running as root, which PgBouncer refuses.
func asServersUser(t *testing.T, cmd *osexec.Cmd, dir, socketDir string) {
	t.Helper()
	if os.Geteuid() != 0 {
		return
	}
	info, err := os.Stat(socketDir)
	check(t, err)
	owner, _ := info.Sys().(*syscall.Stat_t)
	check(t, os.Chown(dir, int(owner.Uid), int(owner.Gid)))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}
}

func TestT5PgBouncerInTransactionMode(t *testing.T) {
	const servers = 8
	p := generated(t, shopSetup, shopFiles("package_size: 100"))
	pooled := p.DB.As(bouncer(t, p.DB, servers))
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
