// Package pgtest gives each test a database of its own on a real server.
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
//
//	func TestCopy(t *testing.T) {
//		db := pgtest.New(t)
//		db.Exec(t, "CREATE TABLE one AS SELECT 1")
//		db.AssertEqual(t, "one", "SELECT 1")
//	}
package pgtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

var (
	started atomic.Pointer[localpg.Server]
	serial  atomic.Int64
)

var start = sync.OnceValues(func() (*localpg.Server, error) {
	server, err := localpg.Scratch(context.Background(), localpg.Options{Settings: map[string]string{
		"max_connections":           "300",
		"max_prepared_transactions": "20",
		"max_worker_processes":      "24",
		"wal_level":                 "logical",
		"full_page_writes":          "off",
	}})
	started.Store(server)
	return server, err
})

// Main runs a package's tests, and then stops the server if one of them needed
// it. The tests do not see the caller's PG* variables.
func Main(m interface{ Run() int }) {
	localpg.UnsetVariables()
	status := m.Run()
	if server := started.Load(); server != nil {
		if err := server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}

// DB is a database that is dropped when its test ends.
type DB struct {
	// Name is the database's name, and Role its owner, who is no superuser.
	Name, Role string
	// URL connects as Role; AdminURL connects as a superuser.
	URL, AdminURL string

	server *localpg.Server
}

// New creates an empty database.
func New(t testing.TB) *DB {
	t.Helper()
	server, err := start()
	check(t, err)
	name := fmt.Sprint("test_", serial.Add(1))
	db := &DB{Name: name, AdminURL: server.URL(name, localpg.Superuser), server: server}
	db.Role, db.URL = db.NewRole(t)
	execute(t, db.maintenanceURL(), "CREATE DATABASE "+name+" TEMPLATE template0 OWNER "+db.Role)
	t.Cleanup(func() {
		// A subscription or a prepared transaction prevents this. The database
		// then goes with the server.
		if err := run(db.maintenanceURL(), "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Log(err)
		}
	})
	return db
}

// NewRole creates a role with no privileges, and returns its URL for db.
func (db *DB) NewRole(t testing.TB) (name, url string) {
	t.Helper()
	name = fmt.Sprint("role_", serial.Add(1))
	execute(t, db.maintenanceURL(), "CREATE ROLE "+name+" LOGIN")
	return name, db.server.URL(db.Name, name)
}

// As returns the same database as seen through another of its URLs, such as
// AdminURL or one from NewRole.
func (db *DB) As(url string) *DB {
	other := *db
	other.URL = url
	return &other
}

func (db *DB) maintenanceURL() string { return db.server.URL(localpg.Database, localpg.Superuser) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
