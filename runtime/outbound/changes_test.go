package outbound_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/outbound"
)

func (r *receiver) stops(cause string) {
	r.Helper()
	if _, err := r.try(outbound.Options{}); !strings.Contains(fmt.Sprint(err), cause) {
		r.Fatalf("got %v, want %s", err, cause)
	}
}

func (r *receiver) edit(old, text string) {
	r.Helper()
	job, err := os.ReadFile(filepath.Join(r.Dir, "jobs", "feed.yaml"))
	check(r.T, errors.Join(err, r.Generate(r.T, map[string]string{"jobs/feed.yaml": strings.Replace(string(job), old, text, 1)})))
}

func TestAValueThatANewTypeChangesIsSentAgain(t *testing.T) {
	r := newReceiver(t, `CREATE DOMAIN needed AS int NOT NULL; CREATE TABLE stock (id int PRIMARY KEY, amount numeric, label text);
		INSERT INTO stock VALUES (1, 1.25, 'x'), (2, 2, NULL), (3, 3, 'y')`, toFiles)
	r.sends("stock")
	for _, step := range [][2]string{
		{"ALTER id TYPE bigint", "full +0 ~0 -0 []"},
		{"ALTER amount TYPE numeric(9, 0)", "full +0 ~1 -0 [1]"},
		{"ALTER label TYPE int USING NULL", "full +0 ~2 -0 [2]"},
		{"ADD more needed DEFAULT 1", "full +0 ~3 -0 [3]"},
	} {
		r.DB.Exec(t, "ALTER TABLE stock "+step[0])
		check(t, r.Generate(t, nil))
		requests, err := r.try(outbound.Options{})
		check(t, err)
		r.expect(requests[0], step[1])
	}
}

func TestAKeyThatDoesNotIdentifyRowsStopsTheJob(t *testing.T) {
	r := newReceiver(t, "CREATE TABLE stock (id int, amount int); INSERT INTO stock VALUES (1, 1), (2, 1)", toFiles+"\nkey: [id]")
	r.sends("stock")
	r.DB.Exec(t, "INSERT INTO stock VALUES (2, 77)")
	r.stops("duplicate key")
	r.DB.Exec(t, "DELETE FROM stock WHERE id = 2; ALTER TABLE stock ADD tenant int DEFAULT 1")
	for _, key := range []string{"amount", "tenant, id"} {
		check(t, r.Generate(t, map[string]string{"jobs/feed.yaml": "kind: outbound\n" + toFiles + "\nkey: [" + key + "]"}))
		r.stops("the new key of feed (" + key + ") does not identify")
	}
}

func TestASmallerSizeAppliesToWhatIsUndelivered(t *testing.T) {
	r := overHTTP(t, "retries: 0", func(r *receiver, w http.ResponseWriter, request *http.Request, body string) {
		if request.Header.Get("Penstock-Package") != "1" && strings.Count(body, "\n") > 7 {
			http.Error(w, "too large for "+request.URL.RequestURI(), http.StatusRequestEntityTooLarge)
			return
		}
		r.take(request.Header.Get("Idempotency-Key"), body)
	})
	if _, err := r.try(outbound.Options{}); !strings.Contains(fmt.Sprint(err), "413") || strings.Contains(err.Error(), "s3cret") {
		t.Fatal(err)
	}
	r.edit("package_size: 20", "package_size: 7")
	requests, err := r.try(outbound.Options{})
	check(t, err)
	r.expect(requests[0], "full +50 ~0 -0 [1 7 7 7 7 1]")
	r.sends("stock")

	const token = "SELECT token FROM penstock.shipment"
	before := r.DB.Value(t, token)
	r.edit("retries: 0", "retries: 0, format: csv")
	if r.sends("stock"); r.DB.Value(t, token) == before {
		t.Error("another format would be sent under the same keys")
	}
}

func TestSecretsThatAreWrittenOutAreRefused(t *testing.T) {
	r := newReceiver(t, stock, toFiles)
	for address, refused := range map[string]bool{
		"${BASE}/x?token=hunter2": true, "http://hunter2@localhost/x": true, "http://me:hunter2@localhost": true,
		"${BASE}/x?api_key=live_${KEY}": false, "${SCHEME}://me:${PASSWORD}@localhost": false,
	} {
		err := r.Generate(t, map[string]string{"jobs/feed.yaml": fmt.Sprintf("kind: outbound\nfrom: stock\nsend: {http: %q}", address)})
		if (err != nil) != refused || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
