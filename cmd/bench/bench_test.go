package main

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestRowsAreChosenByNameOrPattern(t *testing.T) {
	rows, err := chooseRows([]string{"*-full", "fact-100", "fact-full"})
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	if diff := cmp.Diff([]string{"fact-full", "fact-100", "daily-full", "routine-full"}, names); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if _, err := chooseRows([]string{"fact-full", "fcat"}); err == nil || !strings.Contains(err.Error(), "fcat") {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestTheMedianRatioDecides(t *testing.T) {
	for want, ratios := range map[string][]int{
		"BELOW FLOOR":  {100, 7, 1},
		"meets floor":  {9, 1, 7, 100},
		"meets target": {1, 21, 20},
	} {
		r := result{row: row{floor: 8, target: 20}}
		for _, ratio := range ratios {
			r.rounds = append(r.rounds, round{timing{wall: time.Duration(ratio) * time.Second}, timing{wall: time.Second}})
		}
		if got := r.verdict(); got != want {
			t.Errorf("ratios %d: got %q, want %q", ratios, got, want)
		}
	}
}

func TestAWrongResultIsNoticed(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(t, "CREATE TABLE target AS VALUES (1, 1.0), (2, NULL)")
	conn := db.Connect(t)
	for selectSQL, equal := range map[string]bool{
		"VALUES (2, NULL), (1, 1.0)":            true,
		"VALUES (1, 1.00), (2, NULL)":           false,
		"VALUES (1, 1.0), (2, NULL), (2, NULL)": false,
		"SELECT 1, 1.0 WHERE false":             false,
	} {
		if err := checkEqual(t.Context(), conn, "target", selectSQL); (err == nil) != equal {
			t.Errorf("%s: got %v", selectSQL, err)
		}
	}
}
