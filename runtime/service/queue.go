package service

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// River's tables are in Penstock's schema, apart from any of the application's own.
const (
	riverSchema                = "penstock"
	requestQueue, packageQueue = "requests", "packages"
)

// order asks for a run of some loads, or of one job.
type order struct {
	Loads  []string         `json:"loads,omitempty"`
	Job    string           `json:"job,omitempty"`
	Queued map[string]int64 `json:"queued,omitempty"`
	Full   bool             `json:"full,omitempty"`
	Mode   string           `json:"mode,omitempty"`
	// Environment chooses the grants, in place of the worker's own.
	Environment string        `json:"environment,omitempty"`
	Timeout     time.Duration `json:"timeout,omitempty"`
}

func (order) Kind() string { return "penstock_run" }

func (order) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: requestQueue, MaxAttempts: 10}
}

type invitation struct{ load.Offer }

func (invitation) Kind() string { return "penstock_packages" }

func (invitation) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: packageQueue, MaxAttempts: 1}
}

// queue has connections of its own, so that requests cannot starve it.
type queue struct {
	*river.Client[pgx.Tx]
	pool *pgxpool.Pool
}

func openQueue(ctx context.Context, like *pgxpool.Pool, connections int32, config *river.Config) (*queue, error) {
	settings := like.Config()
	// With no prepared statement and no LISTEN, it works through a pooler.
	settings.MaxConns, settings.ConnConfig.DefaultQueryExecMode = connections, pgx.QueryExecModeExec
	config.Schema, config.PollOnly = riverSchema, true
	pool, err := pgxpool.NewWithConfig(ctx, settings)
	if err != nil {
		return nil, err
	}
	q, driver := &queue{pool: pool}, riverpgxv5.New(pool)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Schema: riverSchema, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		err = pgx.BeginFunc(ctx, pool, func(turn pgx.Tx) error {
			if _, err := turn.Exec(ctx, "SELECT pg_advisory_xact_lock(1886613099, -2)"); err != nil {
				return err
			}
			_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
			return err
		})
	}
	if err == nil {
		q.Client, err = river.NewClient(driver, config)
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	return q, nil
}

// Detach logs a request for each load as queued, and leaves them to the workers.
func Detach(ctx context.Context, pool *pgxpool.Pool, p *load.Project, o load.Options) (requests []load.Request, err error) {
	loads, err := load.Check(ctx, pool, p, o)
	if err != nil {
		return nil, err
	}
	q, err := openQueue(ctx, pool, 2, &river.Config{})
	if err != nil {
		return nil, err
	}
	defer q.pool.Close()
	kind := load.Delta
	if o.Full {
		kind = load.Full
	}
	err = pgx.BeginFunc(ctx, q.pool, func(tx pgx.Tx) error {
		for _, chain := range chains(loads) {
			queued := map[string]int64{}
			for _, name := range chain {
				request := load.NewRequest(name, kind, o.Mode)
				request.State = load.Queued
				if err := tx.QueryRow(ctx, "INSERT INTO penstock.request (load, kind, mode, state) VALUES ($1, $2, $3, 'queued') RETURNING id", name, string(kind), o.Mode).Scan(&request.ID); err != nil {
					return err
				}
				requests, queued[name] = append(requests, request), request.ID
			}
			if _, err := q.InsertTx(ctx, tx, order{Loads: chain, Queued: queued, Full: o.Full, Mode: o.Mode, Timeout: o.Timeout, Environment: o.Environment}, nil); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(errors.New("nothing was queued"), err)
	}
	return requests, nil
}

// chains groups the loads that depend on each other, so that one worker keeps their order.
func chains(loads []*manifest.Load) (groups [][]string) {
	for _, l := range loads {
		var joined []string
		groups = slices.DeleteFunc(groups, func(group []string) bool {
			needed := slices.ContainsFunc(l.Needs, func(need string) bool { return slices.Contains(group, need) })
			if needed {
				joined = append(joined, group...)
			}
			return needed
		})
		groups = append(groups, append(joined, l.Name))
	}
	return groups
}
