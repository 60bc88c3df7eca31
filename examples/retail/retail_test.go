package retail_test

import (
	"testing"

	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestScriptsChangeAsManySalesAsTheySay(t *testing.T) {
	db := pgtest.New(t)
	psql := func(args ...string) {
		t.Helper()
		if output, err := db.Psql(t, append([]string{"-v", "ON_ERROR_STOP=1"}, args...)...); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	psql("-f", "schema.sql", "-c", "SET retail.rows = 5000", "-f", "data.sql")
	for range 2 {
		db.Exec(t, "DROP TABLE IF EXISTS before; CREATE TABLE before AS TABLE src.sale")
		psql("-c", "SET retail.changes = 100", "-f", "change.sql")
		db.AssertEqual(t, `(
			SELECT count(s.sale_id), count(*) FILTER (WHERE s.quantity <> b.quantity),
			       count(*) - count(s.sale_id), count(*) - count(b.sale_id)
			FROM before b FULL JOIN src.sale s USING (sale_id))`, "SELECT 5000, 50, 25, 25")
	}
}
