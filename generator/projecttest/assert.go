package projecttest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Load returns a generated load.
func (p *Project) Load(t testing.TB, name string) *manifest.Load {
	t.Helper()
	i := slices.IndexFunc(p.Gen.Manifest.Loads, func(l manifest.Load) bool { return l.Name == name })
	if i < 0 {
		t.Fatalf("there is no load %s", name)
	}
	return &p.Gen.Manifest.Loads[i]
}

// Select returns a load's SELECT as the user wrote it.
func (p *Project) Select(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(p.Dir, "loads", name+".sql"))
	check(t, err)
	return string(text)
}

// AssertStrategy fails the test unless the load has that strategy.
func (p *Project) AssertStrategy(t testing.TB, name string, want manifest.Strategy) {
	t.Helper()
	if got := p.Load(t, name); got.Strategy != want {
		t.Errorf("%s has strategy %s, not %s, because %s", name, got.Strategy, want, got.Reason)
	}
}

// AssertExact stops the test unless the named loads' targets, or else all, equal their SELECT.
func (p *Project) AssertExact(t testing.TB, names ...string) {
	t.Helper()
	for _, l := range p.Gen.Manifest.Loads {
		if len(names) == 0 || slices.Contains(names, l.Name) {
			p.DB.AssertEqual(t, l.Target, p.Select(t, l.Name))
		}
	}
}

// Expect runs the loads, and requires exact targets from requests of that kind.
// An empty kind takes either.
func (p *Project) Expect(t testing.TB, kind load.Kind, options load.Options) []load.Request {
	t.Helper()
	requests := p.Run(t, options)
	for _, request := range requests {
		if kind != "" && request.Kind != kind {
			t.Errorf("the request of %s was %s, not %s: %s", request.Name, request.Kind, kind, request.Reason)
		}
		p.AssertExact(t, request.Name)
	}
	return requests
}

// Change runs SQL, and requires deltas to follow it exactly.
func (p *Project) Change(t testing.TB, sql string) []load.Request {
	t.Helper()
	p.DB.Exec(t, sql)
	return p.Expect(t, load.Delta, load.Options{})
}

// Fails requires a run to fail with the cause.
func (p *Project) Fails(t testing.TB, options load.Options, cause string) {
	t.Helper()
	requests, err := load.Run(t.Context(), p.Pool, p.Gen, options)
	if said := fmt.Sprintf("%v: %+v", err, requests); err == nil || !strings.Contains(said, cause) {
		t.Fatalf("want a stop with %q, got %s", cause, said)
	}
}

// Stops also requires it to leave all rows and pointers as they were.
func (p *Project) Stops(t testing.TB, options load.Options, cause string) {
	t.Helper()
	before := p.state(t, options)
	p.Fails(t, options, cause)
	if after := p.state(t, options); after != before {
		t.Fatalf("a run that stopped changed\n%s\nto\n%s", before, after)
	}
}

func (p *Project) state(t testing.TB, options load.Options) (state string) {
	t.Helper()
	loads, err := p.Gen.Select(options.Loads)
	check(t, err)
	for _, l := range loads {
		state += p.DB.Value(t, Digest("TABLE "+l.Target)) + p.DB.Value(t, "SELECT pointer FROM penstock.load WHERE name = $1", l.Name) + "\n"
	}
	return state
}

// Digest returns a query for a hash of another's rows, in any order.
func Digest(query string) string {
	return `SELECT md5(coalesce(string_agg(ROW(r.*)::text, '' ORDER BY ROW(r.*)::text), '')) FROM (` + query + "\n) AS r"
}

// Script returns the path of one of a load's scripts.
func (p *Project) Script(name string, script manifest.Script) string {
	return filepath.Join(p.Dir, "gen", name, string(script))
}

// Psql runs one of a load's scripts, which must succeed, and returns its output.
func (p *Project) Psql(t testing.TB, name string, script manifest.Script) string {
	t.Helper()
	output, err := p.DB.Psql(t, "--file", p.Script(name, script))
	if err != nil {
		t.Fatalf("%s/%s: %v\n%s", name, script, err, output)
	}
	return output
}

// Deploy fails the test unless every load is deployed.
func (p *Project) Deploy(t testing.TB) []load.Deployment {
	t.Helper()
	deployments, err := load.Deploy(t.Context(), p.Pool, p.Gen, load.Options{})
	for _, deployment := range deployments {
		if request := deployment.Request; request != nil && request.State != load.Done {
			t.Errorf("deploying %s: %s", deployment.Name, request.Error)
		}
	}
	check(t, err)
	return deployments
}
