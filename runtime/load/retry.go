package load

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// The pauses before a request that lost its connection is tried again double from the first to the last.
const firstPause, lastPause = 250 * time.Millisecond, 16 * time.Second

// request runs one request. Each try is logged under an id of its own, since the last may yet commit.
func (r *runner) request(ctx context.Context, load *manifest.Load, kind Kind) Request {
	ctx, cancel := r.options.WithTimeout(ctx)
	defer cancel()
	request, err := r.takeQueued(ctx, load, kind)
	for pause := firstPause; err == nil && request.FinishedAt.IsZero(); pause *= 2 {
		err = r.once(ctx, load, &request)
		if request.State != Failed || ctx.Err() != nil || pause > lastPause || !session.Lost(err) && (pause == firstPause || !session.Unreachable(err)) {
			break
		}
		r.observe(Progress{Load: load.Name, Notice: "trying again, after: " + request.Error})
		select {
		case <-time.After(pause):
			request, err = NewRequest(load.Name, kind, r.mode.forLoad(load).name), nil
		case <-ctx.Done():
		}
	}
	if err != nil && request.State == Done {
		request.Fail(ctx, r.pool, err)
	}
	r.observe(Progress{Load: load.Name, Finished: &request})
	return request
}

// takeQueued returns the request to make: a new one, the one that was queued, or that one as it has ended.
func (r *runner) takeQueued(ctx context.Context, load *manifest.Load, kind Kind) (Request, error) {
	request, id := NewRequest(load.Name, kind, r.mode.forLoad(load).name), r.options.Queued[load.Name]
	if id == 0 {
		return request, nil
	}
	var taken, done, cancelled bool
	err := r.pool.QueryRow(ctx, `
		WITH taken AS (UPDATE penstock.request SET (state, kind, mode, started_at) = ('running', $2, $3, clock_timestamp()) WHERE id = $1 AND state = 'queued' RETURNING 1)
		SELECT EXISTS (TABLE taken), EXISTS (SELECT FROM penstock.request WHERE id = $1 AND state = 'done'), EXISTS (SELECT FROM penstock.cancellation WHERE request = $1)`,
		pgx.QueryExecModeExec, id, string(kind), request.Mode).Scan(&taken, &done, &cancelled)
	switch {
	case taken:
		request.ID = id
	case done:
		request.ID, request.FinishedAt = id, time.Now()
	case cancelled:
		request.ID, request.FinishedAt, request.State, request.Error = id, time.Now(), Cancelled, wasCancelled
	}
	return request, err
}
