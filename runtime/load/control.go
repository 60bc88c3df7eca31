package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// defaultMaxBacklog is far past what a delta is worth on all but the largest tables.
const defaultMaxBacklog = 5 << 30

// Check refuses what Run would before it does any work, and installs Penstock's schema. It returns the loads.
func Check(ctx context.Context, pool *pgxpool.Pool, p *Project, o Options) ([]*manifest.Load, error) {
	r, err := newRunner(ctx, pool, p, o)
	if err != nil {
		return nil, err
	}
	if r.mode.placement == debugging {
		return nil, &UsageError{"mode sync_debug is only for a run that you attend"}
	}
	if err := r.refuseChanged(); err != nil {
		return nil, err
	}
	return r.loads, r.install(ctx)
}

// Cancel ends a request that is queued or running, in whichever process. It returns the state that it ends in.
func Cancel(ctx context.Context, pool *pgxpool.Pool, id int64) (state State, err error) {
	const stateSQL = "SELECT state FROM penstock.request WHERE id = $1"
	err = pool.QueryRow(ctx, stateSQL, pgx.QueryExecModeExec, id).Scan(&state)
	if errors.Is(err, pgx.ErrNoRows) || session.State(err) == "42P01" {
		return "", &UsageError{fmt.Sprintf("there is no request %d", id)}
	} else if err != nil || state != Running && state != Queued {
		return state, err
	}
	var migration bool
	if err := pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM penstock.job JOIN penstock.request r ON r.load = name WHERE id = $1 AND job.kind = 'migration')",
		pgx.QueryExecModeExec, id).Scan(&migration); err != nil || migration {
		return state, cmp.Or[error](err, &UsageError{"a migration must release its source as it stops, so interrupt its own command instead"})
	}
	_, err = pool.Exec(ctx, "INSERT INTO penstock.cancellation VALUES ($1) ON CONFLICT DO NOTHING", pgx.QueryExecModeExec, id)
	for over := false; err == nil && !over; time.Sleep(20 * time.Millisecond) {
		err = pool.QueryRow(ctx, "SELECT penstock.end_request($1)", pgx.QueryExecModeExec, id).Scan(&over)
	}
	if err != nil {
		return state, err
	}
	err = pool.QueryRow(ctx, stateSQL, pgx.QueryExecModeExec, id).Scan(&state)
	return state, err
}

// Shed drops the changes of any load, of this project or not, whose backlog has passed the project's limit.
func Shed(ctx context.Context, pool *pgxpool.Pool, p *Project, o Options) {
	most := cmp.Or(p.Manifest.MaxBacklog, defaultMaxBacklog)
	for _, database := range append(slices.Collect(maps.Values(o.Connections)), pool) {
		// A connection that no load has needed is not opened for this.
		if database != pool && database.Stat().TotalConns() == 0 {
			continue
		}
		var shed []string
		err := database.QueryRow(ctx, "SELECT penstock.shed($1)", pgx.QueryExecModeExec, most).Scan(&shed)
		if err != nil && database == pool && ctx.Err() == nil && o.Observe != nil {
			o.Observe(Progress{Notice: "the backlogs were not checked: " + session.Describe(err)})
		}
		for _, name := range shed {
			if o.Observe != nil {
				o.Observe(Progress{Load: name, Notice: "its backlog passed max_backlog and was dropped; its next request compares in full"})
			}
		}
	}
}
