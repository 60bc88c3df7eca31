package differential

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

const largeSchema = `
CREATE TABLE item (id int PRIMARY KEY, k int, name text);
CREATE TABLE sale (id int PRIMARY KEY, item int NOT NULL, k int, amount numeric);
CREATE TABLE stock (id int PRIMARY KEY, amount int);
CREATE TABLE note (item int, name text);
INSERT INTO item SELECT n, n / 3, 'item ' || n FROM generate_series(1, 20000) n;
INSERT INTO sale SELECT n, n / 2, n / 3, n FROM generate_series(1, 40000) n;
INSERT INTO stock SELECT n, n FROM generate_series(100, 20100) n;
INSERT INTO note SELECT n, 'note ' || n FROM generate_series(1, 20000) n`

// A scan of any table reads at least 6,000 rows.
const fewRows = 2000

var cheap = map[string]string{
	"lookup":           "SELECT s.id, i.name FROM sale s JOIN item i ON i.id = s.item",
	"keyless":          "SELECT n.item, n.name, i.k FROM note n JOIN item i ON i.id = n.item",
	"grouped_subquery": "SELECT i.id, t.total FROM item i LEFT JOIN (SELECT item, sum(amount) total FROM sale GROUP BY 1) t ON t.item = i.id",
	"grouped_inner":    "SELECT i.id, i.name, t.top FROM item i JOIN (SELECT item, max(amount) top FROM sale GROUP BY 1) t ON t.item = i.id",
	"grouped_lookup":   "SELECT i.id, t.n FROM item i LEFT JOIN (SELECT k, count(*) n FROM sale GROUP BY 1) t ON t.k = i.k",
	"semi":             "SELECT id FROM item i WHERE EXISTS (SELECT FROM sale s WHERE s.item = i.id AND s.amount > 5)",
	"anti":             "SELECT id FROM item i WHERE NOT EXISTS (SELECT FROM sale s WHERE s.item = i.id AND s.amount < 5)",
	"shown_exists":     "SELECT id, EXISTS (SELECT FROM sale s WHERE s.item = i.id) FROM item i",
	"in_list":          "SELECT id FROM item WHERE id IN (SELECT item FROM sale)",
	"in_groups":        "SELECT id FROM item WHERE id IN (SELECT item FROM sale GROUP BY 1 HAVING count(*) > 1)",
	"not_in_list":      "SELECT id FROM item WHERE id NOT IN (SELECT item FROM sale WHERE amount < 20000)",
	"scalar":           "SELECT id, (SELECT max(amount) FROM sale WHERE item = i.id) FROM item i",
	"lateral_top":      "SELECT i.id, s.amount FROM item i, LATERAL (SELECT amount FROM sale WHERE item = i.id ORDER BY id DESC LIMIT 1) s",
	"union_all":        "SELECT 'item' AS kind, id, k FROM item UNION ALL SELECT 'sale', id, k FROM sale",
	"union_distinct":   "SELECT k FROM item UNION SELECT k FROM sale",
	"full_using":       "SELECT id, i.name, s.amount FROM item i FULL JOIN stock s USING (id)",
	"full_on":          "SELECT i.id, s.id AS stock, s.amount FROM item i FULL JOIN stock s ON s.id = i.id",
	"full_of_groups":   "SELECT k, a.n, b.m FROM (SELECT k, count(*) n FROM item GROUP BY 1) a FULL JOIN (SELECT k, count(*) m FROM sale GROUP BY 1) b USING (k)",
	"top_n":            "SELECT id, item FROM (SELECT *, row_number() OVER (PARTITION BY item ORDER BY id) n FROM sale) s WHERE n <= 1",
	"top_n_unshown":    "SELECT id, amount FROM (SELECT *, row_number() OVER (PARTITION BY item ORDER BY id) n FROM sale) s WHERE n <= 1",
	"distinct_on":      "SELECT DISTINCT ON (k) k, amount FROM sale ORDER BY k, id",
	"latest_joined":    "SELECT i.id, s.amount FROM item i LEFT JOIN (SELECT DISTINCT ON (item) * FROM sale ORDER BY item, id DESC) s ON s.item = i.id",
	"joined_groups":    "SELECT i.k, max(s.amount) FROM sale s JOIN item i ON i.id = s.item GROUP BY 1",
	"joined_sums":      "SELECT i.k, sum(s.amount) FROM sale s JOIN item i ON i.id = s.item GROUP BY 1",
	"sums_of_groups":   "SELECT n, count(*) FROM (SELECT item, count(*) n FROM sale GROUP BY 1) s GROUP BY n",
	"sums_of_nullable": "SELECT n, count(*) FROM (SELECT k, count(*) n FROM sale GROUP BY 1) s GROUP BY n",
	"sums_of_union":    "SELECT k, count(*) FROM (SELECT k FROM item UNION ALL SELECT k FROM sale) s GROUP BY k",
	"groups_of_union":  "SELECT k, max(id) FROM (SELECT k, id FROM item UNION ALL SELECT k, id FROM sale) s GROUP BY k",
}

func TestSmallChangeReadsFewRowsWithTheAdvisedIndexes(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, largeSchema)
	files := map[string]string{"penstock.yaml": "schema: dw\n"}
	for name, sql := range cheap {
		files["loads/"+name+".sql"] = sql
	}
	p := projecttest.New(t, db, files)
	created := map[string]bool{}
	for _, report := range p.Result.Loads {
		for _, advice := range report.Advice {
			if index := regexp.MustCompile(`CREATE INDEX .*`).FindString(advice); !created[index] {
				created[index] = true
				db.Exec(t, index)
			}
		}
	}
	db.Exec(t, "ANALYZE item, sale, stock, note")
	p.Run(t, load.Options{Mode: "script_sync"})
	db.Exec(t, `
		UPDATE item SET k = 9, name = 'new' WHERE id = 500;
		UPDATE sale SET item = 7, k = 8, amount = 1 WHERE id = 700;
		DELETE FROM stock WHERE id = 900;
		UPDATE note SET item = 3 WHERE item = 300`)

	// A session reports its counts when it is asked to, and is next idle.
	rowsRead := func() (read int) {
		for _, conn := range p.Pool.AcquireAllIdle(t.Context()) {
			_, err := conn.Exec(t.Context(), "SELECT pg_stat_force_next_flush()")
			if conn.Release(); err != nil {
				t.Fatal(err)
			}
		}
		err := p.Pool.QueryRow(t.Context(), `SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE schemaname <> 'penstock')
			+ (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE schemaname <> 'penstock')`).Scan(&read)
		if err != nil {
			t.Fatal(err)
		}
		return read
	}
	db.WaitFor(t, fmt.Sprintf("SELECT count(*) = %d FROM pg_stat_activity WHERE usename = '%s'", p.Pool.Stat().TotalConns(), db.Role))
	for name := range cheap {
		before := rowsRead()
		request := p.Run(t, load.Options{Loads: []string{name}})[0]
		if read := rowsRead() - before; read == 0 || read > fewRows || request.Kind != load.Delta {
			t.Errorf("%s: a %s request read %d rows", name, request.Kind, read)
		}
	}
	for name, sql := range cheap {
		db.AssertEqual(t, "dw."+name, sql)
	}
}
