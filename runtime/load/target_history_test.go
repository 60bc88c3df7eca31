package load_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
)

const byRegion = "history: {track: [region]}\n"

// assertVersions spells the versions of a row of mart.v in order; a dot ends a closed one.
func assertVersions(t *testing.T, p *project, id, want string) {
	t.Helper()
	p.DB.AssertValue(t, `SELECT string_agg(concat(region, '/', amount, CASE WHEN valid_to IS NOT NULL THEN '.' END), ' ' ORDER BY valid_from)
		FROM mart.v WHERE id = `+id, want)
}

func visitHistory(t *testing.T, settings string) *project {
	t.Helper()
	p := generated(t, visitSetup, files{"loads/v.sql": "SELECT id, region, amount FROM visit", "loads/v.yaml": settings})
	p.Run(t, plainly)
	return p
}

func TestHistoriesAreExact(t *testing.T) {
	definitions := visitLoads("history: {}")
	definitions["loads/scanned.sql"], definitions["loads/scanned.yaml"] = "SELECT * FROM visit", byRegion+"capture: scan\nstrategy: rows"
	definitions["loads/downstream.sql"] = "SELECT region, count(*) AS versions, count(valid_to) AS closed FROM mart.rows GROUP BY 1"
	definitions["loads/present.sql"] = "SELECT id, region, valid_from FROM mart.rows WHERE valid_to IS NULL"
	playVisits(t, definitions, func(t *testing.T, p *project) {
		// Each update of visitChanges adds one version, which begins as the last ends.
		p.DB.AssertValue(t, "SELECT count(*) - count(DISTINCT id) FROM mart.rows", "14")
		p.DB.AssertValue(t, `SELECT count(*) FROM (SELECT valid_to, lead(valid_from) OVER (PARTITION BY id ORDER BY valid_from) AS next FROM mart.rows) v
			WHERE next IS NOT NULL AND next IS DISTINCT FROM valid_to`, "0")
	})
}

func TestOnlyATrackedColumnMakesAVersion(t *testing.T) {
	for name, options := range map[string]load.Options{"delta": {}, "full": {Full: true}} {
		t.Run(name, func(t *testing.T) {
			p := visitHistory(t, byRegion)
			for _, step := range [][2]string{
				{"UPDATE visit SET amount = 70 WHERE id = 7", "r1/70"},
				{"UPDATE visit SET region = NULL, amount = 71 WHERE id = 7", "r1/70. /71"},
				{"UPDATE visit SET amount = 72 WHERE id = 7", "r1/70. /72"},
				{"DELETE FROM visit WHERE id = 7", "r1/70. /72."},
				{"INSERT INTO visit (id, region, amount) VALUES (7, 'r1', 73)", "r1/70. /72. r1/73"},
				{"TRUNCATE visit", "r1/70. /72. r1/73."},
			} {
				p.DB.Exec(t, step[0])
				p.Run(t, options)
				assertVersions(t, p, "7", step[1])
			}
		})
	}
}

func TestNoDefinitionErasesAHistory(t *testing.T) {
	p := visitHistory(t, "")
	redefine(t, p, files{"loads/v.yaml": byRegion})
	p.DB.Exec(t, "UPDATE visit SET region = 'new' WHERE id = 7")
	p.Run(t, plainly)
	redefine(t, p, files{"loads/v.sql": "SELECT id, day, region FROM visit"})
	assertVersions(t, p, "7", "r1/7. new/7")
	redefine(t, p, files{"loads/v.sql": "SELECT region, max(day) AS day FROM visit GROUP BY 1"})
	p.DB.AssertValue(t, "SELECT count(*) || ' ' || count(valid_to) FROM mart.v", "91 87")
	assertNotDeployed(t, p, files{"loads/v.sql": "SELECT id::text, region FROM visit", "loads/v.yaml": byRegion + "key: [id]"}, "ALTER TABLE mart.v ALTER id TYPE text")

	assertNotGenerated(t, p, files{"loads/v.yaml": ""}, "mart.v keeps history")
	check(t, os.RemoveAll(filepath.Join(p.Dir, "gen")))
	assertNotDeployed(t, p, nil, "is a history, and cannot become a table")
	_, err := load.Remove(t.Context(), p.Pool, []string{"v"}, false)
	check(t, err)
	p.Fails(t, plainly, "is a history")
	p.DB.AssertValue(t, "SELECT count(*) FROM mart.v", "91")
}

func TestHistoryNeedsAKeyAndItsOwnColumns(t *testing.T) {
	p := generated(t, visitSetup, files{"loads/v.sql": "SELECT region FROM visit"})
	assertNotGenerated(t, p, files{"loads/v.yaml": byRegion}, "history needs a key")
	assertNotGenerated(t, p, files{"loads/v.sql": "SELECT id, region, day AS valid_to FROM visit"}, "history adds column valid_to")
	assertNotGenerated(t, p, files{"loads/v.sql": "SELECT id FROM visit"}, "loads/v.yaml:1:19: the SELECT has no column region")
}
