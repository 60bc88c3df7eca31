package service

import (
	"context"
	"errors"
	"time"
	_ "time/tzdata" // a worker's machine may have no time zones

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/robfig/cron/v3"
)

// A schedule that comes round while its last run is unfinished adds no other.
var oneAtATime = &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
	rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled, rivertype.JobStateRetryable,
}}}

// fireSchedules goes by the database's clock. One of the workers fires each time, and times that all missed count as one.
func (w *worker) fireSchedules(ctx context.Context) error {
	orders, expressions, gen := map[string]order{}, map[string]string{}, w.project.Load().Manifest
	var names []string
	add := func(name, expression string, o order) {
		if expression != "" {
			names, orders[name], expressions[name] = append(names, name), o, expression
		}
	}
	for _, l := range gen.Loads {
		add(l.Name, l.Schedule, order{Loads: []string{l.Name}})
	}
	for _, job := range gen.Jobs {
		add(job.Name, job.Schedule, order{Job: job.Name})
	}
	if names == nil {
		return nil
	}
	rows, _ := w.queue.pool.Query(ctx, `
		WITH entered AS (
		  INSERT INTO penstock.schedule SELECT name, now() FROM (SELECT unnest($1::text[]) EXCEPT SELECT name FROM penstock.schedule) new (name) ON CONFLICT DO NOTHING)
		SELECT name, fired_at, now() FROM penstock.schedule WHERE name = ANY ($1)`, names)
	schedules, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Name         string
		FiredAt, Now time.Time
	}])
	for _, s := range schedules {
		times, unparsed := cron.ParseStandard(expressions[s.Name])
		if err = errors.Join(err, unparsed); unparsed != nil || times.Next(s.FiredAt).After(s.Now) {
			continue
		}
		err = errors.Join(err, pgx.BeginFunc(ctx, w.queue.pool, func(tx pgx.Tx) error {
			fired, err := tx.Exec(ctx, "UPDATE penstock.schedule SET fired_at = now() WHERE name = $1 AND fired_at = $2", s.Name, s.FiredAt)
			if err == nil && fired.RowsAffected() == 1 {
				_, err = w.queue.InsertTx(ctx, tx, orders[s.Name], oneAtATime)
			}
			return err
		}))
	}
	return err
}
