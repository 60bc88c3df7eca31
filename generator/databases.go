package generator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/localpg"
)

// databases opens each database that a load reads, when the first one does: a
// scratch server where the project has its DDL, and otherwise the live one.
type databases struct {
	project *project.Project
	connect Connect
	// open is keyed by a connection's name, which is empty for the main database.
	open    map[string]*pgx.Conn
	closers []func() error
}

// get returns a fault in the DDL as a *diag.Error.
func (d *databases) get(ctx context.Context, name string) (conn *pgx.Conn, err error) {
	if conn = d.open[name]; conn != nil {
		return conn, nil
	}
	file, connect := d.project.SchemaFile, d.connect
	if connection := d.project.Connections[name]; connection != nil {
		file, connect = connection.SchemaFile, live(name, connection)
	}
	if file != nil {
		server, err := localpg.Scratch(ctx, localpg.Options{})
		if err != nil {
			return nil, err
		}
		connect, d.closers = server.Connect, append(d.closers, server.Stop)
	}
	if conn, err = connect(ctx); err != nil {
		return nil, err
	}
	d.open[name], d.closers = conn, append(d.closers, func() error { return conn.Close(context.WithoutCancel(ctx)) })
	if file != nil {
		err = localpg.LoadSchema(ctx, conn, file.Text)
	}
	if fault, located := errors.AsType[*localpg.SchemaError](err); located {
		return nil, file.At(fault.Offset).Errorf("%s", fault.Message)
	}
	return conn, err
}

func live(name string, connection *project.Connection) Connect {
	return func(ctx context.Context) (*pgx.Conn, error) {
		address, err := connection.Address()
		if err != nil {
			return nil, fmt.Errorf("connection %s: %w, and there is no schema.%[1]s.sql", name, err)
		}
		config, err := cli.PoolConfig(address)
		if err != nil {
			return nil, fmt.Errorf("connection %s: %w", name, err)
		}
		return pgx.ConnectConfig(ctx, config.ConnConfig)
	}
}

// close ignores errors: nothing was written, and a scratch server ends with this process.
func (d *databases) close() {
	for _, closer := range slices.Backward(d.closers) {
		_ = closer()
	}
}
