package load_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

// Five receipts of six lines and five of four, each line an entry of its own.
const till = `
CREATE TABLE article (id int PRIMARY KEY, class text);
CREATE TABLE line (receipt int, article int, amount numeric, voided boolean DEFAULT false);
INSERT INTO article SELECT n, 'class ' || n % 7 FROM generate_series(1, 200) n;
INSERT INTO line SELECT r, 10 * r + n, n FROM generate_series(1, 10) r, generate_series(1, CASE WHEN r <= 5 THEN 6 ELSE 4 END) n ORDER BY random();`

const tillTrade = `
INSERT INTO line SELECT r, 10 + r, 1.50 FROM generate_series(-3, 12) r;
UPDATE line SET amount = amount + 1 WHERE receipt % 3 = 0;
UPDATE line SET voided = NOT voided WHERE receipt = 4;
UPDATE line SET receipt = nullif(receipt + 1, 8) WHERE receipt IN (1, 7);
DELETE FROM line WHERE receipt = (SELECT max(receipt) FROM line);
UPDATE article SET class = class || '+' WHERE id % 11 = 0;`

func tillFiles(size string, selects files) files {
	definitions := files{}
	for name, text := range selects {
		definitions["loads/"+name+".sql"] = text
		definitions["loads/"+name+".yaml"] = "commit: package\nsemantic_group: [receipt]\npackage_size: " + size
	}
	return definitions
}

var entries = files{"entries": "SELECT article, sum(amount) AS amount, count(*) AS lines FROM line WHERE NOT voided GROUP BY 1"}

func assertPackages(t *testing.T, request load.Request, want ...int64) {
	t.Helper()
	var rows []int64
	for _, part := range request.Packages {
		rows = append(rows, part.Rows)
	}
	if !slices.Equal(rows, want) {
		t.Errorf("the packages have %v rows, want %v", rows, want)
	}
}

func assertTransactions(t *testing.T, p *project, request int, ready, processed, failed int64) {
	t.Helper()
	logged, err := monitor.Requests(t.Context(), p.Pool, monitor.Filter{Transactions: 100})
	check(t, err)
	if got := logged[len(logged)-request].Transactions; got.Ready != ready || got.Processed != processed || got.Failed != failed || int64(len(got.Listed)) != ready+processed+failed {
		t.Errorf("the transactions are %+v", got)
	}
}

func TestPackageSizeCountsTransactions(t *testing.T) {
	p := generated(t, till, tillFiles("5", entries))
	assertPackages(t, p.Expect(t, load.Full, plainly)[0], 30, 20)
	assertTransactions(t, p, 1, 0, 10, 0)
	delta := p.Change(t, "UPDATE line SET amount = amount * 2")[0]
	if assertPackages(t, delta, 30, 20); delta.Updated != 50 || delta.Mode != "script" {
		t.Errorf("the request is %+v", delta)
	}
	assertPackages(t, p.Change(t, "SELECT")[0])
	check(t, p.Generate(t, tillFiles("0", entries)))
	assertPackages(t, p.Change(t, "DELETE FROM line")[0], 50)

	_, err := load.Remove(t.Context(), p.Pool, []string{"entries"}, true)
	check(t, err)
	p.DB.AssertValue(t, "SELECT count(*) FROM penstock.unit_of_work", "0")
}

func TestPackagesAreExactForEachShapeOfSums(t *testing.T) {
	p := generated(t, till, tillFiles("3", files{
		"entries": entries["entries"],
		"joined":  "SELECT class, avg(amount), count(*) FILTER (WHERE voided) FROM article a RIGHT JOIN line l ON a.id = l.article GROUP BY 1 HAVING count(*) > 6",
		"package": "SELECT receipt % 2 AS package, sum(amount) AS place FROM line GROUP BY 1",
		"total":   "SELECT count(*), sum(amount) FROM line WHERE amount = 1.5",
	}))
	p.Expect(t, load.Full, plainly)
	for _, mode := range []string{"", "script_sync", "script_par"} {
		p.DB.Exec(t, tillTrade)
		p.Expect(t, load.Delta, load.Options{Mode: mode})
	}
	p.DB.Exec(t, tillTrade)
	for _, name := range []string{"entries", "joined", "package", "total"} {
		p.Psql(t, name, manifest.Delta)
	}
	p.AssertExact(t)
	p.DB.Exec(t, "TRUNCATE line; INSERT INTO line VALUES (1, 1, 1.5)")
	if request := p.Expect(t, load.Full, plainly)[0]; request.Reason != "public.line was truncated or altered" {
		t.Errorf("the reason is %q", request.Reason)
	}
	p.Change(t, tillTrade)
}

func TestALargeDeltaStaysInPackages(t *testing.T) {
	p := loaded(t, till, tillFiles("10000", entries))
	assertPackages(t, p.Change(t, "INSERT INTO line SELECT n, n % 3, 1 FROM generate_series(1, 25000) n")[0], 3, 3, 3)
}

func TestAFailedPackageKeepsWhatWasDoneAndCanBeCorrected(t *testing.T) {
	p := loaded(t, till, tillFiles("4", entries))
	p.DB.Exec(t, "ALTER TABLE mart.entries ADD CONSTRAINT modest CHECK (amount < 100); UPDATE line SET amount = CASE receipt WHEN 6 THEN 500 ELSE 10 END")
	for range 2 {
		p.Fails(t, plainly, "modest")
		p.DB.AssertValue(t, "SELECT count(*) FROM mart.entries WHERE amount = 10", "24")
		assertTransactions(t, p, 2, 2, 4, 4)
	}
	p.Change(t, "UPDATE line SET amount = 50 WHERE receipt IN (6, 9)")
	assertTransactions(t, p, 2, 0, 10, 0)

	p.DB.Exec(t, "UPDATE line SET amount = 500")
	p.Fails(t, plainly, "modest")
	p.DB.Exec(t, "UPDATE line SET amount = 1")
	p.Expect(t, load.Full, load.Options{Full: true})
	p.Change(t, "UPDATE line SET amount = 2")
}

func TestTotalsBetweenPackagesFailNoValidLoad(t *testing.T) {
	p := generated(t, "CREATE TABLE line (receipt int, amount int); INSERT INTO line VALUES (1, 3), (2, 1), (3, -4), (4, 2), (5, 1)",
		tillFiles("1", files{"share": "SELECT 100 / sum(amount) AS share FROM line"}))
	assertPackages(t, p.Expect(t, load.Full, plainly)[0], 1, 1, 1)
	p.DB.Exec(t, "INSERT INTO line VALUES (6, -3), (7, 5)")
	p.Psql(t, "share", manifest.Delta)
	p.AssertExact(t)

	p.DB.Exec(t, "INSERT INTO line VALUES (8, -5)")
	p.Fails(t, plainly, "division by zero")
	check(t, p.Generate(t, files{"loads/share.sql": "SELECT sum(amount) FROM line", "loads/share.yaml": ""}))
	p.Psql(t, "share", manifest.Deploy)
	p.DB.AssertValue(t, "SELECT penstock.packages_left('share')", "0")
}

func TestKillBetweenAndInsidePackages(t *testing.T) {
	p := generated(t, till, tillFiles("5", entries))
	v, between := victim{Dir: p.Dir, URL: p.DB.URL, Load: "entries", Nth: 1}, 0
	for ; wasKilled(t, v.command(t).Run()); v.Nth++ {
		p.Deploy(t)
		switch rows := p.DB.Value(t, "SELECT count(*) FROM mart.entries"); rows {
		case "0", "50":
		case "30":
			// It goes on at the second package, whatever has been written since.
			between++
			p.DB.Exec(t, "UPDATE line SET amount = amount + 1 WHERE receipt = 1")
			assertPackages(t, p.Expect(t, load.Delta, plainly)[0], 20, 6)
		default:
			t.Fatalf("a kill at step %d left %s rows", v.Nth, rows)
		}
		p.Expect(t, "", plainly)
		_, err := load.Remove(t.Context(), p.Pool, []string{"entries"}, true)
		check(t, err)
	}
	if p.AssertExact(t); between < 2 {
		t.Errorf("only %d kills fell in the second package", between)
	}
}

func TestWhatCannotCommitByPackage(t *testing.T) {
	p := generated(t, till, tillFiles("5", entries))
	p.Fails(t, load.Options{Mode: "mix_par"}, "it commits by package")
	for cause, definitions := range map[string]files{
		"needs strategy sums, and this load's is groups": tillFiles("5", files{"entries": "SELECT article, max(amount) FROM line GROUP BY 1"}),
		"has no column receipt":                          tillFiles("5", files{"entries": "SELECT count(*) FROM article"}),
		"needs a semantic_group":                         {"loads/entries.sql": entries["entries"], "loads/entries.yaml": "commit: package"},
	} {
		if err := p.Generate(t, definitions); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}
