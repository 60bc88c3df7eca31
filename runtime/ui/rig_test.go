package ui_test

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// The test binary doubles as the command, so that the tests reach the pages as a user does.
func TestMain(m *testing.M) {
	projecttest.ServeVictim(func(args []string, _ func(int64) func(load.Progress)) error {
		os.Exit(cli.Main(args, cli.Program{}))
		return nil
	})
	pgtest.Main(m)
}

const (
	markup = `<img src=x onerror=alert(1)>`
	token  = "a-token-of-enough-length"
)

const shopSetup = `
CREATE TABLE product (id int PRIMARY KEY, category text NOT NULL);
INSERT INTO product SELECT n, 'c' || n % 3 FROM generate_series(0, 9) n;
CREATE TABLE sale (id int PRIMARY KEY, day date NOT NULL, product int, quantity int, note text);
INSERT INTO sale SELECT n, date '2026-01-01' + n % 90, n % 10, 1 + n % 5, md5(n::text) FROM generate_series(1, 30000) n;
CREATE TABLE visit (id int PRIMARY KEY, day date NOT NULL);
INSERT INTO visit SELECT n, date '2020-01-01' + n FROM generate_series(1, 500) n;`

type rig struct {
	*projecttest.Project
	env []string
}

// newShop has loads in several states, and a job of each kind.
func newShop(t *testing.T) *rig {
	t.Helper()
	db, erp := pgtest.New(t), pgtest.New(t)
	db.Exec(t, shopSetup)
	erp.Exec(t, "CREATE TABLE customer AS SELECT generate_series(1, 50) AS id; ALTER TABLE customer ADD PRIMARY KEY (id)")
	r := &rig{env: []string{cli.ConnectionVariable("erp") + "=" + erp.URL}, Project: projecttest.New(t, db, map[string]string{
		"penstock.yaml":          fmt.Sprintf("connections: {erp: %q}", erp.URL),
		"loads/sales_fact.sql":   "SELECT s.id, s.day, p.category, s.quantity, s.note -- " + markup + "\nFROM sale s JOIN product p ON p.id = s.product",
		"loads/sales_fact.yaml":  "package_size: 2500\nchecks: {positive: quantity > 0}\non_error: hold",
		"loads/daily_sales.sql":  "SELECT day, sum(quantity) AS quantity FROM mart.sales_fact GROUP BY day",
		"loads/best_sellers.sql": "SELECT p.id, max(f.quantity) AS most FROM mart.sales_fact f JOIN product p USING (category) GROUP BY p.id",
		"jobs/report.yaml":       "kind: outbound\nfrom: mart.daily_sales\nsend: {files: out}",
		"jobs/old_visits.yaml":   "kind: archive\ntable: visit\nwhere: id <= 321\nto: cold",
		"jobs/purge.yaml":        "kind: rewrite\ntable: visit\ndelete_where: id = 500",
		"jobs/move.yaml":         "kind: migration\nfrom: erp\ntables: [public.customer]\ndelta: {tables: {public.customer: trigger}}",
	})}
	r.Run(t, load.Options{Mode: "script_par", Workers: 3})
	r.penstock(t, "outbound", "report")
	r.penstock(t, "archive", "old_visits")
	r.penstock(t, "migrate", "move", "init")
	erp.Exec(t, "INSERT INTO customer SELECT generate_series(51, 57)")
	for _, change := range []string{"quantity = 9 WHERE id < 900", "quantity = -1, note = '" + markup + "' WHERE id = 1"} {
		db.Exec(t, "UPDATE sale SET "+change)
		r.Run(t, load.Options{})
	}
	db.Exec(t, "UPDATE sale SET note = CASE WHEN id = 2 THEN '"+markup+"' END WHERE id BETWEEN 2 AND 7")
	return r
}

func newTiny(t *testing.T) *rig {
	t.Helper()
	db := pgtest.New(t)
	db.Exec(t, "CREATE TABLE t AS SELECT 1 AS id")
	return &rig{Project: projecttest.New(t, db, map[string]string{"loads/copy.sql": "SELECT id FROM t"})}
}

// try runs a command to its end.
func (r *rig) try(t *testing.T, args ...string) (output string, err error) {
	t.Helper()
	cmd := projecttest.Victim(t, append([]string{"-C", r.Dir, "--database", r.DB.URL}, args...))
	cmd.Env, cmd.Stderr = append(cmd.Env, r.env...), nil
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func (r *rig) penstock(t *testing.T, args ...string) {
	t.Helper()
	if output, err := r.try(t, args...); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
}

type server struct {
	url    string
	stdout *bufio.Reader
}

// serve runs penstock ui until the test ends, and requires it to log only its address and to stop cleanly.
func (r *rig) serve(t *testing.T, args ...string) *server {
	t.Helper()
	cmd := projecttest.Victim(t, append([]string{"-C", r.Dir, "--database", r.DB.URL, "ui", "--listen", "127.0.0.1:0"}, args...))
	cmd.Env, cmd.Stderr = append(cmd.Env, r.env...), nil
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	log := bufio.NewReader(stderr)
	t.Cleanup(func() {
		rest, _ := io.ReadAll(log)
		if err := cmd.Wait(); !cmd.ProcessState.Success() || len(rest) > 0 {
			t.Errorf("ui ended with %v: %s", err, rest)
		}
	})
	line, _ := log.ReadString('\n')
	found := regexp.MustCompile(`^Serving (http://127\.0\.0\.1:\d+)/ until Ctrl-C.\n$`).FindStringSubmatch(line)
	if found == nil {
		t.Fatalf("ui began with %q", line)
	}
	return &server{url: found[1], stdout: bufio.NewReader(stdout)}
}

// answer returns the body of a response, which must have the status.
func (s *server) answer(t *testing.T, path string, status int, edits ...func(*http.Request)) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+path, nil)
	check(t, err)
	for _, edit := range edits {
		edit(request)
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != status || response.Header.Get("Referrer-Policy") != "no-referrer" {
		t.Fatalf("%s gives %s, want %d: %v\n%s", path, response.Status, status, response.Header, body)
	}
	return string(body)
}

// shows requires phrases in a page's text, which it returns.
func (s *server) shows(t *testing.T, path string, phrases ...string) string {
	t.Helper()
	text := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(s.answer(t, path, http.StatusOK), " ")
	text = html.UnescapeString(strings.Join(strings.Fields(text), " "))
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s lacks %q:\n%s", path, phrase, text)
		}
	}
	return text
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
