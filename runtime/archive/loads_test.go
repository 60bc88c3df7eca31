package archive_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

var reports = map[string]string{
	"fact":     "SELECT s.id, s.amount, p.category FROM sale s LEFT JOIN product p ON p.id = s.product",
	"sums":     "SELECT category, sum(amount), count(*) FROM sale JOIN product p ON p.id = product GROUP BY 1",
	"packaged": "SELECT product, sum(amount) FROM sale GROUP BY 1 ---commit: package\nsemantic_group: [receipt]\npackage_size: 100",
	"receipts": "SELECT receipt, max(amount), count(*) FROM sale GROUP BY 1",
	"lookup":   "SELECT p.id, (SELECT max(s.id) FROM sale s WHERE s.id < 100 * p.id) FROM product p",
	"grouped":  "SELECT id, receipt, sum(amount) OVER (PARTITION BY receipt) FROM sale ---semantic_group: [receipt]\npackage_size: 100",
	"counted":  "SELECT count(*) FROM sale",
	"walked":   "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i * 2 FROM n WHERE i < 2000) SELECT i, sale.note FROM n JOIN sale ON id = i",
	"scanned":  "SELECT id, note FROM sale ---capture: scan",
}

func TestALoadSeesOneTable(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, reading("active_and_archive", reports))
	for name, want := range map[string]manifest.Strategy{"fact": manifest.Rows, "sums": manifest.Sums, "receipts": manifest.Groups, "walked": manifest.Compare} {
		r.AssertStrategy(t, name, want)
	}
	r.expect(t, load.Full, load.Options{})
	unchanged := func(o archive.Options) {
		t.Helper()
		if r.do(t, o); r.expect(t, load.Delta, load.Options{}) != 0 {
			t.Errorf("%s changed a target", o.Kind)
		}
	}
	unchanged(moving)
	for i, mode := range []string{"script_sync", "script", "script_par"} {
		r.both(t, "UPDATE sale SET amount = amount + 1 WHERE id IN (1210, 1999); INSERT INTO sale VALUES (3000 + "+"012"[i:i+1]+", '2020-01-01', 1, 1, 9)")
		r.expect(t, load.Delta, load.Options{Mode: mode})
		r.DB.Exec(t, "UPDATE product SET category = category || 'x' WHERE id < 4")
		r.do(t, moving)
		r.expect(t, load.Delta, load.Options{Mode: mode})
		r.expect(t, load.Full, load.Options{Mode: mode, Full: true})
	}
	r.expect(t, load.Full, load.Options{Loads: []string{"fact"}, Mode: "par_source", Full: true})

	r.DB.Exec(t, "DELETE FROM mart.fact WHERE id = 1")
	verifications, err := load.Verify(t.Context(), r.Pool, r.Gen, r.options(load.Options{}))
	check(t, err)
	for _, v := range verifications {
		if v.Error != "" || v.Equal != (v.Name != "fact") || v.Missing > 1 {
			t.Errorf("verify says %+v", v)
		}
	}
	r.expect(t, load.Full, load.Options{Loads: []string{"fact"}, Full: true})
	unchanged(archive.Options{Kind: archive.Restore, Where: "product = 1"})
	unchanged(restoring)
	if output, err := r.DB.Psql(t, "--file", r.Script("packaged", manifest.Delta)); err == nil || !strings.Contains(output, "reads an archive, so psql cannot run it") {
		t.Errorf("psql said %s", output)
	}
}

func TestAFirstLoadWithNoConnectionToSpare(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, reading("active_and_archive", map[string]string{"fact": reports["fact"], "packaged": reports["packaged"]}))
	r.do(t, moving)
	r.Connect(t, r.DB.URL, 2)
	r.expect(t, load.Full, load.Options{Mode: "script_par"})
}

func TestTheArchiveAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, reading("archive", map[string]string{"fact": reports["fact"], "sums": reports["sums"]}))
	r.DB.Exec(t, "DELETE FROM whole.sale WHERE day >= '2020-05-01'")
	r.do(t, moving)
	r.expect(t, load.Full, load.Options{})
	r.expect(t, load.Full, load.Options{})
	for _, mode := range []string{"no_data", "no_data_no_i"} {
		r.Fails(t, r.options(load.Options{Mode: mode}), "it reads only an archive")
	}
	refused(t, r.Generate(t, reading("archive", map[string]string{"other": "TABLE product"})), "no table that this load reads has an archive job")
}

func TestAMissingOrDamagedFileStopsTheLoad(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, reading("active_and_archive", map[string]string{"fact": reports["fact"]}))
	r.do(t, moving)
	r.expect(t, load.Full, load.Options{})
	path := r.fileOf(t, 600)
	content, err := os.ReadFile(path)
	check(t, err)
	r.DB.Exec(t, "UPDATE product SET category = 'new'")
	stops := func(cause string) {
		for _, o := range []load.Options{{}, {Full: true}, {Full: true, Mode: "script_sync"}} {
			r.Stops(t, r.options(o), filepath.Base(path)+cause)
		}
		r.stops(t, archive.Options{Kind: archive.Restore, Where: "false"}, filepath.Base(path)+cause)
	}
	check(t, os.Remove(path))
	stops(" is missing")
	damaged := slices.Clone(content)
	damaged[len(damaged)/2] ^= 1
	check(t, os.WriteFile(path, damaged, 0o600))
	stops(" is damaged")
	check(t, os.WriteFile(path, content, 0o600))
	r.expect(t, load.Delta, load.Options{})
}

// A file that is read while it is hidden fails the load.
func TestOnlyTheFilesThatCanMatterAreRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, reading("active_and_archive", map[string]string{
		"fact": reports["fact"], "sums": reports["sums"], "receipts": reports["receipts"],
		"recent": "SELECT id FROM sale WHERE '2020-04-01' <= day AND note <> ''",
		"listed": "SELECT a.id FROM sale a, sale b WHERE a.id IN (900, 1100) AND b.id BETWEEN 1000 AND 1001",
	}))
	r.do(t, moving)
	if columns := r.Load(t, "sums").Archives[0].Columns; !slices.Equal(columns, []string{"product", "amount"}) {
		t.Errorf("it reads %v", columns)
	}
	show := hide(t, r.fileOf(t, 1))
	r.expect(t, load.Full, load.Options{Loads: []string{"recent", "listed"}})
	show()
	r.expect(t, "", load.Options{})

	show = hide(t, r.files(t)...)
	r.both(t, "UPDATE sale SET amount = 0 WHERE id = 1999; INSERT INTO sale VALUES (5000, '2021-01-01', 5000, 1, 1)")
	r.expect(t, load.Delta, load.Options{Loads: []string{"fact", "sums", "receipts", "recent"}})
	show()
	// This receipt is partly in the table, and partly in the last file.
	hide(t, r.fileOf(t, 1))
	r.both(t, "UPDATE sale SET amount = 0 WHERE id = 1210")
	r.expect(t, load.Delta, load.Options{})
}

func TestAKeyThatIsUsedAgainStopsTheLoad(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, reading("active_and_archive", map[string]string{"fact": "SELECT id, amount FROM sale WHERE amount <> 0"}))
	r.do(t, moving)
	r.expect(t, load.Full, load.Options{})
	r.DB.Exec(t, "INSERT INTO sale VALUES (5, '2020-01-01', 1, 1, 0)")
	for range 2 {
		for _, full := range []bool{false, true} {
			r.Stops(t, r.options(load.Options{Full: full}), "public.sale and its archive together hold (id) = (5) twice")
		}
		r.do(t, moving)
	}
	r.do(t, archive.Options{Kind: archive.Restore, Where: "amount = 0"})
	r.DB.Exec(t, "DELETE FROM sale WHERE id = 5")
	r.expect(t, "", load.Options{})
}

func TestFilesOutliveChangesToTheTable(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, allSales)
	r.do(t, moving)
	for _, change := range []string{
		"ALTER TABLE sale ADD plain text",
		`ALTER TABLE sale ADD tags text[] NOT NULL DEFAULT '{"a\\b", c}', ADD since timestamptz DEFAULT '2001-02-03 04:05+06'`,
		"VACUUM FULL",
		"ALTER TABLE sale ADD later int; ALTER TABLE sale ALTER later SET DEFAULT 9",
		"ALTER TABLE sale ADD widened int DEFAULT 5; ALTER TABLE sale ALTER widened TYPE bigint",
		"ALTER TABLE sale RENAME note TO remark",
		"ALTER TABLE sale ALTER id TYPE bigint, ALTER amount TYPE numeric(20, 1), ALTER day TYPE timestamptz, ALTER product TYPE text",
		"ALTER TABLE sale DROP remark; ALTER TABLE sale ADD remark int",
	} {
		if strings.HasPrefix(change, "VACUUM") {
			r.DB.Exec(t, change)
		} else {
			r.both(t, "SET TimeZone = 'UTC'; "+change)
			r.stops(t, moving, "run `penstock generate`")
		}
		check(t, r.Generate(t, nil))
		_, err := load.Deploy(t.Context(), r.Pool, r.Gen, r.options(load.Options{}))
		check(t, err)
		r.expect(t, load.Full, load.Options{Full: true})
		r.do(t, archive.Options{Kind: archive.Restore, Where: "id < 20"})
		r.do(t, moving)
	}

	r.both(t, "ALTER TABLE sale ADD twice bigint GENERATED ALWAYS AS (id * 2) STORED")
	check(t, r.Generate(t, nil))
	if deployments, _ := load.Deploy(t.Context(), r.Pool, r.Gen, r.options(load.Options{})); !strings.Contains(deployments[0].Request.Error, "is older than column twice") {
		t.Errorf("got %+v", deployments[0].Request)
	}
	r.do(t, restoring)
	r.DB.AssertEqual(t, "sale", "TABLE whole.sale")
}

func TestATypeThatWouldChangeAValueStopsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "CREATE TABLE sale (at timestamptz, paid bool, code char(5), note text); INSERT INTO sale VALUES (now(), true, 'ab', 'too long')", "table: sale\nwhere: true", allSales)
	r.do(t, moving)
	for _, c := range []struct{ column, was, now, cause string }{
		{"at", "timestamptz", "timestamp", "cannot turn into"}, {"paid", "bool", "text", "cannot turn into"},
		{"code", "char(5)", "text", "cannot turn into"}, {"note", "text", "varchar(5)", "too long for type"},
	} {
		r.DB.Exec(t, "ALTER TABLE sale ALTER "+c.column+" TYPE "+c.now)
		check(t, r.Generate(t, nil))
		r.stops(t, restoring, c.cause)
		_, _ = load.Deploy(t.Context(), r.Pool, r.Gen, r.options(load.Options{})) // its rebuild fails as the run does
		r.Fails(t, r.options(load.Options{}), c.cause)
		r.DB.Exec(t, "ALTER TABLE sale ALTER "+c.column+" TYPE "+c.was+" USING NULL")
	}
}

func TestARestoreLeavesFilesToARequestThatHasBegun(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, allSales)
	r.do(t, moving)
	restored := make(chan error, 1)
	r.expect(t, load.Full, load.Options{Observe: func(progress load.Progress) {
		if progress.Step == "archive" {
			go func() {
				_, err := r.try(t, restoring)
				restored <- err
			}()
			r.DB.WaitFor(t, "EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = 'penstock.archive_reader'::regclass)")
		}
	}})
	if check(t, <-restored); r.expect(t, load.Delta, load.Options{}) != 0 || r.files(t) != nil {
		t.Errorf("the target changed, or %v are left", r.files(t))
	}
}
