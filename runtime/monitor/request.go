package monitor

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
)

// requestSQL narrows the log to id $4 before any of its rows becomes JSON.
var requestSQL = strings.Replace(requestsSQL, "\nFROM penstock.request r", "\nFROM penstock.request r JOIN (SELECT $4::bigint) wanted (id) USING (id)", 1)

// Request returns one logged request with at most that many of its transactions, or nil.
func Request(ctx context.Context, pool *pgxpool.Pool, id, transactions int64) (request *load.Request, err error) {
	err = read(ctx, pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, requestSQL, []string{}, 1, transactions, id)
		found, err := pgx.CollectRows(rows, pgx.RowTo[load.Request])
		if len(found) > 0 {
			request = &found[0]
		}
		return err
	})
	return request, err
}
