package load_test

import (
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

const visitSetup = `
CREATE TABLE visit (id integer PRIMARY KEY, day date, at timestamptz, region text, amount integer NOT NULL);
INSERT INTO visit SELECT i, '2024-01-01'::date + i, '2024-01-01 00:00Z'::timestamptz + i * interval '1 day', 'r' || i % 3, i
FROM generate_series(1, 90) i;`

// visitChanges are played in order. The first rows of all partitions share a ctid.
var visitChanges = []string{
	"DELETE FROM visit WHERE id = 1; UPDATE visit SET amount = 0 WHERE id = 32",
	"UPDATE visit SET day = day + 400, at = at + '400 days' WHERE id % 10 = 0",
	"INSERT INTO visit VALUES (100, NULL, NULL, NULL, 1), (101, 'infinity', 'infinity', 'r1', 1), (102, '-infinity', '-infinity', 'r9', 1)",
	"INSERT INTO visit VALUES (103, '0044-03-15 BC', '0044-03-15 BC', 'r1', 1), (104, '9999-12-31', '9999-12-31', 'r1', 1)",
	"UPDATE visit SET day = '2030-01-01', region = 'r2' WHERE id = 100; UPDATE visit SET day = NULL, at = NULL, region = NULL WHERE id < 5",
	"DELETE FROM visit WHERE region = 'r0'",
}

// visitLoads has a keyed load for each strategy, with the same settings.
func visitLoads(settings string) files {
	definitions := files{}
	for strategy, sql := range map[string]string{
		"rows":    "SELECT id, day, region, amount FROM visit",
		"sums":    "SELECT day, region, count(*) AS visits, sum(amount) AS amount FROM visit GROUP BY 1, 2",
		"groups":  "SELECT region, max(day) AS day, max(amount) AS amount FROM visit GROUP BY 1",
		"compare": "SELECT id, day, region, amount FROM visit ORDER BY id DESC LIMIT 80",
	} {
		definitions["loads/"+strategy+".sql"] = sql
		definitions["loads/"+strategy+".yaml"] = "strategy: " + strategy + "\n" + settings
	}
	return definitions
}

// assertCurrent compares each target with its SELECT; of a history, the current versions.
func assertCurrent(t *testing.T, p *project) {
	t.Helper()
	for _, l := range p.Gen.Manifest.Loads {
		shown := l.Target
		if l.TargetKind == manifest.HistoryTarget || l.TargetKind == manifest.PartitionedTarget {
			columns := p.DB.Value(t, "SELECT string_agg(quote_ident(k), ', ') FROM json_object_keys((SELECT to_json(r.*) FROM (SELECT) one LEFT JOIN ("+p.Select(t, l.Name)+
				") r ON true LIMIT 1)) k")
			shown = "(SELECT " + columns + " FROM " + l.Target + " t WHERE to_jsonb(t.*) ->> 'valid_to' IS NULL)"
		}
		p.DB.AssertEqual(t, shown, p.Select(t, l.Name))
	}
}

// playVisits follows visitChanges in every way that a load can run. Loads named after
// a strategy must do so by delta.
func playVisits(t *testing.T, definitions files, finally func(*testing.T, *project)) {
	t.Helper()
	for _, way := range []string{"", "psql", "full", "script", "script_par", "mix_par", "sync", "par_source"} {
		t.Run("by "+way, func(t *testing.T) {
			p := generated(t, visitSetup, definitions)
			for i, change := range append([]string{"SELECT"}, visitChanges...) {
				p.DB.Exec(t, change)
				switch way {
				case "psql":
					for _, l := range p.Gen.Manifest.Loads {
						p.Psql(t, l.Name, manifest.Delta)
					}
				case "full":
					p.Run(t, load.Options{Full: true})
				default:
					for _, request := range p.Run(t, load.Options{Mode: way, Workers: 2}) {
						if i > 0 && request.Kind != load.Delta && !strings.HasPrefix(request.Name, "reader") {
							t.Errorf("%s was rebuilt after %s: %s", request.Name, change, request.Reason)
						}
					}
				}
				assertCurrent(t, p)
			}
			assertVerified(t, p)
			p.Run(t, load.Options{Mode: "sync_debug", Where: "true"})
			finally(t, p)
		})
	}
}

func redefine(t *testing.T, p *project, definitions files) {
	t.Helper()
	check(t, p.Generate(t, definitions))
	p.Deploy(t)
	assertCurrent(t, p)
	assertVerified(t, p)
}

func assertNotGenerated(t *testing.T, p *project, definitions files, fault string) {
	t.Helper()
	if err := p.Generate(t, definitions); err == nil || !strings.Contains(err.Error(), fault) {
		t.Fatalf("want %q, got %v", fault, err)
	}
}

// assertNotDeployed also requires that the earlier definition stays deployed.
func assertNotDeployed(t *testing.T, p *project, definitions files, cause string) {
	t.Helper()
	const deployed = "SELECT string_agg(definition, ' ' ORDER BY name) FROM penstock.load"
	before := p.DB.Value(t, deployed)
	check(t, p.Generate(t, definitions))
	deployments, err := load.Deploy(t.Context(), p.Pool, p.Gen, plainly)
	if err == nil {
		t.Fatalf("want %q, got %+v", cause, deployments)
	}
	said := session.Describe(err)
	for _, deployment := range deployments {
		said += "\n" + deployment.Request.Error
	}
	if !strings.Contains(said, cause) {
		t.Fatalf("want %q, got %s", cause, said)
	}
	p.DB.AssertValue(t, deployed, before)
}
