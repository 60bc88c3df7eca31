package pull

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/dump"
)

//go:embed omitted.sql
var omittedSQL string

// omissions is what schema.sql leaves out.
type omissions struct {
	objects map[dump.Object]bool
	// relations are the tables and views among them, outside schema penstock.
	relations []string
	// dependents are the relations that are not Penstock's.
	dependents []string
}

func findOmissions(ctx context.Context, conn *pgx.Conn) (*omissions, error) {
	targets, err := findTargets(ctx, conn)
	if err != nil {
		return nil, err
	}
	found := &omissions{objects: map[dump.Object]bool{}}
	var (
		omitted   dump.Object
		relation  string
		dependent bool
	)
	rows, _ := conn.Query(ctx, omittedSQL, targets)
	_, err = pgx.ForEachRow(rows, []any{&omitted.Class, &omitted.OID, &relation, &dependent}, func() error {
		found.objects[omitted] = true
		if relation != "" {
			found.relations = append(found.relations, relation)
		}
		if dependent {
			found.dependents = append(found.dependents, relation)
		}
		return nil
	})
	slices.Sort(found.dependents)
	return found, err
}

func findTargets(ctx context.Context, conn *pgx.Conn) ([]uint32, error) {
	var deployed bool
	err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('penstock', 'load'))").Scan(&deployed)
	if err != nil || !deployed {
		return []uint32{}, err
	}
	rows, _ := conn.Query(ctx, "SELECT target_table::oid FROM penstock.load WHERE target_table IS NOT NULL")
	targets, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
	if err != nil {
		return nil, fmt.Errorf("to tell targets from sources, pull must read penstock.load: %w", err)
	}
	return targets, nil
}
