package load_test

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// remote is a project whose loads all read another database.
type remote struct {
	*project
	erp     *project
	options load.Options
}

func newRemote(t *testing.T, source, main string, definitions files) *remote {
	t.Helper()
	t.Parallel()
	r := &remote{erp: &project{DB: pgtest.New(t)}}
	r.erp.DB.Exec(t, source)
	r.erp.Connect(t, r.erp.DB.URL, 8)
	db := pgtest.New(t)
	db.Exec(t, main)
	definitions = withSettings(definitions, "source: erp")
	definitions["penstock.yaml"] = "connections: {erp: " + strconv.Quote(r.erp.DB.URL) + "}"
	r.project = projecttest.New(t, db, definitions)
	r.options = load.Options{Routines: steps, Connections: map[string]*pgxpool.Pool{"erp": r.erp.Pool}}
	for path, text := range r.Result.Files {
		if strings.Contains(text, r.erp.DB.URL) {
			t.Errorf("gen/%s holds the connection's URL", path)
		}
	}
	return r
}

func (r *remote) expect(t *testing.T, kind load.Kind, mode string, full bool) []load.Request {
	t.Helper()
	options := r.options
	options.Mode, options.Full = mode, full
	requests := r.Run(t, options)
	for _, request := range requests {
		if request.Kind != kind {
			t.Errorf("in mode %q the request of %s was %s: %s", mode, request.Name, request.Kind, request.Reason)
		}
		oracle := cmp.Or(oracles[request.Name], r.Select(t, request.Name))
		if r.DB.Value(t, projecttest.Digest("TABLE mart."+request.Name)) != r.erp.DB.Value(t, projecttest.Digest(oracle)) {
			t.Fatalf("after a %s request in mode %q, %s differs from its definition", request.Kind, mode, request.Name)
		}
	}
	return requests
}

func remoteShop(t *testing.T) *remote {
	t.Helper()
	definitions := withSettings(routineFiles, "package_size: 40")
	for name, sql := range shopLoads {
		definitions["loads/"+name+".sql"], definitions["loads/"+name+".yaml"] = sql, ""
	}
	return newRemote(t, shopSetup, "SELECT", definitions)
}

func TestLoadsFromAnotherDatabase(t *testing.T) {
	r := remoteShop(t)
	for _, mode := range []string{"", "sync", "serial", "par_all"} {
		r.expect(t, load.Full, mode, true)
		r.erp.DB.Exec(t, regroup)
		r.expect(t, load.Delta, mode, false)
		if rows := shadowRows(t, r.erp, "public.sale"); rows != "0" {
			t.Errorf("%s rows were not purged", rows)
		}
		for _, request := range r.expect(t, load.Delta, mode, false) {
			if len(request.Packages) > 0 {
				t.Errorf("%s worked with nothing pending", request.Name)
			}
		}
	}
	r.erp.DB.Exec(t, "TRUNCATE sale, product;"+shopRows)
	verifications, err := load.Verify(t.Context(), r.Pool, r.Gen, r.options)
	check(t, err)
	for _, v := range verifications {
		if v.Equal || !v.Pending || v.Error != "" {
			t.Errorf("%+v", v)
		}
	}
	r.expect(t, load.Full, "", false)
	r.erp.DB.AssertValue(t, "to_regnamespace('mart')", "")
	r.Fails(t, load.Options{Mode: "mix_par", Loads: []string{"rows"}}, "because it reads another database")
}

func TestACrashBetweenTheTwoCommitsLosesAndDoublesNothing(t *testing.T) {
	r := newRemote(t, shopSetup, "SELECT", files{"loads/all_notes.sql": "SELECT product, quantity FROM sale", "loads/all_notes.yaml": ""})
	r.expect(t, load.Full, "", false)
	for _, mode := range []string{"sync", "par_all"} {
		// The source has committed by the first of these steps, and the target by the second.
		for _, step := range []string{"activate", "finish"} {
			r.erp.DB.Exec(t, trade)
			ctx, cancel := context.WithCancel(t.Context())
			options := r.options
			options.Mode, options.Observe = mode, func(progress load.Progress) {
				if progress.Step == step {
					cancel()
				}
			}
			_, _ = load.Run(ctx, r.Pool, r.Gen, options)
			if cancel(); shadowRows(t, r.erp, "public.sale") == "0" {
				t.Fatalf("the request was not stopped at %s", step)
			}
			r.erp.DB.Exec(t, trade)
			r.expect(t, load.Delta, mode, false)
		}
	}
}

func TestAnOlderPointerThanTheSourcesIsRebuilt(t *testing.T) {
	r := newRemote(t, shopSetup, "SELECT", shopFiles("", "rows"))
	r.expect(t, load.Full, "", false)
	// A second main database under the same name moves the source on, as a restore moves the first back.
	twin := &remote{erp: r.erp, options: r.options, project: &project{DB: pgtest.New(t), Dir: r.Dir, Gen: r.Gen}}
	twin.Connect(t, twin.DB.URL, 8)
	r.erp.DB.Exec(t, trade)
	twin.expect(t, load.Full, "", false)
	r.expect(t, load.Full, "", false)

	r.options.Connections = maps.Clone(r.options.Connections)
	r.options.Connections["erp"], r.options.Full = r.Pool, true
	r.Stops(t, r.options, "is the main database")
}

func TestM1M2ValuesSurviveTheRelay(t *testing.T) {
	const types = `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN small AS int CHECK (VALUE < 9); CREATE TYPE pair AS (m mood, t text);`
	r := newRemote(t, types+`CREATE TABLE odd (id int PRIMARY KEY, n numeric, f float8, d date, at timestamptz, big text, moods mood[], smalls small[], pairs pair[], j json);
		INSERT INTO odd VALUES
		(1, ('0.' || repeat('7', 9000))::numeric, '-0', '4000-01-01 BC', 'infinity', (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 99999) i),
		 '[0:1]={glad,NULL}', '{{1},{2}}', '{"(sad,\"a,b\")",NULL}', '{"a":  1, "a": 2}'),
		(2, 'NaN', 'NaN', '-infinity', '0001-01-01 BC', '', '{}', NULL, '{"(,)"}', 'null'),
		(3, '-Infinity', 1e-320, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`,
		"CREATE TYPE other AS (x int);"+types, files{"loads/odds.sql": "SELECT * FROM odd", "loads/odds.yaml": ""})
	r.expect(t, load.Full, "", false)
	r.erp.DB.Exec(t, "UPDATE odd SET id = id + 10")
	r.expect(t, load.Delta, "", false)
}

func TestASourceThatForgotThePointerIsRebuilt(t *testing.T) {
	r := newRemote(t, shopSetup, "SELECT", shopFiles("", "rows"))
	r.expect(t, load.Full, "", false)
	// The source goes back to before the second request, as after a failover.
	r.erp.DB.Exec(t, "CREATE TABLE earlier AS SELECT pointer, remote FROM penstock.load; CREATE TABLE sales AS TABLE sale;"+trade)
	r.expect(t, load.Delta, "", false)
	r.erp.DB.Exec(t, `DELETE FROM sale; INSERT INTO sale TABLE sales; DELETE FROM penstock.public__sale__shadow;
		UPDATE penstock.load SET (pointer, remote) = (TABLE earlier)`)
	r.expect(t, load.Full, "", false)
}

func TestAScanOfAnotherDatabaseCompares(t *testing.T) {
	r := newRemote(t, shopSetup, "SELECT", files{"loads/copy.sql": "SELECT * FROM sale", "loads/copy.yaml": "capture: scan\nstrategy: compare"})
	if err := r.Generate(t, files{"loads/copy.yaml": "source: erp\ncapture: scan\nstrategy: rows"}); err == nil || !strings.Contains(err.Error(), "another database") {
		t.Errorf("got %v", err)
	}
}

func TestASourcesOwnLoadIsLeftAlone(t *testing.T) {
	r := newRemote(t, shopSetup, "SELECT", shopFiles("", "rows"))
	own := projecttest.New(t, r.erp.DB, shopFiles("", "rows"))
	own.Expect(t, load.Full, plainly)
	r.Fails(t, r.options, "has a load of its own named rows")
	own.Change(t, trade)
}
