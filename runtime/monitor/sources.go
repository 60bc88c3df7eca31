package monitor

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
)

//go:embed sources.sql
var sourcesSQL string

// SourceState says whether a source's changes are being found.
type SourceState string

// The states of a source.
const (
	Active SourceState = "active"
	Paused SourceState = "paused"
	// Broken: some write can pass unlogged, as when a trigger is gone.
	Broken SourceState = "broken"
)

// Source is a table whose changes loads consume.
type Source struct {
	// Backlog is that of the slowest consumer, and is known only for Trigger.
	Backlog

	// AgeSeconds is the age of Oldest, by the server's clock.
	AgeSeconds int64       `json:"age_seconds"`
	Method     Method      `json:"method"`
	State      SourceState `json:"state"`
	PausedAt   time.Time   `json:"paused_at,omitzero"`
	Consumers  []string    `json:"consumers"`
}

// Sources returns the sources in order of name.
func Sources(ctx context.Context, pool *pgxpool.Pool) ([]Source, error) {
	sources := []Source{}
	err := read(ctx, pool, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, sourcesSQL)
		sources, err = pgx.CollectRows(rows, pgx.RowTo[Source])
		return err
	})
	slices.SortFunc(sources, func(a, b Source) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Method, b.Method))
	})
	return sources, err
}

// FindSource returns a source that has triggers. Its name may lack the schema if
// no other source shares the rest. Any other name is a [*load.UsageError].
func FindSource(ctx context.Context, pool *pgxpool.Pool, name string) (*Source, error) {
	sources, err := Sources(ctx, pool)
	if err != nil {
		return nil, err
	}
	var known []string
	var matches []*Source
	for _, source := range sources {
		if source.Method != Trigger {
			continue
		}
		known = append(known, source.Source)
		if source.Source == name || strings.HasSuffix(source.Source, "."+name) {
			matches = append(matches, &source)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	problem := "is not captured by triggers"
	if len(matches) > 1 {
		problem = "needs its schema"
	}
	return nil, &load.UsageError{Message: fmt.Sprintf("%s %s\nCaptured: %s.", name, problem, cmp.Or(strings.Join(known, ", "), "nothing"))}
}
