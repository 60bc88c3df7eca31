package load_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

func TestEveryModeGivesTheSameTable(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", "package_size: 0", "package_size: 60"} {
		t.Run(settings, func(t *testing.T) {
			p := generated(t, shopSetup, shopFiles(settings))
			for _, connections := range []int32{1, 2, 8} {
				p.Connect(t, p.DB.URL, connections)
				for _, mode := range []string{"", "J", "D", "E"} {
					requests := p.Expect(t, load.Full, load.Options{Mode: mode, Full: true})
					p.DB.Exec(t, trade)
					for _, request := range append(requests, p.Expect(t, load.Delta, load.Options{Mode: mode})...) {
						single := mode == "J" || settings == "package_size: 0"
						many := !single && settings != "" && request.Name == "rows"
						if n := len(request.Packages); n == 0 || single && n > 1 || many && n == 1 {
							t.Errorf("mode %q cut the %s request of %s into %d packages", mode, request.Kind, request.Name, n)
						}
					}
				}
			}
		})
	}
}

func TestWorkersShareThePackages(t *testing.T) {
	p := loaded(t, shopSetup, shopFiles("package_size: 10", "rows"))
	for _, full := range []bool{false, true} {
		p.DB.Exec(t, trade)
		release := hold(t, p.DB, "LOCK penstock.package IN SHARE MODE")
		wait := start(t, p, load.Options{Mode: "script_par", Full: full, Workers: 3})
		// A worker that has begun must outwait a lock that one still joining would not.
		p.DB.WaitFor(t, "SELECT count(*) = 3 "+activity+" AND wait_event_type = 'Lock' AND clock_timestamp() > query_start + '1.2 s'")
		release()
		check(t, wait())
		p.AssertExact(t)
		p.DB.AssertValue(t, "SELECT count(DISTINCT worker) FROM penstock.package WHERE request = (SELECT max(id) FROM penstock.request)", "3")
	}
}

func TestScriptsRunInPsqlByThemselves(t *testing.T) {
	t.Parallel()
	for _, first := range []manifest.Script{manifest.Deploy, manifest.Full, manifest.Delta} {
		t.Run(string(first), func(t *testing.T) {
			p := generated(t, shopSetup, shopFiles(""))
			lastKind := "SELECT kind FROM penstock.request WHERE state = 'done' ORDER BY id DESC LIMIT 1"
			for _, name := range strategies {
				p.Psql(t, name, first)
				p.Psql(t, name, manifest.Delta)
				p.AssertExact(t, name)
				p.DB.Exec(t, trade)
				p.Psql(t, name, manifest.Deploy)
				p.Psql(t, name, manifest.Delta)
				p.DB.AssertValue(t, lastKind, "delta")
				p.AssertExact(t, name)
				p.Psql(t, name, manifest.Verify)
				p.DB.Exec(t, "TRUNCATE sale, product;"+shopRows)
				p.Psql(t, name, manifest.Delta)
				p.DB.AssertValue(t, lastKind, "full")
				p.AssertExact(t, name)
			}
		})
	}
}

func TestScriptsRefuseAChangedDefinition(t *testing.T) {
	p := loadedShop(t, "rows")
	check(t, p.Generate(t, files{"loads/rows.sql": shopLoads["rows"] + " WHERE s.id > 5"}))
	for _, script := range []manifest.Script{manifest.Full, manifest.Delta} {
		output, err := p.DB.Psql(t, "--file", p.Script("rows", script))
		if err == nil || !strings.Contains(output, "the definition of rows has changed") {
			t.Errorf("%s ended with %v:\n%s", script, err, output)
		}
	}
	p.Stops(t, plainly, "the definition of rows has changed")
	p.DB.AssertEqual(t, "mart.rows", shopLoads["rows"])
	p.Psql(t, "rows", manifest.Deploy)
	p.Psql(t, "rows", manifest.Full)
	p.AssertExact(t)
	p.Change(t, trade)
}

func TestNothingPendingDoesNoWork(t *testing.T) {
	p := loadedShop(t)
	// A request that touched a target would wait for this.
	defer hold(t, p.DB, "LOCK mart.rows, mart.sums, mart.groups, mart.compare IN EXCLUSIVE MODE")()
	for _, mode := range modes {
		for _, request := range p.Expect(t, load.Delta, load.Options{Mode: mode}) {
			if len(request.Packages) > 0 {
				t.Errorf("%s ran %d packages in mode %s", request.Name, len(request.Packages), mode)
			}
		}
	}
}

func TestALargeDeltaBecomesARebuild(t *testing.T) {
	p := loaded(t, shopSetup+"INSERT INTO sale SELECT i, 1, 1 FROM generate_series(2001, 14000) i; ANALYZE", shopFiles("", "rows", "sums"))
	for i, sql := range []string{"UPDATE sale SET quantity = quantity + 1", "UPDATE product SET category = category || '+' WHERE id = 1"} {
		p.DB.Exec(t, sql)
		for _, request := range p.Expect(t, load.Full, load.Options{Mode: modes[2*i]}) {
			if !strings.Contains(request.Reason, "a rebuild is cheaper") {
				t.Errorf("%s gives the reason %q", request.Name, request.Reason)
			}
		}
		p.DB.Exec(t, sql)
		p.Psql(t, "rows", manifest.Delta)
		p.Psql(t, "sums", manifest.Delta)
		p.AssertExact(t)
		p.Change(t, trade)
	}
}

func TestNoDataSkipsWhatIsPending(t *testing.T) {
	p := generated(t, shopSetup, shopFiles("", "rows", "sums"))
	skip := load.Options{Mode: "no_data", Loads: []string{"rows"}}
	p.Run(t, skip)
	p.DB.AssertValue(t, "SELECT count(*) FROM mart.rows", "0")
	p.DB.Exec(t, "UPDATE sale SET quantity = 50 WHERE id = 1")
	p.Run(t, skip)
	p.DB.Exec(t, "UPDATE sale SET quantity = 50 WHERE id = 2")
	p.Run(t, only("rows"))
	p.DB.AssertEqual(t, "mart.rows", shopLoads["rows"]+" WHERE s.id = 2")

	// Not even a large delta may bring in the rest.
	p.DB.Exec(t, "INSERT INTO sale SELECT i, 1, 1 FROM generate_series(2001, 23000) i")
	p.Run(t, only("rows"))
	p.DB.AssertEqual(t, "mart.rows", shopLoads["rows"]+" WHERE s.id = 2 OR s.id > 2000")

	p.DB.Exec(t, "TRUNCATE product")
	p.Stops(t, only("rows"), "needs a full comparison")
	if output, err := p.DB.Psql(t, "--file", p.Script("rows", manifest.Delta)); err == nil {
		t.Fatalf("delta.sql went on:\n%s", output)
	}
	p.Expect(t, load.Full, load.Options{Full: true})
	p.DB.AssertValue(t, "SELECT bool_or(skipped) FROM penstock.load", "false")
	p.Stops(t, load.Options{Mode: "9"}, "cannot take mode no_data, because its strategy is sums; it can take script_sync")
}

func TestNoDataWithoutPointerLeavesChangesPending(t *testing.T) {
	p := generated(t, shopSetup, shopFiles(""))
	p.Run(t, load.Options{Mode: "I"})
	p.DB.AssertValue(t, "SELECT count(*) FROM mart.rows", "0")
	p.Expect(t, load.Full, plainly)
	const state = "SELECT (SELECT sum(quantity) FROM mart.rows) || string_agg(pointer::text, ' ' ORDER BY name) FROM penstock.load"
	before := p.DB.Value(t, state)
	p.DB.Exec(t, trade)
	p.Run(t, load.Options{Mode: "no_data_no_i"})
	p.DB.AssertValue(t, state, before)
	p.Expect(t, load.Delta, plainly)
}

func TestCancellingEndsTheWorkOnTheServer(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, o load.Options) {
		p := loadedShop(t, "rows")
		p.DB.Exec(t, trade)
		release := hold(t, p.DB, "LOCK penstock.package IN SHARE MODE")
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			awaitBlocked(t, p, 1)
		}()
		requests, err := load.Run(ctx, p.Pool, p.Gen, o)
		if !errors.Is(err, context.Canceled) || requests[0].State != load.Cancelled {
			t.Fatalf("the run ended with %v: %+v", err, requests)
		}
		p.DB.AssertValue(t, "SELECT count(*) "+activity+" AND wait_event_type = 'Lock'", "0")
		p.DB.AssertValue(t, "SELECT state FROM penstock.request ORDER BY id DESC LIMIT 1", "cancelled")
		release()
		p.Expect(t, load.Delta, plainly)
	})
}
