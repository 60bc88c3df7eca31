package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

// database is one copy of the retailer's data.
type database struct {
	bench *bench
	name  string
	sales int
	conn  *pgx.Conn
}

func (db *database) url() string { return db.bench.server.URL(db.name, localpg.Superuser) }

func (db *database) psql(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, db.bench.psql,
		append([]string{"--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", "--dbname", db.url()}, args...)...)
}

func (db *database) script(ctx context.Context, sql string) *exec.Cmd {
	cmd := db.psql(ctx)
	cmd.Stdin = strings.NewReader(sql)
	return cmd
}

func (db *database) runScript(ctx context.Context, sql string) error {
	_, err := output(db.script(ctx, sql))
	return err
}

func output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s%s", cmd.Path, err, &stdout, &stderr)
	}
	return stdout.Bytes(), nil
}

// checkEqual compares a table with a SELECT by their counts and the sums of their
// rows' 64-bit hashes, which takes a fraction of the time of EXCEPT ALL.
func checkEqual(ctx context.Context, conn *pgx.Conn, table, selectSQL string) error {
	const summary = "SELECT count(*) || ' rows, checksum ' || coalesce(sum(hashtextextended(r::text, 0)), 0) FROM (%s\n) r"
	var got, want string
	if err := conn.QueryRow(ctx, fmt.Sprintf(summary, "TABLE "+table)).Scan(&got); err != nil {
		return err
	}
	if err := conn.QueryRow(ctx, fmt.Sprintf(summary, selectSQL)).Scan(&want); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("%s has %s, but its SELECT has %s", table, got, want)
	}
	return nil
}
