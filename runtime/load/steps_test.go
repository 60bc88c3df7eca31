package load_test

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/routine"
)

// These routines work on binary rows, so that the engine is tested without generated Go.

func integer(value []byte) int32 { return int32(binary.BigEndian.Uint32(value)) } //nolint:gosec // It is an int4.

func fromInteger(n int32) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) } //nolint:gosec // It is an int4.

type cells = map[string][]byte

// byGroup makes a Step of a function that changes a group's rows. It sets "" to
// "skip" to drop a row, or to the reason for rejecting it.
func byGroup(change func(group []cells) error) routine.Step {
	return func(_ context.Context, in routine.Batch, columns []string) (out routine.Result, _ error) {
		for start, group := range groupsOf(in) {
			if err := change(group); err != nil {
				return out, &routine.RowError{Row: start, Err: err}
			}
			for i, row := range group {
				if verdict := string(row[""]); verdict == "" {
					out.Rows, out.From = append(out.Rows, valuesOf(row, columns)), append(out.From, start+i)
				} else if verdict != "skip" {
					out.Rejected = append(out.Rejected, routine.Rejection{Row: start + i, Reason: verdict})
				}
			}
		}
		return out, nil
	}
}

func groupsOf(in routine.Batch) func(func(int, []cells) bool) {
	return func(yield func(int, []cells) bool) {
		for start := 0; start < len(in.Rows); {
			var group []cells
			for i := start; i == start || i < len(in.Rows) && in.Groups != nil && !slices.Contains(in.Groups, i); i++ {
				group = append(group, cells{})
				for column, name := range in.Columns {
					group[i-start][name] = in.Rows[i][column]
				}
			}
			if !yield(start, group) {
				return
			}
			start += len(group)
		}
	}
}

func valuesOf(row cells, columns []string) (values [][]byte) {
	for _, name := range columns {
		values = append(values, row[name])
	}
	return values
}

const sales = "SELECT s.id, s.product, s.quantity, s.note, p.category" + joined

// Each load with a routine has an oracle that does the same in SQL.
var (
	routineFiles = files{
		"loads/scored.sql":  sales,
		"loads/scored.yaml": "routine: {kind: end, reads: [quantity], writes: {note: text, score: integer}}\n",
		"loads/ranked.sql":  sales,
		"loads/ranked.yaml": "semantic_group: [product]\nroutine: [start, {kind: end, writes: {peers: integer}}]\n",
		"loads/spread.sql":  sales,
		"loads/spread.yaml": "semantic_group: [product]\nroutine: {kind: expert, writes: {product: integer, part: integer}}\n",
	}
	oracles = map[string]string{
		"scored": "SELECT id, product, quantity, upper(note), category, 2 * quantity FROM (" + sales + ") s WHERE quantity <> 3",
		"ranked": "SELECT *, count(*) OVER (PARTITION BY product)::int FROM (" + sales + ") s WHERE quantity <> 0",
		"spread": "SELECT product, generate_series(1, sum(quantity)::int % 4) FROM sale GROUP BY 1",
	}
	steps = routine.Steps{
		"Scored": byGroup(func(group []cells) error {
			row := group[0]
			if row["score"] = fromInteger(2 * integer(row["quantity"])); row["note"] != nil {
				row["note"] = []byte(strings.ToUpper(string(row["note"])))
			}
			if integer(row["quantity"]) == 3 {
				row[""] = []byte("skip")
			}
			return nil
		}),
		"RankedStart": byGroup(func(group []cells) error {
			for _, row := range group {
				if integer(row["quantity"]) == 0 {
					row[""] = []byte("skip")
				}
			}
			return nil
		}),
		"Ranked": byGroup(func(group []cells) error {
			for _, row := range group {
				row["peers"] = fromInteger(int32(len(group))) //nolint:gosec // Groups are small.
			}
			return nil
		}),
		"Spread": func(_ context.Context, in routine.Batch, _ []string) (out routine.Result, _ error) {
			for _, group := range groupsOf(in) {
				var sum int32
				for _, row := range group {
					sum += integer(row["quantity"])
				}
				for part := range sum % 4 {
					out.Rows = append(out.Rows, [][]byte{group[0]["product"], fromInteger(part + 1)})
				}
			}
			return out, nil
		},
	}
)
