package archive_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestMain(m *testing.M) {
	projecttest.ServeVictim(victim.run)
	pgtest.Main(m)
}

// shop has a twin of sale that is never archived. The oracle is a load's SELECT under the search path that finds the twin.
const shop = `
CREATE TABLE product (id int PRIMARY KEY, category text NOT NULL);
INSERT INTO product SELECT n, 'c' || n % 3 FROM generate_series(0, 9) n;
CREATE TABLE sale (id int PRIMARY KEY, day date NOT NULL, receipt int NOT NULL, product int, amount numeric(8, 2), note text);
INSERT INTO sale SELECT n, date '2020-01-01' + n / 10, n / 7, n % 10, n / 4.0, md5(n::text) FROM generate_series(1, 2000) n;
CREATE SCHEMA whole; CREATE TABLE whole.sale AS TABLE sale;`

// Of the 2,000 sales, this takes 1,209.
const oldSales = "table: sale\nwhere: day < '2020-05-01'\nfile_size: 8kB\n"

type rig struct{ *projecttest.Project }

// newRig has a job named cold, which goes to the folder cold unless it says otherwise.
func newRig(t *testing.T, setup, job string, files map[string]string) rig {
	t.Helper()
	db := pgtest.New(t)
	db.Exec(t, setup)
	if !strings.Contains(job, "\nto: ") {
		job += "\nto: cold"
	}
	all := map[string]string{"jobs/cold.yaml": "kind: archive\n" + job}
	maps.Copy(all, files)
	return rig{projecttest.New(t, db, all)}
}

// reading returns the files of loads that all have that extract_from. A SELECT may be followed by --- and more settings.
func reading(extraction string, loads map[string]string) map[string]string {
	files := map[string]string{}
	for name, text := range loads {
		sql, settings, _ := strings.Cut(text, "---")
		files["loads/"+name+".sql"], files["loads/"+name+".yaml"] = sql, "extract_from: "+extraction+"\n"+settings
	}
	return files
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("want a stop with %q, got %v", cause, err)
	}
}

func (r rig) try(t *testing.T, o archive.Options) (load.Request, error) {
	t.Helper()
	o.Dir, o.Workers = r.Dir, 2
	return archive.Run(t.Context(), r.Pool, r.Gen, "cold", o)
}

func (r rig) do(t *testing.T, o archive.Options) load.Request {
	t.Helper()
	request, err := r.try(t, o)
	check(t, err)
	return request
}

var (
	moving    = archive.Options{Kind: archive.Move}
	restoring = archive.Options{Kind: archive.Restore}
	attaching = archive.Options{Kind: archive.Attach}
)

func (r rig) stops(t *testing.T, o archive.Options, cause string) {
	t.Helper()
	_, err := r.try(t, o)
	refused(t, err, cause)
}

func (r rig) options(o load.Options) load.Options {
	o.Archives, o.Workers = archive.Reader(r.Dir), 2
	return o
}

// expect runs the loads, and requires requests of that kind to give what their SELECT does on the whole table.
func (r rig) expect(t *testing.T, kind load.Kind, o load.Options) (written int64) {
	t.Helper()
	for _, request := range r.Run(t, r.options(o)) {
		if kind != "" && request.Kind != kind {
			t.Errorf("the request of %s was %s: %s", request.Name, request.Kind, request.Reason)
		}
		r.DB.As(r.DB.URL+"&search_path=whole,public").AssertEqual(t, "mart."+request.Name, r.Select(t, request.Name))
		written += request.Inserted + request.Updated + request.Deleted
	}
	return written
}

// both changes the table and its twin.
func (r rig) both(t *testing.T, sql string) {
	t.Helper()
	r.DB.Exec(t, sql+"; SET search_path = whole, public; "+sql)
}

func (r rig) files(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(r.Dir, "cold", "*", "*.parquet"))
	check(t, err)
	return paths
}

// fileOf returns the path of the file whose range of ids begins there.
func (r rig) fileOf(t *testing.T, id int) string {
	t.Helper()
	return filepath.Join(r.Dir, "cold", "public.sale", r.DB.Value(t, "SELECT name FROM penstock.archive_files('public.sale') WHERE $1 BETWEEN (low ->> 'id')::int AND (high ->> 'id')::int", id))
}

// hide moves files away until the returned function is called.
func hide(t *testing.T, paths ...string) (show func()) {
	t.Helper()
	for _, path := range paths {
		check(t, os.Rename(path, path+".away"))
	}
	return func() {
		for _, path := range paths {
			check(t, os.Rename(path+".away", path))
		}
	}
}

// program finds one that `make test` installs.
func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not installed; `make test` installs it", name)
	}
	return path
}

type victim struct {
	Dir, URL, Where string
	Kind            load.Kind
	Nth             int64
}

func (v victim) run(doom func(int64) func(load.Progress)) error {
	gen, pool, err := projecttest.Reopen(v.Dir, v.URL)
	switch {
	case err != nil:
	case v.Kind == load.Full:
		_, err = load.Run(context.Background(), pool, gen, load.Options{Full: true, Mode: "script_par", Workers: 2, Archives: archive.Reader(v.Dir), Observe: doom(v.Nth)})
	default:
		_, err = archive.Run(context.Background(), pool, gen, "cold", archive.Options{Kind: v.Kind, Where: v.Where, Dir: v.Dir, Workers: 2, Observe: doom(v.Nth)})
	}
	return err
}

// killAtEachStep lets each run get one step further than the last, and then undoes what it did.
func (r rig) killAtEachStep(t *testing.T, v victim, undo func()) {
	t.Helper()
	v.Dir, v.URL = r.Dir, r.DB.URL
	for v.Nth = 1; projecttest.WasKilled(t, projecttest.Victim(t, v).Run()); v.Nth++ {
		r.expect(t, "", load.Options{})
		r.expect(t, load.Full, load.Options{Full: true})
		undo()
	}
	if v.Nth < 8 {
		t.Error(fmt.Sprint("it was killed at only ", v.Nth-1, " steps"))
	}
}
