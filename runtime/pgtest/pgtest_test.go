package pgtest_test

import (
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestRolesAreOrdinary(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, "CREATE TABLE t AS SELECT rolsuper FROM pg_roles WHERE rolname = current_user")
	db.AssertEqual(t, "t", "SELECT false;")
	_, url := db.NewRole(t)
	if output, err := db.As(url).Psql(t, "-c", "TABLE t"); err == nil || !strings.Contains(output, "permission denied") {
		t.Errorf("a new role read the owner's table: %s", output)
	}
}

type failureRecorder struct {
	testing.TB
	failed bool
}

func (r *failureRecorder) Fatalf(string, ...any) { r.failed = true }

func TestAssertEqualSeesEveryDifference(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, `CREATE TABLE t AS SELECT 1.0 AS r, '{}'::json AS j`)
	for query, differs := range map[string]bool{
		`SELECT 1.0, '{}'::json -- the same`:           false,
		`SELECT 1.00, '{}'::json`:                      true,
		`SELECT 1.0, '{}'::json WHERE false`:           true,
		`SELECT t.* FROM t, generate_series(1, 2) two`: true,
	} {
		recorder := &failureRecorder{TB: t}
		if db.AssertEqual(recorder, "t", query); recorder.failed != differs {
			t.Errorf("%s: failed is %t", query, recorder.failed)
		}
	}
}

func TestWaitForSeesALockWait(t *testing.T) {
	db := pgtest.New(t)
	holder, pool, done := db.Connect(t), db.Pool(t), make(chan error)
	if _, err := holder.Exec(t.Context(), "SELECT pg_advisory_lock(1)"); err != nil {
		t.Fatal(err)
	}
	go func() {
		_, err := pool.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)")
		done <- err
	}()
	db.WaitFor(t, "EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
	holder.Close(t.Context())
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestPagilaBelongsToTheOrdinaryRole(t *testing.T) {
	db := pgtest.Pagila(t)
	db.AssertEqual(t, "(SELECT count(*) FROM film)", "SELECT 1000")
	db.AssertEqual(t, "(SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace = 'public'::regnamespace)",
		"SELECT current_user")
}
