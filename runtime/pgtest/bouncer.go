package pgtest

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Bouncer starts PgBouncer in transaction mode before the database, on a socket of its own.
func (db *DB) Bouncer(t *testing.T, servers int) (address string) {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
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

	cmd := exec.CommandContext(t.Context(), program, "--quiet", settings)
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
func asServersUser(t *testing.T, cmd *exec.Cmd, dir, socketDir string) {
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
