package load_test

import (
	"maps"
	"strconv"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
)

// inPlaceKinds runs a test for each kind of target that is never swapped. current selects from mart.v.
func inPlaceKinds(t *testing.T, test func(t *testing.T, settings, current string)) {
	t.Helper()
	t.Run("partitioned", func(t *testing.T) { test(t, monthly, " FROM mart.v") })
	t.Run("history", func(t *testing.T) { test(t, "history: {}\n", " FROM mart.v WHERE valid_to IS NULL") })
}

const someVisits = "SELECT id, day, amount FROM visit"

func TestInPlaceTargetsHoldBackBadRows(t *testing.T) {
	inPlaceKinds(t, func(t *testing.T, settings, current string) {
		p := generated(t, visitSetup, files{"loads/v.sql": someVisits, "loads/v.yaml": settings + "checks: {positive: amount > 0}\non_error: hold"})
		for i, change := range visitChanges {
			p.DB.Exec(t, change)
			p.Run(t, load.Options{Full: i == 3})
			p.DB.AssertEqual(t, "(SELECT id, day, amount"+current+")", someVisits+" WHERE amount > 0")
		}
		assertVerified(t, p)
	})
}

func TestInPlaceTargetsReadAnotherDatabase(t *testing.T) {
	inPlaceKinds(t, func(t *testing.T, settings, current string) {
		r := newRemote(t, visitSetup, "SELECT", files{"loads/v.sql": someVisits, "loads/v.yaml": settings})
		for _, change := range visitChanges {
			r.erp.DB.Exec(t, change)
			r.Run(t, r.options)
			r.DB.AssertValue(t, projecttest.Digest("SELECT id, day, amount"+current), r.erp.DB.Value(t, projecttest.Digest(someVisits)))
		}
	})
}

func TestInPlaceTargetsSkipChangesOnRequest(t *testing.T) {
	inPlaceKinds(t, func(t *testing.T, settings, current string) {
		p := generated(t, visitSetup, files{"loads/v.sql": someVisits, "loads/v.yaml": settings})
		p.Run(t, load.Options{Mode: "no_data"})
		p.DB.Exec(t, visitChanges[2])
		p.Run(t, plainly)
		p.DB.AssertEqual(t, "(SELECT id, day, amount"+current+")", someVisits+" WHERE id >= 100")
		p.Run(t, load.Options{Full: true})
		assertCurrent(t, p)
	})
}

func TestInPlaceTargetsTakeARoutinesRows(t *testing.T) {
	inPlaceKinds(t, func(t *testing.T, settings, current string) {
		p := generated(t, visitSetup, files{"loads/v.sql": someVisits, "loads/v.yaml": settings + "routine: {kind: end, writes: {twice: integer}}"})
		options := load.Options{Routines: maps.Clone(steps)}
		options.Routines["V"] = byGroup(func(group []cells) error {
			group[0]["twice"] = fromInteger(2 * integer(group[0]["amount"]))
			return nil
		})
		for _, change := range visitChanges {
			p.DB.Exec(t, change)
			p.Run(t, options)
			p.DB.AssertEqual(t, "(SELECT id, day, twice"+current+")", "SELECT id, day, 2 * amount FROM visit")
		}
	})
}

func TestATargetThatWasRenamedMakesWayForAnotherKind(t *testing.T) {
	p := loaded(t, visitSetup, files{"loads/v.sql": someVisits, "loads/w.sql": "SELECT id, amount FROM mart.v"})
	for i, settings := range []string{monthly, asView, ""} {
		p.DB.Exec(t, "ALTER TABLE mart.v RENAME TO former_"+strconv.Itoa(i))
		redefine(t, p, files{"loads/v.yaml": settings})
		p.DB.Exec(t, visitChanges[i])
		p.Expect(t, "", plainly)
	}
}
