package loadtest

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/load"
)

// compare looks at the columns that any expected row names. Rows are compared as
// jsonb, which every type can become, and in which 1.5 equals 1.50.
func (b *bench) compare(ctx context.Context, rows []project.Row) ([]load.Difference, error) {
	target, err := b.main.table(ctx, b.tested.Target)
	if err != nil {
		return nil, err
	} else if target == nil {
		return nil, &loadFailure{b.tested.Target + " does not exist"}
	}
	columns, err := target.namedBy(rows)
	if err != nil {
		return nil, err
	}
	expected := &table{b.main, "pg_temp.expected", columns}
	if _, err := b.main.Exec(ctx, fmt.Sprintf("DROP TABLE IF EXISTS %[1]s; CREATE TABLE %[1]s AS SELECT %s FROM %s LIMIT 0",
		expected.name, query.Idents(columns), target.name)); err != nil {
		return nil, err
	}
	if err := expected.insert(ctx, rows); err != nil {
		return nil, err
	}
	differences, _ := b.main.Query(ctx, fmt.Sprintf(`
		SELECT CASE WHEN sum(sign) > 0 THEN 'missing' ELSE 'extra' END, abs(sum(sign)),
		       '{' || (SELECT string_agg(c || ': ' || (content -> c)::text, ', ' ORDER BY n) FROM unnest($1::text[]) WITH ORDINALITY u (c, n)) || '}'
		FROM (SELECT to_jsonb(e.*), 1 FROM %s e UNION ALL SELECT to_jsonb(a.*), -1 FROM (SELECT %s FROM %s) a) sides (content, sign)
		GROUP BY content HAVING sum(sign) <> 0 ORDER BY content -> ($1::text[])[1], 1 DESC, 3`,
		expected.name, query.Idents(columns), target.name), columns) // CollectRows returns the error
	return pgx.CollectRows(differences, pgx.RowToStructByPos[load.Difference])
}

// namedBy returns, in the table's order, the columns that rows name, or all if they name none.
func (t *table) namedBy(rows []project.Row) ([]string, error) {
	named := map[string]bool{}
	for _, row := range rows {
		for _, cell := range row.Cells {
			column, err := t.column(cell.Column)
			if err != nil {
				return nil, err
			}
			named[column] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(t.columns), func(column string) bool { return len(named) > 0 && !named[column] }), nil
}
