package rewrite

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// Preview says what Run would do now.
func Preview(ctx context.Context, pool *pgxpool.Pool, p *load.Project, name string, o Options) (*job.Preview, error) {
	r, err := open(ctx, pool, p, name, o)
	if err != nil {
		return nil, err
	}
	defer r.Release(ctx)
	preview := &job.Preview{}
	err = r.check(ctx)
	if errors.As(err, &preview.Findings) {
		return preview, nil
	} else if err != nil {
		return nil, err
	}
	if err := r.steps(ctx, "begin"); err != nil {
		return nil, err
	}
	if err := r.Exec(ctx, "SET TRANSACTION READ ONLY"); err != nil {
		return nil, err
	}
	chosen, err := r.choose(ctx, true)
	if err != nil {
		return nil, err
	}
	w, err := r.way(ctx, chosen.method)
	if err != nil {
		return nil, err
	}
	r.describe(preview, chosen, w)
	return preview, nil
}

func (r *rewrite) describe(preview *job.Preview, chosen choice, w way) {
	share := chosen.share()
	action, waiting, steps, disk := "delete", "writers wait", []string{"plain"}, 0.0
	if r.job.Converts {
		action, disk = "convert", share*float64(chosen.size.Rows+chosen.size.Indexes)
	}
	if chosen.method == manifest.DropInsert {
		// The old storage is freed at the commit.
		kept := float64(2*chosen.size.Rows + chosen.size.Indexes)
		if steps = []string{"keep", "route", "drop", "insert", "discard"}; r.job.Converts {
			disk = kept + share*float64(chosen.size.Rows)
		} else {
			disk = (1 - share) * kept
		}
		if r.inOnePiece(chosen) {
			steps, disk = []string{"hold", "drop", "refill"}, (1-share)*float64(chosen.size.Rows+chosen.size.Indexes)
			preview.Notes = []string{fmt.Sprintf("the kept rows, about %.0f MB, wait in a temporary file here", (1-share)*float64(chosen.size.Rows)/(1<<20))}
		}
	}
	if r.maySwap(chosen) {
		preview.Notes = append(preview.Notes, "while nobody writes to the table, a fresh one may take its place instead, by steps obstacles to swap of gen/"+r.job.Path())
	}
	if w.mode == job.NoReaders {
		waiting = "readers and writers wait"
	}
	preview.Findings, preview.DiskBytes = w.findings, int64(disk)
	preview.Tables = []job.TablePreview{{Name: r.table, Action: fmt.Sprintf("%s %d", action, chosen.affected), Rows: chosen.total, Bytes: chosen.size.Rows}}
	preview.Notes = slices.Insert(preview.Notes, 0, fmt.Sprintf("method %s, because %s", chosen.method, chosen.reason))
	for _, table := range slices.Compact(slices.Sorted(slices.Values(w.tables))) {
		preview.Locks = append(preview.Locks, fmt.Sprintf("%s on %s until the end: %s", w.mode, table, waiting))
	}
	lifts, restores := shape.Statements(slices.Concat(w.detours, w.indexes))
	preview.SQL = lifts
	preview.AddSteps(r.script, append(steps, "sequences")...)
	preview.SQL = append(preview.SQL, restores...)
}
