package deployplan

import (
	"context"
	_ "embed"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

//go:embed privileges.sql
var privilegesSQL string

// Privilege is one that the deploy lacks, with the statement by which a DBA gives it.
type Privilege struct {
	// Connection is empty for the main database.
	Connection string `json:"connection,omitempty"`
	Reason     string `json:"reason"`
	SQL        string `json:"sql"`
	// hidesState is set where the role cannot even see what is deployed.
	hidesState bool
}

func (p *planner) checkPrivileges(ctx context.Context, loads []*manifest.Load) error {
	for _, connection := range slices.Sorted(maps.Keys(p.pools)) {
		var reads, captured, targets, readers []string
		for _, l := range loads {
			if connection == "" {
				targets, readers = append(targets, l.Target), p.readers
			}
			if l.Connection == connection {
				reads = append(reads, l.Footprint.Reads...)
				for _, capture := range l.Footprint.Captures {
					captured = append(captured, capture.Source)
				}
			}
		}
		rows, _ := p.pools[connection].Query(ctx, privilegesSQL, pgx.QueryExecModeExec, reads, captured, targets, readers) // ForEachRow returns the error
		found := Privilege{Connection: connection}
		if _, err := pgx.ForEachRow(rows, []any{&found.SQL, &found.Reason, &found.hidesState}, func() error {
			if found.SQL == "" {
				p.Obstacles = append(p.Obstacles, found.Reason+where(connection))
			} else {
				p.Privileges = append(p.Privileges, found)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
