package load

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/script"
)

// filling matches the first line of a statement that fills a work table.
var filling = regexp.MustCompile(`^(?:INSERT INTO|CREATE TABLE) (\w+\.(?:"(?:[^"]|"")+"|\w+)).*\n`)

// transfer is such a statement, taken apart so that its rows can pass through Go.
type transfer struct{ table, selection string }

func transferOf(step []script.Statement) (transfer, error) {
	for _, statement := range step {
		if match := filling.FindStringSubmatch(statement.SQL); match != nil {
			return transfer{match[1], statement.SQL[len(match[0]):]}, nil
		}
	}
	return transfer{}, errors.New("a script in gen/ fills no table; run `penstock generate`")
}

func identifiers(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = pgx.Identifier{name}.Sanitize()
	}
	return strings.Join(quoted, ", ")
}

// readPackages reads the package step's rows in chunks of whole semantic groups.
// PostgreSQL numbers the groups, since only it knows which values are equal.
func (j *job) readPackages(ctx context.Context, s *link, selection string, l limit, use func(*chunk) error) error {
	if group := j.load.Group; group != nil {
		// A routine sees a group's rows in the same order in every mode.
		order := identifiers(slices.Concat(group, j.load.Fixed))
		selection = fmt.Sprintf("SELECT *, dense_rank() OVER (ORDER BY %s) FROM (\n%s\n) AS selected ORDER BY %s", identifiers(group), selection, order)
	}
	return s.read(ctx, selection, l, j.load.Group != nil, use)
}

// relay passes one range's rows through Go, as one package or more.
func (j *job) relay(ctx context.Context, l lane, q *queue, number int64, units span) error {
	moved, err := transferOf(j.script.Step("package"))
	if err != nil {
		return err
	}
	if err := units.begin(ctx, l.reader, 0, l.worker); err != nil {
		return err
	}
	return j.readPackages(ctx, l.reader, moved.selection, q.limit, func(rows *chunk) error {
		// Processes share no counter, so each range has numbers of its own.
		if rows.Number = int(q.numbered.Add(1)); q.shared != "" {
			rows.Number, number = int(number), number+q.count
		}
		deliver := func(to lane) error {
			defer rows.release()
			started := time.Now()
			if err := units.begin(ctx, to.writer, rows.Number, to.worker); err != nil {
				return err
			}
			written, err := j.write(ctx, to.writer, rows, moved.table, j.load.Rejected)
			if err != nil {
				return err
			}
			j.report(q, &Package{Number: rows.Number, Worker: to.worker, Rows: int64(written), StartedAt: started, FinishedAt: time.Now()})
			return to.writer.Call(ctx, "log_package(%d)", written)
		}
		// With no other worker free, the reader does it, and so reads no further ahead.
		select {
		case q.handoff <- deliver:
			return nil
		default:
			return deliver(l)
		}
	})
}
