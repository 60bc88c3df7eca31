package load_test

import (
	"strconv"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

func TestD1OnlyAJoinedTableChanges(t *testing.T) {
	p := loadedShop(t)
	p.Change(t, "UPDATE product SET category = 'other' WHERE id = 1")
	p.Change(t, "INSERT INTO product VALUES (11, 'late')")
	p.Change(t, "DELETE FROM product WHERE id = 2")
}

func TestD2BothSidesSelfJoinsAndAntiJoins(t *testing.T) {
	definitions := shopFiles("")
	definitions["loads/next.sql"] = "SELECT a.id, b.quantity - a.quantity AS rise FROM sale a JOIN sale b ON b.id = a.id + 1"
	definitions["loads/unsold.sql"] = "SELECT * FROM product p WHERE NOT EXISTS (SELECT FROM sale WHERE product = p.id)"
	definitions["loads/orphans.sql"] = "SELECT s.id" + joined + " WHERE p.id IS NULL"
	definitions["loads/unknown.sql"] = "SELECT id FROM product WHERE id NOT IN (SELECT product FROM sale)"
	p := loaded(t, shopSetup, definitions)
	for _, name := range []string{"next", "unsold", "orphans", "unknown"} {
		p.AssertStrategy(t, name, manifest.Rows)
	}
	p.Change(t, "INSERT INTO product VALUES (20, 'new'), (21, 'new'); INSERT INTO sale VALUES (1001, 20, 5), (1002, 20, 6)")
	p.Change(t, "DELETE FROM product WHERE id = 1; DELETE FROM sale WHERE product IN (1, 2)")
	p.Change(t, "UPDATE product SET id = 30, category = 'moved' WHERE id = 3; UPDATE sale SET product = 30 WHERE product = 3 AND id < 500")
	p.Change(t, "UPDATE sale SET product = NULL WHERE id = 1001")
}

func TestD3SourcesWrittenWhileTheyAreRead(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, o load.Options) {
		p := loaded(t, shopSetup, shopFiles("package_size: 40"))
		for _, name := range strategies {
			p.DB.Exec(t, trade)
			asOfTheSnapshot := p.DB.Value(t, projecttest.Digest(p.Select(t, name)))
			o.Loads = []string{name}
			finish := startUntil(t, p, o, "package")
			p.DB.Exec(t, trade)
			check(t, finish())
			p.DB.AssertValue(t, projecttest.Digest("TABLE mart."+name), asOfTheSnapshot)
			p.Expect(t, load.Delta, only(name))
		}
	})
}

func TestD4NullKeysAndEmptyGroups(t *testing.T) {
	p := loaded(t, "CREATE TABLE t (a int, b text, n numeric); INSERT INTO t VALUES (1, 'x', 1), (NULL, 'x', 2), (NULL, NULL, NULL), (2, NULL, 4)", files{
		"loads/keyed.sql": "SELECT * FROM t", "loads/keyed.yaml": "key: [a, b]\nstrategy: rows",
		"loads/total.sql": "SELECT a, sum(n), avg(n) FROM t GROUP BY a", "loads/total.yaml": "strategy: sums",
		"loads/most.sql": "SELECT b, max(n) FROM t GROUP BY b", "loads/most.yaml": "strategy: groups",
		"loads/overall.sql": "SELECT sum(n), count(*) FROM t",
	})
	for _, sql := range []string{
		"UPDATE t SET n = 7 WHERE b IS NULL", "UPDATE t SET n = NULL WHERE a IS NULL", "DELETE FROM t WHERE a = 1",
		"UPDATE t SET a = NULL, b = 'y' WHERE a = 2", "DELETE FROM t", "INSERT INTO t VALUES (NULL, NULL, NULL)",
	} {
		t.Log(sql)
		p.Change(t, sql)
	}
	if _, err := p.Pool.Exec(t.Context(), "INSERT INTO mart.keyed VALUES (NULL, NULL, 1)"); err == nil {
		t.Error("the index lets a NULL key in twice")
	}
}

func TestD5DeclaredKeyIsNotUnique(t *testing.T) {
	t.Parallel()
	for name, query := range map[string]string{"rows": "SELECT note, quantity FROM sale", "compare": "SELECT note, quantity FROM sale LIMIT 5000"} {
		t.Run(name, func(t *testing.T) {
			p := loaded(t, shopSetup, files{"loads/notes.sql": query, "loads/notes.yaml": "key: [note]\nstrategy: " + name})
			for _, twice := range []string{"(2001, 1, 1, 'n5')", "(2001, 1, 5, 'n5')"} {
				p.DB.Exec(t, "INSERT INTO sale VALUES "+twice)
				for _, mode := range modes {
					p.Stops(t, load.Options{Mode: mode}, "(note)=(n5)")
					p.Stops(t, load.Options{Mode: mode, Full: true}, "(note)=(n5)")
				}
				p.DB.Exec(t, "DELETE FROM sale WHERE id = 2001; UPDATE sale SET quantity = quantity + 1 WHERE id = 9")
				p.Expect(t, load.Delta, plainly)
			}
		})
	}
}

func TestD5SecondRunWaits(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, o load.Options) {
		p := loadedShop(t, "sums")
		for _, second := range []load.Options{{}, {Mode: "script_par"}, {Full: true}, {Mode: "script_sync", Full: true}} {
			p.DB.Exec(t, trade)
			finish := startUntil(t, p, o, "package")
			p.DB.Exec(t, trade)
			wait := start(t, p, second)
			awaitBlocked(t, p, 1)
			check(t, finish())
			check(t, wait())
			p.AssertExact(t)
		}
		p.Change(t, trade)
	})
}

// Each run takes one connection, and a parallel one would like a second.
func TestD5RunsAtOnceFromTheStart(t *testing.T) {
	t.Parallel()
	for _, connections := range []int32{2, 16} {
		t.Run(strconv.Itoa(int(connections)), func(t *testing.T) {
			p := generated(t, shopSetup, shopFiles("", "rows", "sums"))
			p.Connect(t, p.DB.URL, connections)
			for range 2 {
				var waits []func() error
				for range 3 {
					waits = append(waits, start(t, p, load.Options{Mode: "script_par"}))
				}
				for _, wait := range waits {
					check(t, wait())
				}
				p.AssertExact(t)
				p.DB.Exec(t, trade)
			}
		})
	}
}

func TestD6RowsSwapValuesInASecondUniqueIndex(t *testing.T) {
	p := loadedShop(t, "rows")
	p.DB.Exec(t, "CREATE UNIQUE INDEX ON mart.rows (note)")
	const swap = "UPDATE sale SET note = CASE note WHEN 'n1' THEN 'n2' ELSE 'n1' END WHERE id IN (1, 2);"
	p.Change(t, swap)
	p.DB.Exec(t, swap)
	p.Expect(t, load.Full, load.Options{Full: true})
	p.Change(t, swap+"CREATE TABLE plain (id int REFERENCES mart.rows (id)); INSERT INTO plain VALUES (1)")

	// Deleting and inserting the rows would now lose their children.
	p.Change(t, `CREATE TABLE child (id int REFERENCES mart.rows (id) ON DELETE CASCADE); INSERT INTO child VALUES (1);
		UPDATE sale SET quantity = 50 WHERE id = 1`)
	p.DB.Exec(t, swap)
	p.Stops(t, plainly, "rows_note_idx")
	p.DB.AssertValue(t, "SELECT count(*) FROM child", "1")
}

func TestD7ChangesThatEqualityMisses(t *testing.T) {
	p := loaded(t, `CREATE EXTENSION citext;
		CREATE TABLE t (id numeric PRIMARY KEY, j json, x xml, at point, n numeric, name citext);
		INSERT INTO t VALUES (1, '{"a": 1}', '<a/>', '(1,2)', 1.0, 'ada'), (2, '[]', '<b/>', '(0,0)', 2, 'bob')`, files{
		"loads/keyed.sql": "TABLE t", "loads/keyless.sql": "SELECT j, x, at, n, name FROM t", "loads/limited.sql": "TABLE t LIMIT 9",
		"loads/total.sql": "SELECT name, sum(n) FROM t GROUP BY name", "loads/by_number.sql": "SELECT n, count(*) FROM t GROUP BY n",
	})
	for _, change := range []string{`j = '{"a":1}'`, "x = '<c/>'", "at = '(1,3)'", "n = 1.00", "name = 'Ada'", "id = 1.0"} {
		t.Log(change)
		p.Change(t, "UPDATE t SET "+change+" WHERE id = 1")
	}
}
