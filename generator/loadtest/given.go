package loadtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/session"
)

// table is one that exists, by its name in SQL.
type table struct {
	db      *database
	name    string
	columns []string
}

// table returns nil if there is none of that name.
func (db *database) table(ctx context.Context, name string) (*table, error) {
	t := &table{db: db}
	err := db.QueryRow(ctx, `SELECT coalesce(min(format('%s.%I', relnamespace::regnamespace, relname)), ''), array_agg(attname::text ORDER BY attnum)
		FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE oid = to_regclass($1) AND attnum > 0 AND NOT attisdropped`, name).Scan(&t.name, &t.columns)
	if t.name == "" {
		return nil, err
	}
	return t, err
}

func (b *bench) change(ctx context.Context, stage project.Stage) error {
	for _, given := range stage.Given {
		t, err := b.source(ctx, given.Table)
		if err != nil {
			return err
		}
		// As on a replica, foreign keys and the application's triggers are off, and capture is on.
		if _, err := t.db.Exec(ctx, "SET session_replication_role = replica"); err != nil {
			return err
		}
		if err := t.insert(ctx, given.Rows); err != nil {
			return err
		}
		if _, err := t.db.Exec(ctx, "RESET session_replication_role"); err != nil {
			return err
		}
	}
	return blame(stage.SQL.At, b.sources[0].PgConn().Exec(ctx, stage.SQL.Value).Close())
}

// source finds a given table in the first database that has it.
func (b *bench) source(ctx context.Context, given project.Setting[project.Table]) (*table, error) {
	for _, load := range b.Project.Loads {
		if load.Target.Value == given.Value {
			return nil, given.At.Errorf("this is the target of load %s", load.Name).WithHint("give rows to the tables that it reads")
		}
	}
	name := query.Ident(given.Value.Name)
	if given.Value.Schema != "" {
		name = query.Ident(given.Value.Schema) + "." + name
	}
	for _, db := range b.sources {
		if t, err := db.table(ctx, name); t != nil || err != nil {
			return t, err
		}
	}
	return nil, given.At.Errorf("there is no table %s", name).WithHint("the load reads " + strings.Join(b.tested.Sources, ", "))
}

// column takes a name as it is, or else as SQL would read it.
func (t *table) column(written project.Setting[string]) (string, error) {
	for _, name := range []string{written.Value, strings.ToLower(written.Value)} {
		if slices.Contains(t.columns, name) {
			return name, nil
		}
	}
	return "", written.At.Errorf("%s has no column %s", t.name, written.Value).WithHint(diag.DidYouMean(written.Value, t.columns))
}

// insert leaves the columns that a row does not name at their defaults.
func (t *table) insert(ctx context.Context, rows []project.Row) error {
	for _, row := range rows {
		var columns, places []string
		var values [][]byte
		for i, cell := range row.Cells {
			column, err := t.column(cell.Column)
			if err != nil {
				return err
			}
			columns, places, values = append(columns, column), append(places, fmt.Sprint("$", i+1)), append(values, nil)
			if cell.Text != nil {
				values[i] = append([]byte{}, *cell.Text...)
			}
		}
		content := "DEFAULT VALUES"
		if columns != nil {
			content = "(" + query.Idents(columns) + ") OVERRIDING SYSTEM VALUE VALUES (" + strings.Join(places, ", ") + ")"
		}
		if _, err := t.db.PgConn().ExecParams(ctx, "INSERT INTO "+t.name+" "+content, values, nil, nil, nil).Close(); err != nil {
			return blame(row.At, err)
		}
	}
	return nil
}

// blame gives what the server refused its place in the test's file.
func blame(at diag.Position, err error) error {
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		return at.Errorf("%s", session.Describe(err))
	}
	return err
}
