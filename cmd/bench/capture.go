package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// writes times some writes to the table in one of the schemas of sql/capture.sql.
type writes func(ctx context.Context, p *project, schema string) (timing, error)

// newCapture returns a project whose sales_fact reads captured.sale.
func (b *bench) newCapture(ctx context.Context, partitioned bool) (*project, error) {
	db, err := b.newDatabase(ctx, b.Sales/8)
	if err != nil {
		return nil, err
	}
	if err := db.runScript(ctx, fmt.Sprintf("SET bench.partitioned = %t;\n", partitioned)+read(ownFiles, "sql/capture.sql")); err != nil {
		return nil, err
	}
	p, err := db.newProject(ctx, salesFact, strings.ReplaceAll(definition(salesFact), "src.sale", "captured.sale"))
	if err != nil {
		return nil, err
	}
	return p, p.catchUp(ctx)
}

// againstAudit plays a round on empty tables and empty logs, and checks that
// capture logged as many images as it should.
func (p *project) againstAudit(ctx context.Context, number int, write writes, images int) (round, error) {
	if err := p.runScript(ctx, "TRUNCATE bare.sale, audited.sale, audited.log, captured.sale;\n"+
		`SELECT 'VACUUM FULL ' || penstock.shadow_table('captured.sale') \gexec`); err != nil {
		return round{}, err
	}
	if err := p.catchUp(ctx); err != nil {
		return round{}, err
	}
	played, err := inTurns(number,
		func() (timing, error) { return write(ctx, p, "audited") },
		func() (timing, error) { return write(ctx, p, "captured") })
	if err != nil {
		return played, err
	}
	played.penstock = timing{wall: played.penstock.wall} // no process of Penstock's ran
	var logged int
	if err := p.conn.QueryRow(ctx, "SELECT sum(images) FROM penstock.backlog($1)", p.load).Scan(&logged); err != nil {
		return played, err
	}
	if logged != images {
		return played, fmt.Errorf("capture logged %d images of %d", logged, images)
	}
	return played, p.catchUp(ctx)
}

func bulkInsert(partitioned bool) preparation {
	insert := func(ctx context.Context, p *project, schema string) (timing, error) {
		return p.bench.timeCommand(ctx, p.script(ctx, "INSERT INTO "+schema+".sale TABLE src.sale;"))
	}
	return func(ctx context.Context, b *bench) (play, error) {
		p, err := b.newCapture(ctx, partitioned)
		return func(ctx context.Context, number int) (round, error) {
			played, err := p.againstAudit(ctx, number, insert, p.sales)
			if err != nil {
				return played, err
			}
			bare, err := insert(ctx, p, "bare")
			played.baseline.wall -= bare.wall
			played.penstock.wall -= bare.wall
			if err == nil && min(played.baseline.wall, played.penstock.wall) <= 0 {
				err = errors.New("the time that a trigger adds was lost in noise; raise --sales")
			}
			return played, err
		}, err
	}
}

// singleRowTransactions inserts, updates and deletes in equal numbers, from one
// connection, with prepared statements.
func singleRowTransactions(ctx context.Context, b *bench) (play, error) {
	const imagesOfASale = 4
	sales := min(b.Sales/8, 3000)
	write := func(ctx context.Context, p *project, schema string) (timing, error) {
		statements := []string{
			"INSERT INTO " + schema + ".sale VALUES ($1, now(), 1, 1, 1, 1, 9.99, 0.05, 'paid', 'till 1', now())",
			"UPDATE " + schema + ".sale SET quantity = quantity + 1 WHERE sale_id = $1",
			"DELETE FROM " + schema + ".sale WHERE sale_id = $1",
		}
		return b.time(ctx, func() error {
			for _, statement := range statements {
				for id := range sales {
					if _, err := p.conn.Exec(ctx, statement, id); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	p, err := b.newCapture(ctx, false)
	return func(ctx context.Context, number int) (round, error) {
		return p.againstAudit(ctx, number, write, sales*imagesOfASale)
	}, err
}
