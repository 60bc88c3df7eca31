// Package monitor reads what Penstock has recorded in a database: the state of
// each load, captured changes, and the log of requests. It writes nothing, and a database where
// nothing was ever deployed simply has no loads.
package monitor

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const accessSQL = `
SELECT has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
       n.nspowner::regrole::text, quote_ident(current_user)
FROM pg_catalog.pg_namespace n
JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid
WHERE n.nspname = 'penstock' AND c.relname = 'load'`

// unprepared leaves no statement in its session, so that it works through a pooler.
type unprepared struct{ pgx.Tx }

func (u unprepared) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return u.Tx.Query(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
}

func (u unprepared) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return u.Tx.QueryRow(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
}

// read calls query in one read-only snapshot, if Penstock's tables exist.
func read(ctx context.Context, pool *pgxpool.Pool, query func(pgx.Tx) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, pool, options, func(tx pgx.Tx) error {
		tx = unprepared{tx}
		var allowed bool
		var owner, user string
		err := tx.QueryRow(ctx, accessSQL).Scan(&allowed, &owner, &user)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil
		case err != nil:
			return err
		case !allowed:
			return fmt.Errorf("%s may not read schema penstock; it needs: GRANT %s TO %[1]s;", user, owner)
		}
		return query(tx)
	})
}

// Deployed returns the names of the loads that the database has, in order.
func Deployed(ctx context.Context, pool *pgxpool.Pool) ([]string, error) {
	var names []string
	err := read(ctx, pool, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `SELECT name FROM penstock.load ORDER BY name COLLATE "C"`)
		names, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return names, err
}
