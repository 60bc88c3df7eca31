package monitor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
)

//go:embed changes.sql
var changesSQL string

// Image is "old" for a row as it was and "new" for one as it became. It is "gap"
// for a truncation, or a change that could not be read.
type Image string

// Change is one row image.
type Change struct {
	LoggedAt time.Time `json:"logged_at"`
	XID      string    `json:"xid"`
	// Table holds the row: the source, or one of its partitions or children.
	Table string `json:"table"`
	Image Image  `json:"image"`
	// Values are in the order of [ChangeLog.Columns], as text. A gap has none.
	Values []*string `json:"values"`
}

// ChangeLog is the beginning of a shadow table.
type ChangeLog struct {
	// Columns are those that some consumer reads.
	Columns []string
	Changes []Change
	// More says that the limit cut Changes short.
	More bool
}

// Changes returns a source's oldest changes: at most limit, unless that is 0, and
// only those that consumer has yet to read, unless that is "".
func Changes(ctx context.Context, pool *pgxpool.Pool, source *Source, consumer string, limit int) (*ChangeLog, error) {
	if consumer != "" && !slices.Contains(source.Consumers, consumer) {
		return nil, &load.UsageError{Message: fmt.Sprintf("%s does not consume %s\nIts consumers: %s.",
			consumer, source.Source, strings.Join(source.Consumers, ", "))}
	}
	var wanted *int
	if limit > 0 {
		wanted = new(max(limit, limit+1)) // one more shows whether the limit cut anything off
	}
	log := &ChangeLog{}
	err := read(ctx, pool, func(tx pgx.Tx) error {
		var settings, query string
		err := tx.QueryRow(ctx, changesSQL, source.Source).Scan(&log.Columns, &settings, &query)
		if errors.Is(err, pgx.ErrNoRows) {
			return fmt.Errorf("the shadow table of %s is gone", source.Source)
		} else if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, settings); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, query, consumer, wanted)
		log.Changes, err = pgx.CollectRows(rows, pgx.RowTo[Change])
		return err
	})
	if log.More = limit > 0 && len(log.Changes) > limit; log.More {
		log.Changes = log.Changes[:limit]
	}
	return log, err
}
