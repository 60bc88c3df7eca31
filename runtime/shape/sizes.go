package shape

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Size is a table's bytes on disk, with its partitions.
type Size struct{ Rows, Indexes int64 }

const sizesSQL = `
SELECT coalesce(json_object_agg(name, size), '{}') FROM unnest($1::text[]) name, to_regclass(name) root, LATERAL (
  SELECT coalesce(sum(pg_table_size(part)), 0) AS rows, coalesce(sum(pg_indexes_size(part)), 0) AS indexes
  FROM (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) tree (part)) size`

// Sizes measures tables, by their names in SQL.
func Sizes(ctx context.Context, conn *pgx.Conn, tables []string) (sizes map[string]Size, err error) {
	err = conn.QueryRow(ctx, sizesSQL, pgx.QueryExecModeExec, tables).Scan(&sizes)
	return sizes, err
}

// RowBytes is Sizes without the indexes.
func RowBytes(ctx context.Context, conn *pgx.Conn, tables []string) (map[string]int64, error) {
	sizes, err := Sizes(ctx, conn, tables)
	bytes := map[string]int64{}
	for name, size := range sizes {
		bytes[name] = size.Rows
	}
	return bytes, err
}
