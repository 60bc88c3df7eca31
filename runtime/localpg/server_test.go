package localpg_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func value(t *testing.T, server *localpg.Server, sql string) (text string) {
	t.Helper()
	conn, err := server.Connect(t.Context())
	check(t, err)
	defer conn.Close(t.Context())
	check(t, conn.QueryRow(t.Context(), sql).Scan(&text))
	return text
}

func seedTable(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, "CREATE TABLE t AS SELECT 1 AS n")
	return err
}

func project(t *testing.T, dir string) *localpg.Server {
	t.Helper()
	server, err := localpg.Project(t.Context(), dir, seedTable)
	check(t, err)
	t.Cleanup(func() { check(t, server.Stop()) })
	return server
}

const (
	insertRow = "INSERT INTO t VALUES (2) RETURNING ''"
	countRows = "SELECT count(*)::text FROM t"
	socketDir = "SHOW unix_socket_directories"
)

func gone(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, os.ErrNotExist)
}

func TestScratchIsPrivateAndIgnoresTheEnvironment(t *testing.T) {
	for name, setting := range map[string]string{
		"PGHOST": t.TempDir(), "PGPORT": "1", "PGUSER": "x", "PGDATABASE": "x", "PGDATA": t.TempDir(),
		"PGSSLMODE": "require", "PGOPTIONS": "-c work_mem=77MB", "PGTZ": "Asia/Tokyo", "PGSERVICE": "absent",
		"PGTARGETSESSIONATTRS": "standby", "PGCHANNELBINDING": "require", "PGREQUIREAUTH": "password", "LC_ALL": "xx_XX",
	} {
		t.Setenv(name, setting)
	}
	server, err := localpg.Scratch(t.Context(), localpg.Options{Settings: map[string]string{"shared_buffers": "16MB"}})
	check(t, err)
	got := value(t, server, `SELECT string_agg(current_setting(name), ',') || upper(',é') FROM unnest(
		'{shared_buffers,fsync,listen_addresses,server_encoding,TimeZone,work_mem}'::text[]) name`)
	if want := "16MB,off,,UTF8,UTC,4MB,É"; got != want {
		t.Errorf("settings are %s, want %s", got, want)
	}
	dir := value(t, server, socketDir)
	info, err := os.Stat(dir)
	check(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's directory has mode %v", info.Mode())
	}
	check(t, syscall.Kill(server.PID(), 0))
	check(t, server.Stop())
	if !gone(dir) || syscall.Kill(server.PID(), 0) == nil {
		t.Error("the server or its directory outlived Stop")
	}
}

func TestFailedStartGivesTheServersReason(t *testing.T) {
	_, err := localpg.Scratch(t.Context(), localpg.Options{Settings: map[string]string{"no_such_setting": "1"}})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Fatalf("got %v", err)
	}
}

func TestBinaryOverrideIsFinal(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PENSTOCK_PG_BIN", dir)
	check(t, os.WriteFile(filepath.Join(dir, "psql"), []byte("#!/bin/sh\necho 'psql (PostgreSQL) 14.9'\n"), 0o700))
	for name, want := range map[string]string{"psql": "14.9", "postgres": "PENSTOCK_PG_BIN"} {
		if _, err := localpg.Binary(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mention of %s", name, err, want)
		}
	}
}

func TestProjectDataFollowsTheProject(t *testing.T) {
	closed := t.TempDir()
	check(t, os.Chmod(closed, 0o700))
	dir := filepath.Join(closed, "it's a $project, "+strings.Repeat("long", 30))
	check(t, os.Mkdir(dir, 0o700))
	server := project(t, dir)
	value(t, server, insertRow)
	check(t, server.Stop())

	copied := filepath.Join(closed, "copy")
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	for _, dir := range []string{dir, copied} {
		server = project(t, dir)
		if got := value(t, server, countRows); got != "2" {
			t.Errorf("%s has %s rows, want 2", dir, got)
		}
		check(t, server.Stop())
	}

	check(t, os.RemoveAll(dir))
	check(t, os.Mkdir(dir, 0o700))
	if got := value(t, project(t, dir), countRows); got != "1" {
		t.Errorf("a new project has %s rows, want the seed's 1", got)
	}
}

func TestFailedSeedLeavesNothing(t *testing.T) {
	dir, refusal := t.TempDir(), errors.New("refused")
	_, err := localpg.Project(t.Context(), dir, func(ctx context.Context, conn *pgx.Conn) error {
		return errors.Join(seedTable(ctx, conn), refusal)
	})
	if !errors.Is(err, refusal) {
		t.Fatalf("got %v", err)
	}
	if got := value(t, project(t, dir), countRows); got != "1" {
		t.Errorf("got %s rows, want 1", got)
	}
}

func TestCommandsShareOneServerUntilTheLastLeaves(t *testing.T) {
	dir := t.TempDir()
	var seeds atomic.Int32
	var group errgroup.Group
	servers := make([]*localpg.Server, 4)
	for i := range servers {
		group.Go(func() (err error) {
			servers[i], err = localpg.Project(t.Context(), dir, func(ctx context.Context, conn *pgx.Conn) error {
				seeds.Add(1)
				return seedTable(ctx, conn)
			})
			return err
		})
	}
	check(t, group.Wait())
	for _, server := range servers {
		if value(t, server, countRows) != "1" || server.PID() != servers[0].PID() || seeds.Load() != 1 {
			t.Error("the commands do not share one server, seeded once")
		}
		check(t, server.Stop())
	}
	if syscall.Kill(servers[0].PID(), 0) == nil {
		t.Error("the server outlived its last command")
	}
}

// TestCommand is the process that killCommand starts.
func TestCommand(t *testing.T) {
	pause := func(message string) {
		fmt.Println(message)
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
	switch dir := os.Getenv("COMMAND_DIR"); os.Getenv("COMMAND") {
	case "scratch":
		server, err := localpg.Scratch(t.Context(), localpg.Options{})
		check(t, err)
		pause(value(t, server, socketDir))
		check(t, server.Stop())
	case "project":
		server := project(t, dir)
		value(t, server, insertRow)
		pause(value(t, server, socketDir))
	case "seed":
		_, err := localpg.Project(t.Context(), dir, func(ctx context.Context, conn *pgx.Conn) error {
			defer pause("seeding")
			return seedTable(ctx, conn)
		})
		check(t, err)
	default:
		t.Skip("runs only as another test's child")
	}
}

// killCommand kills TestCommand where it pauses, and returns what it said.
func killCommand(t *testing.T, command, dir string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestCommand$")
	cmd.Env = append(os.Environ(), "COMMAND="+command, "COMMAND_DIR="+dir)
	_, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	check(t, cmd.Process.Kill())
	if cmd.Wait() == nil || strings.Contains(line, "FAIL") {
		t.Fatalf("the command did not reach its pause: %s", line)
	}
	return strings.TrimSpace(line)
}

func TestKilledCommandLeavesNoServer(t *testing.T) {
	for _, command := range []string{"scratch", "project"} {
		dir := killCommand(t, command, t.TempDir())
		for deadline := time.Now().Add(time.Minute); !gone(dir); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s: %s is still there", command, dir)
			}
		}
	}
}

func TestProjectSurvivesKills(t *testing.T) {
	dir := t.TempDir()
	killCommand(t, "seed", dir)
	killCommand(t, "project", dir)
	server := project(t, dir)
	value(t, server, insertRow)
	check(t, syscall.Kill(server.PID(), syscall.SIGKILL))
	check(t, server.Stop())
	if got := value(t, project(t, dir), countRows); got != "3" {
		t.Errorf("got %s rows, want 3", got)
	}
}
