package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
)

func assertDeployed(t *testing.T, p *project, want load.Action) {
	t.Helper()
	for _, deployment := range p.Deploy(t) {
		if deployment.Action != want {
			t.Errorf("%s was %s, not %s", deployment.Name, deployment.Action, want)
		}
	}
}

func TestDeployAppliesAChangedDefinition(t *testing.T) {
	const columns = "SELECT s.id, s.quantity, s.note"
	p := generated(t, shopSetup, files{"loads/t.sql": columns + joined})
	assertDeployed(t, p, load.Created)
	p.Expect(t, load.Full, plainly)
	analyst, url := p.DB.NewRole(t)
	p.DB.Exec(t, "CREATE VIEW ids AS SELECT id FROM mart.t; GRANT USAGE ON SCHEMA mart TO "+analyst+"; GRANT SELECT ON mart.t, ids TO "+analyst)
	for _, c := range []struct{ query, settings, indexes string }{
		{columns + ", p.category" + joined, "", "(id)"},
		{"SELECT s.note, s.id, s.quantity::numeric" + joined, "", "(id)"},
		{columns + " FROM sale s", "indexes: [[note, quantity]]", "(id) (note, quantity)"},
		{columns + " FROM sale s", "indexes: [[quantity]]", "(id) (quantity)"},
		{columns + " FROM sale s", "key: [id, note]", "(id, note)"},
		{columns + " FROM sale s", "strategy: compare", "(id)"},
		{"SELECT product AS id, sum(quantity) FROM sale GROUP BY 1", "strategy: sums", "(id)"},
		{"SELECT product AS id, max(quantity) FROM sale GROUP BY 1", "strategy: groups", "(id)"},
		{"SELECT id FROM product", "", "(id)"},
		{"SELECT nullif(id, 3) AS id FROM product", "key: [id]", "(id)"},
		{"SELECT id % 2 AS id FROM product LIMIT 99", "", ""},
	} {
		t.Log(c.query, c.settings)
		check(t, p.Generate(t, files{"loads/t.sql": c.query, "loads/t.yaml": c.settings}))
		p.DB.Exec(t, trade)
		assertDeployed(t, p, load.Rebuilt)
		p.AssertExact(t)
		p.Change(t, trade)
		assertDeployed(t, p, load.Unchanged)
		p.DB.As(url).AssertEqual(t, "ids", "SELECT id FROM mart.t")
		p.DB.AssertValue(t, `SELECT string_agg(d, ' ' ORDER BY d) FROM pg_indexes, substring(indexdef, '\(.*\)') d WHERE schemaname = 'mart'`, c.indexes)
	}
	p.DB.AssertValue(t, "SELECT string_agg(name, ' ') FROM penstock.source", "public.product")
}

// A materialized view keeps the table from being swapped, so all must change in place.
func TestDeployChangesATargetInPlace(t *testing.T) {
	p := loaded(t, shopSetup, files{"loads/t.sql": "SELECT id, quantity FROM sale"})
	p.DB.Exec(t, "CREATE MATERIALIZED VIEW frozen AS TABLE mart.t")
	for _, c := range []struct{ query, settings string }{
		{"SELECT id, quantity FROM sale", "indexes: [[quantity]]"},
		{"SELECT nullif(id, 99) AS id, quantity FROM sale", "key: [id]"},
		{"SELECT product AS id, quantity FROM sale", ""},
		{"SELECT id, quantity FROM sale", ""},
	} {
		t.Log(c.query, c.settings)
		check(t, p.Generate(t, files{"loads/t.sql": c.query, "loads/t.yaml": c.settings}))
		assertDeployed(t, p, load.Rebuilt)
		p.AssertExact(t)
		p.Change(t, trade)
	}
}

func TestCommentsAndPackageSizeNeedNoDeploy(t *testing.T) {
	p := loadedShop(t, "rows")
	check(t, p.Generate(t, files{"loads/rows.sql": "-- Each sale.\n" + shopLoads["rows"], "loads/rows.yaml": "package_size: 10"}))
	p.Change(t, trade)
	assertDeployed(t, p, load.Unchanged)
}

func TestDeployStopsAtAViewThatWouldBreak(t *testing.T) {
	p := loadedShop(t, "rows")
	p.DB.Exec(t, "CREATE VIEW notes AS SELECT note FROM mart.rows")
	check(t, p.Generate(t, files{"loads/rows.sql": "SELECT id FROM sale"}))
	deployments, err := load.Deploy(t.Context(), p.Pool, p.Gen, plainly)
	if err == nil || !strings.Contains(deployments[0].Request.Error, "notes") {
		t.Fatalf("deploy gave %v: %+v", err, deployments[0].Request)
	}
	p.DB.AssertEqual(t, "mart.rows", shopLoads["rows"])
	p.Stops(t, plainly, "notes")
	p.DB.Exec(t, "DROP VIEW notes")
	assertDeployed(t, p, load.Rebuilt)
	p.Change(t, trade)
}

func TestDeployMovesALoadToAnotherTarget(t *testing.T) {
	p := loadedShop(t, "sums")
	for _, target := range []string{"reports.totals", "mart.other", "mart.sums"} {
		check(t, p.Generate(t, shopFiles("target: "+target, "sums")))
		assertDeployed(t, p, load.Rebuilt)
		p.AssertExact(t)
		p.Change(t, trade)
	}
}

func TestATableThatPenstockDidNotCreateIsLeftAlone(t *testing.T) {
	p := loadedShop(t, "rows")
	p.DB.Exec(t, "DROP TABLE mart.rows; CREATE TABLE mart.rows AS "+shopLoads["rows"]+";"+trade)
	for _, o := range []load.Options{{}, {Full: true}, {Mode: "no_data"}} {
		p.Stops(t, o, "Penstock did not create it")
	}
	p.DB.Exec(t, "DROP TABLE mart.rows")
	p.Expect(t, load.Full, plainly)
}

func TestDamageIsRepairedByARebuild(t *testing.T) {
	p := loadedShop(t, "sums")
	for _, damage := range []string{
		"TRUNCATE mart.sums", "DROP TABLE mart.sums", "DROP SCHEMA mart CASCADE", "ALTER TABLE mart.sums RENAME TO kept",
		"DROP TABLE penstock.sums__stage", "DROP TABLE penstock.sums__lock", "DROP TABLE penstock.public__sale__shadow",
		"DROP SCHEMA penstock CASCADE",
	} {
		t.Log(damage)
		p.DB.Exec(t, trade+damage)
		p.Expect(t, load.Full, plainly)
		p.Change(t, trade)
	}
}

func TestRemoveLeavesOnlyWhatOthersNeed(t *testing.T) {
	p := loaded(t, shopSetup, chainFiles())
	remove := func(drop bool, names ...string) error {
		_, err := load.Remove(t.Context(), p.Pool, names, drop)
		return err
	}
	if err := remove(true, "rows"); !strings.Contains(fmt.Sprint(err), "reads mart.rows") {
		t.Fatalf("dropping a target that is read gave %v", err)
	}
	p.DB.Exec(t, trade)
	check(t, remove(false, "apart", "a_share"))
	p.Expect(t, load.Delta, only("rows", "by_category"))
	p.DB.AssertValue(t, "SELECT count(*) FROM mart.apart", "10")
	p.Expect(t, load.Full, only("apart", "a_share"))

	check(t, remove(true, "a_share", "by_category", "rows", "apart"))
	p.DB.AssertValue(t, "SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal", "0")
	p.DB.AssertValue(t, "SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables WHERE schemaname IN ('mart', 'penstock')",
		"archive archive_file archive_move archive_reader assumption cancellation claim consumer job job_step job_table load migration package request schedule shipment source unit_of_work")
	p.DB.AssertValue(t, "SELECT string_agg(typname, ' ') FROM pg_type WHERE typname ~ '__shadow'", "")
	p.DB.Exec(t, trade)
	p.Expect(t, load.Full, plainly)
}
