package pull

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/shape"
)

const tablesSQL = `
SELECT nspname::text, relname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|(penstock|information_schema)$)' AND has_schema_privilege(n.oid, 'USAGE')`

// Sizes returns the bytes of each table's rows, by its name in SQL.
func Sizes(ctx context.Context, conn *pgx.Conn) (map[string]int64, error) {
	rows, _ := conn.Query(ctx, tablesSQL)
	names, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		name, err := pgx.RowToStructByPos[query.Name](row)
		return name.String(), err
	})
	if err != nil {
		return nil, err
	}
	return shape.RowBytes(ctx, conn, names)
}
