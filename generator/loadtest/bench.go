package loadtest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// bench is the databases of one test on one path.
type bench struct {
	*Runner
	tested *manifest.Load
	// sources begins with the database that the tested load reads.
	sources []*database
	main    *database
}

// database stands in for a connection, or for the main database where that is empty.
type database struct {
	*pgx.Conn
	connection, name string
}

func (b *bench) open(ctx context.Context, loads []*manifest.Load) error {
	var connections []string
	for _, load := range slices.Backward(loads) {
		connections = append(connections, load.Connection)
	}
	connections = append(connections, "")
	for i, connection := range connections {
		if slices.Index(connections, connection) < i {
			continue
		}
		template, err := b.template(ctx, connection, slices.Index(connections, connection) < len(loads))
		if err != nil {
			return err
		}
		db, err := b.create(ctx, connection, template)
		if err != nil {
			return err
		}
		if b.sources = append(b.sources, db); connection == "" {
			b.main = db
		}
		if _, err := db.Exec(ctx, "SELECT set_config('TimeZone', $1, false), set_config('search_path', $2, false)",
			b.Project.TimeZone.Value, query.Idents(b.Project.SearchPath)); err != nil {
			return err
		}
	}
	return nil
}

// template loads a connection's DDL once. A database that no load reads may have none.
func (r *Runner) template(ctx context.Context, connection string, read bool) (string, error) {
	file, path := r.Project.SchemaFile, project.SchemaPath
	if connection != "" {
		file = r.Project.Connections[connection].SchemaFile
		path, _ = project.ConnectionPaths(connection)
	}
	switch {
	case r.templates[connection] != "":
		return r.templates[connection], nil
	case file == nil && read:
		return "", cli.Usagef("tests need %s, the DDL of the sources; run `penstock pull`", path)
	case file == nil:
		return "template1", nil
	}
	db, err := r.create(ctx, connection, "template1")
	if err != nil {
		return "", err
	}
	err = localpg.LoadSchema(ctx, db.Conn, file.Text)
	if fault, ok := errors.AsType[*localpg.SchemaError](err); ok {
		err = file.At(fault.Offset).Errorf("%s", fault.Message)
	}
	if r.templates == nil {
		r.templates = map[string]string{}
	}
	r.templates[connection] = db.name
	return db.name, errors.Join(err, db.Close(ctx))
}

func (r *Runner) create(ctx context.Context, connection, template string) (*database, error) {
	r.databases++
	name := fmt.Sprint("test_", r.databases)
	if err := r.administer(ctx, "CREATE DATABASE "+name+" TEMPLATE "+template); err != nil {
		return nil, err
	}
	conn, err := pgx.Connect(ctx, r.Server.URL(name, localpg.Superuser)+"&default_query_exec_mode=describe_exec")
	return &database{conn, connection, name}, err
}

func (r *Runner) administer(ctx context.Context, sql string) error {
	conn, err := r.Server.Connect(ctx)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

func (b *bench) close(ctx context.Context) (err error) {
	ctx = context.WithoutCancel(ctx)
	for _, db := range b.sources {
		err = errors.Join(err, db.Close(ctx), b.administer(ctx, "DROP DATABASE "+db.name+" (FORCE)"))
	}
	return err
}
