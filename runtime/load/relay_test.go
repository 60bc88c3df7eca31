package load_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/routine"
)

const regroup = trade + `UPDATE sale SET product = CASE WHEN id % 2 = 0 THEN product + 1 END WHERE id % 97 = (SELECT max(id) % 97 FROM sale);
	DELETE FROM sale WHERE product = (SELECT max(product) FROM sale);`

func withSettings(definitions files, settings string) files {
	definitions = maps.Clone(definitions)
	for path := range definitions {
		if strings.HasSuffix(path, ".yaml") {
			definitions[path] += "\n" + settings
		}
	}
	return definitions
}

func expectOracle(t *testing.T, p *project, kind load.Kind, options load.Options) []load.Request {
	t.Helper()
	options.Routines = steps
	requests := p.Run(t, options)
	for _, request := range requests {
		if request.Kind != kind {
			t.Errorf("in mode %q the request of %s was %s: %s", options.Mode, request.Name, request.Kind, request.Reason)
		}
		p.DB.AssertEqual(t, "mart."+request.Name, cmp.Or(oracles[request.Name], p.Select(t, request.Name)))
	}
	return requests
}

func TestEveryModeThatMovesRowsGivesTheSameTable(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", "package_size: 40"} {
		t.Run(settings, func(t *testing.T) {
			definitions := shopFiles("")
			maps.Copy(definitions, routineFiles)
			p := generated(t, shopSetup, withSettings(definitions, settings))
			takers := map[string][]string{}
			for _, l := range p.Gen.Manifest.Loads {
				all, _, _ := load.Modes(&l)
				for _, mode := range all {
					if mode.Refusal == "" && mode.Engine != load.None && mode.Name != "sync_debug" {
						takers[mode.ID] = append(takers[mode.ID], l.Name)
					}
				}
			}
			if len(takers) != 10 || len(takers["J"]) != 4 || len(takers["H"]) != 6 || len(takers["3"]) != 7 || len(takers["S"]) != 5 {
				t.Fatalf("the modes are taken by %v", takers)
			}
			for _, mode := range strings.Fields("J D E K F H 8 0 3 S") {
				expectOracle(t, p, load.Full, load.Options{Mode: mode, Loads: takers[mode], Full: true})
				p.DB.Exec(t, regroup)
				expectOracle(t, p, load.Delta, load.Options{Mode: mode, Loads: takers[mode]})
			}
			p.Run(t, load.Options{Routines: steps})
			verifications, err := load.Verify(t.Context(), p.Pool, p.Gen, load.Options{Routines: steps})
			check(t, err)
			for _, v := range verifications {
				if !v.Equal || v.Pending || v.Rows == 0 {
					t.Errorf("%+v", v)
				}
			}
		})
	}
}

func TestASemanticGroupIsNeverSplit(t *testing.T) {
	p := generated(t, "CREATE TABLE line (id int PRIMARY KEY, amount numeric); INSERT INTO line SELECT i, round(i % 20, i % 3) FROM generate_series(1, 200) i",
		files{"loads/lines.sql": "SELECT * FROM line", "loads/lines.yaml": "semantic_group: [amount]\npackage_size: 3"})
	for _, mode := range strings.Fields("D E F H 8 0 3") {
		requests := p.Expect(t, load.Full, load.Options{Mode: mode, Full: true})
		p.DB.Exec(t, "UPDATE line SET id = -id WHERE abs(id) <= 20")
		for _, request := range append(requests, p.Expect(t, load.Delta, load.Options{Mode: mode})...) {
			if len(request.Packages) != 7 {
				t.Errorf("mode %s made %d packages of 20 groups in a %s request", mode, len(request.Packages), request.Kind)
			}
			for _, part := range request.Packages {
				if part.Rows != 30 && part.Rows != 20 {
					t.Errorf("mode %s made a package of %d rows", mode, part.Rows)
				}
			}
		}
	}
}

func TestLargeRelaysAreCutToBoundMemory(t *testing.T) {
	p := generated(t, "CREATE TABLE page (id int PRIMARY KEY, body text); INSERT INTO page SELECT i, repeat('x', 500000) FROM generate_series(1, 60) i",
		files{"loads/pages.sql": "SELECT * FROM page"})
	for _, part := range p.Expect(t, load.Full, load.Options{Mode: "sync"})[0].Packages {
		if part.Rows > 10 {
			t.Errorf("a package holds %d rows of 500 kB", part.Rows)
		}
	}
}

func TestModesThatALoadCannotTake(t *testing.T) {
	p := generated(t, shopSetup, routineFiles)
	for _, c := range []struct{ name, mode, cause string }{
		{"scored", "J", "because it has a Go routine; it can take mix_sync (K)"},
		{"spread", "G", "mode mix_par, because it has an expert routine; it can take sync (8)"},
		{"ranked", "par_source", "because it has a semantic group"},
		{"scored", "5", "penstock watch"},
		{"scored", "6", "materialize: view"},
	} {
		p.Fails(t, load.Options{Loads: []string{c.name}, Mode: c.mode, Routines: steps}, c.cause)
	}
	p.Fails(t, only("scored"), "needs routine Scored")
	for obsolete, successor := range map[string]string{"1": "par_all", "A": "par_all", "7": "serial", "g": "mix_par"} {
		if got := expectOracle(t, p, load.Full, load.Options{Loads: []string{"scored"}, Mode: obsolete, Full: true})[0].Mode; got != successor {
			t.Errorf("mode %s ran as %s", obsolete, got)
		}
	}
	for _, script := range []manifest.Script{manifest.Full, manifest.Delta, manifest.Verify} {
		if output, err := p.DB.Psql(t, "--file", p.Script("ranked", script)); err == nil || !strings.Contains(output, "psql cannot run it") {
			t.Errorf("%s: %v\n%s", script, err, output)
		}
	}
	p.DB.AssertValue(t, "to_regclass('mart.ranked')", "")
}

func TestARoutinesErrorNamesItsRowAndChangesNothing(t *testing.T) {
	p := generated(t, shopSetup, routineFiles)
	expectOracle(t, p, load.Full, plainly)
	p.DB.Exec(t, trade)
	failing := maps.Clone(steps)
	failing["Scored"] = byGroup(func(group []cells) error {
		if integer(group[0]["id"]) == 500 {
			return errors.New("no score")
		}
		return nil
	})
	for _, mode := range []string{"K", "H", "S"} {
		for _, full := range []bool{false, true} {
			options := load.Options{Loads: []string{"scored"}, Mode: mode, Full: full, Routines: failing}
			p.Stops(t, options, "routine Scored failed in load scored, package ")
			p.Stops(t, options, "key (id)=(500): no score")
		}
	}
	failing["Spread"] = func(ctx context.Context, in routine.Batch, columns []string) (routine.Result, error) {
		out, err := steps["Spread"](ctx, in, columns)
		out.Rows = append(out.Rows, [][]byte{fromInteger(-1), nil})
		return out, err
	}
	p.Stops(t, load.Options{Loads: []string{"spread"}, Routines: failing}, "not that of a group it was given")
	expectOracle(t, p, load.Delta, plainly)
}

func TestSyncDebugWritesNothing(t *testing.T) {
	p := generated(t, shopSetup, routineFiles)
	debug := func(where string) *load.Trial {
		return p.Run(t, load.Options{Loads: []string{"scored"}, Mode: "4", Where: where, Routines: steps})[0].Trial
	}
	if trial := debug("id IN (1, 3) -- two"); trial.Missing != 1 || len(trial.Before) != 2 || !strings.Contains(string(trial.After[0]), `"N1"`) {
		t.Errorf("before any load: %+v", trial)
	}
	p.DB.AssertValue(t, "to_regnamespace('penstock')", "")
	expectOracle(t, p, load.Full, plainly)
	p.DB.Exec(t, "UPDATE sale SET note = 'new' WHERE id IN (1, 2)")
	if trial := debug("id = 1"); trial.Missing != 1 || trial.Extra != 1 || !strings.Contains(trial.Differences[1].Row, "NEW") {
		t.Errorf("after a change: %+v", trial)
	}
	if trial := debug(""); trial.Missing != 2 {
		t.Errorf("with no condition: %+v", trial)
	}
	p.DB.AssertValue(t, "SELECT count(*) FROM penstock.request", "3")
	p.DB.AssertValue(t, "SELECT note FROM mart.scored WHERE id = 1", "N1")
}

func TestARelayRefusesAColumnOfAnotherType(t *testing.T) {
	p := generated(t, shopSetup+"CREATE FUNCTION half(int) RETURNS bigint IMMUTABLE RETURN $1 / 2", files{"loads/halves.sql": "SELECT id, half(quantity) FROM sale"})
	p.DB.Exec(t, "DROP FUNCTION half; CREATE FUNCTION half(int) RETURNS float8 IMMUTABLE RETURN $1 / 2.0")
	p.Fails(t, load.Options{Mode: "sync"}, "column half is not of the type")
}

func TestAValueThatItsColumnRefusesNamesItsRow(t *testing.T) {
	p := generated(t, shopSetup, files{"loads/coded.sql": sales, "loads/coded.yaml": "routine: {writes: {code: varchar(4)}}"})
	p.Fails(t, load.Options{Routines: routine.Steps{"Coded": byGroup(func(group []cells) error {
		group[0]["code"] = group[0]["note"]
		return nil
	})}}, "key (id)=(1000), column code: value too long")
}

func TestARoutineGetsASpareWorkerUnlessTheyAreSet(t *testing.T) {
	p := generated(t, shopSetup, withSettings(routineFiles, "package_size: 10"))
	p.Run(t, load.Options{Routines: steps})
	for set, wanted := range map[int]int{0: max(2, min(4, runtime.NumCPU())) + 1, 2: 2} {
		release := hold(t, p.DB, "LOCK penstock.package IN SHARE MODE")
		wait := start(t, p, load.Options{Mode: "mix_par", Loads: []string{"scored"}, Full: true, Workers: set, Routines: steps})
		p.DB.WaitFor(t, fmt.Sprintf("SELECT count(*) = %d %s AND wait_event_type = 'Lock' AND clock_timestamp() > query_start + '1.2 s'", wanted, activity))
		release()
		check(t, wait())
		p.DB.AssertEqual(t, "mart.scored", oracles["scored"])
		p.DB.AssertValue(t, "SELECT count(DISTINCT worker) FROM penstock.package WHERE request = (SELECT max(id) FROM penstock.request)", strconv.Itoa(wanted))
	}
}
