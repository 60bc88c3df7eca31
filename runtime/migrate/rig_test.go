package migrate_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/migrate"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestMain(m *testing.M) {
	projecttest.ServeVictim(command.asVictim)
	pgtest.Main(m)
}

// command is one call of the migration named move.
type command struct {
	Dir, Source, Target, Action string
	Nth                         int64
}

func (c command) run(ctx context.Context, observe func(load.Progress), announce func(migrate.Event), use func(*migrate.Migration) error) (err error) {
	project, err := load.Open(os.DirFS(filepath.Join(c.Dir, "gen")))
	if err != nil {
		return err
	}
	dump, err := localpg.Binary("pg_dump")
	if err != nil {
		return err
	}
	options := migrate.Options{Workers: 2, Observe: observe, Announce: announce, Dump: func(ctx context.Context, args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, dump, append(args, c.Source)...)
	}}
	for pool, url := range map[**pgxpool.Pool]string{&options.Source: c.Source, &options.Target: c.Target} {
		if *pool, err = pgxpool.New(ctx, url+"&pool_max_conns=3"); err != nil {
			return err
		}
		defer (*pool).Close()
	}
	m, err := migrate.Open(project, "move", options)
	if err != nil {
		return err
	}
	return use(m)
}

func act(ctx context.Context, action string) func(*migrate.Migration) error {
	return func(m *migrate.Migration) error {
		return map[string]func(context.Context) error{
			"init":    func(ctx context.Context) error { return m.Init(ctx, migrate.Permits{}) },
			"replace": func(ctx context.Context) error { return m.Init(ctx, migrate.Permits{Replace: true}) },
			"again":   func(ctx context.Context) error { return m.Init(ctx, migrate.Permits{Replace: true, Again: true}) },
			"read":    m.Read, "delta": m.Delta, "unfreeze": m.Unfreeze, "abort": m.Abort,
			"final": func(ctx context.Context) error {
				_, err := m.Final(ctx)
				return err
			},
		}[action](ctx)
	}
}

func (c command) asVictim(doom func(int64) func(load.Progress)) error {
	return c.run(context.Background(), doom(c.Nth), func(migrate.Event) {}, act(context.Background(), c.Action))
}

// rig is a migration between two databases of its own.
type rig struct {
	*testing.T
	source, target *pgtest.DB
	project        *projecttest.Project
	mutex          sync.Mutex
	// said holds the notices and announcements of the last command, and requests its requests.
	said     string
	requests []migrate.Request
	// at runs a function when a step or an announcement with that prefix first comes.
	at map[string]func()
}

const everything = "tables: [\"public.*\"]\ndelta: {min_size: 0}\n"

func newRig(t *testing.T, setup, job string) *rig {
	t.Helper()
	source := pgtest.New(t)
	source.Exec(t, setup)
	return rigFrom(t, source, job)
}

func rigFrom(t *testing.T, source *pgtest.DB, job string) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{T: t, source: source, target: pgtest.New(t)}
	r.project = projecttest.New(t, r.target, r.files(job))
	return r
}

func (r *rig) files(job string) map[string]string {
	return map[string]string{
		"penstock.yaml":  fmt.Sprintf("connections: {erp: %q}", r.source.URL),
		"jobs/move.yaml": "kind: migration\nfrom: erp\n" + job,
	}
}

func (r *rig) command() command {
	return command{Dir: r.project.Dir, Source: r.source.URL, Target: r.target.URL}
}

func (r *rig) hear(step, line string) {
	r.mutex.Lock()
	if line != "" {
		r.said += line + "\n"
	}
	var due []func()
	maps.DeleteFunc(r.at, func(prefix string, call func()) bool {
		if strings.HasPrefix(step+line, prefix) {
			due = append(due, call)
		}
		return strings.HasPrefix(step+line, prefix)
	})
	r.mutex.Unlock()
	for _, call := range due {
		call()
	}
}

func (r *rig) with(use func(*migrate.Migration) error) error {
	r.said, r.requests = "", nil
	return r.command().run(r.Context(), func(p load.Progress) { r.hear(p.Step, p.Notice) }, func(e migrate.Event) {
		if r.hear("", e.Message); e.Request != nil {
			r.requests = append(r.requests, *e.Request)
		}
	}, use)
}

func (r *rig) do(actions ...string) {
	r.Helper()
	for _, action := range actions {
		if err := r.with(act(r.Context(), action)); err != nil {
			r.Fatalf("%s: %v\n%s", action, err, r.said)
		}
	}
}

func (r *rig) fails(action string, causes ...string) {
	r.Helper()
	r.contains(fmt.Sprint(r.with(act(r.Context(), action))), causes...)
}

func (r *rig) contains(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func (r *rig) status() (status *migrate.Status) {
	r.Helper()
	if err := r.with(func(m *migrate.Migration) (err error) {
		status, err = m.Status(r.Context())
		return err
	}); err != nil {
		r.Fatal(err)
	}
	return status
}

// same requires a query to give the same rows in both databases.
func (r *rig) same(queries ...string) {
	r.Helper()
	for _, query := range queries {
		if digest := projecttest.Digest(query); r.source.Value(r, digest) != r.target.Value(r, digest) {
			rows := "SELECT left(string_agg(r::text, E'\\n' ORDER BY r::text), 2000) FROM (" + query + ") r"
			r.Fatalf("%s differs:\n%s", query, cmp.Diff(r.source.Value(r, rows), r.target.Value(r, rows)))
		}
	}
}

// sameRows compares every table, materialized view and sequence.
func (r *rig) sameRows() {
	r.Helper()
	r.same(strings.Split(r.source.Value(r, `
		SELECT string_agg(CASE relkind WHEN 'S' THEN 'SELECT last_value, is_called FROM ' ELSE 'TABLE ONLY ' END || oid::regclass, E'\n') FROM pg_class
		WHERE relkind IN ('r', 'm', 'S') AND relispopulated AND relnamespace::regnamespace::text !~ '^(pg_|penstock|information_schema)'`), "\n")...)
}

// identical finishes the migration, and requires the same rows and schema. So the source keeps no trigger.
func (r *rig) identical() {
	r.Helper()
	r.do("final")
	r.sameRows()
	r.do("unfreeze")
	if diff := cmp.Diff(r.source.Schema(r), r.target.Schema(r)); diff != "" {
		r.Fatalf("the schemas differ:\n%s", diff)
	}
}

const shop = `
CREATE TABLE customer (id serial PRIMARY KEY, tenant int NOT NULL, email text UNIQUE, changed timestamptz NOT NULL DEFAULT now());
CREATE TABLE sale (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int REFERENCES customer ON DELETE CASCADE, amount numeric);
CREATE INDEX ON sale (customer);
CREATE TABLE visit (page text, detail json);
CREATE TABLE region (id int PRIMARY KEY, name text);
INSERT INTO customer (tenant, email) SELECT n % 2, n || '@example.com' FROM generate_series(1, 50) n;
INSERT INTO sale (customer, amount) SELECT 1 + n % 50, n FROM generate_series(1, 500) n;
INSERT INTO visit SELECT 'page ' || n % 5, '{}' FROM generate_series(1, 40) n;
INSERT INTO region VALUES (1, 'north');`

// trade changes each of the shop's tables, however often it runs.
const trade = `
INSERT INTO customer (tenant, email) VALUES (1, gen_random_uuid());
INSERT INTO sale (customer, amount) SELECT max(id), 1.0 FROM customer;
UPDATE sale SET amount = -amount * 1.0 WHERE id % 7 = 0;
UPDATE customer SET email = email || 'x', changed = now() WHERE id % 9 = 0;
DELETE FROM customer WHERE id = (SELECT min(id) FROM customer);
INSERT INTO visit VALUES ('page 1', '{}'), ('new', NULL), ('new', NULL);
DELETE FROM visit WHERE ctid = (SELECT min(ctid) FROM visit);
UPDATE region SET name = name || '.';`

const mixed = `tables: ["public.*"]
delta: {min_size: 1GB, tables: {sale: trigger, visit: trigger, customer: scan}}
`
