package deployplan

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/session"
)

// captures is one database's capture by source, as the steps so far would leave it.
type captures map[string]*capture

type capture struct {
	Installed bool
	// Consumers holds the columns that each load needs.
	Consumers map[string][]string
}

func readCaptures(ctx context.Context, pool *pgxpool.Pool) (captures, error) {
	found := captures{}
	err := pool.QueryRow(ctx, `SELECT coalesce(json_object_agg(source, c), '{}')
		FROM (SELECT source, penstock.capture_installed(source) AS installed, json_object_agg(load, columns) AS consumers
		      FROM penstock.consumer GROUP BY source) c`, pgx.QueryExecModeExec).Scan(&found)
	if state := session.State(err); state == "42P01" || state == "3F000" { // nothing is installed
		err = nil
	}
	return found, err
}

func (c *capture) columns() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(c.Consumers))...))))
}

// register says what a load's capture of a source has to do, or "" for nothing.
func (all captures) register(load, source string, columns []string) (does string) {
	if all[source] == nil {
		all[source] = &capture{Consumers: map[string][]string{}}
	}
	c := all[source]
	before := c.columns()
	c.Consumers[load] = columns
	if !c.Installed {
		does = "put triggers on " + source
	} else if !slices.Equal(before, c.columns()) {
		does = "change the captured columns of " + source
	}
	c.Installed = true
	return does
}

// release returns the locks for taking a load off all its sources but those kept.
func (all captures) release(load string, kept []string) (locks []Lock) {
	for _, source := range slices.Sorted(maps.Keys(all)) {
		c := all[source]
		if _, consumes := c.Consumers[load]; !consumes || slices.Contains(kept, source) {
			continue
		}
		before := c.columns()
		if delete(c.Consumers, load); len(c.Consumers) == 0 {
			delete(all, source)
			locks = append(locks, Lock{accessExclusive, source, blocksAll})
		} else if !slices.Equal(before, c.columns()) {
			locks = append(locks, Lock{shareRowExclusive, source, blocksWrites})
		}
	}
	return locks
}

func (all captures) rename(former, load string) {
	for _, c := range all {
		if columns, consumes := c.Consumers[former]; consumes {
			c.Consumers[load] = columns
			delete(c.Consumers, former)
		}
	}
}
