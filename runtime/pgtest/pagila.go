package pgtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// PagilaDir returns the directory of the Pagila sample. It skips the test unless
// PENSTOCK_PAGILA names one.
func PagilaDir(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("PENSTOCK_PAGILA")
	if dir == "" {
		t.Skip("set PENSTOCK_PAGILA to a directory with pagila-schema.sql and pagila-data.sql")
	}
	return dir
}

// Pagila creates a database that holds the sample in [PagilaDir], all of it owned
// by the ordinary role.
func Pagila(t testing.TB) *DB {
	t.Helper()
	dir := PagilaDir(t)
	db := New(t)
	for _, name := range []string{"pagila-schema.sql", "pagila-data.sql"} {
		dump, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		cmd := db.psql(t, "--quiet", "--set=ON_ERROR_STOP=on")
		cmd.Stdin = strings.NewReader(strings.ReplaceAll(string(dump), " OWNER TO postgres;", " OWNER TO "+db.Role+";"))
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", name, err, output)
		}
	}
	db.Exec(t, "ANALYZE")
	return db
}
