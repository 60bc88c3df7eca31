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

// summarize gives a SELECT's count and the sum of its rows' 64-bit hashes.
// Comparing those takes a fraction of the time of EXCEPT ALL.
func summarize(ctx context.Context, conn *pgx.Conn, selectSQL string) (summary string, err error) {
	err = conn.QueryRow(ctx, "SELECT count(*) || ' rows, checksum ' || coalesce(sum(hashtextextended(r::text, 0)), 0) FROM ("+selectSQL+"\n) r").Scan(&summary)
	return summary, err
}

func checkEqual(ctx context.Context, conn *pgx.Conn, table, selectSQL string) error {
	got, err := summarize(ctx, conn, "TABLE "+table)
	if err != nil {
		return err
	}
	want, err := summarize(ctx, conn, selectSQL)
	if err == nil && got != want {
		err = fmt.Errorf("%s has %s, but its SELECT has %s", table, got, want)
	}
	return err
}

func (db *database) drop(ctx context.Context) error {
	if db.conn != nil {
		db.conn.Close(ctx)
	}
	_, err := db.bench.admin.Exec(ctx, "DROP DATABASE IF EXISTS "+db.name+" WITH (FORCE)")
	return err
}
