// Package projecttest generates a project against a test database, and runs it.
package projecttest

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/generator"
	"github.com/penstock-sql/penstock/generator/output"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// Project is a project's folder and the database that it loads.
type Project struct {
	DB   *pgtest.DB
	Dir  string
	Pool *pgxpool.Pool
	// Result and Gen are those of the last Generate.
	Result *generator.Result
	Gen    *load.Project
}

// New writes files, by slash path, and generates them.
func New(t testing.TB, db *pgtest.DB, files map[string]string) *Project {
	t.Helper()
	p := &Project{DB: db, Dir: t.TempDir()}
	p.Connect(t, db.URL, 8)
	check(t, p.Generate(t, files))
	return p
}

// Connect gives the project a new pool.
func (p *Project) Connect(t testing.TB, url string, connections int32) {
	t.Helper()
	config, err := pgxpool.ParseConfig(url)
	check(t, err)
	load.Configure(config, &load.Project{}, load.Options{})
	config.MaxConns = connections
	p.Pool, err = pgxpool.NewWithConfig(context.Background(), config)
	check(t, err)
	t.Cleanup(p.Pool.Close)
}

// Generate writes more files, and brings gen/ up to date.
func (p *Project) Generate(t testing.TB, files map[string]string) (err error) {
	t.Helper()
	for path, text := range files {
		path = filepath.Join(p.Dir, filepath.FromSlash(path))
		check(t, os.MkdirAll(filepath.Dir(path), 0o750))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	connect := func(ctx context.Context) (*pgx.Conn, error) { return pgx.Connect(ctx, p.DB.URL) }
	if p.Result, err = generator.Generate(t.Context(), p.Dir, connect); err != nil {
		return err
	}
	gen := filepath.Join(p.Dir, "gen")
	changes, err := output.Changes(gen, p.Result.Files)
	check(t, err)
	check(t, output.Apply(gen, changes))
	p.Gen, err = load.Open(os.DirFS(gen))
	return err
}

// Run fails the test unless every request is done.
func (p *Project) Run(t testing.TB, options load.Options) []load.Request {
	t.Helper()
	requests, err := load.Run(t.Context(), p.Pool, p.Gen, options)
	if err != nil {
		t.Fatalf("%v: %+v", err, requests)
	}
	return requests
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
