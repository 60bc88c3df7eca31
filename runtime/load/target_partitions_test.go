package load_test

import (
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
)

const monthly = "partition_by: {column: day, every: month}\n"

func monthlyVisits(t *testing.T) *project {
	t.Helper()
	return loaded(t, visitSetup, files{"loads/v.sql": "SELECT id, day, amount FROM visit", "loads/v.yaml": monthly})
}

func TestPartitionedTargetsAreExact(t *testing.T) {
	definitions := visitLoads(monthly)
	definitions["loads/keyless.sql"], definitions["loads/keyless.yaml"] = "SELECT date_trunc('month', at) AS day, region FROM visit", monthly
	definitions["loads/moving.sql"] = "SELECT amount % 2 AS odd, '2024-01-01'::date + count(*)::int * 9 AS day, count(*) FROM visit GROUP BY 1"
	definitions["loads/moving.yaml"] = monthly + "strategy: sums"
	definitions["loads/reader.sql"] = "SELECT r.id, r.day, s.visits FROM mart.rows r JOIN mart.sums s USING (day, region)"
	definitions["loads/reader_keyless.sql"] = "SELECT region, count(*) FROM mart.keyless GROUP BY 1"
	playVisits(t, definitions, func(t *testing.T, p *project) {
		p.DB.AssertValue(t, "SELECT tableoid::regclass FROM mart.rows WHERE id = 100", "mart.rows_2030_01")
		p.DB.AssertValue(t, "SELECT string_agg(id::text, ' ' ORDER BY id) FROM mart.rows_undated", "2 3 4 101 102")
	})
}

func TestEveryPeriodFollowsTheProjectsTimeZone(t *testing.T) {
	// On these days Havana's clocks skip midnight, and pass it twice.
	const moments = `CREATE TABLE moment AS SELECT '2023-03-12 04:30Z'::timestamptz AS at;
		INSERT INTO moment VALUES ('2023-03-12 05:00Z'), ('2023-11-05 04:30Z')`
	definitions := files{"penstock.yaml": "timezone: America/Havana"}
	for _, every := range []string{"day", "week", "month", "quarter", "year"} {
		definitions["loads/"+every+".sql"], definitions["loads/"+every+".yaml"] = "TABLE moment", "partition_by: {column: at, every: "+every+"}"
	}
	p := loaded(t, moments, definitions)
	p.Change(t, "INSERT INTO moment VALUES ('2023-11-05 05:30Z')")
	p.Expect(t, load.Full, load.Options{Full: true})
	p.DB.AssertValue(t, "SELECT string_agg(relname, ' ' ORDER BY relname COLLATE \"C\") FROM pg_class WHERE relispartition AND relkind = 'r'",
		"day_2023_03_11 day_2023_03_12 day_2023_11_04 day_2023_11_05 month_2023_03 month_2023_11 "+
			"quarter_2023_q1 quarter_2023_q4 week_2023_03_06 week_2023_10_30 year_2023")
}

func TestPartitionsAppearBesideAReaderWhoSeesNoChange(t *testing.T) {
	p := monthlyVisits(t)
	p.DB.Exec(t, "GRANT SELECT ON mart.v TO PUBLIC; CREATE VIEW mine AS TABLE mart.v")
	digest := projecttest.Digest("TABLE mine")
	before := p.DB.Value(t, digest)
	reader, commit := p.DB.Hold(t, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; TABLE mine")
	p.Change(t, visitChanges[1])
	p.DB.Exec(t, visitChanges[2]+";"+visitChanges[3])
	p.Expect(t, load.Full, load.Options{Full: true})
	var seen string
	check(t, reader.QueryRow(t.Context(), digest).Scan(&seen))
	if commit(); seen != before {
		t.Error("an old snapshot saw the rows change")
	}
	p.DB.AssertEqual(t, "mine", p.Select(t, "v"))
	p.DB.AssertValue(t, "SELECT has_table_privilege('public', 'mart.v', 'SELECT')::text", "true")
}

func TestALostPartitionIsRebuilt(t *testing.T) {
	p := monthlyVisits(t)
	for _, loss := range []string{"TRUNCATE mart.v_2024_01", "DROP TABLE mart.v_2024_02", "ALTER TABLE mart.v DETACH PARTITION mart.v_2024_03"} {
		p.DB.Exec(t, loss)
		p.Expect(t, load.Full, plainly)
	}
}

func TestAKeyRepeatedInAnotherUnitStopsTheRequest(t *testing.T) {
	for name, settings := range map[string]string{"partitioned": monthly, "history": "history: {}\n"} {
		t.Run(name, func(t *testing.T) {
			p := generated(t, visitSetup, files{"loads/v.sql": "SELECT id, day, amount FROM visit", "loads/v.yaml": settings + "key: [amount]\nsemantic_group: [id]"})
			p.Run(t, plainly)
			p.DB.Exec(t, "INSERT INTO visit VALUES (200, '2031-01-01', NULL, NULL, 7)")
			p.Stops(t, plainly, "(amount)=(7)")
			p.Stops(t, load.Options{Full: true}, "(amount)=(7)")
		})
	}
}

func TestAPartitionedTargetFollowsItsDefinition(t *testing.T) {
	p := monthlyVisits(t)
	redefine(t, p, files{"loads/v.sql": "SELECT region, max(day) AS day FROM visit GROUP BY 1", "loads/v.yaml": monthly + "indexes: [[day]]"})
	p.DB.AssertValue(t, "SELECT count(*) FROM pg_index WHERE indrelid = 'mart.v'::regclass", "2")
	p.DB.Exec(t, visitChanges[1])
	p.Run(t, plainly)
	assertCurrent(t, p)
	assertNotDeployed(t, p, files{"loads/v.yaml": strings.Replace(monthly, "month", "year", 1)}, "is not partitioned by each year of day")
	assertNotDeployed(t, p, files{"loads/v.yaml": ""}, "cannot become a table")
	assertNotGenerated(t, p, files{"loads/v.yaml": "partition_by: {column: region, every: day}"}, "loads/v.yaml:1:24: column region is a text")
}
