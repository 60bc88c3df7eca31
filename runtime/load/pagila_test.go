package load_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// Pagila's other views concatenate in no order, so two evaluations may differ.
var pagilaViews = map[string]manifest.Strategy{
	"customer_list": manifest.Rows, "staff_list": manifest.Rows,
	"sales_by_film_category": manifest.Sums, "sales_by_store": manifest.Sums,
}

const rentalFact = `SELECT r.rental_id, r.rental_date::date AS day, f.title, f.rating, cu.last_name, a.district, ci.city, co.country
FROM rental r
JOIN inventory i USING (inventory_id)
JOIN film f USING (film_id)
JOIN customer cu USING (customer_id)
LEFT JOIN address a ON a.address_id = cu.address_id
LEFT JOIN city ci USING (city_id)
LEFT JOIN country co USING (country_id)`

// pagilaTables gives each table a key column, and a change to what the loads read of it.
var pagilaTables = map[string]struct{ key, update string }{
	"address":       {"address_id", "city_id = city_id + 1, district = district || '+', phone = '0'"},
	"category":      {"category_id", "name = name || '+'"},
	"city":          {"city_id", "city = city || '+', country_id = country_id + 1"},
	"country":       {"country_id", "country = country || '+'"},
	"customer":      {"customer_id", "last_name = last_name || '+', address_id = address_id + 1, activebool = NOT activebool"},
	"film":          {"film_id", "title = title || '+', rating = 'R'"},
	"film_category": {"film_id", "category_id = category_id + 1"},
	"inventory":     {"inventory_id", "film_id = film_id + 1, store_id = 3 - store_id"},
	"payment":       {"payment_id", "amount = amount + 1, rental_id = rental_id + 1, payment_date = '2022-03-15'"},
	"rental":        {"rental_id", "rental_date = rental_date + '1 day', inventory_id = inventory_id + 1, customer_id = customer_id + 1"},
	"staff":         {"staff_id", "last_name = last_name || '+', address_id = address_id + 1"},
	"store":         {"store_id", "address_id = address_id + 1"},
}

func pagilaFiles(t *testing.T, db *pgtest.DB) files {
	t.Helper()
	p := &project{DB: db}
	definitions := files{"loads/rental_fact.sql": rentalFact, "loads/rental_fact.yaml": "strategy: rows"}
	for view, strategy := range pagilaViews {
		definitions["loads/"+view+".sql"] = p.DB.Value(t, "rtrim(pg_get_viewdef($1::text::regclass), ';')", view)
		definitions["loads/"+view+"_star.sql"] = "SELECT * FROM " + view
		definitions["loads/"+view+".yaml"] = "strategy: " + string(strategy)
		definitions["loads/"+view+"_star.yaml"] = "strategy: " + string(strategy)
	}
	return definitions
}

// pagilaRounds changes about one row in a hundred, and always the first. The
// last round brings back the rows that the others lost.
func pagilaRounds(table string) []string {
	key := pagilaTables[table].key
	some := key + " % 97 = 1"
	return []string{
		fmt.Sprintf("UPDATE %s SET %s WHERE %s;", table, pagilaTables[table].update, some),
		fmt.Sprintf("CREATE TABLE kept_%[1]s AS SELECT * FROM %[1]s WHERE %[3]s; UPDATE %[1]s SET %[2]s = -%[2]s WHERE %[3]s;", table, key, some),
		fmt.Sprintf("DELETE FROM %s WHERE %s < 0 OR %[2]s %% 97 = 50;", table, key),
		fmt.Sprintf("INSERT INTO %[1]s TABLE kept_%[1]s; DROP TABLE kept_%[1]s;", table),
	}
}

func TestPagilaFollowsEveryTable(t *testing.T) {
	t.Parallel()
	db := pgtest.Pagila(t)
	// Without foreign keys each table can change alone, and orphans arise.
	db.Exec(t, `DO $$ DECLARE c record; BEGIN
		FOR c IN SELECT * FROM pg_constraint WHERE contype = 'f' LOOP
			EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', c.conrelid::regclass, c.conname);
		END LOOP; END $$`)
	p := projecttest.New(t, db, pagilaFiles(t, db))
	p.Expect(t, load.Full, plainly)

	readers := map[string][]string{}
	for _, l := range p.Gen.Manifest.Loads {
		for _, source := range l.Sources {
			table := strings.TrimPrefix(source, "public.")
			readers[table] = append(readers[table], l.Name)
		}
	}
	tables := slices.Sorted(maps.Keys(readers))
	if want := slices.Sorted(maps.Keys(pagilaTables)); !slices.Equal(tables, want) {
		t.Fatalf("the loads read %v, and the test changes %v", tables, want)
	}
	together := make([]string, len(pagilaRounds("film")))
	for _, table := range tables {
		rounds := pagilaRounds(table)
		for pair := range slices.Chunk(rounds, 2) {
			t.Log(pair)
			db.Exec(t, strings.Join(pair, ""))
			p.Expect(t, load.Delta, only(readers[table]...))
		}
		for round, sql := range rounds {
			together[round] += sql
		}
	}
	for _, sql := range together {
		t.Log("every table at once")
		p.Change(t, sql)
	}
	for _, table := range tables {
		t.Log("truncating", table)
		db.Exec(t, fmt.Sprintf("CREATE TABLE kept AS TABLE %[1]s; TRUNCATE %[1]s", table))
		p.Expect(t, load.Full, only(readers[table]...))
		db.Exec(t, "INSERT INTO "+table+" TABLE kept; DROP TABLE kept")
		p.Expect(t, "", only(readers[table]...))
	}
}

func TestPagilaGeneratesTheSameFromItsDump(t *testing.T) {
	t.Parallel()
	db := pgtest.Pagila(t)
	p := projecttest.New(t, db, pagilaFiles(t, db))
	live := p.Result.Files
	dump, err := os.ReadFile(filepath.Join(pgtest.PagilaDir(t), "pagila-schema.sql"))
	check(t, err)
	check(t, p.Generate(t, files{"schema.sql": string(dump)}))
	for path, text := range p.Result.Files {
		if path != manifest.FileName && text != live[path] {
			t.Errorf("%s differs from the one made from the database", path)
		}
	}
	p.Expect(t, load.Full, plainly)
	p.Change(t, "UPDATE city SET city_id = -city_id, city = 'Moved' WHERE city_id % 50 = 0")
}
