package monitor

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
)

// Error is an entry of a load's error stack.
type Error struct {
	Load    string `json:"load"`
	Request int64  `json:"request"`
	// Held is set where the row's group is kept out of the target. Otherwise it failed the request.
	Held bool `json:"held"`
	load.RowFault
}

// Errors returns the error stacks of the named loads, or of all.
func Errors(ctx context.Context, pool *pgxpool.Pool, names []string) (stack []Error, err error) {
	err = read(ctx, pool, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `SELECT to_jsonb(e) || jsonb_build_object('load', l.name) FROM penstock.load l, penstock.errors(l) e
			WHERE coalesce(cardinality($1::text[]), 0) = 0 OR l.name = ANY ($1) ORDER BY l.name COLLATE "C", e.request, e.row`, names)
		stack, err = pgx.CollectRows(rows, pgx.RowTo[Error])
		return err
	})
	return stack, err
}
