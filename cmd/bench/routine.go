package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

//go:embed score.go
var scoreSource string

const (
	routineSettings = "routine: {kind: end, reads: [note], writes: {note: text, score: integer}}\n"
	routineSource   = `package routines

import (
	"context"
	"time"

	%s
	"github.com/penstock-sql/penstock/runtime/routine"
)

func SalesFact(_ context.Context, p *routine.Package[gen.SalesFactRow]) error {
	time.Sleep(%d)
	for row := range p.Rows() {
		if row.Note.Valid {
			row.Note.V, row.Score.V = score(row.Note.V)
			row.Score.Valid = true
		}
	}
	return nil
}
`
	// scoredSQL does in SQL what score does.
	scoredSQL = `SELECT sale_id, day, store_id, region, product_id, category, customer_id, quantity, net, cost, upper(note) AS note,
		length(note) - length(translate(note, '0123456789', '')) AS score FROM (%s) AS fact`
)

var genImport = regexp.MustCompile(`(gen )?"[^"]*/gen"`)

// endRoutine loads sales_fact through a routine that also pauses in each package.
func endRoutine(pause time.Duration) preparation {
	return func(ctx context.Context, b *bench) (play, error) {
		db, err := b.newDatabase(ctx, b.Sales)
		if err != nil {
			return nil, err
		}
		p, err := db.newProject(ctx, salesFact, definition(salesFact))
		if err != nil {
			return nil, err
		}
		selected := p.selectSQL
		p.hasRoutine = true
		p.selectSQL = fmt.Sprintf(scoredSQL, selected)
		if err := p.addRoutine(ctx, pause); err != nil {
			return nil, err
		}
		return func(ctx context.Context, number int) (round, error) {
			return inTurns(number,
				func() (timing, error) { return p.timeCopy(ctx, selected) },
				func() (timing, error) { return p.timeFullLoad(ctx) })
		}, p.catchUp(ctx)
	}
}

func (p *project) addRoutine(ctx context.Context, pause time.Duration) error {
	write := func(path, text string) error { return os.WriteFile(filepath.Join(p.dir, path), []byte(text), 0o600) }
	if err := write("loads/sales_fact.yaml", routineSettings); err != nil {
		return err
	}
	if err := p.generate(ctx); err != nil {
		return err
	}
	stub, err := os.ReadFile(filepath.Join(p.dir, "routines", "sales_fact.go"))
	if err != nil {
		return err
	}
	if err := write("routines/score.go", strings.Replace(scoreSource, "package main", "package routines", 1)); err != nil {
		return err
	}
	return write("routines/sales_fact.go", fmt.Sprintf(routineSource, genImport.Find(stub), pause))
}

// timeCopy times the baseline, and checks it.
func (p *project) timeCopy(ctx context.Context, selected string) (timing, error) {
	took, err := p.bench.time(ctx, func() error { return p.copyScored(ctx, selected) })
	if err == nil {
		err = checkEqual(ctx, p.conn, "rebuilt", p.selectSQL)
	}
	if err == nil {
		_, err = p.conn.Exec(ctx, "DROP TABLE rebuilt")
	}
	return took, err
}

// copyScored streams typed rows from Query on one connection into CopyFrom on another.
func (p *project) copyScored(ctx context.Context, selected string) error {
	reader, err := pgx.Connect(ctx, p.url())
	if err != nil {
		return err
	}
	defer reader.Close(ctx)
	if _, err := p.conn.Exec(ctx, "CREATE TABLE rebuilt AS "+p.selectSQL+" WITH NO DATA"); err != nil {
		return err
	}
	var (
		sale                     int64
		day                      time.Time
		store, product, quantity int32
		region, category, note   pgtype.Text
		customer, digits         pgtype.Int4
		net, cost                pgtype.Numeric
	)
	fields := []any{&sale, &day, &store, &region, &product, &category, &customer, &quantity, &net, &cost, &note}
	columns := strings.Fields("sale_id day store_id region product_id category customer_id quantity net cost note score")
	rows, _ := reader.Query(ctx, selected)
	defer rows.Close()
	_, err = p.conn.CopyFrom(ctx, pgx.Identifier{"rebuilt"}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(fields...)
		if digits.Valid = note.Valid; note.Valid {
			note.String, digits.Int32 = score(note.String)
		}
		return []any{sale, day, store, region, product, category, customer, quantity, net, cost, note, digits}, err
	}))
	if err == nil {
		_, err = p.conn.Exec(ctx, "CREATE UNIQUE INDEX ON rebuilt (sale_id); ANALYZE rebuilt")
	}
	return err
}
