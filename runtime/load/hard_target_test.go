package load_test

import (
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

func TestT1AwkwardNamesAndLiterals(t *testing.T) {
	long := strings.Repeat("é", 31)
	spell := strings.NewReplacer(
		"SCHEMA_", `"Odd ""Schema"`, "LEFT_", `"Odd ""Schema"."`+long+`a"`, "RIGHT_", `"Odd ""Schema"."`+long+`b"`,
		"ID_", `"Key: $$ 'x' :request"`, "VALUE_", `"`+long+`%"`, "GROUP_", "\"back\\slash\n-- step: commit.\"",
		"TEXT_", "'$$ $do$ it''s \\ :ROW_COUNT %s\n-- step: close.\n\\q\n  end' || $q$';$q$",
	).Replace
	from, name := spell(" FROM LEFT_ l JOIN RIGHT_ r USING (ID_)"), strings.Repeat("n", 62)
	p := loaded(t, spell(`CREATE SCHEMA SCHEMA_;
		CREATE TABLE LEFT_ (ID_ int PRIMARY KEY, VALUE_ numeric); CREATE TABLE RIGHT_ (ID_ int PRIMARY KEY, GROUP_ text);
		INSERT INTO LEFT_ SELECT i, i FROM generate_series(1, 50) i; INSERT INTO RIGHT_ SELECT i, i % 3 FROM generate_series(1, 50) i;
		CREATE VIEW "select" AS SELECT ID_, TEXT_ AS "from" FROM LEFT_`), files{
		"loads/" + name + "a.sql":  spell("SELECT ID_, VALUE_, GROUP_, TEXT_ AS \"select\"") + from + " -- last",
		"loads/" + name + "a.yaml": "strategy: rows\npackage_size: 5\nindexes: [[select]]",
		"loads/" + name + "b.sql":  spell("SELECT GROUP_, TEXT_ || GROUP_ AS t, sum(VALUE_) AS VALUE_") + from + " GROUP BY 1",
		"loads/" + name + "b.yaml": "strategy: sums\ntarget: '\"Mart $$\".\"It''s; here\"'",
		"loads/Größe.sql":          spell("SELECT GROUP_, max(VALUE_ || TEXT_)") + from + " GROUP BY 1",
		"loads/order.sql":          spell("SELECT ID_, TEXT_ AS t") + from + " ORDER BY 1 LIMIT 9",
		"loads/viewed.sql":         `SELECT * FROM "select"`,
	})
	change := spell(`UPDATE LEFT_ SET VALUE_ = VALUE_ + 1 WHERE ID_ < 20; UPDATE RIGHT_ SET GROUP_ = TEXT_ WHERE ID_ = 9;
		DELETE FROM LEFT_ WHERE ID_ = (SELECT min(ID_) FROM LEFT_)`)
	p.Change(t, change)
	for _, script := range []manifest.Script{manifest.Delta, manifest.Full, manifest.Verify} {
		for _, l := range p.Gen.Manifest.Loads {
			p.Psql(t, l.Name, script)
		}
		p.AssertExact(t)
		p.Change(t, change)
	}
	assertVerified(t, p)
}

// Names that are joined to make another must not run together.
func TestT1NamesThatCouldCollide(t *testing.T) {
	p := loaded(t, `CREATE SCHEMA a; CREATE SCHEMA a_b; CREATE TABLE a.b_c (id int PRIMARY KEY); CREATE TABLE a_b.c (id int PRIMARY KEY);
		CREATE TABLE a.t (id int PRIMARY KEY); CREATE TABLE a_b.t (id int PRIMARY KEY); CREATE TABLE a."T" (id int PRIMARY KEY)`, files{
		"loads/x.sql":       `SELECT id FROM a.b_c JOIN a_b.c USING (id) JOIN a.t USING (id) JOIN a_b.t u USING (id) JOIN a."T" USING (id)`,
		"loads/x_key.sql":   "SELECT id FROM a.b_c",
		"loads/x_state.sql": "SELECT id % 2 AS odd FROM a_b.c", "loads/x_unit.sql": "TABLE a.t",
		"loads/x_t.sql": "SELECT id % 2 AS odd, sum(id) FROM a.t GROUP BY 1",
	})
	p.Change(t, `INSERT INTO a.b_c VALUES (1), (2); INSERT INTO a_b.c VALUES (1), (3);
		INSERT INTO a.t VALUES (1); INSERT INTO a_b.t VALUES (1); INSERT INTO a."T" VALUES (1)`)
	p.Expect(t, load.Full, load.Options{Full: true})
}

func TestT2RebuildKeepsWhatStandsOnTheTarget(t *testing.T) {
	p := loadedShop(t, "rows")
	analyst, url := p.DB.NewRole(t)
	p.DB.Exec(t, `CREATE VIEW big AS SELECT id, quantity FROM mart.rows WHERE quantity > 9; CREATE VIEW bigger AS TABLE big;
		CREATE INDEX mine ON mart.rows (category);
		GRANT USAGE ON SCHEMA mart TO `+analyst+`; GRANT SELECT ON mart.rows, bigger TO `+analyst)
	visible := "true"
	for _, more := range []string{
		"",
		"ALTER TABLE mart.rows ENABLE ROW LEVEL SECURITY; CREATE POLICY even ON mart.rows USING (id % 2 = 0);",
		"CREATE MATERIALIZED VIEW frozen AS TABLE mart.rows;",
		"CREATE TABLE child (id int REFERENCES mart.rows (id) ON DELETE CASCADE); INSERT INTO child VALUES (100);",
	} {
		t.Log(more)
		if strings.Contains(more, "POLICY") {
			visible = "id % 2 = 0"
		}
		for _, mode := range []string{"script_sync", "script_par"} {
			p.DB.Exec(t, more+trade)
			more = ""
			p.Expect(t, load.Full, load.Options{Full: true, Mode: mode})
			p.DB.As(url).AssertEqual(t, "(SELECT count(*) FROM mart.rows)", "SELECT "+p.DB.Value(t, "SELECT count(*) FROM sale WHERE "+visible))
			p.DB.As(url).AssertEqual(t, "(SELECT sum(quantity) FROM bigger)", "SELECT "+p.DB.Value(t, "SELECT sum(quantity) FROM sale WHERE quantity > 9"))
			p.Change(t, trade)
		}
	}
	p.DB.Exec(t, "REFRESH MATERIALIZED VIEW frozen")
	p.DB.AssertEqual(t, "frozen", shopLoads["rows"])
	p.DB.AssertValue(t, "SELECT count(*) FROM child", "1")
	p.DB.AssertValue(t, "to_regclass('mart.mine')", "mart.mine")
	if _, err := p.Pool.Exec(t.Context(), "INSERT INTO child VALUES (-1)"); err == nil {
		t.Error("the foreign key is gone")
	}
}

func TestT3TwoTargetsUnderOneView(t *testing.T) {
	p := loadedShop(t, "rows", "sums")
	const both = "SELECT r.id, s.sales FROM mart.rows r JOIN mart.sums s USING (category)"
	p.DB.Exec(t, "CREATE VIEW together AS "+both)
	for range 4 {
		p.DB.Exec(t, trade)
		var finishes []func() error
		for _, name := range []string{"rows", "sums"} {
			finishes = append(finishes, startUntil(t, p, load.Options{Full: true, Loads: []string{name}}, "activate"))
		}
		other := make(chan error)
		go func() { other <- finishes[0]() }()
		check(t, finishes[1]())
		check(t, <-other)
		p.AssertExact(t)
		p.DB.AssertEqual(t, "together", both)
	}
}
