package load

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/routine"
)

// write runs the load's routines on a chunk, and copies out what they pass on or reject.
func (j *job) write(ctx context.Context, s *link, rows *chunk, table, rejectedTable string) (written int, err error) {
	// The rejected rows have the SELECT's columns.
	selected := table
	if j.load.Routines != nil {
		selected = rejectedTable
	}
	if rows.Number == 1 {
		if err := s.checkTypes(ctx, selected, rows.fields); err != nil {
			return 0, err
		}
	}
	in := rows.Batch
	in.Load, in.Columns = j.Name, j.load.Selected
	for _, step := range j.load.Routines {
		if len(in.Rows) == 0 {
			break
		}
		out, err := j.options.Routines[step.Function](ctx, in, step.Columns)
		if out.Release != nil {
			defer out.Release()
		}
		if err == nil && step.Kind == manifest.Expert {
			err = j.checkGroups(in, out.Rows, step.Columns)
		}
		if err != nil {
			place := fmt.Sprintf("load %s, package %d", j.Name, in.Number)
			if fault, ok := errors.AsType[*routine.RowError](err); ok && fault.Row >= 0 && fault.Row < len(in.Rows) {
				place += ", " + j.keyOf(rows, in.Rows[fault.Row])
			}
			// Not wrapped: a database error of the routine's own says nothing of this request.
			return 0, fmt.Errorf("routine %s failed in %s: %s", step.Function, place, err.Error())
		}
		if err := s.copyInto(ctx, rejectedTable, withReasons(in, out.Rejected)); err != nil {
			return 0, err
		}
		in.Rows, in.Groups = out.Rows, regroup(in.Groups, out.From)
	}
	err = s.copyInto(ctx, table, in.Rows)
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && j.load.Routines != nil && copyLine.MatchString(refusal.Where) {
		return 0, j.refusedValue(refusal, rows, in)
	}
	return len(in.Rows), err
}

var copyLine = regexp.MustCompile(`COPY .*, line (\d+)(, column .*)?`)

// refusedValue names the row for which a routine set a value that its column does not take.
func (j *job) refusedValue(refusal *pgconn.PgError, rows *chunk, out routine.Batch) error {
	where := copyLine.FindStringSubmatch(refusal.Where)
	place := fmt.Sprintf("load %s, package %d", j.Name, rows.Number)
	if line, _ := strconv.Atoi(where[1]); line >= 1 && line <= len(out.Rows) {
		// keyOf takes a row of the SELECT's columns.
		columns, selected := j.load.Routines[len(j.load.Routines)-1].Columns, make([][]byte, len(j.load.Selected))
		for i, name := range j.load.Selected {
			if at := slices.Index(columns, name); at >= 0 && slices.Contains(j.load.Fixed, name) {
				selected[i] = out.Rows[line-1][at]
			}
		}
		if j.load.Fixed != nil {
			place += ", " + j.keyOf(rows, selected)
		}
	}
	return fmt.Errorf("a routine set a value that PostgreSQL refuses, in %s%s: %s", place, where[2], refusal.Message)
}

func withReasons(in routine.Batch, rejections []routine.Rejection) (rows [][][]byte) {
	for _, rejection := range rejections {
		reason := strings.ReplaceAll(strings.ToValidUTF8(rejection.Reason, "\uFFFD"), "\x00", "\uFFFD")
		rows = append(rows, append(slices.Clip(in.Rows[rejection.Row]), append([]byte{}, reason...)))
	}
	return rows
}

// regroup finds where each group starts among the rows that a routine has kept.
func regroup(starts, from []int) (kept []int) {
	if starts == nil {
		return nil
	}
	next := 0
	for i, origin := range from {
		if next < len(starts) && origin >= starts[next] {
			kept = append(kept, i)
		}
		for next < len(starts) && origin >= starts[next] {
			next++
		}
	}
	return kept
}

// checkGroups refuses an expert's row of a group that it was not given. No delta would find it again.
func (j *job) checkGroups(in routine.Batch, out [][][]byte, columns []string) error {
	groupOf := func(row [][]byte, names []string) string {
		var key []byte
		for _, name := range j.load.Group {
			key = appendValue(key, row[slices.Index(names, name)])
		}
		return string(key)
	}
	given := map[string]bool{}
	for _, row := range in.Rows {
		given[groupOf(row, in.Columns)] = true
	}
	if slices.ContainsFunc(out, func(row [][]byte) bool { return !given[groupOf(row, columns)] }) {
		return fmt.Errorf("it added a row whose %s is not that of a group it was given", strings.Join(j.load.Group, ", "))
	}
	return nil
}

// keyOf spells the columns that identify a row, for an error.
func (j *job) keyOf(rows *chunk, row [][]byte) string {
	types := pgtype.NewMap()
	var names, values []string
	for i, field := range rows.fields {
		if j.load.Fixed != nil && !slices.Contains(j.load.Fixed, field.Name) {
			continue
		}
		text := string(row[i])
		if known, found := types.TypeForOID(field.DataTypeOID); row[i] == nil {
			text = "null"
		} else if found {
			value, _ := known.Codec.DecodeDatabaseSQLValue(types, field.DataTypeOID, pgtype.BinaryFormatCode, row[i])
			text = fmt.Sprint(value)
		}
		names, values = append(names, field.Name), append(values, fmt.Sprintf("%.100s", text))
	}
	return "key (" + strings.Join(names, ", ") + ")=(" + strings.Join(values, ", ") + ")"
}
