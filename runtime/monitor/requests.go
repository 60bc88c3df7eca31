package monitor

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
)

//go:embed requests.sql
var requestsSQL string

// Filter chooses from the log. The zero value takes all of it.
type Filter struct {
	// Loads are exact names.
	Loads []string
	Limit int
	// ID takes one request alone.
	ID int64
	// Transactions is how many to list for each request. With 0 they are not counted either.
	Transactions int64
}

// Requests returns logged requests with their packages, newest first.
func Requests(ctx context.Context, pool *pgxpool.Pool, filter Filter) ([]load.Request, error) {
	logged := []load.Request{}
	err := read(ctx, pool, func(tx pgx.Tx) (err error) {
		logged, err = requests(ctx, tx, filter)
		return err
	})
	return logged, err
}

func requests(ctx context.Context, tx pgx.Tx, filter Filter) ([]load.Request, error) {
	rows, _ := tx.Query(ctx, requestsSQL, filter.Loads, filter.Limit, filter.Transactions, filter.ID)
	return pgx.CollectRows(rows, pgx.RowTo[load.Request])
}
