package outbound_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/outbound"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestMain(m *testing.M) {
	projecttest.ServeVictim(victim.run)
	pgtest.Main(m)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	stock = `CREATE TABLE stock (id int UNIQUE NULLS NOT DISTINCT, amount numeric, detail json);
		INSERT INTO stock SELECT nullif(n, 50), n, E'{"a":\n"\\n"}' FROM generate_series(1, 50) n;`
	trade = `UPDATE stock SET amount = amount * 1.0 WHERE id % 4 = 0 OR id IS NULL; UPDATE stock SET amount = amount;
		DELETE FROM stock WHERE id = (SELECT min(id) FROM stock); UPDATE stock SET id = id + 100 WHERE id = (SELECT max(id) FROM stock);
		INSERT INTO stock SELECT max(id) + 1 FROM stock;`
)

// receiver keeps a copy. It requires each entry to follow from the one before, and a repeated key to repeat its content.
type receiver struct {
	*testing.T
	*projecttest.Project
	mutex sync.Mutex
	rows  map[string]bool
	seen  map[string]string
}

func newReceiver(t *testing.T, setup, job string) *receiver {
	t.Helper()
	db := pgtest.New(t)
	db.Exec(t, setup)
	r := &receiver{T: t, rows: map[string]bool{}, seen: map[string]string{}}
	r.Project = projecttest.New(t, db, map[string]string{"jobs/feed.yaml": "kind: outbound\n" + job})
	return r
}

const toFiles = "from: stock\npackage_size: 20\nsend: {files: out}"

func (r *receiver) take(key, content string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if earlier, repeated := r.seen[key]; repeated {
		if earlier != content {
			r.Errorf("package %s came again with other content", key)
		}
		return
	}
	r.seen[key] = content
	for line := range strings.Lines(content) {
		var entry struct {
			Op       string
			Old, New json.RawMessage
		}
		err := json.Unmarshal([]byte(line), &entry)
		if err != nil || (entry.Op != "insert") != r.rows[string(entry.Old)] || (entry.Op == "delete") != (entry.New == nil) || r.rows[string(entry.New)] {
			r.Errorf("this does not follow from what was sent: %s%v", line, err)
		}
		if delete(r.rows, string(entry.Old)); entry.New != nil {
			r.rows[string(entry.New)] = true
		}
	}
}

// collect takes the files in order of name, as a consumer would.
func (r *receiver) collect() {
	r.Helper()
	paths, err := filepath.Glob(filepath.Join(r.Dir, "out", "feed-*"))
	check(r.T, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		check(r.T, errors.Join(err, os.Remove(path)))
		r.take(filepath.Base(path), string(content))
	}
}

func (r *receiver) try(o outbound.Options) ([]load.Request, error) {
	o.Dir, o.Workers = r.Dir, 2
	return outbound.Run(r.Context(), r.Pool, r.Gen, "feed", o)
}

// sends runs the job, and requires the copy to equal the table. It returns the last request.
func (r *receiver) sends(table string) load.Request {
	r.Helper()
	requests, err := r.try(outbound.Options{})
	check(r.T, err)
	r.collect()
	want := r.DB.Value(r, `SELECT string_agg(line, E'\n' ORDER BY line COLLATE "C") FROM `+table+` t, translate(row_to_json(t.*)::text, E'\n', ' ') line`)
	if diff := cmp.Diff(want, strings.Join(slices.Sorted(maps.Keys(r.rows)), "\n")); diff != "" {
		r.Fatalf("the receiver's copy differs:\n%s", diff)
	}
	return requests[len(requests)-1]
}

func (r *receiver) expect(request load.Request, want string) {
	r.Helper()
	var rows []int64
	for _, sent := range request.Packages {
		rows = append(rows, sent.Rows)
	}
	if got := fmt.Sprintf("%s +%d ~%d -%d %v", request.Kind, request.Inserted, request.Updated, request.Deleted, rows); got != want {
		r.Errorf("got %s, want %s", got, want)
	}
}

func TestPackageSizeCountsEntries(t *testing.T) {
	r := newReceiver(t, stock, toFiles)
	r.expect(r.sends("stock"), "full +50 ~0 -0 [20 20 10]")
	r.expect(r.sends("stock"), "delta +0 ~0 -0 []")
	r.DB.Exec(t, trade)
	r.expect(r.sends("stock"), "delta +2 ~13 -2 [17]")
	r.DB.AssertValue(t, "SELECT count(*) FROM penstock.public__stock__shadow", "0")
	check(t, r.Generate(t, map[string]string{"jobs/feed.yaml": "kind: outbound\nfrom: stock\npackage_size: 0\nsend: {files: out}"}))
	r.DB.Exec(t, "DELETE FROM stock")
	r.expect(r.sends("stock"), "delta +0 ~0 -50 [50]")
}

func TestLostCaptureSendsTheTrueDifference(t *testing.T) {
	r := newReceiver(t, stock, toFiles)
	r.sends("stock")
	r.DB.Exec(t, "CREATE TABLE saved AS TABLE stock; TRUNCATE stock; INSERT INTO stock SELECT * FROM saved WHERE id <> 1")
	r.expect(r.sends("stock"), "full +0 ~0 -2 [2]")
	r.DB.Exec(t, "ALTER TABLE stock DISABLE TRIGGER USER; UPDATE stock SET amount = 0 WHERE id = 2")
	r.expect(r.sends("stock"), "full +0 ~1 -0 [1]")
	r.DB.Exec(t, "INSERT INTO stock SELECT generate_series(100, 25000)")
	r.sends("stock")
	r.DB.Exec(t, "UPDATE stock SET amount = 0 WHERE id = 3")
	r.expect(r.sends("stock"), "delta +0 ~1 -0 [1]")
}

func TestJobsFollowALoadThroughItsRebuilds(t *testing.T) {
	r := newReceiver(t, stock, toFiles)
	const job = "kind: outbound\nfrom: mart.bands\nsend: {files: %s}"
	check(t, r.Generate(t, map[string]string{
		"loads/bands.sql": "SELECT id / 10 AS band, sum(amount) FROM stock GROUP BY 1", "jobs/feed.yaml": fmt.Sprintf(job, "out"), "jobs/second.yaml": fmt.Sprintf(job, "other"),
	}))
	for _, full := range []bool{false, false, true, false} {
		r.DB.Exec(t, trade)
		r.Project.Run(t, load.Options{Full: full})
		first := r.sends("mart.bands")
		second, err := outbound.Run(t.Context(), r.Pool, r.Gen, "second", outbound.Options{Dir: r.Dir})
		if err != nil || second[0].Updated != first.Updated || first.Inserted == 0 {
			t.Fatal(first, second, err)
		}
	}
}

func TestANewColumnGoesOutAndNoDeleteIsLost(t *testing.T) {
	r := newReceiver(t, stock, toFiles)
	r.sends("stock")
	r.DB.Exec(t, "ALTER TABLE stock ADD note text; UPDATE stock SET note = 'x' WHERE id = 2; DELETE FROM stock WHERE id = 1")
	if _, err := r.try(outbound.Options{}); !strings.Contains(fmt.Sprint(err), "stands for other columns") {
		t.Fatal(err)
	}
	check(t, r.Generate(t, nil))
	requests, err := r.try(outbound.Options{})
	check(t, err)
	r.expect(requests[0], "full +0 ~1 -1 [2]")
}

func TestAResendRepeatsContentAndKeysWhileItIsKept(t *testing.T) {
	r := newReceiver(t, stock, toFiles)
	var sent []load.Request
	for range 3 {
		sent = append(sent, r.sends("stock"))
		r.DB.Exec(t, trade)
	}
	r.DB.Exec(t, fmt.Sprintf("UPDATE penstock.shipment SET staged_at = now() - '8 days'::interval WHERE request = %d", sent[0].ID))
	r.sends("stock")
	if _, err := r.try(outbound.Options{Resend: sent[0].ID}); !strings.Contains(fmt.Sprint(err), "keeps no request") {
		t.Error(err)
	}
	before := len(r.seen)
	requests, err := r.try(outbound.Options{Resend: sent[1].ID})
	check(t, err)
	if r.expect(requests[0], "resend +0 ~0 -0 [17]"); len(r.seen) != before {
		t.Error("it came under new keys")
	}
	r.collect()
	r.DB.Exec(t, "UPDATE penstock.shipment SET staged_at = '2000-01-01'")
	r.sends("stock")
	r.DB.AssertValue(t, "SELECT count(*) FROM penstock.feed__sent", "50")
	r.DB.Exec(t, trade)
	r.sends("stock")
}

func TestKeepDaysSetsHowLongARequestIsKept(t *testing.T) {
	r := newReceiver(t, stock, toFiles+"\nkeep_days: 30")
	r.sends("stock")
	for _, age := range []struct{ days, kept string }{{"29", "1"}, {"31", "0"}} {
		r.DB.Exec(t, "UPDATE penstock.shipment SET staged_at = now() - interval '"+age.days+" days'")
		r.sends("stock")
		r.DB.AssertValue(t, "SELECT count(*) FROM penstock.shipment", age.kept)
	}
}

func TestJSONIsPostgreSQLsOwn(t *testing.T) {
	r := newReceiver(t, `CREATE DOMAIN amount AS numeric; CREATE TYPE pair AS (a int, b json);
		CREATE TABLE odd (id bigint PRIMARY KEY, "a""<b" text, short varchar(9), padded char(3), n numeric, domained amount, f float8,
			yes boolean, at timestamp, bytes bytea, list int[], doc jsonb, is_old pair, entry smallint);
		INSERT INTO odd VALUES (-1, E'"\\\n\r\t\b\f\x01<&>é😀', '', 'a', 'NaN', 'NaN', '-Infinity', true, 'infinity', '\x00', '{1,NULL}', '"a"', (1, E'[\n]'), 1),
			(2, '', '12', '', '-Infinity', 1.50, 1e100, false, '0044-03-15 BC', '', '{}', 'null', (NULL, NULL), -1),
			(3, 'null', NULL, NULL, -0.10, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`, "from: odd\nsend: {files: out}")
	r.expect(r.sends("odd"), "full +3 ~0 -0 [3]")
}

func TestCSVKeepsTextAsText(t *testing.T) {
	r := newReceiver(t, `CREATE TABLE odd (id int PRIMARY KEY, "=name" text);
		INSERT INTO odd VALUES (-1, '=1+1'), (2, ' @cmd'), (3, '''a'), (4, E'a,"b"\n=c'), (5, '-2'), (6, E'\t1')`, "from: odd\nsend: {files: out, format: csv}")
	_, err := r.try(outbound.Options{})
	paths, unlisted := filepath.Glob(filepath.Join(r.Dir, "out", "*"))
	check(t, errors.Join(err, unlisted))
	content, err := os.ReadFile(paths[0])
	records, unparsed := csv.NewReader(strings.NewReader(string(content))).ReadAll()
	check(t, errors.Join(err, unparsed))
	want := [][]string{{"op", "id", "'=name", "old.id", "old.=name"}}
	for _, row := range [][]string{{"-1", "'=1+1"}, {"2", "' @cmd"}, {"3", "''a"}, {"4", "a,\"b\"\n=c"}, {"5", "'-2"}, {"6", "'\t1"}} {
		want = append(want, []string{"insert", row[0], row[1], "", ""})
	}
	if diff := cmp.Diff(want, records); diff != "" {
		t.Error(diff)
	}
}

func overHTTP(t *testing.T, settings string, answer func(r *receiver, w http.ResponseWriter, request *http.Request, body string)) (r *receiver) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if body, err := io.ReadAll(request.Body); err == nil {
			answer(r, w, request, string(body))
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("FEED_URL", server.URL+"/?key=s3cret")
	t.Setenv("FEED_TOKEN", "t0ken")
	r = newReceiver(t, stock, "from: stock\npackage_size: 20\nsend: {http: \"${FEED_URL}\", headers: {Authorization: \"Bearer ${FEED_TOKEN}\"}, "+settings+"}")
	return r
}

func TestAReceiverThatFailsAtRandomEndsWithTheTable(t *testing.T) {
	var mutex sync.Mutex
	dice, failures := rand.New(rand.NewPCG(1, 2)), 0
	r := overHTTP(t, "retries: 1", func(r *receiver, w http.ResponseWriter, request *http.Request, body string) {
		mutex.Lock()
		defer mutex.Unlock()
		// Some failures come after the package has been applied.
		fate := dice.IntN(10)
		if fate > 1 {
			r.take(request.Header.Get("Idempotency-Key"), body)
		}
		if fate < 5 && failures < 20 {
			if failures++; fate == 4 {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader([]int{429, 400, 500, 501}[fate])
		} else if r.take(request.Header.Get("Idempotency-Key"), body); request.Header.Get("Authorization") != "Bearer t0ken" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	for stopped := 0; failures < 20; r.DB.Exec(t, trade) {
		if _, err := r.try(outbound.Options{}); err != nil {
			if stopped++; stopped > 20 {
				t.Fatal(err)
			}
		}
	}
	r.sends("stock")
}

func TestHTTPWaitsTimesOutAndShowsTheReply(t *testing.T) {
	var calls []time.Time
	var mutex sync.Mutex
	r := overHTTP(t, "timeout: 2s", func(_ *receiver, w http.ResponseWriter, request *http.Request, _ string) {
		mutex.Lock()
		calls = append(calls, time.Now())
		call := len(calls)
		mutex.Unlock()
		switch call {
		case 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			<-request.Context().Done()
		case 3:
			http.Redirect(w, request, "/elsewhere", http.StatusFound)
		default:
			http.Error(w, "no account has "+request.Header.Get("Authorization"), http.StatusUnprocessableEntity)
		}
	})
	for _, want := range []string{"package 1 of 3: the receiver answered 302", "422 Unprocessable Entity: no account has Bearer ${FEED_TOKEN}"} {
		if _, err := r.try(outbound.Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if len(calls) != 4 || calls[1].Sub(calls[0]) < time.Second {
		t.Errorf("the calls came at %v", calls)
	}
	if logged := fmt.Sprint(r.Result.Files) + r.DB.Value(t, "SELECT json_agg(r) FROM penstock.request r"); strings.Contains(logged, "t0ken") || strings.Contains(logged, "s3cret") {
		t.Error("a secret was kept")
	}
}

type victim struct {
	Dir, URL string
	Nth      int64
}

func (v victim) run(doom func(int64) func(load.Progress)) error {
	gen, pool, err := projecttest.Reopen(v.Dir, v.URL)
	if err == nil {
		_, err = outbound.Run(context.Background(), pool, gen, "feed", outbound.Options{Dir: v.Dir, Observe: doom(v.Nth)})
	}
	return err
}

func TestKillBetweenAndInsidePackages(t *testing.T) {
	r := newReceiver(t, stock, "from: stock\npackage_size: 8\nsend: {files: out}")
	v := victim{r.Dir, r.DB.URL, 1}
	for ; projecttest.WasKilled(t, projecttest.Victim(t, v).Run()); v.Nth++ {
		r.collect()
		if r.DB.Exec(t, trade); v.Nth > 12 {
			r.sends("stock")
			r.DB.Exec(t, trade)
		}
	}
	r.sends("stock")
	if left, err := os.ReadDir(filepath.Join(r.Dir, "out")); len(left) > 0 || err != nil || v.Nth < 12 {
		t.Errorf("after %d kills, these remain: %v %v", v.Nth-1, left, err)
	}
}
