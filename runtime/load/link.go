package load

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/session"
)

// link is a session through which rows may pass.
type link struct {
	*session.Session
	// remote is set in the database of a load's connection.
	remote bool
	buffer []byte
}

func acquire(ctx context.Context, pool *pgxpool.Pool, load string) (*link, error) {
	s, err := session.Acquire(ctx, pool, load)
	if err != nil {
		return nil, err
	}
	return &link{Session: s}, nil
}
