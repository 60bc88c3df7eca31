package archive_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/load"
)

const ownTypes = `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (n int, t text); CREATE DOMAIN price AS numeric(6, 2); CREATE DOMAIN dear AS price;
CREATE DOMAIN code AS varchar(3); CREATE EXTENSION citext; CREATE SCHEMA whole;`

// values holds the texts of hard values, by type.
var values = map[string][]string{
	"boolean": {"t", "f"}, "smallint": {"-32768", "32767"}, "integer": {"-2147483648", "2147483647"}, "bigint": {"-9223372036854775808", "9223372036854775807", "0"},
	"real": {"NaN", "-0", "Infinity", "1.17549435e-38"}, "float8": {"NaN", "-0", "-Infinity", "0.1", "5e-324"},
	"numeric":         {"1.0", "1.00", "NaN", "-Infinity", "1e400", "0.000"},
	"numeric(4, 2)":   {"0", "-0.01", "99.99", "NaN", "10"},
	"numeric(18)":     {"999999999999999999", "-10000", "0"},
	"numeric(18, 7)":  {"-99999999999.9999999", "0.0000001", "100000000"},
	"numeric(38, 38)": {"0.99999999999999999999999999999999999999", "-1e-38", "NaN"},
	"numeric(38, 1)":  {"-9999999999999999999999999999999999999.9", "18446744073709551616", "0"},
	"numeric(50, 2)":  {"1e47"}, "numeric(3, -2)": {"12300"}, "numeric(2, 5)": {"0.00012"},
	"date":         {"infinity", "-infinity", "4713-01-01 BC", "5874897-12-31", "1970-01-01"},
	"timestamp":    {"infinity", "-infinity", "4713-01-01 00:00 BC", "294276-12-31 23:59:59.999999"},
	"timestamptz":  {"infinity", "-infinity", "0001-01-01 00:00+00 BC", "10000-01-01 01:02:03.000004+05"},
	"timestamp(0)": {"2020-01-01 12:00"}, "time": {"24:00", "00:00:00.000001"}, "timetz": {"12:00+05:45"}, "interval": {"1 mon -2 days 25:00:00.5", "24 hours"},
	"uuid": {"ffffffff-ffff-ffff-ffff-ffffffffffff", "00000000-0000-0000-0000-000000000001"}, "bytea": {`\x`, `\x00ff5c`},
	"text": {"", `a\N'`, "\t\r\n", `\.`, "żółć 😀"}, "varchar(5)": {"a  "}, "char(4)": {"a"}, "bpchar": {"a  "}, `"char"`: {"x"}, "name": {"n"}, "citext": {"Ab"},
	`text COLLATE "C"`: {"b"}, "json": {`{"a": 1,  "a": 2}`, "null"}, "jsonb": {`{"a": 1.00}`, "null"}, "jsonpath": {"$.a"}, "xml": {"<a> b </a>text"},
	"money": {"-12.34"}, "money[]": {"{1000.5}"}, "oid": {"4294967295"}, "regclass": {"pg_class"}, "pg_lsn": {"1/2"}, "tid": {"(1,2)"}, "xid8": {"7"},
	"inet": {"10.0.0.1", "::1/64"}, "cidr": {"10.0.0.0/8"}, "macaddr": {"08:00:2b:01:02:03"}, "bit(3)": {"101"}, "varbit": {"", "1"},
	"point": {"(0.1,NaN)"}, "box": {"(1,1),(0,0)"}, "polygon": {"((0,0),(1,1),(2,0))"}, "tsvector": {"a:1A b"}, "tsquery": {"a & !b"},
	"int[]": {"{}", "[0:1][2:2]={{1},{NULL}}"}, "varchar(2)[]": {`{"a,"}`}, "tstzrange": {"empty", "[2020-01-01,)"}, "nummultirange": {"{[1.0,2.00)}"},
	"mood": {"glad"}, "mood[]": {"{sad}"}, "pair": {"(,)", `(1,"")`}, "pair[]": {`{"(1,a)",NULL}`}, "dear": {"1.5", "NaN"}, "code": {"abc"}, "code[]": {"{a}"},
}

func TestEveryTypeComesBackIdentical(t *testing.T) {
	t.Parallel()
	var columns []string
	for kind, texts := range values {
		cast, collation, _ := strings.Cut(kind, " COLLATE ")
		if collation != "" {
			collation = " COLLATE " + collation
		}
		columns = append(columns, fmt.Sprintf("(ARRAY[$v$%s$v$])[n]::%s%s AS c%d", strings.Join(texts, "$v$, $v$"), cast, collation, len(columns)))
	}
	r := newRig(t, ownTypes+"CREATE TABLE sale AS SELECT n, "+strings.Join(columns, ", ")+` FROM generate_series(1, 7) n;
		UPDATE sale SET n = -n; ALTER TABLE sale ADD long text;
		UPDATE sale SET long = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 40000) i) WHERE n = -1;
		CREATE TABLE whole.sale AS TABLE sale`, "table: sale\nwhere: true", allSales)
	// The second time, a new column with a value has the rows travel as text.
	for _, change := range []string{"SELECT", "ALTER TABLE sale ADD extra int DEFAULT 5"} {
		r.do(t, moving)
		r.DB.AssertValue(t, "SELECT count(*) FROM sale", "0")
		r.both(t, change)
		check(t, r.Generate(t, nil))
		_, err := load.Deploy(t.Context(), r.Pool, r.Gen, r.options(load.Options{}))
		check(t, err)
		r.expect(t, load.Full, load.Options{Full: true})
		r.do(t, restoring)
		r.DB.AssertEqual(t, "sale", "TABLE whole.sale")
	}
}

// Writing reads each file back, so this also compares every numeric's bytes with the server's.
func TestDecimalsOfEveryPrecisionAndScale(t *testing.T) {
	t.Parallel()
	var columns []string
	for precision := 1; precision <= 38; precision++ {
		for scale := precision % 3; scale <= precision; scale += 3 {
			columns = append(columns, fmt.Sprintf("trunc(n * 1e%d, %d)::numeric(%d, %[2]d) AS c%[4]d", precision-scale, scale, precision, len(columns)))
		}
	}
	r := newRig(t, "SELECT setseed(0.5); CREATE TABLE sale AS SELECT "+strings.Join(columns, ", ")+`
		FROM (SELECT (CASE i % 2 WHEN 0 THEN '-0.' ELSE '0.' END || (SELECT string_agg(CASE WHEN random() < (i + 0 * place) / 200.0 THEN '0' ELSE floor(random() * 10)::text END, '')
		      FROM generate_series(1, 38) place))::numeric AS n FROM generate_series(1, 200) i) digits;
		CREATE TABLE before AS TABLE sale`, "table: sale\nwhere: true", nil)
	r.do(t, moving)
	r.do(t, restoring)
	r.DB.AssertEqual(t, "sale", "TABLE before")
}

func TestDuckDBReadsTheValues(t *testing.T) {
	t.Parallel()
	duckdb := program(t, "duckdb")
	r := newRig(t, shop+ownTypes[:strings.Index(ownTypes, " CREATE EXTENSION")]+`
		ALTER TABLE sale ADD b bool DEFAULT true, ADD s smallint DEFAULT -2, ADD l bigint DEFAULT -9000000000, ADD f real DEFAULT 1.5, ADD d float8 DEFAULT 0.1,
		  ADD wide numeric(30, 3) DEFAULT -123456789012345678901234.5, ADD p dear DEFAULT 7.5, ADD t time DEFAULT '01:02:03.5', ADD ts timestamp DEFAULT '1960-01-02 03:04:05.000006',
		  ADD tz timestamptz DEFAULT '2020-01-01 00:00+02', ADD never date DEFAULT 'infinity', ADD ever timestamp DEFAULT '-infinity',
		  ADD u uuid DEFAULT 'f0000000-0000-0000-0000-000000000001', ADD raw bytea DEFAULT 'ab', ADD j jsonb DEFAULT '{"a":1}', ADD m mood DEFAULT 'glad', ADD n numeric DEFAULT 1.50;
		UPDATE sale SET amount = NULL WHERE id = 2`, oldSales, nil)
	const totals = "SELECT concat_ws(' ', count(*), count(amount), sum(id), sum(amount), min(day), max(day), md5(string_agg(note, '' ORDER BY id))) FROM "
	want := r.DB.Value(t, totals+"sale WHERE day < '2020-05-01'")
	r.do(t, moving)
	files := "'" + filepath.Join(r.Dir, "cold", "public.sale", "*.parquet") + "'"
	for query, want := range map[string]string{
		totals + files: want,
		"SELECT string_agg(column_type, ' ') FROM (DESCRIBE FROM " + files + ")": "INTEGER DATE INTEGER INTEGER DECIMAL(8,2) VARCHAR BOOLEAN SMALLINT BIGINT FLOAT DOUBLE " +
			"DECIMAL(30,3) DECIMAL(6,2) TIME TIMESTAMP TIMESTAMP WITH TIME ZONE DATE TIMESTAMP UUID BLOB JSON VARCHAR VARCHAR",
		"SELECT DISTINCT b, s, l, f, d, wide, p, t, ts, epoch_us(tz), never, ever, u, raw, j, m, n FROM " + files + " WHERE wide < 0 AND id > 5": "true|-2|-9000000000|1.5|0.1|" +
			`-123456789012345678901234.500|7.50|01:02:03.5|1960-01-02 03:04:05.000006|1577829600000000|infinity|-infinity|f0000000-0000-0000-0000-000000000001|ab|{"a": 1}|glad|1.50`,
	} {
		output, err := exec.CommandContext(t.Context(), duckdb, "-list", "-noheader", "-c", "SET autoinstall_known_extensions = false", "-c", query).CombinedOutput()
		if got := strings.TrimSpace(string(output)); err != nil || got != want {
			t.Errorf("%s\ngave %s, %v\nwant %s", query, got, err, want)
		}
	}
}
