package adapt_test

import (
	"context"
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/penstock-sql/penstock/runtime/routine"
	"github.com/penstock-sql/penstock/runtime/routine/adapt"
	"github.com/penstock-sql/penstock/runtime/routine/codec"
)

type sale struct {
	IDs     [4]int64
	Names   [2]string
	Amounts [2]apd.Decimal
	Times   [2]time.Time
	scored
}

type scored struct {
	Note  sql.Null[string]
	Score sql.Null[int32]
	routine.Verdict
}

const both = adapt.Read | adapt.Written

// sales returns a package of rows of 11 columns, and the fields of the first 10.
func sales() (in routine.Batch, fields []adapt.Field[sale]) {
	var values [][]byte
	add := func(value string, field func(name string) adapt.Field[sale]) {
		name := string(rune('a' + len(values)))
		in.Columns, values, fields = append(in.Columns, name), append(values, []byte(value)), append(fields, field(name))
	}
	const eightBytes, amount = "\x00\x02\x00\x00\x00\x00\x00\x01", "\x00\x02\x00\x00\x00\x00\x00\x02\x00\x7b\x11\x94"
	for i := range 4 {
		add(eightBytes, column(codec.Int8, func(s *sale) *int64 { return &s.IDs[i] }))
	}
	for i := range 2 {
		add("north-east", column(codec.Text, func(s *sale) *string { return &s.Names[i] }))
		add(amount, column(codec.Numeric, func(s *sale) *apd.Decimal { return &s.Amounts[i] }))
		add(eightBytes, column(codec.Timestamptz, func(s *sale) *time.Time { return &s.Times[i] }))
	}
	in.Columns, values = append(in.Columns, "note"), append(values, []byte("left at the door, as agreed"))
	for range 10_000 {
		in.Rows = append(in.Rows, slices.Clone(values))
	}
	return in, fields
}

func column[T any](c codec.Codec[T], of func(*sale) *T) func(string) adapt.Field[sale] {
	return func(name string) adapt.Field[sale] { return adapt.NotNull(name, both, c, of) }
}

// measure runs a routine that changes the note and sets a score.
func measure[Row any](b *testing.B, in routine.Batch, fields []adapt.Field[Row], of func(*Row) *scored) {
	step := adapt.InPlace(func(_ context.Context, p *routine.Package[Row]) error {
		for row := range p.Rows() {
			s := of(row)
			s.Note.V, s.Score = s.Note.V[1:], routine.Some(int32(len(s.Note.V)))
		}
		return nil
	}, adapt.Input[Row]{Verdict: func(r *Row) *routine.Verdict { return &of(r).Verdict }, Fields: append(fields,
		adapt.Nullable("note", both, codec.Text, func(r *Row) *sql.Null[string] { return &of(r).Note }),
		adapt.Nullable("score", adapt.Written, codec.Int4, func(r *Row) *sql.Null[int32] { return &of(r).Score }),
	)})
	columns := append(slices.Clone(in.Columns), "score")
	b.ReportAllocs()
	for b.Loop() {
		result, err := step(b.Context(), in, columns)
		if err != nil {
			b.Fatal(err)
		}
		result.Release()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(in.Rows)), "ns/row")
}

func BenchmarkOneColumnRead(b *testing.B) {
	in, _ := sales()
	measure(b, in, nil, func(s *scored) *scored { return s })
}

func BenchmarkEveryColumnRead(b *testing.B) {
	in, fields := sales()
	measure(b, in, fields, func(s *sale) *scored { return &s.scored })
}
