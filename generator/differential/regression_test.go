package differential

import (
	"fmt"
	"testing"
)

// wide joins many grouped subqueries to one table.
func wide(count int) string {
	list, from := "i.id", "item i"
	for n := range count {
		list += fmt.Sprintf(", top_%d", n)
		from += fmt.Sprintf(" LEFT JOIN (SELECT item, max(k + %[1]d) top_%[1]d FROM sale GROUP BY 1) t%[1]d ON t%[1]d.item = i.id", n)
	}
	return "SELECT " + list + " FROM " + from
}

// layered groups and joins again at each level.
func layered(depth int) string {
	sql := "SELECT k, max(id) AS top FROM sale GROUP BY k"
	for range depth {
		sql = "SELECT t.k, max(t.top + i.id) AS top FROM (" + sql + ") t LEFT JOIN item i ON i.id = t.k GROUP BY t.k"
	}
	return sql
}

func TestRegressions(t *testing.T) {
	playNamed(t, 2, []named{
		{"full join on expressions", rows, "", "SELECT i.id, n.name FROM item i FULL JOIN note n ON coalesce(i.k, 1) = n.item"},
		{"outer value beside an aggregate", rows, "", "SELECT t.k, t.n FROM item i, LATERAL (SELECT i.k, count(*) n FROM sale s WHERE s.k = i.k) t"},
		{"outer value over an empty aggregate", groups, "", "SELECT t.id, t.n FROM (SELECT DISTINCT k FROM item) i, LATERAL (SELECT i.k id, count(*) n FROM sale s WHERE s.k = i.k) t"},
		{"window over a partition that is not shown", groups, "id", "SELECT id, rank() OVER (PARTITION BY item ORDER BY k) FROM sale"},
		{"top-N without its group", groups, "id", "SELECT id FROM (SELECT *, row_number() OVER (PARTITION BY item ORDER BY id) n FROM sale) s WHERE n <= 2"},
		{"DISTINCT ON a column that is not shown", groups, "id", "SELECT DISTINCT ON (item) id, amount FROM sale ORDER BY item, id"},
		{"groups of groups", sums, "n", "SELECT n, count(*) FROM (SELECT item, count(*) n FROM sale GROUP BY 1) s GROUP BY n"},
		{"NOT IN a grouped list", rows, "id", "SELECT id FROM item WHERE k NOT IN (SELECT k FROM sale GROUP BY k HAVING count(*) > 1)"},
		{"NOT IN a list of wider types", rows, "id", "SELECT id FROM item WHERE k NOT IN (SELECT id FROM code WHERE k = 1 UNION SELECT amount FROM sale WHERE k = 2)"},
		{"IN a union", sums, "name", "SELECT name, count(*) FROM item WHERE (id, k) IN (SELECT id, k FROM sale UNION SELECT id, n FROM line) GROUP BY 1"},
		{"NULL in three columns of a unit", groups, "id name pair", "SELECT id, name, pair, max(item) FROM note GROUP BY 1, 2, 3"},
		{"NULL and empty arrays in a unit", groups, "k m tags", "SELECT k, k % 2 m, tags, max(id) FROM sale GROUP BY tags, k, 2"},
		{"full join of groups", groups, "", "SELECT * FROM (SELECT k, max(id) a FROM item GROUP BY 1) a FULL JOIN (SELECT k, max(id) b FROM sale GROUP BY 1) b USING (k)"},
		{"a join under another collation", rows, "id other", `SELECT s.id, i.id other FROM line s JOIN (SELECT DISTINCT ON (name) id, name FROM item ORDER BY name, id) i ON i.name = s.name COLLATE "C" WHERE s.n = 1`},
		{"EXISTS of distinct rows", rows, "id", "SELECT id FROM item i WHERE EXISTS (SELECT DISTINCT * FROM note WHERE item < i.id OFFSET 2)"},
		{"whole driving row", rows, "id", "SELECT id, to_jsonb(s), s FROM sale s"},
		{"whole row of a table in a slice", sums, "j", "SELECT to_jsonb(n) j, count(*) FROM note n JOIN item i ON i.id = n.item GROUP BY 1"},
		{"many grouped subqueries", rows, "id", wide(14)},
		{"many layers", groups, "k", layered(8)},
		{"windows over other partitions", groups, "", `SELECT item, rank() OVER (PARTITION BY item ORDER BY r) FROM (
			SELECT item, rank() OVER (PARTITION BY name ORDER BY id) r FROM (
				SELECT id, item, name, count(*) OVER (PARTITION BY item) FROM note INTERSECT SELECT DISTINCT ON (id) id, item, name, 1 FROM note WHERE false) t) t`},
		{"row value in a subquery", rows, "id", "SELECT id, (r).f1 FROM (SELECT id, ROW(k, name) r FROM item) t"},
		{"row value in a grouped subquery", groups, "k", "SELECT k, to_json(r)::text FROM (SELECT k, ROW(max(id), count(*)) r FROM item GROUP BY k) t"},
		{"whole row", rows, "id", "SELECT s.id, to_jsonb(i) FROM sale s JOIN item i ON i.id = s.item"},
		{"whole rows aggregated", groups, "item", "SELECT item, json_agg(s ORDER BY id) FROM sale s GROUP BY item"},
		{"whole row as a value", rows, "id", "SELECT s.id, i FROM sale s JOIN item i ON i.id = s.item"},
		{"whole row counted", sums, "k", "SELECT s.k, count(i), count(i.*) c FROM sale s LEFT JOIN item i ON i.id = s.item GROUP BY 1"},
		{"whole rows in a subquery", rows, "id", "SELECT id, (SELECT json_agg(t ORDER BY n) FROM (SELECT n, name FROM line WHERE line.id = s.id) t) FROM sale s"},
		{"ARRAY subquery", rows, "id", "SELECT id, ARRAY(SELECT n FROM line l WHERE l.id = sale.id ORDER BY n) FROM sale"},
		{"outer star", rows, "", "SELECT t.id, t.m FROM item i, LATERAL (SELECT i.*, s.id m FROM sale s WHERE s.item = i.id) t JOIN code i2 ON i2.id = t.m WHERE EXISTS (SELECT FROM note i WHERE i.id = t.k)"},
		{"correlated CTE", rows, "id", "SELECT id, (WITH mine AS (SELECT k FROM sale WHERE item = i.id) SELECT max(k) FROM mine) FROM item i"},
		{"CTE with column names", rows, "a", "WITH t (a, b) AS (SELECT id, k, name FROM item) SELECT a, x.b, name FROM t x WHERE a IN (SELECT b FROM t)"},
		{"CTE named as a table", rows, "id", "WITH item AS (SELECT id, k FROM item WHERE k > 0) SELECT s.id, item.k FROM sale s JOIN item ON item.id = s.item"},
		{"unused CTE", rows, "id", "WITH t AS (SELECT * FROM note) SELECT id FROM item"},
		{"renamed columns", rows, "a", "SELECT a, b, i.name FROM sale s (a, b) JOIN item i ON i.id = b"},
		{"USING unlike types", rows, "id", "SELECT i.id, name FROM item i JOIN code c USING (id, name)"},
		{"a column of USING and its narrower side", sums, "k", "SELECT k, c.k AS own, count(*) FROM item i RIGHT JOIN code c USING (k) GROUP BY k, c.k"},
		{"a driver of which no column is read", sums, "", "SELECT w.k, sum(w.n) FROM note LEFT JOIN (SELECT k, count(*) n FROM sale GROUP BY k) w ON w.k = 1 GROUP BY w.k"},
		{"collations", groups, "name", "SELECT name, max(k) FROM code GROUP BY name"},
		{"schema-qualified columns", rows, "id", "SELECT public.sale.id, public.item.name FROM public.sale JOIN public.item ON public.item.id = public.sale.item"},
		{"dependent columns", sums, "id", "SELECT i.id, i.name, sum(s.amount) FROM item i LEFT JOIN sale s ON s.item = i.id GROUP BY i.id"},
		{"dependent json", groups, "id", "SELECT i.*, count(s.id) FROM item i LEFT JOIN sale s ON s.item = i.id GROUP BY i.id"},
		{"dependent column in ORDER BY", sums, "n", "SELECT n, count(*) FROM (SELECT count(*) n FROM item i JOIN sale s ON s.item = i.id GROUP BY i.id ORDER BY i.name) t GROUP BY n"},
		{"dependent column in a subquery", sums, "n", "SELECT n, count(*) FROM (SELECT (SELECT count(*) FROM note WHERE name = i.name) n FROM item i GROUP BY i.id) t GROUP BY n"},
		{"ROLLUP under a group", groups, "", "SELECT item, k, count(*), grouping(k) FROM sale GROUP BY item, ROLLUP (k)"},
		{"GROUP BY a label", sums, "half", "SELECT k / 2 AS half, count(*) FROM sale GROUP BY half ORDER BY 2 DESC, half"},
		{"GROUP BY a constant", sums, "k", "SELECT 'x' AS tag, k, count(*) FROM sale GROUP BY 1, 2"},
		{"GROUP BY a subquery", sums, "name", "SELECT (SELECT name FROM item WHERE id = s.item), count(*) FROM sale s GROUP BY 1"},
		{"GROUP BY a set", sums, "", "SELECT unnest(tags) tag, count(*) FROM sale GROUP BY 1"},
		{"sum of a subquery", sums, "k", "SELECT k, sum((SELECT price FROM item WHERE id = s.item)) FROM sale s GROUP BY 1"},
		{"HAVING a subquery", groups, "item", "SELECT item, count(*) FROM sale GROUP BY item HAVING count(*) > (SELECT count(*) FROM note WHERE note.item = sale.item)"},
		{"window over groups", groups, "item k", "SELECT item, k, sum(count(*)) OVER (PARTITION BY item) FROM sale GROUP BY 1, 2"},
		{"ordered-set aggregate", groups, "item", "SELECT item, percentile_disc(0.5) WITHIN GROUP (ORDER BY k) FROM sale GROUP BY 1"},
		{"NULL branches", rows, "", "SELECT id, NULL AS k, '1' AS n FROM item UNION ALL SELECT NULL, k, id FROM sale"},
		{"NULL in a later branch", rows, "", "SELECT id, k FROM item UNION ALL SELECT id, NULL FROM note UNION ALL SELECT 1, NULL"},
		{"branches of unlike types", groups, "k", "SELECT k FROM item UNION SELECT weight + 1 FROM sale"},
		{"VALUES branch", rows, "", "SELECT id, name FROM item UNION ALL VALUES (1, 'a'), (2, NULL)"},
		{"sorted union", groups, "k", "(SELECT k FROM item ORDER BY id) UNION SELECT k FROM sale ORDER BY k"},
		{"nested set operations", groups, "k", "SELECT k FROM item UNION ALL (SELECT k FROM sale EXCEPT SELECT k FROM code) UNION SELECT id FROM note INTERSECT SELECT n FROM line"},
		{"empty select lists", rows, "id", "SELECT id FROM item WHERE EXISTS (SELECT FROM sale UNION SELECT FROM note)"},
		{"function drives", rows, "", "SELECT n, s.id FROM generate_series(0, 5) n LEFT JOIN sale s ON s.k = n"},
		{"function drives totals", sums, "n", "SELECT n, count(s.id) FROM generate_series(0, 5) n LEFT JOIN sale s ON s.k = n GROUP BY n"},
		{"function with OUT columns", rows, "id", "SELECT id, h.* FROM item, halves(k) h"},
		{"function of json", rows, "", "SELECT id, key, value FROM item, json_each_text(CASE json_typeof(doc) WHEN 'object' THEN doc END)"},
		{"function with definitions", rows, "id", "SELECT id, a FROM item, json_to_record(CASE json_typeof(doc) WHEN 'object' THEN doc END) AS r (a int)"},
		{"unnest of two arrays", rows, "", "SELECT id, a, b FROM sale, unnest(tags, ARRAY[k]) AS t (a, b)"},
		{"unnest of rows", rows, "", "SELECT id, p.* FROM note, unnest(ARRAY[pair]) p"},
		{"function beside an outer name", rows, "id", "SELECT id FROM sale WHERE EXISTS (SELECT FROM unnest(tags) t WHERE t = k)"},
		{"function of a subquery", rows, "", "SELECT n, i.name FROM generate_series(0, (SELECT max(k) FROM sale)) n JOIN item i ON i.id = n"},
		{"lateral VALUES", rows, "", "SELECT s.id, v.x, i.name FROM sale s CROSS JOIN LATERAL (VALUES (s.k), (s.item)) v (x) JOIN item i ON i.id = v.x"},
		{"lateral without FROM", rows, "id", "SELECT s.id, v.x, i.name FROM sale s, LATERAL (SELECT s.k + 1 x) v JOIN item i ON i.id = v.x"},
		{"VALUES of subqueries", rows, "id", "SELECT id, v.x FROM item JOIN (SELECT (SELECT max(k) FROM sale) x) v ON v.x >= k"},
		{"share of a total", rows, "id", "SELECT id, k - (SELECT avg(k) FROM item) AS d FROM item"},
		{"cross join with a total", rows, "id", "SELECT id, t.n FROM item, (SELECT count(*) n FROM sale) t"},
		{"row comparison", rows, "id", "SELECT id FROM sale WHERE (item, k) IN (SELECT id, k FROM item) OR (id, k) = (SELECT id, n FROM line ORDER BY 1, 2 LIMIT 1)"},
		{"composite in a list", rows, "", "SELECT id FROM note WHERE pair NOT IN (SELECT pair FROM note WHERE id > 4)"},
		{"literal in a list", rows, "id", "SELECT id FROM item WHERE '1' IN (SELECT k FROM sale) OR NULL NOT IN (SELECT k FROM code)"},
		{"keyword forms", groups, "a", "SELECT substring(name FROM 1 FOR 2) a, max(trim(BOTH 'x' FROM name) COLLATE \"C\"), min(extract(day FROM date '2020-01-01' + k)) FROM item WHERE k BETWEEN SYMMETRIC 4 AND 1 AND name IS DISTINCT FROM 'b' AND -k < 1 GROUP BY 1"},
		{"comments", rows, "id", "SELECT s.id -- a\nFROM sale s /* b */ JOIN item i ON i.id = s.item -- c\nWHERE s.k > 0 -- d\n OR i.k > 0 -- e"},
		{"slices and colons", rows, "id", "SELECT id, tags[k:item], tags[:k] b, ':name' c FROM sale WHERE tags[1:k] <> '{}'"},
		{"ONLY", rows, "id", "SELECT s.id, i.name FROM ONLY sale s JOIN ONLY (item) i ON i.id = s.item"},
		{"parenthesised", rows, "id", "((SELECT id FROM ((SELECT * FROM item)) i WHERE ((k > 1) AND (id IN ((SELECT k FROM sale))))))"},
		{"parenthesised OR", rows, "id", "SELECT id FROM item WHERE NOT k > 1 OR (id > 2)"},
		{"subquery in ORDER BY", rows, "id", "SELECT id FROM item i ORDER BY (SELECT max(k) FROM sale WHERE item = i.id)"},
		{"subquery in a window", groups, "id", "SELECT id, k, rank() OVER w FROM item i WINDOW w AS (PARTITION BY k ORDER BY (SELECT max(k) FROM sale WHERE item = i.id))"},
		{"subquery in LIMIT", rows, "", "SELECT i.id, s.k FROM item i, LATERAL (SELECT k FROM sale WHERE item = i.id ORDER BY id LIMIT (SELECT count(*) FROM code WHERE k = i.k)) s"},
	})
}
