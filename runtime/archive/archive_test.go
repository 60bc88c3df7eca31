package archive_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

var allSales = reading("active_and_archive", map[string]string{"sales": "SELECT * FROM sale"})

func TestRowsLeaveInFilesOfASizeAndComeBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, nil)
	if request := r.do(t, moving); request.Deleted != 1209 || len(request.Packages) != len(r.files(t)) || len(request.Packages) < 4 {
		t.Fatalf("%+v left %v", request, r.files(t))
	}
	for _, path := range r.files(t) {
		if info, err := os.Stat(path); err != nil || info.Size() > 16<<10 {
			t.Errorf("%s is too large: %v", path, err)
		}
	}
	r.DB.AssertEqual(t, "sale", "SELECT * FROM whole.sale WHERE day >= '2020-05-01'")
	if again := r.do(t, moving); len(again.Packages) > 0 {
		t.Errorf("a second run did %+v", again)
	}

	// The condition reads the table that it fills.
	some := archive.Options{Kind: archive.Restore, Where: "sale.product = 3 AND id NOT IN (SELECT id FROM sale) -- comment"}
	if request := r.do(t, some); request.Inserted != 121 {
		t.Errorf("it logged %+v", request)
	}
	r.DB.AssertEqual(t, "sale", "SELECT * FROM whole.sale WHERE day >= '2020-05-01' OR product = 3")
	r.stops(t, archive.Options{Kind: archive.Restore, Where: "true); DROP TABLE product; --"}, "syntax error")
	r.do(t, restoring)
	r.DB.AssertEqual(t, "sale", "TABLE whole.sale")
	if left := r.files(t); left != nil {
		t.Errorf("%v are left", left)
	}
}

func TestPartitionsAndOlderThan(t *testing.T) {
	t.Parallel()
	r := newRig(t, `CREATE TABLE "Ev/ents" (id int GENERATED ALWAYS AS IDENTITY, at timestamptz, ":where" text, twice int GENERATED ALWAYS AS (id * 2) STORED) PARTITION BY RANGE (at);
		CREATE TABLE past PARTITION OF "Ev/ents" FOR VALUES FROM (MINVALUE) TO ('2001-01-01'); CREATE TABLE rest PARTITION OF "Ev/ents" DEFAULT;
		INSERT INTO "Ev/ents" (at, ":where") VALUES ('2000-01-01', ':leaf'), ('2002-01-01', 'b'), (now(), 'c'), (NULL, 'd'), ('2000-01-01', 'stay');
		CREATE TABLE before AS TABLE "Ev/ents"`, `table: '"Ev/ents"'`+"\nolder_than: {column: at, age: 24 months}\nwhere: '\":where\" <> ''stay'' OR '':leaf'' = '''''", nil)
	r.do(t, moving)
	r.DB.AssertEqual(t, `"Ev/ents"`, "SELECT * FROM before WHERE id > 2")
	r.do(t, restoring)
	r.DB.AssertEqual(t, `"Ev/ents"`, "TABLE before")
}

func TestAForeignKeyStopsItFirst(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"NO ACTION", "CASCADE", "SET NULL"} {
		r := newRig(t, shop+"CREATE TABLE refund (sale int REFERENCES sale ON DELETE "+action+"); INSERT INTO refund VALUES (1200), (1500)", oldSales, nil)
		r.stops(t, moving, "foreign key refund_sale_fkey of refund refers to 1 of the rows to archive, such as (id) = (1200)")
		r.DB.AssertEqual(t, "sale", "TABLE whole.sale")

		// One that comes after that check stops it too.
		r.DB.Exec(t, "DELETE FROM refund WHERE sale = 1200")
		late := sync.OnceFunc(func() { r.DB.Exec(t, "INSERT INTO refund VALUES (1200)") })
		r.stops(t, archive.Options{Kind: archive.Move, Observe: func(progress load.Progress) {
			if progress.Step == "package" {
				late()
			}
		}}, "refund_sale_fkey")
		r.DB.AssertValue(t, "SELECT count(*) FROM refund JOIN sale ON sale = id", "2")
		r.do(t, restoring)
		r.DB.AssertEqual(t, "sale", "TABLE whole.sale")
	}
}

func TestARowThatChangesMeanwhileIsInOnePlace(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, "table: sale\nwhere: day < '2020-05-01'", allSales)
	r.expect(t, load.Full, load.Options{})
	_, commitEarly := r.DB.Hold(t, "UPDATE sale SET note = 'early' WHERE id = 1")
	late, updated := r.DB.Connect(t), make(chan string, 1)
	r.do(t, archive.Options{Kind: archive.Move, Observe: func(progress load.Progress) {
		if progress.Step != "verify" {
			return
		}
		// The file is stored, and the table still has its rows.
		r.DB.AssertEqual(t, "sale", "TABLE whole.sale")
		go func() {
			tag, err := late.Exec(t.Context(), "UPDATE sale SET note = 'late' WHERE id = 2")
			updated <- fmt.Sprint(tag, err)
		}()
		r.DB.WaitFor(t, "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')")
	}})
	if commitEarly(); <-updated != "UPDATE 0 <nil>" {
		t.Error("a write was accepted for a row that had left")
	}
	r.DB.Exec(t, "UPDATE whole.sale SET note = 'early' WHERE id = 1")
	if r.expect(t, load.Delta, load.Options{}); r.do(t, moving).Deleted != 1 {
		t.Error("the row that was in use did not leave with the next run")
	}
	r.do(t, restoring)
	r.DB.AssertEqual(t, "sale", "TABLE whole.sale")
}

func TestNoRowLeavesForAFileThatDoesNotReadBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, "table: sale\nwhere: id < 100", nil)
	r.stops(t, archive.Options{Kind: archive.Move, Observe: func(progress load.Progress) {
		if progress.Step == "verify" {
			check(t, os.Truncate(r.files(t)[0], 100))
		}
	}}, "is damaged")
	if r.DB.AssertEqual(t, "sale", "TABLE whole.sale"); r.files(t) != nil {
		t.Errorf("%v are left", r.files(t))
	}
}

func TestTheTablesOwnHooksDoNotAct(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop+`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
		CREATE TRIGGER fail BEFORE INSERT OR DELETE ON sale FOR EACH ROW EXECUTE FUNCTION fail(); CREATE RULE keep AS ON DELETE TO sale DO INSTEAD NOTHING;
		CREATE POLICY few ON sale USING (product = 1); ALTER TABLE sale ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`, oldSales, nil)
	before := r.DB.Schema(t)
	if moved, back := r.do(t, moving), r.do(t, restoring); moved.Deleted != 1209 || back.Inserted != 1209 {
		t.Errorf("%d rows left, and %d came back", moved.Deleted, back.Inserted)
	}
	if diff := cmp.Diff(before, r.DB.Schema(t)); diff != "" {
		t.Error(diff)
	}
}

func TestItWaitsUntilEveryReaderHasChosen(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop+"CREATE VIEW seen AS TABLE sale; CREATE FUNCTION total() RETURNS bigint STABLE RETURN (SELECT count(*) FROM sale)", oldSales, map[string]string{
		"loads/called.sql": "SELECT total()", "loads/direct.sql": "SELECT id FROM sale", "loads/viewed.sql": "SELECT id FROM seen", "loads/other.sql": "TABLE product",
		"jobs/feed.yaml": "kind: outbound\nfrom: sale\nsend: {files: out}",
	})
	r.Run(t, load.Options{})
	r.stops(t, moving, "have not chosen extract_from: called, direct, viewed, feed\n")
	refused(t, r.Generate(t, map[string]string{"loads/called.yaml": "extract_from: active_and_archive"}), "total() may read public.sale")

	check(t, r.Generate(t, map[string]string{
		"loads/called.yaml": "extract_from: active", "loads/direct.yaml": "extract_from: active", "loads/viewed.yaml": "extract_from: active_and_archive",
		"jobs/feed.yaml": "kind: outbound\nfrom: sale\nsend: {files: out}\nextract_from: active",
	}))
	r.stops(t, moving, "viewed, as it is deployed, would lose the archived rows of public.sale")
	_, err := load.Deploy(t.Context(), r.Pool, r.Gen, r.options(load.Options{}))
	check(t, err)
	r.do(t, moving)
	r.Run(t, r.options(load.Options{}))
	r.DB.AssertEqual(t, "mart.direct", "SELECT id FROM sale")
	r.DB.AssertEqual(t, "mart.viewed", "SELECT id FROM whole.sale")

	check(t, r.Generate(t, map[string]string{"loads/late.sql": "SELECT id FROM sale"}))
	r.Fails(t, load.Options{Loads: []string{"late"}}, "has archived rows, which late would not read")

	// Losing the job must not lose a report's rows.
	check(t, os.Remove(filepath.Join(r.Dir, "jobs", "cold.yaml")))
	check(t, r.Generate(t, nil))
	if deployments, _ := load.Deploy(t.Context(), r.Pool, r.Gen, load.Options{Loads: []string{"viewed"}}); !strings.Contains(deployments[0].Request.Error, "has archived rows, which viewed would not read") {
		t.Errorf("got %+v", deployments[0].Request)
	}
}

func TestAFolderIsAttachedToANewDatabase(t *testing.T) {
	t.Parallel()
	old := newRig(t, shop, oldSales, allSales)
	old.do(t, moving)
	r := newRig(t, shop, oldSales+"\nto: "+filepath.Join(old.Dir, "cold"), allSales)
	r.stops(t, moving, "--attach")
	r.stops(t, restoring, "--attach")
	r.Fails(t, r.options(load.Options{}), "--attach")
	r.stops(t, attaching, "which public.sale has too")

	r.DB.Exec(t, "DELETE FROM sale WHERE day < '2020-05-01'")
	old.DB.Exec(t, "UPDATE penstock.archive_file SET listed = false WHERE name = (SELECT min(name) FROM penstock.archive_file)")
	catalog := filepath.Join(old.Dir, "cold", "public.sale", "catalog.json")
	stray := old.DB.Value(t, "SELECT name FROM penstock.archive_file WHERE NOT listed")
	show := hide(t, filepath.Join(filepath.Dir(catalog), stray))
	old.do(t, archive.Options{Kind: archive.Restore, Where: "false"}) // as if a run had died before it wrote the catalog
	show()
	r.stops(t, attaching, stray)
	r.do(t, archive.Options{Kind: archive.Attach, Adopt: true})
	r.expect(t, load.Full, load.Options{})

	old.stops(t, restoring, "belongs to another database")
	r.do(t, restoring)
	r.DB.AssertEqual(t, "sale", "TABLE whole.sale")
}

func TestAttachingDoublesNoRow(t *testing.T) {
	t.Parallel()
	const keyless = shop + "ALTER TABLE sale DROP CONSTRAINT sale_pkey;"
	old := newRig(t, keyless, "table: sale\nwhere: id <= 50", nil)
	old.do(t, moving)
	r := newRig(t, keyless, "table: sale\nwhere: id <= 50", nil)
	// The folder is copied as a restore that was killed after its commit would leave it.
	old.do(t, archive.Options{Kind: archive.Restore, Where: "id = 1", Observe: func(progress load.Progress) {
		if progress.Step == "commit" {
			check(t, os.CopyFS(filepath.Join(r.Dir, "cold"), os.DirFS(filepath.Join(old.Dir, "cold"))))
		}
	}})
	adopting := archive.Options{Kind: archive.Attach, Adopt: true}
	r.stops(t, adopting, "is what a restore left of")
	for _, path := range r.files(t) {
		if filepath.Base(path) != filepath.Base(old.files(t)[0]) {
			hide(t, path)
		}
	}
	r.stops(t, adopting, "which public.sale has too")
	r.DB.Exec(t, "DELETE FROM sale WHERE id BETWEEN 2 AND 50")
	r.do(t, adopting)
	r.do(t, restoring)
	r.DB.AssertEqual(t, "sale", "TABLE whole.sale")
}

func TestAnArchiveStaysWithItsTable(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, allSales)
	r.do(t, moving)
	rename := func(from, to, stop string) {
		t.Helper()
		r.both(t, "ALTER TABLE "+from+" RENAME TO "+to)
		check(t, r.Generate(t, map[string]string{"loads/sales.sql": "SELECT * FROM " + to, "jobs/cold.yaml": "kind: archive\nwhere: id < 0\nto: cold\ntable: " + to}))
		r.stops(t, moving, stop)
		if deployments, _ := load.Deploy(t.Context(), r.Pool, r.Gen, r.options(load.Options{})); !strings.Contains(deployments[0].Request.Error, stop) {
			t.Fatalf("got %+v", deployments[0].Request)
		}
		check(t, os.Rename(filepath.Join(r.Dir, "cold", "public."+from), filepath.Join(r.Dir, "cold", "public."+to)))
	}
	r.expect(t, load.Full, load.Options{})
	rename("sale", "sold", "move public.sale to ")
	r.expect(t, load.Full, load.Options{})

	r.DB.Exec(t, "UPDATE penstock.archive SET relation = 'that of another cluster'")
	rename("sold", "gone", "public.sold has archived rows and is gone")
	r.do(t, attaching)
	_, err := load.Deploy(t.Context(), r.Pool, r.Gen, r.options(load.Options{}))
	check(t, err)
	r.expect(t, "", load.Options{})

	r.DB.Exec(t, "ALTER TABLE gone RENAME TO former; CREATE TABLE gone AS TABLE former")
	r.DB.AssertValue(t, "(penstock.archive_of('public.former')).id", "")
	r.do(t, restoring)
	r.DB.AssertEqual(t, "gone", "TABLE whole.gone")
}

func TestKillAtEachStep(t *testing.T) {
	t.Parallel()
	killAtEachStep(t, "")
}

func killAtEachStep(t *testing.T, to string) rig {
	t.Helper()
	r := newRig(t, shop, "table: sale\nwhere: id <= 200\nfile_size: 6kB"+to, allSales)
	r.expect(t, load.Full, load.Options{})
	r.killAtEachStep(t, victim{Kind: archive.Move}, func() { r.do(t, restoring) })
	r.killAtEachStep(t, victim{Kind: archive.Restore, Where: "id % 2 = 0"}, func() {
		r.do(t, restoring)
		r.DB.Exec(t, "CLUSTER sale USING sale_pkey")
		r.do(t, moving)
	})
	r.killAtEachStep(t, victim{Kind: load.Full}, func() {})
	r.do(t, restoring)
	if r.DB.AssertEqual(t, "sale", "TABLE whole.sale"); r.files(t) != nil {
		t.Errorf("%v are left", r.files(t))
	}
	return r
}

func TestADryRunChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, nil)
	rows := func(o archive.Options) int64 {
		o.Dir = r.Dir
		preview, err := archive.Preview(t.Context(), r.Pool, r.Gen, "cold", o)
		check(t, err)
		check(t, preview.Findings.Err())
		return preview.Tables[0].Rows
	}
	if got := rows(moving); got != 1209 || r.files(t) != nil {
		t.Errorf("it would move %d", got)
	}
	r.DB.AssertValue(t, "to_regnamespace('penstock')", "")
	r.do(t, moving)
	if all, some := rows(restoring), rows(archive.Options{Kind: archive.Restore, Where: "id <= 5"}); all != 1209 || some != 5 {
		t.Errorf("it would restore %d, or %d", all, some)
	}
	r.DB.AssertValue(t, "SELECT count(*) FROM sale", "791")
}

func TestPagila(t *testing.T) {
	t.Parallel()
	db := pgtest.Pagila(t)
	const revenue = "SELECT c.store_id, date_trunc('month', p.payment_date) AS month, sum(p.amount) FROM payment p JOIN customer c USING (customer_id) GROUP BY 1, 2"
	db.Exec(t, "CREATE SCHEMA whole; CREATE TABLE whole.payment AS TABLE payment")
	files := reading("active_and_archive", map[string]string{"revenue": revenue})
	files["jobs/cold.yaml"] = "kind: archive\ntable: public.payment\nwhere: payment_date < '2022-03-01'\nto: ./cold"
	r := rig{projecttest.New(t, db, files)}
	r.expect(t, load.Full, load.Options{})
	if r.do(t, moving).Deleted == 0 {
		t.Fatal("no payment is that old")
	}
	db.Exec(t, "UPDATE customer SET store_id = 3 - store_id WHERE customer_id < 50 AND store_id < 3")
	r.expect(t, load.Delta, load.Options{})
	r.do(t, restoring)
	db.AssertEqual(t, "payment", "TABLE whole.payment")
}

func TestFaultsInTheDefinition(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, oldSales, nil)
	for job, want := range map[string]string{
		"table: sale\nto: x": "needs where or older_than",
		"table: sale\nto: x\nwhere: id < (SELECT avg(id) FROM sale)":    "would change as the rows leave",
		"table: sale\nwhere: id < 5":                                    "needs the setting to",
		"table: sale\nto: x\nwhere: idd < 5":                            `4:8: column "idd" does not exist`,
		"table: sale\nto: x\nolder_than: {column: day, age: 24}":        "needs its unit",
		"table: sale\nto: x\nolder_than: {column: day, age: 24m}":       "needs its unit",
		"table: sale\nto: x\nolder_than: {column: day, age: -1 day}":    "this is not an age",
		"table: sale\nto: x\nolder_than: {column: note, age: 1 day}":    "not a date or a timestamp",
		"table: sale\nto: gs://bucket\nwhere: id < 5":                   "expected a folder or s3://",
		"table: sale\nto: s3://key:hunter2@bucket\nwhere: id < 5":       "3:5: ",
		"table: sale\nto: ./gen/x\nwhere: id < 5":                       "deletes files in gen/",
		"table: sale\nto: x\nwhere: id < 5\nread: {files_per_group: 0}": "from 1 to",
	} {
		if err := fmt.Sprint(r.Generate(t, map[string]string{"jobs/cold.yaml": "kind: archive\n" + job})); !strings.Contains(err, want) || strings.Contains(err, "hunter2") {
			t.Errorf("%s\ngave %v, want %s", job, err, want)
		}
	}
	twice := "kind: archive\nto: x\n" + oldSales
	refused(t, r.Generate(t, map[string]string{"jobs/cold.yaml": twice, "jobs/colder.yaml": twice}), "job cold also archives rows of public.sale")
}
