package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/examples/retail"
	"github.com/penstock-sql/penstock/runtime/localpg"
)

//go:embed sql
var ownFiles embed.FS

// bench is the private server, and what the current row has made on it.
type bench struct {
	options
	server    *localpg.Server
	admin     *pgx.Conn
	psql, dir string
	templates map[int]string // by their number of sales
	databases []*database
}

func startBench(ctx context.Context, o options) (_ *bench, err error) {
	b := &bench{options: o, templates: map[int]string{0: "template0"}}
	if b.Penstock, err = exec.LookPath(o.Penstock); err != nil {
		return nil, fmt.Errorf("%w; run `make build`", err)
	}
	if b.psql, err = localpg.Binary("psql"); err != nil {
		return nil, err
	}
	if b.server, err = localpg.Scratch(ctx, localpg.Options{Settings: map[string]string{
		"fsync":                "on",
		"shared_buffers":       "2GB",
		"max_wal_size":         "8GB",
		"work_mem":             "64MB",
		"maintenance_work_mem": "512MB",
		"timezone":             "UTC",
	}}); err != nil {
		return nil, err
	}
	if b.admin, err = b.server.Connect(ctx); err == nil {
		b.dir, err = os.MkdirTemp("", "penstock-bench-")
	}
	if err != nil {
		return nil, errors.Join(err, b.server.Stop())
	}
	return b, nil
}

func (b *bench) stop() error {
	b.admin.Close(context.Background())
	return errors.Join(b.server.Stop(), os.RemoveAll(b.dir))
}

func (b *bench) describe() string {
	return fmt.Sprintf("%d sales, median of %d, %d cores, PostgreSQL %s",
		b.Sales, b.Rounds, runtime.NumCPU(), b.admin.PgConn().ParameterStatus("server_version"))
}

// measure plays a row's rounds in databases of its own, so that no row depends on another.
func (b *bench) measure(ctx context.Context, r row, log io.Writer) (rounds []round, err error) {
	defer func() { err = errors.Join(err, b.dropDatabases(ctx)) }()
	play, err := r.prepare(ctx, b)
	if err != nil {
		return nil, err
	}
	for number := range b.Rounds {
		played, err := play(ctx, number)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, played)
		if _, err := fmt.Fprintf(log, "%s, round %d: %s\n", r.name, number+1, played); err != nil {
			return nil, err
		}
	}
	return rounds, nil
}

// newDatabase returns a fresh copy of the retailer's data, or an empty database for no sales.
func (b *bench) newDatabase(ctx context.Context, sales int) (*database, error) {
	template, err := b.template(ctx, sales)
	if err != nil {
		return nil, err
	}
	db := &database{bench: b, name: fmt.Sprint("copy_", len(b.databases)), sales: sales}
	if _, err := b.admin.Exec(ctx, fmt.Sprintf("CREATE DATABASE %s TEMPLATE %s STRATEGY file_copy", db.name, template)); err != nil {
		return nil, err
	}
	b.databases = append(b.databases, db)
	db.conn, err = pgx.Connect(ctx, db.url())
	return db, err
}

func (b *bench) template(ctx context.Context, sales int) (string, error) {
	if name, ok := b.templates[sales]; ok {
		return name, nil
	}
	db := &database{bench: b, name: fmt.Sprint("retail_", sales)}
	if _, err := b.admin.Exec(ctx, "CREATE DATABASE "+db.name); err != nil {
		return "", err
	}
	if err := db.runScript(ctx, fmt.Sprintf("SET retail.rows = %d;\n", sales)+
		read(retail.Files, "schema.sql")+read(retail.Files, "data.sql")); err != nil {
		return "", err
	}
	b.templates[sales] = db.name
	return db.name, nil
}

func (b *bench) dropDatabases(ctx context.Context) (err error) {
	for _, db := range b.databases {
		err = errors.Join(err, db.drop(ctx))
	}
	b.databases = nil
	return err
}

// read is for embedded files, which fail only in a broken build.
func read(files fs.FS, name string) string {
	content, err := fs.ReadFile(files, name)
	if err != nil {
		panic(err)
	}
	return string(content)
}
