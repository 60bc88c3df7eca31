package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

const (
	rows    = manifest.Rows
	sums    = manifest.Sums
	groups  = manifest.Groups
	compare = manifest.Compare
)

const shopSchema = types + `;
CREATE TABLE item (id int PRIMARY KEY, k int, name text, price numeric, doc json);
CREATE TABLE sale (id int PRIMARY KEY, item int NOT NULL, k int, amount numeric, tags int[], weight float8);
CREATE TABLE line (id int, n int, item int, name varchar(9), PRIMARY KEY (id, n));
CREATE TABLE note (id int, item int, name text, mood src.mood, pair src.pair);
CREATE TABLE code (id bigint UNIQUE, k smallint, name text COLLATE "C");
CREATE VIEW priced AS SELECT s.id, s.amount, i.name FROM sale s JOIN item i ON i.id = s.item;
CREATE MATERIALIZED VIEW frozen AS SELECT 1 AS id;
CREATE UNLOGGED TABLE scratch (id int);
CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE RETURN n * 2;
CREATE FUNCTION unmarked(n int) RETURNS int RETURN n * 2;
CREATE FUNCTION halves(n int, OUT low int, OUT high int) IMMUTABLE LANGUAGE sql AS 'SELECT n / 2, n - n / 2'`

func shopTables() []*table {
	byType := func(name string) *kind {
		return kinds[slices.IndexFunc(kinds, func(k *kind) bool { return k.types[0] == name })]
	}
	kindOf := map[string]*kind{
		"id": integer, "k": integer, "n": integer, "item": integer, "name": text, "price": numeric, "amount": numeric,
		"doc": opaque, "tags": array, "weight": byType("float8"), "mood": byType("src.mood"), "pair": byType("src.pair"),
	}
	define := func(name, columns string, notNull ...string) *table {
		return &table{name: name, parts: []string{name}, notNull: notNull, columns: each(strings.Fields(columns), func(name string) column {
			return column{name: name, kind: kindOf[name]}
		})}
	}
	return []*table{
		define("item", "id k name price doc", "id"), define("sale", "id item k amount tags weight", "id", "item"),
		define("line", "id n item name", "id", "n"), define("note", "id item name mood pair"), define("code", "id k name"),
	}
}

// named is a query over the shop, with its strategy and its key's columns.
type named struct {
	name     string
	strategy manifest.Strategy
	key, sql string
}

// playNamed plays the cases through some random histories, and returns their outcomes in order.
func playNamed(t *testing.T, histories uint64, list []named) (outcomes []*outcome) {
	t.Helper()
	var cases []testCase
	for i, n := range list {
		cases = append(cases, testCase{name: fmt.Sprint("q", i), sql: n.sql, strategies: []manifest.Strategy{n.strategy}})
	}
	for seed := range histories {
		played := play(t, randomHistory(seeded(*firstSeed+seed, 0), shopTables(), []string{shopSchema}), cases)
		outcomes = each(cases, func(c testCase) *outcome { return played[c.name] })
		for i, o := range outcomes {
			if key := strings.Join(o.Key, " "); o.fault != "" {
				t.Errorf("%s: %s: %s\n%s", list[i].name, o.fault, o.detail, list[i].sql)
			} else if key != list[i].key {
				t.Errorf("%s: the key is (%s), want (%s)", list[i].name, key, list[i].key)
			}
		}
		if t.Failed() {
			break
		}
	}
	return outcomes
}

func TestFeatures(t *testing.T) {
	playNamed(t, 2, []named{
		{"filter", rows, "id", "SELECT id, twice(k) FROM sale WHERE amount > 1"},
		{"lookup", rows, "id", "SELECT s.id, i.name, i.doc FROM sale s LEFT JOIN item i ON i.id = s.item"},
		{"right join", rows, "id", "SELECT s.id, i.name FROM item i RIGHT JOIN sale s ON i.id = s.item"},
		{"full join", rows, "id", "SELECT id, i.name, s.amount FROM item i FULL JOIN sale s USING (id)"},
		{"comma join", rows, "id", "SELECT s.id, i.name FROM item i, sale s WHERE i.id = s.item"},
		{"natural join", rows, "id", "SELECT * FROM item NATURAL JOIN sale"},
		{"self-join", rows, "id", "SELECT a.id, b.name FROM item a JOIN item b ON b.id = a.k"},
		{"one to many", rows, "id n", "SELECT s.id, l.n, l.name FROM sale s LEFT JOIN line l ON l.id = s.id"},
		{"keyless", rows, "", "SELECT n.*, i.price FROM note n JOIN item i ON i.id = n.item"},
		{"nullable unique", rows, "", "SELECT id, name FROM code"},
		{"anti join", rows, "id", "SELECT i.id FROM item i LEFT JOIN code c ON c.id = i.id WHERE c.id IS NULL"},
		{"EXISTS", rows, "id", "SELECT id FROM item i WHERE EXISTS (SELECT * FROM sale s WHERE s.item = i.id)"},
		{"NOT EXISTS", rows, "id", "SELECT id FROM item i WHERE NOT EXISTS (SELECT FROM note WHERE item = i.id)"},
		{"IN", rows, "id", "SELECT id FROM item WHERE k IN (SELECT k FROM sale)"},
		{"NOT IN", rows, "id", "SELECT id FROM item WHERE k NOT IN (SELECT k FROM code WHERE id < 3)"},
		{"scalar subquery", rows, "id", "SELECT id, (SELECT max(k) FROM sale WHERE item = i.id) FROM item i"},
		{"grouped subquery", rows, "id", "SELECT i.id, t.total FROM item i LEFT JOIN (SELECT item, sum(amount) total FROM sale GROUP BY 1) t ON t.item = i.id"},
		{"LATERAL", rows, "id", "SELECT i.id, s.amount FROM item i, LATERAL (SELECT amount FROM sale WHERE item = i.id ORDER BY id DESC LIMIT 1) s"},
		{"function in FROM", rows, "id n", "SELECT id, tag, n FROM sale, unnest(tags) WITH ORDINALITY AS t (tag, n)"},
		{"function in the list", rows, "", "SELECT id, unnest(tags) FROM sale"},
		{"UNION ALL", rows, "kind id", "SELECT 'item' AS kind, id, k FROM item UNION ALL SELECT 'sale', id, k FROM sale"},
		{"CTE", rows, "id", "WITH dear AS (SELECT * FROM item WHERE price > 1) SELECT s.id, d.name FROM sale s JOIN dear d ON d.id = s.item"},
		{"view", rows, "id", "SELECT * FROM priced"},
		{"totals", sums, "name", "SELECT i.name, count(*), sum(s.amount), avg(s.k) FROM sale s JOIN item i ON i.id = s.item GROUP BY i.name"},
		{"FILTER and HAVING", sums, "k", "SELECT k, sum(amount) FILTER (WHERE id > 2) / count(*) AS share FROM sale GROUP BY k HAVING count(*) > 1"},
		{"no GROUP BY", sums, "", "SELECT count(*), sum(amount) FROM sale"},
		{"other aggregates", groups, "item", "SELECT item, max(k), count(DISTINCT k) FROM sale GROUP BY item"},
		{"DISTINCT", groups, "name mood", "SELECT DISTINCT name, mood FROM note"},
		{"DISTINCT ON", groups, "item", "SELECT DISTINCT ON (item) item, amount FROM sale ORDER BY item, id"},
		{"UNION", groups, "k", "SELECT k FROM item UNION SELECT k FROM sale"},
		{"INTERSECT", groups, "k", "SELECT k FROM item INTERSECT SELECT k FROM sale"},
		{"EXCEPT ALL", groups, "", "SELECT k FROM item EXCEPT ALL SELECT k FROM sale"},
		{"window", groups, "id", "SELECT id, item, sum(amount) OVER (PARTITION BY item ORDER BY id) FROM sale"},
		{"top-N", groups, "id", "SELECT id, item FROM (SELECT *, row_number() OVER (PARTITION BY item ORDER BY id) n FROM sale) s WHERE n <= 2"},
	})
}
