package adapt_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/penstock-sql/penstock/runtime/routine"
	"github.com/penstock-sql/penstock/runtime/routine/adapt"
	"github.com/penstock-sql/penstock/runtime/routine/codec"
)

type row struct {
	Key  []byte
	Note sql.Null[string]
	Tags sql.Null[routine.Array[string]]
	New  sql.Null[string]
	routine.Verdict
}

var input = adapt.Input[row]{
	Verdict: func(r *row) *routine.Verdict { return &r.Verdict },
	Fields: []adapt.Field[row]{
		adapt.NotNull("key", adapt.Read, codec.Bytea, func(r *row) *[]byte { return &r.Key }),
		adapt.Nullable("note", adapt.Read|adapt.Written, codec.Text, func(r *row) *sql.Null[string] { return &r.Note }),
		adapt.Nullable("tags", adapt.Read, codec.Array(codec.Text, 0), func(r *row) *sql.Null[routine.Array[string]] { return &r.Tags }),
		adapt.Nullable("new", adapt.Written, codec.Text, func(r *row) *sql.Null[string] { return &r.New }),
	},
}

// enums is an empty array whose element has an oid that the codec cannot know.
const enums = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x02\x03"

// values reads "-" as NULL.
func values(texts ...string) (row [][]byte) {
	for _, text := range texts {
		if row = append(row, []byte(text)); text == "-" {
			row[len(row)-1] = nil
		}
	}
	return row
}

func batch() routine.Batch {
	return routine.Batch{
		Columns: []string{"other", "key", "note", "tags"},
		Rows:    [][][]byte{values("x", "a", "", enums), values("-", "b", "n", "-"), values("y", "c", "-", "-"), values("z", "d", "n", "-")},
		Groups:  []int{0, 2},
	}
}

func inPlace(ctx context.Context, in routine.Batch, function func(*routine.Package[row]) error) (routine.Result, error) {
	step := adapt.InPlace(func(_ context.Context, p *routine.Package[row]) error { return function(p) }, input)
	return step(ctx, in, []string{"other", "key", "note", "tags", "new"})
}

func expect(t *testing.T, got routine.Result, err error, want routine.Result) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(want, "Release")); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestInPlaceSetsSkipsAndRejects(t *testing.T) {
	in := batch()
	got, err := inPlace(t.Context(), in, func(p *routine.Package[row]) error {
		groups := slices.Collect(p.Groups())
		slices.Reverse(groups[0])
		groups[0][0].Note.Valid = false
		groups[0][1].New = routine.Some("")
		groups[1][0].Skip()
		groups[1][1].Reject("bad")
		groups[1][1].Reject("worse")
		return nil
	})
	expect(t, got, err, routine.Result{
		Rows:     [][][]byte{values("x", "a", "", enums, ""), values("-", "b", "-", "-", "-")},
		From:     []int{0, 1},
		Rejected: []routine.Rejection{{Row: 3, Reason: "bad"}},
	})
	if diff := cmp.Diff(batch(), in); diff != "" {
		t.Error("the batch changed:", diff)
	}

	got.Release()
	in.Rows, in.Groups = in.Rows[:1], nil
	got, err = inPlace(t.Context(), in, func(*routine.Package[row]) error { return nil })
	expect(t, got, err, routine.Result{Rows: [][][]byte{values("x", "a", "", enums, "-")}, From: []int{0}})
}

func TestRowsStartFreshInEachPackage(t *testing.T) {
	step := adapt.InPlace(func(_ context.Context, p *routine.Package[row]) error {
		for r := range p.Rows() {
			if r.New.Valid || r.Skipped() {
				return errors.New("the row is of the last package")
			}
			r.New = routine.Some("old")
			r.Skip()
		}
		return nil
	}, input)
	for range 3 {
		if _, err := step(t.Context(), batch(), []string{"note", "new"}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFailuresNameTheirRow(t *testing.T) {
	atC := func(change func(*row) error) func(*routine.Package[row]) error {
		return func(p *routine.Package[row]) (err error) {
			for r := range p.Rows() {
				if string(r.Key) == "c" {
					return change(r)
				}
			}
			return nil
		}
	}
	for want, c := range map[string]struct {
		row      int
		function func(*routine.Package[row]) error
	}{
		"no good":                          {2, atC(func(*row) error { return errors.New("no good") })},
		"adapt_test.go":                    {2, atC(func(*row) error { panic("boom") })},
		"column key: the routine changed":  {2, atC(func(r *row) error { r.Key[0] = 'z'; return nil })},
		"column tags: the routine changed": {2, atC(func(r *row) error { r.Tags.Valid = true; return nil })},
		"column note: text must be UTF-8":  {2, atC(func(r *row) error { r.Note = routine.Some("\xff"); return nil })},
		"after the loop": {-1, func(p *routine.Package[row]) error {
			for range p.Groups() {
			}
			return errors.New("after the loop")
		}},
	} {
		_, err := inPlace(t.Context(), batch(), c.function)
		if failure, ok := errors.AsType[*routine.RowError](err); !ok || failure.Row != c.row || !strings.Contains(err.Error(), want) {
			t.Errorf("got %#v, want %q at row %d", err, want, c.row)
		}
	}
}

func TestNullIsNeverReadAsZero(t *testing.T) {
	in := batch()
	in.Rows[1][1] = nil
	if _, err := inPlace(t.Context(), in, nil); err == nil || !strings.Contains(err.Error(), "column key: it is NULL") {
		t.Error(err)
	}
}

func TestCancellingEndsTheLoopAndTheStep(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	seen := 0
	_, err := inPlace(ctx, batch(), func(p *routine.Package[row]) error {
		for range p.Rows() {
			seen++
			cancel()
		}
		return nil
	})
	if seen != 1 || !errors.Is(err, context.Canceled) {
		t.Error(seen, err)
	}
}

func TestExpertCopiesEachRowAsItIsAdded(t *testing.T) {
	step := adapt.Expert(func(_ context.Context, p *routine.Package[row], out routine.Output[[]byte]) error {
		var keys []byte
		for group := range p.Groups() {
			keys = append(append(keys[:0], group[0].Key...), group[1].Key...)
			out.Add(keys)
			if !group[0].Note.Valid {
				group[0].Reject("no note")
			}
		}
		return nil
	}, adapt.Input[row]{Verdict: input.Verdict, Fields: []adapt.Field[row]{
		input.Fields[0], adapt.Nullable("note", adapt.Read, codec.Text, func(r *row) *sql.Null[string] { return &r.Note }),
	}}, []adapt.Field[[]byte]{adapt.NotNull("keys", adapt.Written, codec.Bytea, func(keys *[]byte) *[]byte { return keys })})

	got, err := step(t.Context(), batch(), []string{"keys"})
	expect(t, got, err, routine.Result{Rows: [][][]byte{values("ab"), values("cd")}, Rejected: []routine.Rejection{{Row: 2, Reason: "no note"}}})
}
