package session

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// Format is how a cursor's values come.
type Format int16

// The formats.
const (
	Text   Format = pgproto3.TextFormat
	Binary Format = pgproto3.BinaryFormat
)

// OpenCursor starts a SELECT. Unlike one from DECLARE, this cursor gives up its
// rows without the server copying them first.
func (s *Session) OpenCursor(ctx context.Context, cursor, selection string, format Format) ([]pgconn.FieldDescription, error) {
	// A query that pauses gets no parallel workers, so it must not plan for them.
	if err := s.Exec(ctx, "SET LOCAL max_parallel_workers_per_gather = 0"); err != nil {
		return nil, err
	}
	described, err := s.Conn.Conn().PgConn().Prepare(ctx, "", selection, nil)
	if err != nil {
		return nil, err
	}
	if err := s.exchange(ctx, &pgproto3.Bind{DestinationPortal: cursor, ResultFormatCodes: []int16{int16(format)}}, nil); err != nil {
		return nil, err
	}
	return described.Fields, s.Exec(ctx, "SET LOCAL max_parallel_workers_per_gather TO DEFAULT")
}

// Fetch passes a cursor's next rows to use, which must not keep them. 0 asks for all.
func (s *Session) Fetch(ctx context.Context, cursor string, rows int, use func(values [][]byte)) error {
	return s.exchange(ctx, &pgproto3.Execute{Portal: cursor, MaxRows: uint32(rows)}, use) //nolint:gosec // It is a few thousand.
}

// exchange sends a message that pgconn has no call for, and reads the whole answer.
func (s *Session) exchange(ctx context.Context, request pgproto3.FrontendMessage, use func(values [][]byte)) (err error) {
	conn := s.Conn.Conn().PgConn()
	conn.Frontend().Send(request)
	conn.Frontend().SendSync(&pgproto3.Sync{})
	if err := conn.Frontend().Flush(); err != nil {
		return err
	}
	// Watching ctx for each row would cost more than the row. This ends the wait for any.
	defer context.AfterFunc(ctx, func() {
		cleanup, cancel := Cleanup(ctx)
		defer cancel()
		_ = conn.CancelRequest(cleanup) // if this fails, the deadline ends it
		deadline, _ := cleanup.Deadline()
		_ = conn.Conn().SetDeadline(deadline)
	})()
	for {
		received, lost := conn.ReceiveMessage(context.Background())
		switch message := received.(type) {
		case nil:
			return errors.Join(ctx.Err(), lost, conn.Close(ctx))
		case *pgproto3.DataRow:
			use(message.Values)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.ReadyForQuery:
			if ctx.Err() != nil {
				// The cancellation may yet arrive, so the connection must not serve another.
				return errors.Join(ctx.Err(), conn.Close(ctx))
			}
			return err
		}
	}
}
