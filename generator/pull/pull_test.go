package pull_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/penstock-sql/penstock/generator/pull"
	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// pulled also proves that the result loads into an empty database.
func pulled(t *testing.T, db *pgtest.DB, schemas pull.Schemas) *pull.Result {
	t.Helper()
	program, err := localpg.Binary("pg_dump")
	if err != nil {
		t.Fatal(err)
	}
	result, err := pull.Schema(t.Context(), pull.Database{Conn: db.Connect(t), Dump: func(ctx context.Context, args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, program, append(args, db.URL)...)
	}}, schemas)
	if err != nil {
		t.Fatal(err)
	}
	empty := pgtest.New(t)
	if err := localpg.LoadSchema(t.Context(), empty.As(empty.AdminURL).Connect(t), result.SQL); err != nil {
		t.Fatalf("%v\nin:\n%s", err, result.SQL)
	}
	return result
}

func TestWhatIsDeployedLeavesNoTrace(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, `
		CREATE TABLE sale (id serial PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE sale_rest PARTITION OF sale DEFAULT;
		CREATE TRIGGER own BEFORE UPDATE ON sale FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()`)
	before := pulled(t, db, pull.Schemas{})
	if !strings.Contains(before.SQL, "CREATE TRIGGER own") {
		t.Errorf("the user's trigger is missing from:\n%s", before.SQL)
	}
	db.Exec(t, `
		CREATE SCHEMA penstock;
		CREATE SCHEMA mart;
		CREATE TABLE mart."Sales *.""x" (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE mart.rest PARTITION OF mart."Sales *.""x" DEFAULT;
		CREATE TABLE penstock.load AS SELECT 'mart."Sales *.""x"'::regclass AS target_table;
		CREATE FUNCTION penstock.capture() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER capture AFTER INSERT ON sale FOR EACH ROW EXECUTE FUNCTION penstock.capture();
		ALTER TABLE sale_rest ENABLE ALWAYS TRIGGER capture;
		CREATE VIEW report AS TABLE mart."Sales *.""x";
		CREATE MATERIALIZED VIEW summary AS TABLE report;
		CREATE VIEW loads AS TABLE penstock.load;
		CREATE FUNCTION reported() RETURNS SETOF report LANGUAGE sql AS 'TABLE report';
		ALTER TABLE sale ADD FOREIGN KEY (id) REFERENCES mart."Sales *.""x"`)
	want := &pull.Result{SQL: before.SQL, Omitted: []string{"public.loads", "public.report", "public.summary"}}
	if diff := cmp.Diff(want, pulled(t, db, pull.Schemas{})); diff != "" {
		t.Error(diff)
	}
}

func TestSchemasAreChosen(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, `CREATE EXTENSION citext; CREATE TABLE one (name citext); CREATE SCHEMA hr CREATE TABLE salary ()`)
	for _, schemas := range []pull.Schemas{{Include: []string{"public"}}, {Exclude: []string{"h*"}}} {
		if sql := pulled(t, db, schemas).SQL; !strings.Contains(sql, "public.one") || strings.Contains(sql, "salary") {
			t.Errorf("%v gave:\n%s", schemas, sql)
		}
	}
}

func TestAUserMappingsPasswordIsLeftOut(t *testing.T) {
	db := pgtest.New(t)
	admin := db.As(db.AdminURL)
	admin.Exec(t, `
		CREATE FOREIGN DATA WRAPPER inert;
		CREATE SERVER erp FOREIGN DATA WRAPPER inert;
		CREATE USER MAPPING FOR PUBLIC SERVER erp OPTIONS (password 's3cret');
		CREATE FOREIGN TABLE far (id int) SERVER erp`)
	if sql := pulled(t, admin, pull.Schemas{}).SQL; !strings.Contains(sql, "public.far") || strings.Contains(sql, "s3cret") {
		t.Errorf("got:\n%s", sql)
	}
}

func TestPagila(t *testing.T) {
	if sql := pulled(t, pgtest.Pagila(t), pull.Schemas{}).SQL; !strings.Contains(sql, "CREATE VIEW public.film_list") {
		t.Errorf("got:\n%s", sql)
	}
}
