package load_test

import (
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

const asView = "materialize: view"

func viewChain() files {
	return files{
		"loads/stored.sql": "SELECT id, region, amount FROM visit",
		"loads/near.sql":   "-- the $$ large ones\nSELECT * FROM mart.stored WHERE amount > 3 -- only", "loads/near.yaml": asView,
		"loads/far.sql": "SELECT n.id, n.region, v.amount FROM mart.near n JOIN visit v USING (id)", "loads/far.yaml": asView,
		"loads/a_total.sql": "SELECT region, sum(amount) FROM mart.far GROUP BY 1", "loads/a_total.yaml": "strategy: sums",
	}
}

func TestViewsAreSeenThroughByTheLoadsThatReadThem(t *testing.T) {
	definitions := viewChain()
	delete(definitions, "loads/a_total.sql")
	delete(definitions, "loads/a_total.yaml")
	definitions["loads/reader.sql"] = "SELECT id, region FROM mart.far"
	definitions["loads/reader.yaml"] = "strategy: rows"
	playVisits(t, definitions, func(t *testing.T, p *project) {
		p.DB.AssertValue(t, "SELECT count(*) FROM pg_views WHERE schemaname = 'mart'", "2")
	})
}

func TestAViewChainFollowsByDeltaAndCanBeRemoved(t *testing.T) {
	p := loaded(t, visitSetup, viewChain())
	p.Change(t, visitChanges[0])
	p.Expect(t, load.Full, load.Options{Full: true, Loads: []string{"near"}})
	p.Change(t, visitChanges[1])
	p.Expect(t, load.Full, load.Options{Full: true, Loads: []string{"stored"}})
	p.Expect(t, "", plainly)
	redefine(t, p, files{"loads/near.sql": "SELECT * FROM mart.stored WHERE amount > 30"})
	p.Change(t, visitChanges[5])
	if _, err := load.Remove(t.Context(), p.Pool, []string{"far"}, true); err == nil {
		t.Fatal("a view that a load reads was dropped")
	}
	_, err := load.Remove(t.Context(), p.Pool, []string{"a_total", "far", "near", "stored"}, true)
	check(t, err)
	p.DB.AssertValue(t, "SELECT count(*) FROM pg_class WHERE relnamespace = 'mart'::regnamespace", "0")
}

func TestAChangedViewKeepsItsGrantsAndOptions(t *testing.T) {
	p := loaded(t, visitSetup, files{"loads/v.sql": "SELECT id, region FROM visit", "loads/v.yaml": asView})
	p.DB.AssertValue(t, "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'visit'::regclass", "0")
	p.DB.Exec(t, "GRANT SELECT ON mart.v TO PUBLIC; ALTER VIEW mart.v SET (security_barrier); CREATE VIEW mine AS SELECT id FROM mart.v")
	redefine(t, p, files{"loads/v.sql": "SELECT id, region, amount FROM visit"})
	reordered := files{"loads/v.sql": "SELECT amount, id FROM visit"}
	assertNotDeployed(t, p, reordered, "view public.mine")
	p.DB.Exec(t, "DROP VIEW mine")
	redefine(t, p, reordered)
	p.DB.AssertValue(t, "SELECT reloptions::text || has_table_privilege('public', oid, 'SELECT') FROM pg_class WHERE oid = 'mart.v'::regclass",
		"{security_barrier=true}true")
	p.DB.Exec(t, "DROP VIEW mart.v")
	p.Psql(t, "v", manifest.Delta)
	p.AssertExact(t)
	assertNotDeployed(t, p, files{"loads/v.yaml": ""}, "is a view, and cannot become a table")
	assertNotGenerated(t, p, files{"loads/v.sql": "SELECT 'today'::date AS day", "loads/v.yaml": asView}, "loads/v.yaml:1:14: a view would keep")
}

func TestAViewTakesNoTableOfTheUsers(t *testing.T) {
	p := generated(t, visitSetup+"CREATE SCHEMA mart; CREATE VIEW mart.v AS SELECT 1 AS id", files{"loads/v.sql": "SELECT id FROM visit", "loads/v.yaml": asView})
	p.Fails(t, plainly, "Penstock did not create it")
}
