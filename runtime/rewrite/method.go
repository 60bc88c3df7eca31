package rewrite

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/shape"
)

const (
	// From this share of the rows on, writing the rest again costs less than changing them.
	dropInsertShare = 0.5
	// A table of more bytes is sampled.
	largeTable = 100 << 20
)

//go:embed obstacles.sql
var obstaclesSQL string

type choice struct {
	method          manifest.Method
	reason          string
	total, affected int64
	size            shape.Size
}

func (c choice) share() float64 { return float64(c.affected) / float64(max(c.total, 1)) }

func (r *rewrite) choose(ctx context.Context, exactly bool) (c choice, err error) {
	sizes, err := shape.Sizes(ctx, r.Conn.Conn(), []string{r.table})
	if err != nil {
		return c, err
	}
	step, about := "count", ""
	if c.size = sizes[r.table]; !exactly && c.size.Rows > largeTable {
		step, about = "sample", "about "
	}
	// Rolling back releases the table, so that two rewrites do not wait for each other.
	if err := r.Exec(ctx, "SAVEPOINT counting"); err != nil {
		return c, err
	}
	hooks, err := shape.Hooks(ctx, r.Session, r.table, false)
	if err != nil {
		return c, err
	}
	if slices.ContainsFunc(hooks, shape.Detour.ForcesRowSecurity) {
		about, err = "of the rows that its policies show, "+about, r.Exec(ctx, "SET LOCAL row_security = on")
	}
	if err == nil {
		err = r.steps(ctx, step)
	}
	if err != nil {
		return c, err
	}
	c.total, c.affected = r.Number("total"), r.Number("affected")
	if err := r.Exec(ctx, "ROLLBACK TO counting", "RELEASE counting"); err != nil {
		return c, err
	}
	share := c.share()
	c.method, c.reason = r.job.Method, fmt.Sprintf("%s%.3g%% of the rows are affected", about, 100*share)
	if c.method != manifest.Auto {
		c.reason = "the job says so; " + c.reason
		return c, nil
	}
	if share < dropInsertShare {
		c.method, c.reason = manifest.Plain, c.reason+", which is less than half"
		return c, nil
	}
	wanted, err := r.way(ctx, manifest.DropInsert)
	if c.method = manifest.DropInsert; wanted.findings == nil && wanted.hazards == nil {
		c.reason += ", which is at least half"
	} else {
		c.method, c.reason = manifest.Plain, c.reason+", but "+slices.Concat(wanted.findings, wanted.hazards)[0]
	}
	return c, err
}

// way is what a method must lock and lift.
type way struct {
	mode             job.LockMode
	tables           []string
	detours, indexes []shape.Detour
	// findings rule the method out; hazards only keep it from being the default.
	findings job.Findings
	hazards  []string
	// unproven is set where a foreign key may have been violated already.
	unproven bool
}

func (r *rewrite) way(ctx context.Context, method manifest.Method) (w way, err error) {
	dropping := method == manifest.DropInsert
	// After a TRUNCATE every consumer compares in full, so logging the rows would be waste.
	if w.detours, err = shape.Hooks(ctx, r.Session, r.table, dropping); err != nil {
		return w, err
	}
	keys, err := shape.ForeignKeys(ctx, r.Session, r.table)
	if err != nil {
		return w, err
	}
	w.mode, w.tables = job.NoRowLocks, []string{r.table}
	for _, key := range keys {
		// One that takes no action checks a plain rewrite by itself.
		if !key.Incoming || !dropping && !key.Acts {
			continue
		}
		if key.Grant != "" {
			w.findings.Addf("%s must be dropped for the time being, which takes its table's owner: %s", key.Object, key.Grant)
		}
		// Adding it again must read all of its table.
		hooks, err := shape.Hooks(ctx, r.Session, key.Table, false)
		if err != nil {
			return w, err
		}
		for _, hook := range hooks {
			if hook.ForcesRowSecurity() && !slices.ContainsFunc(w.detours, func(lifted shape.Detour) bool { return lifted.Object == hook.Object }) {
				w.detours = append(w.detours, hook)
			}
		}
		// Even one that was never validated must hold for the result.
		restore := []string{key.Add, key.Comment}
		if !key.Valid {
			restore = []string{strings.TrimSuffix(key.Add, " NOT VALID"), key.Drop, key.Add, key.Comment}
			w.hazards, w.unproven = append(w.hazards, key.Object+" is not valid"), true
		}
		w.detours = append(w.detours, shape.Detour{Object: key.Object, Exclusive: true, Lift: key.Drop, Restore: restore})
		w.tables = append(w.tables, key.Table, key.References)
	}
	if dropping || slices.ContainsFunc(w.detours, func(detour shape.Detour) bool { return detour.Exclusive }) {
		w.mode = job.NoReaders
	}
	if !dropping {
		return w, nil
	}
	var hazards []string
	if err := r.Conn.QueryRow(ctx, obstaclesSQL, pgx.QueryExecModeExec, r.table).Scan(&hazards); err != nil {
		return w, err
	}
	w.hazards = append(w.hazards, hazards...)
	indexes, err := shape.Indexes(ctx, r.Session, r.table)
	for _, index := range indexes {
		w.indexes = append(w.indexes, index.Detour)
	}
	return w, err
}
