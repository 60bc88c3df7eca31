package ui_test

import (
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/load"
)

const firstRequestSQL = "SELECT min(id) FROM penstock.request WHERE load = 'sales_fact'"

// follow visits every page that the overview leads to.
func (s *server) follow(t *testing.T, atLeast int) {
	t.Helper()
	links := []string{"/"}
	for i := 0; i < len(links); i++ {
		page := s.answer(t, links[i], http.StatusOK)
		if strings.Contains(page, "<img") || strings.Contains(page, "<i>") || strings.Contains(page, `class="notice`) {
			t.Errorf("%s has a user's markup, or a warning:\n%s", links[i], page)
		}
		for _, found := range regexp.MustCompile(`href="(/[^"]*)"`).FindAllStringSubmatch(page, -1) {
			if link := html.UnescapeString(found[1]); !slices.Contains(links, link) {
				links = append(links, link)
			}
		}
	}
	if len(links) < atLeast {
		t.Errorf("the overview leads only to %v", links)
	}
}

func TestPagesShowAProject(t *testing.T) {
	r := newShop(t)
	// A server that refuses writes shows that no page makes one.
	r.DB.Exec(t, "ALTER DATABASE "+r.DB.Name+" SET default_transaction_read_only = on")
	s := r.serve(t)
	s.shows(t, "/", "2 current", "2 pending", "sales_fact rows pending", "daily_sales sums current", "backlog 12", "move migration following", "backlog 7",
		"report outbound pending", "old_visits archive done", "purge rewrite not run")
	s.shows(t, "/loads/sales_fact", "Target mart.sales_fact", "Backlog 12", "Held 1", "delta.sql", "12 row images of public.sale pending", "Durations")
	if text := s.shows(t, "/loads/daily_sales", "public.sale", "sales_fact", "report"); strings.Contains(text, "best_sellers") {
		t.Errorf("the lineage has a load that is neither before nor after it: %s", text)
	}
	s.shows(t, "/jobs/move", "not started copying following switched done", "public.customer trigger following 50", "Next: penstock migrate move delta")
	s.shows(t, "/jobs/old_visits", "Archive of public.visit", "Rows 321")
	s.shows(t, "/archives", "Job old_visits", "Rows 321", ".parquet")
	s.shows(t, "/errors", "sales_fact", "held", "positive", markup)
	s.shows(t, "/errors?load=daily_sales", "No row was rejected")
	s.shows(t, "/shadows", "public.sale trigger active 12")
	s.shows(t, "/shadows/public.sale?load=sales_fact", "old 2 ", markup, "NULL")
	s.shows(t, "/sql/sales_fact/full.sql", "-- step: package", markup)
	id := r.DB.Value(t, firstRequestSQL)
	s.shows(t, "/requests/"+id, "Name sales_fact State done Kind full Mode script_par", "Computed 30,000",
		r.DB.Value(t, "SELECT 'worker ' || max(worker) FROM penstock.package WHERE request = "+id))

	s.follow(t, 40)
	for _, path := range []string{
		"/nothing", "/loads/nothing", "/requests/999", "/requests/x", "/requests/1?on=erp", "/shadows/nothing",
		"/shadows/public.sale?load=nothing", "/sql/manifest.json", "/sql/..%2Fpenstock.yaml",
	} {
		s.answer(t, path, http.StatusNotFound)
	}
}

func TestAMigrationToAnotherDatabaseShowsItsLogThere(t *testing.T) {
	r, other := newTiny(t), newTiny(t)
	r.env = []string{cli.ConnectionVariable("old") + "=" + r.DB.URL, cli.ConnectionVariable("new") + "=" + other.DB.URL}
	r.DB.Exec(t, "CREATE TABLE moved (id int PRIMARY KEY); INSERT INTO moved VALUES (1), (2)")
	check(t, r.Generate(t, map[string]string{
		"penstock.yaml":  `connections: {old: "` + r.DB.URL + `", new: "` + other.DB.URL + `"}`,
		"jobs/move.yaml": "kind: migration\nfrom: old\nto: new\ntables: [public.moved]\ndelta: {tables: {public.moved: trigger}}",
	}))
	r.penstock(t, "migrate", "move", "init")
	s := r.serve(t)
	for _, path := range []string{"/", "/jobs/move"} {
		if page := s.answer(t, path, http.StatusOK); !strings.Contains(page, `href="/requests/1?on=new"`) {
			t.Error(page)
		}
	}
	s.shows(t, "/requests/1?on=new", "Name move State done Kind init")
}

func TestPagesFollowTheProjectAsItChanges(t *testing.T) {
	r := newTiny(t)
	s := r.serve(t)
	s.shows(t, "/", "not deployed")
	s.shows(t, "/requests", "No requests.")
	s.shows(t, "/shadows", "No source is captured.")
	s.shows(t, "/archives", "No table is archived.")
	r.Run(t, load.Options{})
	s.shows(t, "/loads/copy", "State current")
	check(t, r.Generate(t, map[string]string{"loads/copy.sql": "SELECT id + 1 AS id FROM t"}))
	s.shows(t, "/loads/copy", "State changed")
	check(t, os.WriteFile(filepath.Join(r.Dir, "gen/copy/full.sql"), nil, 0o600))
	s.shows(t, "/", "gen/copy/full.sql has been edited", "public.t")
	check(t, os.RemoveAll(filepath.Join(r.Dir, "gen")))
	s.shows(t, "/loads/copy", "State not in gen")
}

func TestUnknownStatesAndFailuresAreShownWithoutPasswords(t *testing.T) {
	r := newTiny(t)
	r.Run(t, load.Options{})
	s := r.serve(t)
	r.DB.Exec(t, "INSERT INTO penstock.request (load, kind, mode, state) VALUES ('copy', 'delta', 'script', 'on_ice')")
	s.shows(t, "/", "on ice #2")
	s.shows(t, "/requests/2", "State on ice", "No package is logged.")
	r.DB.Exec(t, "UPDATE penstock.request SET state = 'failed', finished_at = now(), error = 'no postgres://me:s3cret@db/shop' WHERE id = 2")
	for _, path := range []string{"/requests/2", "/loads/copy"} {
		if text := s.shows(t, path, "postgres://me:PASSWORD@db/shop"); strings.Contains(text, "s3cret") {
			t.Error(text)
		}
	}
	s.shows(t, "/", "load failed")
	r.DB.Exec(t, "ALTER TABLE penstock.request RENAME TO gone")
	s.answer(t, "/requests", http.StatusServiceUnavailable)
}

func TestAMissingConnectionIsOnlyAWarning(t *testing.T) {
	r, other := newTiny(t), newTiny(t)
	check(t, r.Generate(t, map[string]string{
		"penstock.yaml":  `connections: {old: "` + r.DB.URL + `", new: "` + other.DB.URL + `"}`,
		"jobs/move.yaml": "kind: migration\nfrom: old\nto: new\ntables: [public.t]",
		"loads/far.sql":  "SELECT id FROM t", "loads/far.yaml": "source: new",
	}))
	r.env = []string{cli.ConnectionVariable("new") + "=" + other.DB.URL}
	r.penstock(t, "run", "far")
	r.serve(t).shows(t, "/loads/far", "State current")
	r.env = nil
	r.serve(t).shows(t, "/", "the loads that read new is unknown", "The phase of move is unknown", "move migration unknown", "not deployed")
}

func TestOddNamesTransactionsAndGaps(t *testing.T) {
	r := newTiny(t)
	r.DB.Exec(t, `CREATE TABLE "a/b?<i>" (id int PRIMARY KEY, shop int NOT NULL); INSERT INTO "a/b?<i>" VALUES (1, 7), (2, 8)`)
	check(t, r.Generate(t, map[string]string{
		"loads/é #1.sql":  `SELECT shop, count(*) AS sales FROM "a/b?<i>" GROUP BY shop`,
		"loads/é #1.yaml": "commit: package\nsemantic_group: [shop]",
	}))
	r.Run(t, load.Options{})
	r.DB.Exec(t, `INSERT INTO "a/b?<i>" VALUES (3, 9)`)
	r.Run(t, load.Options{})
	r.DB.Exec(t, `TRUNCATE "a/b?<i>"`)
	s := r.serve(t)
	s.follow(t, 15)
	s.shows(t, "/shadows/"+url.PathEscape(`public."a/b?<i>"`), "gap a truncation")
	s.shows(t, "/requests/"+r.DB.Value(t, "SELECT max(request) FROM penstock.unit_of_work"), "Transactions", "1 processed")
}

func TestARunningRequestHasATimeline(t *testing.T) {
	r := newTiny(t)
	s, looked := r.serve(t), false
	r.Run(t, load.Options{Mode: "script_par", Observe: func(progress load.Progress) {
		if progress.Step == "activate" {
			looked = true
			s.shows(t, "/requests/1", "State running", "request running,", "worker ")
		}
	}})
	if !looked {
		t.Error("the request had no step activate")
	}
}
