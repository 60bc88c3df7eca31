package load_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

type (
	files   = map[string]string
	project = projecttest.Project
)

func TestMain(m *testing.M) {
	projecttest.ServeVictim(victim.run)
	pgtest.Main(m)
}

const (
	productTable = "CREATE TABLE product (id int PRIMARY KEY, category text NOT NULL);"
	saleColumns  = "(id int PRIMARY KEY, product int, quantity int NOT NULL, note text)"
	plainSale    = "CREATE TABLE sale " + saleColumns + ";"
	partedSale   = "CREATE TABLE sale " + saleColumns + ` PARTITION BY RANGE (id);
		CREATE TABLE sale_low PARTITION OF sale FOR VALUES FROM (MINVALUE) TO (500);
		CREATE TABLE sale_high PARTITION OF sale FOR VALUES FROM (500) TO (100000);`
	// Products 11 and 12 are sold but missing.
	shopRows = `INSERT INTO product SELECT i, 'c' || i % 4 FROM generate_series(1, 10) i;
		INSERT INTO sale SELECT i, i % 12 + 1, i % 7, 'n' || i FROM generate_series(1, 1000) i;
		ANALYZE product, sale;`
	// trade can be repeated, and changes every load of the shop each time.
	trade = `UPDATE sale SET quantity = quantity + 10 WHERE id % 10 = 0;
		INSERT INTO sale (id, product, quantity) SELECT max(id) + 1, 3, 1 FROM sale;
		DELETE FROM sale WHERE id = (SELECT min(id) FROM sale);
		UPDATE product SET category = category || '+' WHERE id = 2;`

	joined = " FROM sale s LEFT JOIN product p ON p.id = s.product"
)

// The shop's loads are named after their strategies.
var (
	shopLoads = map[string]string{
		"rows":    "SELECT s.id, s.quantity, s.note, p.category" + joined,
		"sums":    "SELECT p.category, count(*) AS sales, sum(s.quantity) AS quantity" + joined + " GROUP BY 1",
		"groups":  "SELECT p.category, max(s.quantity) AS most, min(s.id) AS first" + joined + " GROUP BY 1",
		"compare": "SELECT s.id, s.quantity, p.category" + joined + " ORDER BY s.quantity DESC, s.id LIMIT 200",
	}
	strategies = slices.Sorted(maps.Keys(shopLoads))
	modes      = []string{"script_sync", "script", "script_par"}
	plainly    = load.Options{}
)

// shopFiles defines the named loads, or else all, each with the same further settings.
func shopFiles(settings string, names ...string) files {
	if len(names) == 0 {
		names = strategies
	}
	definitions := files{}
	for _, name := range names {
		definitions["loads/"+name+".sql"] = shopLoads[name]
		definitions["loads/"+name+".yaml"] = "strategy: " + name + "\n" + settings
	}
	return definitions
}

// generated makes the test parallel, and gives it a database and a project.
func generated(t *testing.T, setup string, definitions files) *project {
	t.Helper()
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, setup)
	return projecttest.New(t, db, definitions)
}

// loaded also runs the project once.
func loaded(t *testing.T, setup string, definitions files) *project {
	t.Helper()
	p := generated(t, setup, definitions)
	p.Expect(t, load.Full, plainly)
	return p
}

const shopSetup = productTable + plainSale + shopRows

func loadedShop(t *testing.T, names ...string) *project {
	t.Helper()
	return loaded(t, shopSetup, shopFiles("", names...))
}

func only(names ...string) load.Options { return load.Options{Loads: names} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	check(t, err)
}

// hold runs SQL in a transaction, and returns the function that commits it.
func hold(t *testing.T, db *pgtest.DB, sql string) (commit func()) {
	t.Helper()
	conn := db.Connect(t)
	exec(t, conn, "BEGIN; "+sql)
	return func() {
		t.Helper()
		exec(t, conn, "COMMIT")
		check(t, conn.Close(t.Context()))
	}
}

const activity = "FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"

func awaitBlocked(t *testing.T, p *project, sessions int) {
	t.Helper()
	p.DB.WaitFor(t, fmt.Sprintf("SELECT count(*) >= %d %s AND wait_event_type = 'Lock'", sessions, activity))
}

// start begins a run, and returns the function that waits for it.
func start(t *testing.T, p *project, options load.Options) (wait func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	done, observe := make(chan error, 1), options.Observe
	// These tests are about what one try leaves behind.
	options.Observe = func(progress load.Progress) {
		if strings.HasPrefix(progress.Notice, "trying again") {
			cancel()
		} else if observe != nil {
			observe(progress)
		}
	}
	go func() {
		defer cancel()
		requests, err := load.Run(ctx, p.Pool, p.Gen, options)
		if err != nil {
			err = fmt.Errorf("%w: %+v", err, requests)
		}
		done <- err
	}()
	return sync.OnceValue(func() error { return <-done })
}

// startUntil returns once a run is about to begin a step. finish lets it go on, and waits for it.
func startUntil(t *testing.T, p *project, options load.Options, step string) (finish func() error) {
	t.Helper()
	reached, proceed := make(chan bool, 1), make(chan struct{})
	var once sync.Once
	options.Observe = func(progress load.Progress) {
		if progress.Step == step || progress.Finished != nil {
			once.Do(func() {
				reached <- progress.Step == step
				select {
				case <-proceed:
				case <-t.Context().Done():
				}
			})
		}
	}
	wait := start(t, p, options)
	finish = func() error {
		close(proceed)
		return wait()
	}
	if !<-reached {
		t.Fatalf("the run never came to step %s: %v", step, finish())
	}
	return finish
}

// inEachWay runs a subtest for a full load and a delta in every mode.
func inEachWay(t *testing.T, test func(*testing.T, load.Options)) {
	t.Helper()
	for _, mode := range modes {
		for _, kind := range []load.Kind{load.Full, load.Delta} {
			t.Run(mode+"/"+string(kind), func(t *testing.T) { test(t, load.Options{Mode: mode, Full: kind == load.Full, Workers: 3}) })
		}
	}
}

func shadowRows(t *testing.T, p *project, source string) string {
	t.Helper()
	return p.DB.Value(t, "SELECT count(*) FROM "+p.DB.Value(t, "penstock.shadow_table($1)", source))
}
