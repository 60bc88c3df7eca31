package service_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/monitor"
	"github.com/penstock-sql/penstock/runtime/pgtest"
	"github.com/penstock-sql/penstock/runtime/service"
)

func TestMain(m *testing.M) {
	projecttest.ServeVictim(victim.run)
	pgtest.Main(m)
}

type project = projecttest.Project

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shop has a chain of two loads, and one on its own.
func shop(t *testing.T, more map[string]string) *project {
	t.Helper()
	db := pgtest.New(t)
	db.Exec(t, `CREATE TABLE sale (id int PRIMARY KEY, store int, amount int); INSERT INTO sale SELECT n, n % 5, n FROM generate_series(1, 4000) n; ANALYZE`)
	p := projecttest.New(t, db, map[string]string{
		"loads/fact.sql": "SELECT id, store, 100 / amount AS share FROM sale", "loads/fact.yaml": "package_size: 400",
		"loads/total.sql": "SELECT store, sum(share) FROM mart.fact GROUP BY 1", "loads/tally.sql": "SELECT store, count(*) FROM sale GROUP BY 1",
	})
	check(t, p.Generate(t, more))
	return p
}

// start runs a service until stop is called or the test ends.
func start(t *testing.T, p *project, o load.Options, run func(*service.Service, context.Context) error) (s *service.Service, stop func()) {
	t.Helper()
	own := *p
	own.Connect(t, p.DB.URL, 12)
	o.Workers = 2
	s = &service.Service{
		Pool: own.Pool, Options: o, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Open: func() (*load.Project, error) { return load.Open(os.DirFS(filepath.Join(p.Dir, "gen"))) },
		RunJob: func(ctx context.Context, _ *load.Project, job *manifest.Job, _ load.Options) error {
			_, err := own.Pool.Exec(ctx, "CREATE TABLE IF NOT EXISTS ran_"+job.Name+" ()")
			return err
		},
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- run(s, ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		check(t, <-ended)
	})
	t.Cleanup(stop)
	return s, stop
}

func watch(interval time.Duration) func(*service.Service, context.Context) error {
	return func(s *service.Service, ctx context.Context) error { return s.Watch(ctx, interval) }
}

var work = (*service.Service).Work

// settle waits until all loads have consumed all changes, and requires exact targets.
func settle(t *testing.T, p *project) {
	t.Helper()
	p.DB.WaitFor(t, "to_regclass('penstock.schedule') IS NOT NULL")
	p.DB.WaitFor(t, fmt.Sprintf(`SELECT count(*) = %d FROM penstock.load l WHERE penstock.rebuild_reason(name) IS NULL
		AND NOT EXISTS (SELECT FROM penstock.backlog(name) WHERE images > 0 OR truncated)`, len(p.Gen.Manifest.Loads)))
	p.AssertExact(t)
}

const endConnections = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()"

func TestWatchFollowsTheChainThroughFailures(t *testing.T) {
	t.Parallel()
	p := shop(t, nil)
	s, _ := start(t, p, load.Options{}, watch(time.Hour))
	settle(t, p)
	for _, change := range []string{"UPDATE sale SET amount = 1 WHERE id < 50", endConnections + "; DELETE FROM sale WHERE id < 10", "TRUNCATE sale; INSERT INTO sale VALUES (1, 1, 1)"} {
		p.DB.Exec(t, change)
		settle(t, p)
	}

	// A load that fails holds up no other, and is tried again.
	p.DB.Exec(t, "INSERT INTO sale VALUES (2, 9, 0)")
	p.DB.WaitFor(t, "EXISTS (SELECT FROM mart.tally WHERE store = 9) AND EXISTS (SELECT FROM penstock.request WHERE error ~ 'division by zero')")
	p.DB.Exec(t, "UPDATE sale SET amount = 5")
	settle(t, p)

	check(t, p.Generate(t, map[string]string{"loads/tally.sql": "SELECT store, max(id) FROM sale GROUP BY 1"}))
	p.Deploy(t)
	p.DB.Exec(t, "INSERT INTO sale VALUES (3, 9, 7)")
	settle(t, p)

	for path, want := range map[string]string{
		"/healthz": "ok", "/metrics": `penstock_requests_total{kind="delta",load="total",state="done"}`, "/metrics?lag": `penstock_lag_seconds{load="fact"} 0`,
	} {
		response := httptest.NewRecorder()
		if s.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil)); response.Code != http.StatusOK || !strings.Contains(response.Body.String(), want) {
			t.Errorf("%s gave %d, without %s:\n%s", path, response.Code, want, response.Body)
		}
	}
}

func TestWatchLogsNothingWhileIdleAndRunsWhatHasNoTrigger(t *testing.T) {
	t.Parallel()
	p := shop(t, map[string]string{"loads/scanned.sql": "SELECT id FROM sale", "loads/scanned.yaml": "capture: scan"})
	start(t, p, load.Options{}, watch(200*time.Millisecond))
	settle(t, p)
	const others = "SELECT count(*) FROM penstock.request WHERE load <> 'scanned'"
	before := p.DB.Value(t, others)
	p.DB.WaitFor(t, "SELECT count(*) > "+p.DB.Value(t, "SELECT count(*) + 2 FROM penstock.request WHERE load = 'scanned'")+" FROM penstock.request WHERE load = 'scanned'")
	p.DB.AssertValue(t, others, before)

	debugging := service.Service{Pool: p.Pool, Options: load.Options{Mode: "sync_debug"}, Open: func() (*load.Project, error) { return p.Gen, nil }}
	if err := debugging.Watch(t.Context(), time.Second); err == nil || !strings.Contains(err.Error(), "sync_debug") {
		t.Errorf("got %v", err)
	}
}

func TestWatchDeploysNoLoadThatCameOrWentMeanwhile(t *testing.T) {
	t.Parallel()
	p := shop(t, map[string]string{"loads/clock.sql": "SELECT now() > '2000-01-01' AS late"})
	start(t, p, load.Options{}, watch(100*time.Millisecond))
	settle(t, p)
	twoLooksPass := func() {
		p.DB.WaitFor(t, "SELECT count(*) > "+p.DB.Value(t, "SELECT count(*) + 3 FROM penstock.request WHERE load = 'clock'")+" FROM penstock.request WHERE load = 'clock'")
	}
	check(t, os.Rename(filepath.Join(p.Dir, "loads", "tally.sql"), filepath.Join(p.Dir, "loads", "counts.sql")))
	check(t, p.Generate(t, nil))
	twoLooksPass()
	_, err := load.Deploy(t.Context(), p.Pool, p.Gen, load.Options{Renames: map[string]string{"tally": "counts"}})
	check(t, err)
	p.DB.Exec(t, "DELETE FROM sale WHERE id = 1")
	settle(t, p)
	_, err = load.Remove(t.Context(), p.Pool, []string{"counts"}, true)
	check(t, err)
	twoLooksPass()
	p.DB.AssertValue(t, "to_regclass('mart.counts')", "")
}

func detach(t *testing.T, p *project, o load.Options) []load.Request {
	t.Helper()
	requests, err := service.Detach(t.Context(), p.Pool, p.Gen, o)
	check(t, err)
	return requests
}

const queueIsEmpty = "NOT EXISTS (SELECT FROM penstock.river_job WHERE finalized_at IS NULL)"

func TestT5WorkersServeQueuedRequestsThroughAPooler(t *testing.T) {
	t.Parallel()
	p := shop(t, nil)
	pooled := *p
	pooled.DB = p.DB.As(p.DB.Bouncer(t, 20))
	pooled.Connect(t, pooled.DB.URL, 4)
	for _, request := range detach(t, &pooled, load.Options{Mode: "script_par"}) {
		if request.Name == "tally" {
			state, err := load.Cancel(t.Context(), pooled.Pool, request.ID)
			if check(t, err); state != load.Cancelled {
				t.Errorf("it is %s", state)
			}
		}
	}
	start(t, &pooled, load.Options{}, work)
	start(t, &pooled, load.Options{}, work)
	p.DB.WaitFor(t, queueIsEmpty)
	const states = "SELECT string_agg(load || ' ' || state, ', ' ORDER BY load) FROM penstock.request"
	p.DB.AssertValue(t, states, "fact done, tally cancelled, total done")
	p.AssertExact(t, "fact", "total")

	p.DB.Exec(t, "DELETE FROM penstock.request; UPDATE sale SET amount = 0 WHERE id = 1")
	detach(t, &pooled, load.Options{Loads: []string{"fact+"}})
	p.DB.WaitFor(t, queueIsEmpty)
	p.DB.AssertValue(t, states, "fact failed, total failed")
	for range 30 {
		_, err := monitor.Status(t.Context(), pooled.Pool, nil)
		check(t, err)
	}
}

type victim struct {
	Dir, URL string
	// It dies before that package of its own.
	Nth int64
}

func (v victim) run(doom func(int64) func(load.Progress)) error {
	gen, pool, err := projecttest.Reopen(v.Dir, v.URL+"&pool_max_conns=12")
	if err != nil {
		return err
	}
	die := doom(v.Nth)
	return (&service.Service{
		Pool: pool, Log: slog.New(slog.DiscardHandler), Open: func() (*load.Project, error) { return gen, nil },
		Options: load.Options{Workers: 1, Observe: func(progress load.Progress) {
			if progress.Step == "package" {
				die(progress)
			}
		}},
	}).Work(context.Background())
}

func TestAnotherWorkerFinishesTheRequestOfOneThatDies(t *testing.T) {
	t.Parallel()
	p := shop(t, nil)
	detach(t, p, load.Options{Loads: []string{"fact+"}, Mode: "script_par"})
	if !projecttest.WasKilled(t, projecttest.Victim(t, victim{p.Dir, p.DB.URL, 5}).Run()) {
		t.Fatal("it lived")
	}
	start(t, p, load.Options{}, work)
	p.DB.WaitFor(t, queueIsEmpty)
	p.AssertExact(t, "fact", "total")
}

// The request's own process waits at its first package while another takes some.
func TestProcessesShareOneRequestsPackages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode string
		dies bool
	}{{"script_par", false}, {"script_par", true}, {"par_all", false}, {"par_all", true}} {
		p := shop(t, nil)
		for _, kind := range []load.Kind{load.Full, load.Delta} {
			var offers []load.Offer
			var theirs []load.Package
			helped := sync.OnceFunc(func() {
				ctx, die := context.WithCancel(t.Context())
				defer die()
				theirs, _ = load.Assist(ctx, p.Pool, p.Gen, load.Options{Observe: func(progress load.Progress) {
					if c.dies && progress.Done == 3 {
						die()
					}
				}}, offers[0])
			})
			request := p.Expect(t, kind, load.Options{
				Loads: []string{"fact"}, Mode: c.mode, Workers: 1,
				Recruit: func(_ context.Context, made []load.Offer) error {
					offers = made
					return nil
				},
				Observe: func(progress load.Progress) {
					if progress.Step == "package" && progress.Done == 1 {
						helped()
					}
				},
			})[0]
			var rows int64
			for _, done := range request.Packages {
				rows += done.Rows
			}
			if late, err := load.Assist(t.Context(), p.Pool, p.Gen, load.Options{}, offers[1]); err != nil || late != nil || rows != 4000 || c.dies != (theirs == nil) {
				t.Errorf("%+v, %s: %d rows, of which %+v were another's; a late one did %v, %v", c, kind, rows, theirs, late, err)
			}
			p.DB.AssertValue(t, "SELECT count(*) FROM penstock.claim", "0")
			p.DB.Exec(t, "UPDATE sale SET store = store + 1")
		}
	}
}

func TestADetachedRunKeepsItsEnvironmentsGrants(t *testing.T) {
	t.Parallel()
	p := shop(t, map[string]string{"penstock.yaml": `environments: {prod: {database: "${PROD}", grants: {select: [public]}}}`})
	detach(t, p, load.Options{Loads: []string{"tally"}, Environment: "prod"})
	start(t, p, load.Options{}, work)
	p.DB.WaitFor(t, queueIsEmpty)
	p.DB.AssertValue(t, "has_table_privilege('public', 'mart.tally', 'SELECT')", "true")
}

func TestEachScheduledTimeFiresOnce(t *testing.T) {
	t.Parallel()
	p := shop(t, map[string]string{
		"penstock.yaml": "timezone: Asia/Tokyo", "loads/tally.yaml": `schedule: "0 3 1 1 *"`,
		"jobs/feed.yaml": "kind: outbound\nfrom: sale\nsend: {files: out}\nschedule: '@yearly'",
	})
	if got := p.Load(t, "tally").Schedule; got != "CRON_TZ=Asia/Tokyo 0 3 1 1 *" {
		t.Errorf("got %s", got)
	}
	for range 3 {
		start(t, p, load.Options{}, work)
	}
	p.DB.WaitFor(t, "to_regclass('penstock.schedule') IS NOT NULL")
	p.DB.WaitFor(t, "SELECT count(*) = 2 FROM penstock.schedule")
	p.DB.AssertValue(t, "SELECT count(*) FROM penstock.river_job", "0")
	p.DB.Exec(t, "UPDATE penstock.schedule SET fired_at = now() - interval '3 years'")
	p.DB.WaitFor(t, "to_regclass('ran_feed') IS NOT NULL AND EXISTS (SELECT FROM penstock.request) AND "+queueIsEmpty)
	p.DB.AssertValue(t, "SELECT count(*) FROM penstock.river_job", "2")
	p.AssertExact(t, "tally")

	for text, want := range map[string]string{`"* * *"`: "not a cron expression", `"0 0 30 2 *"`: "never comes round", "TZ=UTC": "only a time zone"} {
		if err := p.Generate(t, map[string]string{"loads/tally.yaml": "schedule: " + text}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
