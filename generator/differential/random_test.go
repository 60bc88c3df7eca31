package differential

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

var (
	caseCount = flag.Int("cases", 200, "how many random cases to play")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first database; each further one takes the next")
	workers   = flag.Int("workers", 2, "how many packages may run at once")
	archiving = flag.Bool("archive", false, "give every database archives, and not only some")
	shrinking = flag.Bool("shrink", true, "shrink the first failure of each database")
)

// casesPerSeed share a schema, a history and a database.
const casesPerSeed = 25

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestRandom(t *testing.T) {
	played, refused, passed := 0, 0, map[manifest.Strategy]int{}
	for seed := *firstSeed; played < *caseCount; seed++ {
		ran := false
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			for _, o := range playSeed(t, seed) {
				if ran = true; o.fault == invalid {
					refused++
				} else if played++; o.fault == "" {
					passed[o.Strategy]++
				}
			}
			t.Logf("so far: played %d, passed %v, not valid SQL %d", played, passed, refused)
		})
		if !ran {
			t.Fatalf("seed %d played no case", seed)
		}
	}
	if refused > played/10 {
		t.Errorf("PostgreSQL refuses %d of the grammar's queries", refused)
	}
}

func playSeed(t *testing.T, seed uint64) map[string]*outcome {
	world := seeded(seed, 0)
	tables, ddl := randomSchema(world)
	h := randomHistory(world, tables, ddl)
	if *archiving || world.oneIn(4) {
		h.archived = each(keep(tables, func(t *table) bool { return len(t.parts) == 1 && !world.oneIn(3) }), func(t *table) string { return t.name })
	}
	var (
		cases []testCase
		tapes [][]int
	)
	for n := range uint64(casesPerSeed) {
		d := seeded(seed, n+1)
		cases = append(cases, randomCase(d, fmt.Sprint("q", n), tables))
		tapes = append(tapes, d.tape)
	}
	outcomes := play(t, h, cases)
	for i, c := range cases {
		f := failure{*outcomes[c.name], c, tables, tapes[i], h}
		switch {
		case f.fault == "":
		case f.fault == invalid:
			t.Logf("not counted: %s", f.detail)
		case *shrinking && !t.Failed():
			f.shrink(t)
			t.Errorf("%s: %s\nTo play it again: -run Random -seed %d -cases 1\n%s", f.fault, f.detail, seed, f.script())
		default:
			t.Errorf("%s: %s: %s\n%s", c.name, f.fault, f.detail, strings.Join(append(c.setup, c.sql), ";\n"))
		}
	}
	return outcomes
}
