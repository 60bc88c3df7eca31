package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/penstock-sql/penstock/examples/retail"
)

// A change is the script that changes a source of so many sales, in some round.
type change func(sales, round int) string

func changeSales(count int) string {
	return fmt.Sprintf("SET retail.changes = %d;\n", count) + read(retail.Files, "change.sql")
}

func percentOfSales(percent int) change {
	return func(sales, _ int) string { return changeSales(sales / 100 * percent) }
}

func hundredSales(_, _ int) string { return changeSales(100) }

func hundredProducts(_, round int) string {
	return fmt.Sprintf("UPDATE src.product SET unit_cost = unit_cost + 0.01 WHERE product_id %% 500 = %d;", round%500)
}

// loaded returns a project whose target has had its first load.
func (b *bench) loaded(ctx context.Context, load string, sales int, advised bool) (*project, error) {
	db, err := b.newDatabase(ctx, sales)
	if err != nil {
		return nil, err
	}
	p, err := db.newProject(ctx, load, definition(load))
	if err == nil && advised {
		err = p.followAdvice(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p, p.catchUp(ctx)
}

// settle does now what autovacuum would otherwise do during somebody's turn.
const settle = "VACUUM ANALYZE;\n"

func fullLoad(load string) preparation {
	return func(ctx context.Context, b *bench) (play, error) {
		p, err := b.loaded(ctx, load, b.Sales, false)
		return func(ctx context.Context, number int) (round, error) {
			if err := p.runScript(ctx, settle); err != nil {
				return round{}, err
			}
			return inTurns(number,
				func() (timing, error) { return p.timeRebuild(ctx) },
				func() (timing, error) { return p.timeFullLoad(ctx) })
		}, err
	}
}

// delta is a change, and the load that follows it.
type delta struct {
	load   string
	change change
	// advised creates the indexes that generate advises, for the baseline too.
	advised bool
	byPsql  bool
}

func (d delta) againstRebuild(ctx context.Context, b *bench) (play, error) {
	p, err := b.loaded(ctx, d.load, b.Sales, d.advised)
	return func(ctx context.Context, number int) (round, error) {
		if err := d.makeChange(ctx, p, number); err != nil {
			return round{}, err
		}
		return inTurns(number,
			func() (timing, error) { return p.timeRebuild(ctx) },
			func() (timing, error) { return d.time(ctx, p) })
	}, err
}

func (d delta) againstATenth(ctx context.Context, b *bench) (play, error) {
	small, err := b.loaded(ctx, d.load, b.Sales/10, d.advised)
	if err != nil {
		return nil, err
	}
	large, err := b.loaded(ctx, d.load, b.Sales, d.advised)
	return func(ctx context.Context, number int) (round, error) {
		return inTurns(number, d.turn(ctx, small, number), d.turn(ctx, large, number))
	}, err
}

// turn makes the change, and times the delta.
func (d delta) turn(ctx context.Context, p *project, number int) func() (timing, error) {
	return func() (timing, error) {
		if err := d.makeChange(ctx, p, number); err != nil {
			return timing{}, err
		}
		return d.time(ctx, p)
	}
}

func (d delta) makeChange(ctx context.Context, p *project, number int) error {
	return p.runScript(ctx, settle+d.change(p.sales, number))
}

func (d delta) time(ctx context.Context, p *project) (timing, error) {
	cmd := p.penstock(ctx, "run")
	if d.byPsql {
		cmd = p.psql(ctx, "--file", filepath.Join(p.dir, "gen", p.load, "delta.sql"))
	}
	took, err := p.timeLoad(ctx, cmd)
	took.cpu = 0 // it is the limit of a full load only
	return took, err
}
