package differential

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/generator"
	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// testCase is a load, and what is expected of it.
type testCase struct {
	name, sql string
	// setup creates what only this load reads.
	setup       []string
	packageSize int
	// strategies lists those that pass; keyed asks that a key be inferred.
	strategies []manifest.Strategy
	keyed      bool
}

// outcome is what became of a case. fault is empty if it passed.
type outcome struct {
	generator.Report
	// fault says what kind of thing went wrong, so that shrinking keeps to it.
	fault, detail string
}

// game plays a history against many loads in one database.
type game struct {
	t        *testing.T
	db       *pgtest.DB
	oracle   *pgx.Conn
	project  *projecttest.Project
	outcomes map[string]*outcome
	// alive holds the cases that have not failed.
	alive []testCase
	// mayRebuild is set where the next run need not be a delta.
	mayRebuild bool
	archived   []string
}

func play(t *testing.T, h history, cases []testCase) map[string]*outcome {
	t.Helper()
	g := &game{t: t, db: pgtest.New(t), outcomes: map[string]*outcome{}, alive: cases, mayRebuild: true, archived: h.archived}
	g.db.Exec(t, strings.Join(h.ddl, ";\n"))
	g.oracle = g.connect("SET jit = off; SET TimeZone = 'UTC'")
	defer g.oracle.Close(t.Context())
	for _, c := range cases {
		g.outcomes[c.name] = &outcome{}
		if _, err := g.oracle.Exec(t.Context(), strings.Join(append(slices.Clip(c.setup), "EXPLAIN "+c.sql), ";\n")); err != nil {
			g.fail(c.name, invalid, err.Error())
		}
	}
	if g.generate(); len(g.alive) == 0 {
		return g.outcomes
	}
	defer g.project.Pool.Close()
	var conns [writers]*pgx.Conn
	for i := range conns {
		// Nothing else runs, so a lock that is not free at once never will be.
		conns[i] = g.connect("SET lock_timeout = 1")
		defer conns[i].Close(t.Context())
	}
	for _, s := range h.steps {
		if s.mode == "" {
			g.write(conns[s.writer], s.sql)
		} else if len(g.alive) > 0 {
			g.moveRows(archive.Move)
			g.run(s.mode)
			g.moveRows(archive.Restore)
			g.compare()
		}
	}
	return g.outcomes
}

// invalid is the fault of a SELECT that PostgreSQL itself refuses.
const invalid = "PostgreSQL refuses the SELECT"

func (g *game) connect(settings string) *pgx.Conn {
	conn := g.db.Connect(g.t)
	if _, err := conn.Exec(g.t.Context(), settings); err != nil {
		g.t.Fatal(err)
	}
	return conn
}

func (g *game) fail(name, fault, detail string) {
	g.outcomes[name].fault, g.outcomes[name].detail = fault, detail
	g.alive = keep(g.alive, func(c testCase) bool { return c.name != name })
}

func (g *game) tryGenerate(cases ...testCase) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	files := map[string]string{"penstock.yaml": "schema: dw\n"}
	for _, c := range cases {
		if files["loads/"+c.name+".sql"] = c.sql; c.packageSize > 0 {
			files["loads/"+c.name+".yaml"] = fmt.Sprintln("package_size:", c.packageSize)
		}
		if g.archived != nil {
			files["loads/"+c.name+".yaml"] += "extract_from: active_and_archive"
		}
	}
	for i, table := range g.archived {
		files[fmt.Sprint("jobs/cold_", i, ".yaml")] = fmt.Sprintf("kind: archive\ntable: '%s'\nto: cold\nfile_size: 1kB\nwhere: (ctid::text::point)[1]::int %% 3 > 0", table)
	}
	g.project.Dir = g.t.TempDir()
	return g.project.Generate(g.t, files)
}

func (g *game) generate() {
	g.project = projecttest.New(g.t, g.db, map[string]string{"penstock.yaml": "schema: dw\n", "loads/none.sql": "SELECT 1"})
	if len(g.alive) > 0 && g.tryGenerate(g.alive...) != nil {
		for _, c := range g.alive {
			if err := g.tryGenerate(c); err != nil {
				g.fail(c.name, "generate fails", err.Error())
			}
		}
		if err := g.tryGenerate(g.alive...); err != nil && len(g.alive) > 0 {
			g.t.Fatal(err)
		}
	}
	for _, c := range g.alive {
		report := g.project.Result.Loads[slices.IndexFunc(g.project.Result.Loads, func(r generator.Report) bool { return r.Name == c.name })]
		switch g.outcomes[c.name].Report = report; {
		case !slices.Contains(c.strategies, report.Strategy), strings.Contains(report.Reason, "PostgreSQL refuses"):
			g.fail(c.name, "strategy "+string(report.Strategy), fmt.Sprintf("want %v, but %s", c.strategies, report.Reason))
		case c.keyed && len(report.Key) == 0:
			g.fail(c.name, "no key", "")
		}
	}
}

// write lets a statement fail on a duplicate or on another writer's lock, as an
// application's might, and keeps its transaction going.
func (g *game) write(conn *pgx.Conn, sql string) {
	verb, _, _ := strings.Cut(sql, " ")
	guarded := conn.PgConn().TxStatus() == 'T' && !slices.Contains([]string{"BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "INSERT"}, verb)
	if guarded {
		sql = "SAVEPOINT guard; " + sql + "; RELEASE guard"
	}
	g.mayRebuild = g.mayRebuild || verb == "TRUNCATE"
	_, err := conn.Exec(g.t.Context(), sql)
	// The last three are of savepoints and failed transactions.
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && slices.Contains([]string{"23505", "55P03", "25P01", "25P02", "3B001"}, refusal.Code) {
		if err = nil; guarded {
			_, err = conn.Exec(g.t.Context(), "ROLLBACK TO guard")
		}
	}
	if err != nil {
		g.t.Fatalf("%v\nin: %s", err, sql)
	}
}

// moveRows archives before a run and restores after it, so that the SELECT stays the oracle.
func (g *game) moveRows(kind load.Kind) {
	for i := range g.archived {
		if _, err := archive.Run(g.t.Context(), g.project.Pool, g.project.Gen, fmt.Sprint("cold_", i), archive.Options{Kind: kind, Dir: g.project.Dir}); err != nil {
			g.t.Fatal(err)
		}
	}
}

func (g *game) run(mode string) {
	var requests []load.Request
	if mode == byPsql && g.archived != nil {
		mode = ""
	}
	if mode == byPsql {
		requests = each(g.alive, g.runPsql)
	} else {
		names := each(g.alive, func(c testCase) string { return c.name })
		var err error
		if requests, err = load.Run(g.t.Context(), g.project.Pool, g.project.Gen, load.Options{Loads: names, Mode: mode, Workers: *workers, Archives: archive.Reader(g.project.Dir)}); requests == nil {
			g.t.Fatal(err)
		}
	}
	for _, r := range requests {
		if r.State != load.Done {
			g.fail(r.Name, "the request fails", r.Error)
		} else if r.Kind != load.Delta && !g.mayRebuild {
			g.fail(r.Name, "the delta became a rebuild", r.Reason)
		}
	}
	g.mayRebuild = false
}

func (g *game) runPsql(c testCase) load.Request {
	request := load.Request{Name: c.name}
	output, err := g.db.Psql(g.t, "-f", filepath.Join(g.project.Dir, "gen", c.name, string(manifest.Delta)))
	if err == nil {
		err = g.oracle.QueryRow(g.t.Context(), "SELECT kind, state FROM penstock.request WHERE load = $1 ORDER BY id DESC LIMIT 1", c.name).
			Scan(&request.Kind, &request.State)
	}
	request.Error = fmt.Sprintln(err, output)
	return request
}

func (g *game) compare() {
	for _, c := range g.alive {
		rows, _ := g.oracle.Query(g.t.Context(), fmt.Sprintf(`
			SELECT format('%%s %%s', sum(copies), line) FROM (
			  SELECT ROW(r.*)::text, 1 FROM dw.%s AS r
			  UNION ALL SELECT ROW(r.*)::text, -1 FROM (%s) AS r) AS both_sides (line, copies)
			GROUP BY line HAVING sum(copies) <> 0 ORDER BY line LIMIT 10`, c.name, c.sql+"\n"), pgx.QueryExecModeExec)
		if lines, err := pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
			g.fail(c.name, invalid, err.Error())
		} else if len(lines) > 0 {
			g.fail(c.name, "the target differs", "copies too many:\n"+strings.Join(lines, "\n"))
		}
	}
}
