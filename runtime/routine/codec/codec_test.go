package codec_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/runtime/pgtest"
	"github.com/penstock-sql/penstock/runtime/routine"
	"github.com/penstock-sql/penstock/runtime/routine/codec"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type server struct {
	*testing.T
	conn *pgconn.PgConn
}

func newServer(t *testing.T) server { return server{t, pgtest.New(t).Connect(t).PgConn()} }

// query returns each row's first column in binary, and any second in text.
func (s server) query(sql string, formats ...int16) [][][]byte {
	s.Helper()
	result := s.conn.ExecParams(s.Context(), sql, nil, nil, nil, append([]int16{1}, formats...)).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		s.Fatalf("%s: no rows: %v", sql, result.Err)
	}
	return result.Rows
}

func roundTrip[T any](s server, c codec.Codec[T], sent []byte) (value T) {
	s.Helper()
	if err := c.Decode(new(codec.Memory), sent, &value); err != nil {
		s.Fatal(err)
	}
	if again, err := c.Encode(nil, &value); err != nil || !bytes.Equal(again, sent) {
		s.Fatalf("%.80x came back as %.80x: %v", sent, again, err)
	}
	return value
}

// means requires a literal to decode as want, and to encode as the server sent it.
func means[T any](s server, c codec.Codec[T], literal string, want T) {
	s.Helper()
	if diff := cmp.Diff(want, roundTrip(s, c, s.query("SELECT " + literal)[0][0])); diff != "" {
		s.Errorf("%s: %s", literal, diff)
	}
}

// stores requires a value made in Go to encode as a literal does.
func stores[T any](s server, c codec.Codec[T], value T, literal string) {
	s.Helper()
	if got, err := c.Encode(nil, &value); err != nil || !bytes.Equal(got, s.query("SELECT " + literal)[0][0]) {
		s.Errorf("%v is not encoded as %s: %v", value, literal, err)
	}
}

func refuses[T any](t *testing.T, c codec.Codec[T], value T, want string) {
	t.Helper()
	encoded, err := c.Encode(nil, &value)
	if err == nil && c.Check != nil {
		err = c.Check(encoded)
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestNumericsKeepDigitsAndScale(t *testing.T) {
	s := newServer(t)
	for _, row := range s.query(`SELECT n, n FROM (
		SELECT (sign || left(digits, whole) || '.' || right(digits, scale))::numeric
		FROM unnest('{0,-0}'::text[]) sign, generate_series(0, 22) whole, generate_series(0, 22) scale,
		     unnest(ARRAY[repeat('9', 22), repeat('0', 22), '1000000000000000000001', '1844674407370955161600']) digits
		UNION ALL SELECT unnest('{NaN,Infinity,-Infinity,1e131071,1e-16383}'::numeric[])
		UNION ALL VALUES ((repeat('7', 131072) || '.' || repeat('3', 16383))::numeric)) numbers (n)`, 0) {
		if d := roundTrip(s, codec.Numeric, row[0]); d.Text('f') != string(row[1]) {
			t.Errorf("%.60s is decoded as %.60s", row[1], d.Text('f'))
		}
	}
	stores(s, codec.Numeric, *apd.New(-12, 7), "-120000000::numeric")
	stores(s, codec.Numeric, *apd.New(0, 3), "0::numeric")
	stores(s, codec.Numeric, apd.Decimal{Negative: true, Exponent: -2}, "0.00")
}

func TestTimesKeepTheirWholeRange(t *testing.T) {
	s := newServer(t)
	first := time.Date(-4713, 11, 24, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]codec.Codec[time.Time]{"date": codec.Date, "timestamp": codec.Timestamp, "timestamptz": codec.Timestamptz} {
		means(s, c, name+" 'infinity'", routine.Infinity)
		means(s, c, name+" '-infinity'", routine.NegativeInfinity)
		means(s, c, name+" '4714-11-24 00:00+00 BC'", first)
		refuses(t, c, first.Add(-time.Second), "out of range")
		refuses(t, c, routine.Infinity.AddDate(0, 0, 1), "out of range")
	}
	means(s, codec.Date, "date '5874897-12-31'", time.Date(5874897, 12, 31, 0, 0, 0, 0, time.UTC))
	means(s, codec.Timestamp, "timestamp '294276-12-31 23:59:59.999999'", time.Date(294276, 12, 31, 23, 59, 59, 999_999_000, time.UTC))
	means(s, codec.Timestamp, "timestamp '1999-12-31 23:59:58.25'", time.Date(1999, 12, 31, 23, 59, 58, 250_000_000, time.UTC))
	means(s, codec.Time, "time '24:00'", 24*time.Hour)
	means(s, codec.TimeTZ, "timetz '01:00+05:45'", routine.TimeTZ{Clock: time.Hour, Offset: 345 * time.Minute})
	means(s, codec.Interval, "interval '1 year -2 days 3 us'", routine.Interval{Months: 12, Days: -2, Microseconds: 3})

	east := time.Date(1960, 1, 1, 1, 0, 0, 999, time.FixedZone("", 9*3600))
	stores(s, codec.Date, east, "date '1960-01-01'")
	stores(s, codec.Timestamp, east, "timestamp '1960-01-01 01:00:00.000001'")
	stores(s, codec.Timestamptz, east, "timestamptz '1960-01-01 01:00:00.000001+09'")
}

func TestArraysKeepTheirShape(t *testing.T) {
	s, ints := newServer(t), codec.Array(codec.Int4, 23)
	means(s, ints, "'{}'::int[]", routine.ArrayOf[int32]())
	means(s, codec.Array(codec.Text, 25), `'{a,""}'::text[]`, routine.ArrayOf("a", ""))
	grid := routine.ArrayOf[int32](1, 0)
	grid.Elements[1].Valid = false
	means(s, ints, "'{1,NULL}'::int[]", grid)
	grid.Dimensions = []routine.Dimension{{Lower: 0, Length: 2}}
	means(s, ints, "'[0:1]={1,NULL}'::int[]", grid)
	grid.Dimensions = []routine.Dimension{{Lower: 1, Length: 2}, {Lower: 1, Length: 1}}
	means(s, ints, "'{{1},{NULL}}'::int[]", grid)
	grid.Elements = grid.Elements[:1]
	refuses(t, ints, grid, "its Dimensions make 2")
}

func TestOtherTypes(t *testing.T) {
	s := newServer(t)
	const text = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	id, err := routine.ParseUUID(text)
	if err != nil || id.String() != text {
		t.Fatal(id, err)
	}
	means(s, codec.UUID, "uuid '"+text+"'", id)
	means(s, codec.Bool, "true", true)
	means(s, codec.Int2, "(-2)::int2", -2)
	means(s, codec.Int8, "-9000000000", -9_000_000_000)
	means(s, codec.Float4, "0.1::float4", 0.1)
	means(s, codec.Float8, "0.1::float8", 0.1)
	means(s, codec.Char, `'x'::"char"`, 'x')
	means(s, codec.Bytea, `'\x00ff'::bytea`, []byte{0, 255})
	means(s, codec.JSON, `json '[1,  2]'`, json.RawMessage("[1,  2]"))
	means(s, codec.JSONB, `jsonb '[1,  2]'`, json.RawMessage("[1, 2]"))
}

func TestRefusesWhatTheServerWould(t *testing.T) {
	refuses(t, codec.Text, "a\x00", "zero byte")
	refuses(t, codec.Text, "é"[:1], "UTF-8")
	refuses(t, codec.JSONB, nil, "not JSON")
	refuses(t, codec.Time, 25*time.Hour, "not a time of day")
	refuses(t, codec.Numeric, *apd.New(1, 131072), "before its point")
	refuses(t, codec.Numeric, *apd.New(1, -16384), "after its point")
}
