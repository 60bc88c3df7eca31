package load_test

import (
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
)

func chainFiles() files {
	definitions := shopFiles("", "rows")
	definitions["loads/by_category.sql"] = "SELECT category, sum(quantity) AS quantity FROM mart.rows GROUP BY 1"
	definitions["loads/by_category.yaml"] = "strategy: sums"
	definitions["loads/a_share.sql"] = "SELECT r.id, r.quantity * 1000 / c.quantity AS share FROM mart.rows r JOIN mart.by_category c USING (category)"
	definitions["loads/a_share.yaml"] = "strategy: rows"
	definitions["loads/apart.sql"] = "TABLE product"
	return definitions
}

func TestChainsFollowByDeltaAndThroughRebuilds(t *testing.T) {
	p := loaded(t, shopSetup, chainFiles())
	p.Change(t, trade)
	for _, rebuilt := range []string{"rows", "by_category"} {
		p.DB.Exec(t, trade)
		p.Expect(t, load.Full, load.Options{Full: true, Loads: []string{rebuilt}})
		p.Expect(t, "", plainly)
		p.Change(t, trade)
	}
	p.DB.Exec(t, "TRUNCATE sale, product;"+shopRows)
	p.Expect(t, load.Full, plainly)
	p.Change(t, trade)
	assertVerified(t, p)
}

func TestAFailureSkipsOnlyWhatDependsOnIt(t *testing.T) {
	p := loaded(t, shopSetup, chainFiles())
	p.DB.Exec(t, trade+"ALTER TABLE mart.by_category ADD CONSTRAINT never CHECK (false) NOT VALID")
	requests, err := load.Run(t.Context(), p.Pool, p.Gen, plainly)
	want := map[string]load.State{"rows": load.Done, "apart": load.Done, "by_category": load.Failed, "a_share": load.Skipped}
	for _, request := range requests {
		if err == nil || request.State != want[request.Name] {
			t.Errorf("%s is %s, and the run gave %v", request.Name, request.State, err)
		}
	}
	p.DB.Exec(t, "ALTER TABLE mart.by_category DROP CONSTRAINT never")
	p.Expect(t, "", plainly)
}

func TestDeployCarriesAChangeDownAChain(t *testing.T) {
	p := loaded(t, shopSetup, chainFiles())
	for _, query := range []string{
		shopLoads["rows"] + " WHERE s.id > 9",
		"SELECT p.category, s.id, s.quantity::numeric" + joined,
	} {
		check(t, p.Generate(t, files{"loads/rows.sql": query}))
		p.DB.Exec(t, trade)
		p.Deploy(t)
		p.Expect(t, "", plainly)
		p.Change(t, trade)
	}
}

func TestALoadReadsATargetThroughAView(t *testing.T) {
	p := loadedShop(t, "rows")
	p.DB.Exec(t, "CREATE VIEW large AS SELECT id, quantity FROM mart.rows WHERE quantity > 3")
	check(t, p.Generate(t, files{"loads/a_viewer.sql": "TABLE large"}))
	p.Expect(t, "", plainly)
	p.Change(t, trade)
	p.DB.Exec(t, trade)
	p.Expect(t, load.Full, load.Options{Full: true})
	p.Change(t, trade)
}

func TestASharedShadowTableIsPurgedOnceAllHaveConsumedIt(t *testing.T) {
	p := loadedShop(t)
	p.DB.AssertValue(t, "SELECT count(*) FROM penstock.source", "2")
	p.DB.Exec(t, trade)
	for _, name := range strategies {
		if shadowRows(t, p, "public.sale") == "0" {
			t.Fatalf("changes were purged before %s consumed them", name)
		}
		p.Expect(t, load.Delta, only(name))
	}
	if left := shadowRows(t, p, "public.sale") + shadowRows(t, p, "public.product"); left != "00" {
		t.Errorf("consumed changes were not purged: %s", left)
	}
}

func TestANewLoadWidensCaptureUnderPendingChanges(t *testing.T) {
	p := loadedShop(t, "compare", "sums")
	p.DB.Exec(t, trade)
	check(t, p.Generate(t, shopFiles("", "rows")))
	p.Expect(t, load.Full, only("rows"))
	p.Change(t, trade+"UPDATE sale SET note = 'new' WHERE id = 99")
}
