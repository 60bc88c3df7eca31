package load

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/session"
)

// NewRequest returns a request that starts now, and is Done unless it fails.
func NewRequest(name string, kind Kind, mode string) Request {
	return Request{Name: name, Kind: kind, Mode: mode, State: Done, StartedAt: time.Now(), Packages: []Package{}}
}

const wasCancelled = "the request was cancelled"

// ErrTimeout is the cause of a request that took too long.
var ErrTimeout = errors.New("the request reached its timeout")

// WithTimeout returns the context for one request.
func (o Options) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("%w of %s", ErrTimeout, o.Timeout))
}

// Log enters the request as running, and gives it its ID unless it was queued.
func (r *Request) Log(ctx context.Context, s *session.Session) error {
	if r.ID != 0 {
		return s.Query(ctx, "UPDATE penstock.request SET pid = pg_backend_pid() WHERE id = $1", strconv.FormatInt(r.ID, 10))
	}
	return s.Conn.QueryRow(ctx, "INSERT INTO penstock.request (load, kind, mode) VALUES ($1, $2, $3) RETURNING id",
		pgx.QueryExecModeExec, r.Name, string(r.Kind), r.Mode).Scan(&r.ID)
}

// Fail logs the request's end. If that fails too, the log shows it as interrupted.
func (r *Request) Fail(ctx context.Context, pool *pgxpool.Pool, cause error) {
	r.State, r.Error, r.FinishedAt = Failed, session.Describe(cause), time.Now()
	if ended := context.Cause(ctx); errors.Is(ended, ErrTimeout) {
		r.Error = ended.Error()
	} else if ended != nil {
		r.State, r.Error = Cancelled, wasCancelled
	}
	if r.ID == 0 {
		return
	}
	ctx, cancel := session.Cleanup(ctx)
	defer cancel()
	// A cancellation ends all of the request's connections, and the pool finds that out by using them.
	for range pool.Stat().TotalConns() + 1 {
		var cancelled bool
		err := pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM penstock.cancellation WHERE request = $1)", pgx.QueryExecModeExec, r.ID).Scan(&cancelled)
		if cancelled {
			r.State, r.Error = Cancelled, wasCancelled
		}
		if err == nil {
			_, err = pool.Exec(ctx, `UPDATE penstock.request SET state = $2, error = $3, errors = nullif($4, '')::jsonb, finished_at = clock_timestamp()
				WHERE id = $1 AND state = 'running'`, pgx.QueryExecModeExec, r.ID, string(r.State), r.Error, session.RowFaults(cause))
		}
		if !session.Lost(err) {
			return
		}
	}
}

// Close logs a job's request as done, with its counts and packages. A load's script does that itself.
func (r *Request) Close(ctx context.Context, s *session.Session) error {
	r.FinishedAt = time.Now()
	if err := s.Query(ctx, "CALL penstock.trim_log($1)", r.Name); err != nil {
		return err
	}
	return s.Decode(ctx, nil, `
		WITH r AS (SELECT * FROM jsonb_to_record($1) r (id bigint, mode text, reason text, inserted bigint, updated bigint, deleted bigint, packages jsonb)),
		packages AS (
		  INSERT INTO penstock.package
		  SELECT r.id, p.number, p.worker, 0, 0, p.rows, p.started_at, p.finished_at FROM r, jsonb_populate_recordset(NULL::penstock.package, r.packages) p
		  ON CONFLICT DO NOTHING)
		UPDATE penstock.request logged
		SET (state, finished_at, mode, reason, inserted, updated, deleted) = ('done', clock_timestamp(), r.mode, r.reason, r.inserted, r.updated, r.deleted)
		FROM r WHERE logged.id = r.id`, r)
}
