package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/monitor"
	"github.com/penstock-sql/penstock/runtime/routine"
)

func assertStack(t *testing.T, p *project, held bool, reasons ...string) {
	t.Helper()
	stack, err := monitor.Errors(t.Context(), p.Pool, nil)
	check(t, err)
	if len(stack) != len(reasons) {
		t.Fatalf("the stack is %+v, want %q", stack, reasons)
	}
	for i, e := range stack {
		if said := fmt.Sprintf("%s %s", e.Reason, e.Row); e.Held != held || !strings.Contains(said, reasons[i]) {
			t.Errorf("error %d is %s, held %t; want %q", i, said, e.Held, reasons[i])
		}
	}
}

func TestAFailedCheckStopsTheRequest(t *testing.T) {
	p := loaded(t, shopSetup, shopFiles("checks: {positive: quantity >= 0, noted: note <> ''}", "rows"))
	p.DB.Exec(t, trade+"UPDATE sale SET quantity = -1 WHERE id = 7")
	for _, options := range []load.Options{{}, {Full: true}, {Mode: "E"}, {Mode: "3"}} {
		p.Stops(t, options, `check positive: {"id": 7`)
		assertStack(t, p, false, `check positive {"id": 7`)
	}
	if output, err := p.DB.Psql(t, "--file", p.Script("rows", manifest.Delta)); err == nil || !strings.Contains(output, "check positive") {
		t.Errorf("psql: %v\n%s", err, output)
	}
	p.Change(t, "UPDATE sale SET quantity = 1 WHERE id = 7")
	assertStack(t, p, false)
}

func TestHeldRowsAreReleasedWhenCorrected(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, settings, oracle string }{
		{"rows", "", "SELECT * FROM (%s) r WHERE quantity >= 0"},
		{"rows", "semantic_group: [category]", "SELECT id, quantity, note, category FROM (SELECT *, min(quantity) OVER (PARTITION BY category) FROM (%s) r) r WHERE min >= 0"},
		{"sums", "", "SELECT * FROM (%s) r WHERE quantity >= 0"},
	} {
		t.Run(c.name+c.settings, func(t *testing.T) {
			p := loaded(t, shopSetup, shopFiles("checks: {positive: quantity >= 0}\non_error: hold\nmax_errors: 2\n"+c.settings, c.name))
			expect := func(change string, options load.Options, errors int) {
				t.Helper()
				p.DB.Exec(t, change)
				p.Run(t, options)
				p.DB.AssertEqual(t, "mart."+c.name, fmt.Sprintf(c.oracle, shopLoads[c.name]))
				assertStack(t, p, true, strings.Fields(strings.Repeat("positive ", errors))...)
				verifications, err := load.Verify(t.Context(), p.Pool, p.Gen, plainly)
				if err != nil || !verifications[0].Equal {
					t.Fatalf("%v: %+v", err, verifications)
				}
			}
			// Sale 11 is in the NULL category.
			expect("UPDATE sale SET quantity = -99999 WHERE id IN (11, 12)", plainly, 2)
			expect(trade, plainly, 2)
			expect(trade, load.Options{Full: true}, 2)
			p.DB.Exec(t, "UPDATE sale SET quantity = -99999 WHERE id = 14")
			p.Stops(t, plainly, "more than max_errors (2)")
			expect("UPDATE sale SET quantity = 1 WHERE id IN (11, 14)", plainly, 1)
			p.Psql(t, c.name, manifest.Verify)
			expect("DELETE FROM sale WHERE id = 12", plainly, 0)
		})
	}
}

func TestARejectedRowHoldsItsGroup(t *testing.T) {
	p := generated(t, shopSetup, files{"loads/vetted.sql": sales, "loads/vetted.yaml": "semantic_group: [product]\non_error: hold\nroutine: end"})
	options := load.Options{Routines: routine.Steps{"Vetted": byGroup(func(group []cells) error {
		for _, row := range group {
			if string(row["note"]) == "bad" {
				row[""] = []byte("a bad note")
			}
		}
		return nil
	})}}
	oracle := sales + " WHERE s.product NOT IN (SELECT product FROM sale WHERE note = 'bad')"
	for _, c := range []struct {
		change string
		errors []string
	}{
		{"UPDATE sale SET note = 'bad' WHERE id = 50", []string{`a bad note {"id": 50`}},
		{trade + "UPDATE sale SET note = 'bad' WHERE id = 51", []string{`"id": 50`, `"id": 51`}},
		{"UPDATE sale SET note = 'good' WHERE id IN (50, 51)", nil},
	} {
		p.DB.Exec(t, c.change)
		p.Run(t, options)
		p.DB.AssertEqual(t, "mart.vetted", oracle)
		assertStack(t, p, true, c.errors...)
	}
}

func TestFaultsInRoutinesAndChecksHaveAPlace(t *testing.T) {
	p := generated(t, shopSetup, files{"loads/a.sql": sales})
	for settings, want := range map[string]string{
		"checks: {c: quantit > 0}":                                       "a.yaml:1:13: check c: column \"quantit\" does not exist",
		"checks: {c: id IN (SELECT id FROM product)}":                    "cannot read a table",
		"checks: {c: random() > 0}":                                      "random() can change",
		"checks: {c: 'true) OR (false'}":                                 "a.yaml:1:13: check c: syntax error",
		"checks: {c: id}":                                                "must be type boolean",
		"semantic_group: [produkt]":                                      "did you mean product?",
		"routine: {reads: [nope]}":                                       "a.yaml:1:19: the SELECT has no column nope",
		"routine: {writes: {x: nothing}}":                                "knows no type nothing",
		"routine: {writes: {note: integer}}":                             "column note is a text",
		"routine: [end, start]":                                          "at most a start routine",
		"routine: {kind: start, writes: {x: text}}":                      "no column x",
		"routine: {kind: expert, writes: {x: text}}":                     "needs a semantic_group",
		"semantic_group: id\nroutine: {kind: expert, writes: {x: text}}": "must include the group's column id",
		"semantic_group: note\nroutine: {writes: [note]}":                "cannot write note",
		"source: erp": "no connection is named erp",
		"semantic_group: id\nroutine: {kind: expert, writes: {id: , xmin: text}}": "a column named xmin",
	} {
		if err := p.Generate(t, files{"loads/a.yaml": settings}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v\nwant %s", settings, err, want)
		}
	}
}

func TestAHeldRowOfAScannedSourceIsReleasedWhenDeleted(t *testing.T) {
	p := generated(t, shopSetup+"UPDATE sale SET quantity = -1 WHERE id = 7", shopFiles("capture: scan\nchecks: {positive: quantity >= 0}\non_error: hold", "rows"))
	p.DB.As(p.DB.AdminURL).Exec(t, "CREATE PUBLICATION everything FOR ALL TABLES")
	p.Run(t, plainly)
	assertStack(t, p, true, `"id": 7`)
	p.Change(t, "DELETE FROM sale WHERE id = 7")
	assertStack(t, p, true)
}
