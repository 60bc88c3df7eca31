package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
)

func TestAnOlderSnapshotKeepsSeeingTheOldRows(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, o load.Options) {
		p := loadedShop(t, "rows", "sums")
		read := "SELECT (" + projecttest.Digest("TABLE mart.rows") + ") || (" + projecttest.Digest("TABLE mart.sums") + ")"
		before, reader := p.DB.Value(t, read), p.DB.Connect(t)
		exec(t, reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
		p.DB.Exec(t, trade)
		p.Expect(t, "", o)
		var seen string
		if check(t, reader.QueryRow(t.Context(), read).Scan(&seen)); seen != before {
			t.Error("the reader saw other rows than those of its snapshot")
		}
	})
}

func TestWorkersDoNotQueueBehindWaitingDDL(t *testing.T) {
	p := loaded(t, shopSetup, shopFiles("package_size: 20", "rows"))
	p.DB.Exec(t, trade)
	asOfTheSnapshot := p.DB.Value(t, projecttest.Digest(shopLoads["rows"]))
	finish := startUntil(t, p, load.Options{Mode: "script_par"}, "changes")
	truncated, conn := make(chan error, 1), p.DB.Connect(t)
	go func() {
		_, err := conn.Exec(t.Context(), "TRUNCATE sale")
		truncated <- err
	}()
	awaitBlocked(t, p, 1)
	check(t, finish())
	check(t, <-truncated)
	p.DB.AssertValue(t, projecttest.Digest("TABLE mart.rows"), asOfTheSnapshot)
	p.Expect(t, load.Full, plainly)
}

// A rebuild in one session gives up the load's lock before it swaps.
func TestALaterRequestOvertakesAStagedRebuild(t *testing.T) {
	p := loadedShop(t, "sums")
	for _, later := range []load.Options{{}, {Mode: "script_par", Full: true}} {
		p.DB.Exec(t, trade)
		finish := startUntil(t, p, load.Options{Mode: "script_sync", Full: true}, "activate")
		p.DB.Exec(t, trade)
		wait := start(t, p, later)
		awaitBlocked(t, p, 1)
		check(t, finish())
		check(t, wait())
		p.AssertExact(t)

		finish = startUntil(t, p, load.Options{Mode: "script_sync", Full: true}, "resume")
		p.DB.Exec(t, trade)
		p.Expect(t, load.Full, later)
		check(t, finish())
		p.AssertExact(t)
		p.Change(t, trade)
	}
}

func TestARequestNeverRunsUnderAnotherDefinition(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"deploy", "resume"} {
		t.Run(step, func(t *testing.T) {
			p := loadedShop(t, "rows")
			older := *p
			finish := startUntil(t, &older, load.Options{Mode: "script_sync", Full: true}, step)
			check(t, p.Generate(t, files{"loads/rows.sql": shopLoads["rows"] + " WHERE s.id > 9"}))
			p.Deploy(t)
			// One that had read its sources is done, since the newer rebuild stands for it.
			if err := finish(); step == "deploy" && !strings.Contains(fmt.Sprint(err), "the definition of rows has changed") {
				t.Errorf("the older request ended with %v", err)
			}
			p.AssertExact(t)
			p.Change(t, trade)
		})
	}
}

func TestRemoveWaitsForARequest(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, o load.Options) {
		p := loadedShop(t, "sums")
		p.DB.Exec(t, trade)
		finish := startUntil(t, p, o, "package")
		removed := make(chan error, 1)
		go func() {
			_, err := load.Remove(t.Context(), p.Pool, []string{"sums"}, true)
			removed <- err
		}()
		awaitBlocked(t, p, 1)
		// A rebuild in one session gives up the lock before it swaps, and so comes second.
		if err := finish(); !o.Full || o.Mode == "script_par" {
			check(t, err)
		}
		check(t, <-removed)
		p.DB.AssertValue(t, `SELECT count(*) FROM pg_tables WHERE schemaname IN ('mart', 'penstock') AND tablename ~ 'sums|shadow'`, "0")
		p.DB.Exec(t, trade)
	})
}

func TestAFailingSelectLeavesAllAsItWas(t *testing.T) {
	p := loaded(t, shopSetup, files{
		"loads/each.sql":  "SELECT id, 100 / (quantity + 1) AS share FROM sale",
		"loads/total.sql": "SELECT product, sum(100 / (quantity + 1)) FROM sale GROUP BY 1",
	})
	p.DB.Exec(t, "UPDATE sale SET quantity = -1 WHERE id = 900")
	for _, mode := range modes {
		p.Stops(t, load.Options{Mode: mode}, "division by zero")
	}
	p.Change(t, "UPDATE sale SET quantity = 2 WHERE id = 900")
}
