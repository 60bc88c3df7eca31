package deployplan_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/deployplan"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func plan(t *testing.T, p *projecttest.Project, options load.Options) *deployplan.Plan {
	t.Helper()
	made, err := deployplan.Make(t.Context(), p.Pool, p.Gen, options)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestTheScriptForADBAIsEnough(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, `CREATE SCHEMA "Src"; CREATE TABLE "Src".sale (id int PRIMARY KEY); INSERT INTO "Src".sale VALUES (1)`)
	db.As(db.AdminURL).Exec(t, "CREATE SCHEMA mart")
	reader := db.Name + "_reader"
	p := projecttest.New(t, db, map[string]string{
		"penstock.yaml":   "environments: {prod: {database: unused, grants: {select: [" + reader + ", public]}}}",
		"loads/sales.sql": `TABLE "Src".sale`,
	})
	_, url := db.NewRole(t)
	p.Connect(t, url, 8)
	options := load.Options{Environment: "prod"}
	db.As(db.AdminURL).Exec(t, plan(t, p, options).Script())
	if script := plan(t, p, options).Script(); script != "" {
		t.Fatalf("still missing:\n%s", script)
	}
	p.Run(t, options)
	db.As(db.AdminURL).AssertValue(t, "has_table_privilege('"+reader+"', 'mart.sales', 'SELECT')", "true")
	if text := plan(t, p, options).Text(false); text != "sales: unchanged\n" {
		t.Errorf("after the run, the plan is:\n%s", text)
	}
}

func TestLocksOnAConnectionAndOnAReleasedSource(t *testing.T) {
	const tables = "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);"
	db, erp := pgtest.New(t), pgtest.New(t)
	erp.Exec(t, tables)
	p := projecttest.New(t, db, map[string]string{
		"penstock.yaml": `connections: {erp: "` + erp.URL + `"}`, "loads/t.sql": "TABLE a", "loads/t.yaml": "source: erp",
	})
	options := load.Options{Connections: map[string]*pgxpool.Pool{"erp": erp.Pool(t)}}
	p.Run(t, options)
	if err := p.Generate(t, map[string]string{"loads/t.sql": "TABLE b"}); err != nil {
		t.Fatal(err)
	}
	text := plan(t, p, options).Text(false)
	for _, want := range []string{"put triggers on public.b (on connection erp)", "ACCESS EXCLUSIVE on public.a; blocks reads and writes"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
