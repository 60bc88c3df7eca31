package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func renameFile(t *testing.T, p *project, from, to string) {
	t.Helper()
	check(t, os.Rename(filepath.Join(p.Dir, "loads", from), filepath.Join(p.Dir, "loads", to)))
}

func TestDeployRebuildsWhatReadsAChangedLoad(t *testing.T) {
	p := loaded(t, shopSetup, files{
		"loads/a.sql": "SELECT id, quantity FROM sale",
		"loads/b.sql": "SELECT id, quantity FROM mart.a",
		"loads/c.sql": "SELECT sum(quantity) FROM mart.b",
	})
	for _, query := range []string{"SELECT id, quantity + 1 AS quantity FROM sale", "SELECT id, quantity / 3.0 AS quantity FROM sale"} {
		check(t, p.Generate(t, files{"loads/a.sql": query}))
		assertDeployed(t, p, load.Rebuilt)
		p.AssertExact(t)
		p.Change(t, trade)
	}
}

func TestDeployNeverRebuildsFromAnEmptyTarget(t *testing.T) {
	const query = "SELECT id, quantity FROM sale"
	p := loaded(t, shopSetup, files{"loads/used.sql": query})
	check(t, p.Generate(t, files{"loads/a.sql": query, "loads/b.sql": "TABLE mart.a", "loads/used.sql": "TABLE mart.b"}))
	_, err := load.Deploy(t.Context(), p.Pool, p.Gen, only("a", "b"))
	check(t, err)
	if _, err := load.Deploy(t.Context(), p.Pool, p.Gen, only("used")); !strings.Contains(fmt.Sprint(err), "not loaded") {
		t.Fatalf("deploying it alone gave %v", err)
	}
	p.Deploy(t)
	p.DB.AssertEqual(t, "mart.used", query)
}

func TestARenameKeepsPoliciesAndOutlastsAFailedRebuild(t *testing.T) {
	const query = "SELECT id, quantity FROM sale"
	p := loaded(t, shopSetup, files{"loads/old.sql": query})
	p.DB.Exec(t, "CREATE VIEW seen AS TABLE mart.old; CREATE POLICY even ON mart.old USING (id % 2 = 0)")
	renameFile(t, p, "old.sql", "New $$'s.sql")
	check(t, p.Generate(t, files{"loads/New $$'s.yaml": "target: reports.fresh\nchecks: {never: id < 0}"}))
	options := load.Options{Renames: map[string]string{"old": "New $$'s"}}
	if _, err := load.Deploy(t.Context(), p.Pool, p.Gen, options); err == nil {
		t.Fatal("the check let the rebuild pass")
	}
	p.DB.AssertEqual(t, "reports.fresh", query)
	check(t, p.Generate(t, files{"loads/New $$'s.yaml": "target: reports.fresh"}))
	_, err := load.Deploy(t.Context(), p.Pool, p.Gen, options)
	check(t, err)
	p.Change(t, trade)
	p.DB.AssertEqual(t, "seen", query)
	p.DB.AssertValue(t, "SELECT tablename FROM pg_policies", "fresh")
	p.DB.AssertValue(t, "SELECT count(*) FROM pg_tables WHERE tablename ~ '^old'", "0")
}

func TestDeployLeavesAJobAlone(t *testing.T) {
	p := loaded(t, shopSetup, files{"loads/a.sql": "TABLE product"})
	p.DB.Exec(t, "INSERT INTO penstock.load (name, definition, strategy, target, work_tables) VALUES ('move', '', 'migration', '', '{}')")
	forecast, err := load.Foresee(t.Context(), p.Pool, p.Gen, plainly)
	if check(t, err); forecast.Strays != nil {
		t.Errorf("a job is offered for removal: %v", forecast.Strays)
	}
	if _, err := load.Deploy(t.Context(), p.Pool, p.Gen, load.Options{Renames: map[string]string{"move": "a"}}); !strings.Contains(fmt.Sprint(err), "job") {
		t.Errorf("renaming a job gave %v", err)
	}
	check(t, p.Generate(t, files{"loads/move.sql": "TABLE product"}))
	if _, err := load.Deploy(t.Context(), p.Pool, p.Gen, plainly); !strings.Contains(fmt.Sprint(err), "job") {
		t.Errorf("deploying over a job gave %v", err)
	}
}

func TestDroppingABusyTargetHoldsUpNoWriter(t *testing.T) {
	p := loaded(t, shopSetup, files{"loads/a.sql": "SELECT id, quantity FROM sale"})
	_, commit := p.DB.Hold(t, "TABLE mart.a")
	removed := make(chan error, 1)
	go func() {
		_, err := load.Remove(t.Context(), p.Pool, []string{"a"}, true)
		removed <- err
	}()
	p.DB.WaitFor(t, "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep')")
	p.DB.Exec(t, "SET lock_timeout = '5s'; UPDATE sale SET quantity = 1")
	commit()
	check(t, <-removed)
}

func TestAHistoryDoesNotFollowATargetThatIsNotLoadedYet(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, "CREATE TABLE note (id int PRIMARY KEY, body text); INSERT INTO note VALUES (1, 'a')")
	p := projecttest.New(t, db, map[string]string{"loads/notes.sql": "TABLE note", "loads/past.sql": "SELECT id, body FROM mart.notes", "loads/past.yaml": "key: [id]\nhistory: {}"})
	p.Run(t, load.Options{})
	db.Exec(t, "DROP TABLE mart.notes")
	p.Deploy(t)
	p.Stops(t, load.Options{Loads: []string{"past"}}, "reads the target of notes, which has not been loaded yet")
	p.Run(t, load.Options{})
	db.AssertValue(t, "SELECT (count(*), count(valid_to)) FROM mart.past", "(1,0)")
}

func TestAViewIsRenamedUnlessItsKindChanges(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, "CREATE TABLE note (id int PRIMARY KEY); INSERT INTO note VALUES (1)")
	projecttest.New(t, db, map[string]string{"loads/old.sql": "TABLE note", "loads/old.yaml": "materialize: view"}).Run(t, load.Options{})
	p, renaming := projecttest.New(t, db, map[string]string{"loads/seen.sql": "TABLE note"}), load.Options{Renames: map[string]string{"old": "seen"}}
	if _, err := load.Deploy(t.Context(), p.Pool, p.Gen, renaming); err == nil || !strings.Contains(err.Error(), "mart.old is a view") {
		t.Fatalf("got %v", err)
	}
	check(t, p.Generate(t, map[string]string{"loads/seen.yaml": "materialize: view"}))
	db.Hold(t, "TABLE note")
	_, err := load.Deploy(t.Context(), p.Pool, p.Gen, renaming)
	check(t, err)
	p.AssertExact(t)
}
