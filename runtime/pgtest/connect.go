package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

// Connect opens a connection that is closed when the test ends.
func (db *DB) Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), db.URL)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // the test may have broken it on purpose
	return conn
}

// Pool opens a pool that is closed when the test ends. Its size does not depend
// on the machine.
func (db *DB) Pool(t testing.TB) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), db.URL+"&pool_max_conns=16")
	check(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// Exec runs one or more statements in a session of their own.
func (db *DB) Exec(t testing.TB, sql string) {
	t.Helper()
	execute(t, db.URL, sql)
}

// Psql runs psql on the database, and returns its output and errors together.
// It does not set ON_ERROR_STOP.
func (db *DB) Psql(t testing.TB, args ...string) (output string, err error) {
	t.Helper()
	combined, err := db.psql(t, args...).CombinedOutput()
	return string(combined), err
}

func (db *DB) psql(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return db.Command(t, "psql", append([]string{"--no-psqlrc"}, args...)...)
}

// Command returns a call of one of PostgreSQL's programs on the database.
func (db *DB) Command(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := localpg.Binary(program)
	check(t, err)
	cmd := exec.CommandContext(t.Context(), path, append(args, db.URL)...)
	cmd.Env = localpg.Environ()
	return cmd
}

func execute(t testing.TB, url, sql string) {
	t.Helper()
	if err := run(url, sql); err != nil {
		t.Fatalf("%v\nin: %s", err, sql)
	}
}

// run has no deadline, so that it also serves a test's clean-up.
func run(url, sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Errorf("%w\n%s\n%s\n%s", err, failure.Detail, failure.Hint, failure.Where)
	}
	return err
}

// Hold runs SQL in a transaction that stays open until commit is called.
func (db *DB) Hold(t testing.TB, sql string) (conn *pgx.Conn, commit func()) {
	t.Helper()
	conn = db.Connect(t)
	_, err := conn.Exec(t.Context(), "BEGIN; "+sql)
	check(t, err)
	return conn, func() {
		_, err := conn.Exec(t.Context(), "COMMIT")
		check(t, err)
	}
}

// Value returns the text of a query's one value, or "" for none.
func (db *DB) Value(t testing.TB, query string, arguments ...any) (value string) {
	t.Helper()
	conn := db.Connect(t)
	defer conn.Close(t.Context())
	check(t, conn.QueryRow(t.Context(), "SELECT coalesce(("+query+")::text, '')", arguments...).Scan(&value))
	return value
}

// Refuses stops the test unless SQL fails with the cause.
func (db *DB) Refuses(t testing.TB, sql, cause string) {
	t.Helper()
	if err := run(db.URL, sql); err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("%s\nended with %v, want %q", sql, err, cause)
	}
}
