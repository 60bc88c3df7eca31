package load_test

import (
	osexec "os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

const viewAndFunction = `CREATE VIEW large AS SELECT id, quantity FROM sale WHERE quantity > 3;
	CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 * 2;`

func TestAStaleAssumptionStopsUntilGenerateAndDeploy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cause, query, change string }{
		{"unique key", shopLoads["rows"], "ALTER TABLE product DROP CONSTRAINT product_pkey; INSERT INTO product VALUES (1, 'again')"},
		{"NOT NULL on public.product.category", "SELECT category, count(*) FROM product GROUP BY 1",
			"ALTER TABLE product ALTER category DROP NOT NULL; INSERT INTO product VALUES (20)"},
		{"view public.large has changed", "TABLE large", "CREATE OR REPLACE VIEW large AS SELECT id, quantity FROM sale WHERE quantity > 4"},
		{"is not IMMUTABLE", "SELECT id, twice(quantity) FROM sale", "ALTER FUNCTION twice STABLE"},
		{"* stands for other columns", "SELECT * FROM sale", "ALTER TABLE sale ADD extra int DEFAULT 1"},
		{"stands for other columns of public.sale", "SELECT * FROM sale ORDER BY id LIMIT 9", "ALTER TABLE sale ADD extra int DEFAULT 1"},
		{"its children", "SELECT id, quantity FROM sale", "CREATE TABLE more () INHERITS (sale); INSERT INTO more VALUES (50, 1, 1)"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			p := loaded(t, shopSetup+viewAndFunction, files{"loads/t.sql": c.query})
			p.DB.Exec(t, trade+c.change)
			p.Stops(t, plainly, c.cause)
			if output, err := p.DB.Psql(t, "--file", p.Script("t", manifest.Delta)); err == nil || !strings.Contains(output, c.cause) {
				t.Fatalf("delta.sql ended with %v:\n%s", err, output)
			}
			check(t, p.Generate(t, nil))
			assertDeployed(t, p, load.Rebuilt)
			p.AssertExact(t)
			p.Change(t, trade)
		})
	}
}

func TestWhatChangesAResultWithoutAWriteCausesARebuild(t *testing.T) {
	p := loaded(t, shopSetup+viewAndFunction+"CREATE TYPE size AS ENUM ('s', 'l'); ALTER TABLE sale ADD size size DEFAULT 's'", files{
		"loads/t.sql": "SELECT id, twice(quantity), size::text FROM sale",
	})
	for _, sql := range []string{
		"CREATE OR REPLACE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 * 3",
		"ALTER TYPE size RENAME VALUE 's' TO 'small'",
	} {
		p.DB.Exec(t, sql)
		p.Expect(t, "", plainly)
		p.Change(t, trade)
	}
}

func TestRowSecurityRaisesRatherThanFilters(t *testing.T) {
	p := loadedShop(t)
	p.DB.Exec(t, trade+"ALTER TABLE sale ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY few ON sale USING (id < 9)")
	p.Stops(t, plainly, "row-level security")
	p.Stops(t, load.Options{Full: true}, "row-level security")
	p.DB.Exec(t, "ALTER TABLE sale NO FORCE ROW LEVEL SECURITY")
	p.Expect(t, "", plainly)
}

func TestTheDatabasesOwnSettingsChangeNothing(t *testing.T) {
	p := generated(t, `CREATE TABLE t (id int PRIMARY KEY, at timestamptz, span interval, f float8, b bytea, tags text[]);
		INSERT INTO t VALUES (1, '2020-03-04 23:30Z', '-1 day 2 hours', 0.1::float8 + 0.2, 'a', '{NULL}')`, files{
		"loads/keyed.sql":   `SELECT id, at::date AS day, (at, span, f, b, tags, 'a\b'::text)::text AS spelled FROM t`,
		"loads/grouped.sql": "SELECT at, span, f, b, tags, count(*) FROM t GROUP BY 1, 2, 3, 4, 5",
	})
	p.Connect(t, p.DB.URL+"&TimeZone=Asia/Tokyo&DateStyle=SQL,DMY&IntervalStyle=sql_standard&extra_float_digits=-3&bytea_output=escape"+
		"&default_transaction_isolation=serializable&search_path=pg_catalog&quote_all_identifiers=on&standard_conforming_strings=off&array_nulls=off", 4)
	p.Expect(t, load.Full, plainly)
	p.Change(t, "UPDATE t SET at = at + '1 day', id = 2")
	assertVerified(t, p)
}

func TestAPublicationOfAllTablesRefusesNoWrite(t *testing.T) {
	p := loadedShop(t)
	p.DB.As(p.DB.AdminURL).Exec(t, "CREATE PUBLICATION everything FOR ALL TABLES")
	p.Change(t, trade)
	p.DB.Exec(t, trade)
	p.Expect(t, load.Full, load.Options{Full: true})
	p.Change(t, trade)
}

func TestARestoredDumpGoesOnExactly(t *testing.T) {
	definitions := chainFiles()
	definitions["loads/viewed.sql"] = "SELECT id, twice(quantity) FROM large"
	definitions["loads/scanned.sql"], definitions["loads/scanned.yaml"] = "TABLE sale", "capture: scan"
	p := loaded(t, shopSetup+viewAndFunction, definitions)
	p.DB.Exec(t, trade)
	pgDump, err := localpg.Binary("pg_dump")
	check(t, err)
	dump := filepath.Join(t.TempDir(), "dump.sql")
	if output, err := osexec.CommandContext(t.Context(), pgDump, "--no-owner", "--file", dump, p.DB.URL).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	p.DB = pgtest.New(t)
	if output, err := p.DB.Psql(t, "--set=ON_ERROR_STOP=on", "--quiet", "--file", dump); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	p.Connect(t, p.DB.URL, 8)
	p.DB.Exec(t, trade)
	p.Expect(t, load.Full, plainly)
	p.Change(t, trade)
}

func TestAFunctionMayTakeATypeOfTheSearchPath(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, `CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE day (id int PRIMARY KEY, felt mood[]); INSERT INTO day VALUES (1, '{glad}');
		CREATE FUNCTION moods(mood[], int) RETURNS int IMMUTABLE RETURN cardinality($1) * $2`)
	p := projecttest.New(t, db, map[string]string{"loads/days.sql": "SELECT id, moods(felt, 2) FROM day"})
	p.Expect(t, load.Full, load.Options{})
	p.Change(t, "UPDATE day SET felt = '{}'")
}
