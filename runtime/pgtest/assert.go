package pgtest

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Rows are compared as text, so that 1.0 differs from 1.00 and json needs no equality.
const differences = `
WITH pgtest_got AS MATERIALIZED (SELECT ROW(r.*)::text COLLATE "C" AS line FROM %s AS r),
pgtest_want AS MATERIALIZED (SELECT ROW(r.*)::text COLLATE "C" AS line FROM (
%s
) AS r)
(SELECT 'extra   ' || line FROM (TABLE pgtest_got EXCEPT ALL TABLE pgtest_want) d ORDER BY 1 LIMIT 10)
UNION ALL
(SELECT 'missing ' || line FROM (TABLE pgtest_want EXCEPT ALL TABLE pgtest_got) d ORDER BY 1 LIMIT 10)`

// AssertEqual stops the test unless a table, named as in SQL, holds exactly the
// rows of a SELECT evaluated in UTC.
func (db *DB) AssertEqual(t testing.TB, table, selectSQL string) {
	t.Helper()
	conn := db.Connect(t)
	defer conn.Close(t.Context())
	_, err := conn.Exec(t.Context(), "SET TimeZone = 'UTC'")
	check(t, err)
	rows, err := conn.Query(t.Context(), fmt.Sprintf(differences, table, strings.TrimRight(selectSQL, "; \t\r\n")))
	check(t, err)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(t, err)
	if len(lines) > 0 {
		t.Fatalf("%s differs from its SELECT:\n%s", table, strings.Join(lines, "\n"))
	}
}

// WaitFor returns once a condition holds: a boolean expression, or a SELECT of
// one. It asks as a superuser, who sees all of pg_stat_activity. That view and
// pg_locks also show other tests' databases.
func (db *DB) WaitFor(t testing.TB, booleanSQL string) {
	t.Helper()
	conn := db.As(db.AdminURL).Connect(t)
	defer conn.Close(t.Context())
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		var holds bool
		if err := conn.QueryRow(ctx, "SELECT (\n"+booleanSQL+"\n) IS TRUE").Scan(&holds); err != nil {
			t.Fatalf("waiting for %s: %v", booleanSQL, err)
		}
		if holds {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Schema returns a database's DDL as pg_dump spells it, without schema penstock and owners.
func (db *DB) Schema(t testing.TB, args ...string) string {
	t.Helper()
	dumped, err := db.Command(t, "pg_dump", append([]string{"--schema-only", "--no-owner", "--exclude-schema=penstock"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, dumped)
	}
	return regexp.MustCompile(`(?m)^(--|\\).*\n|^\n`).ReplaceAllString(string(dumped), "")
}

// AssertValue stops the test unless a query's one value has that text.
func (db *DB) AssertValue(t testing.TB, query, want string) {
	t.Helper()
	if got := db.Value(t, query); got != want {
		t.Fatalf("%s\ngives %q, want %q", query, got, want)
	}
}
