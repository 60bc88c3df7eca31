package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

// move is a migration of the retailer's data to a database that is empty.
type move struct {
	source *database
	*project
}

func (b *bench) newMove(ctx context.Context, source *database) (*move, error) {
	target, err := b.newDatabase(ctx, 0)
	if err != nil {
		return nil, err
	}
	p, err := target.projectOf(ctx, map[string]string{
		"penstock.yaml":  fmt.Sprintf("connections: {old: %q}", source.url()),
		"jobs/move.yaml": "kind: migration\nfrom: old\ntables: [src.*]",
	})
	return &move{source, p}, err
}

func (m *move) migrate(ctx context.Context, action string) *exec.Cmd {
	return m.penstock(ctx, "migrate", "move", action)
}

// check compares the tables, and then lets go of both databases.
func (m *move) check(ctx context.Context, last string, tables ...string) error {
	for _, table := range tables {
		got, unread := summarize(ctx, m.conn, "TABLE "+table)
		want, err := summarize(ctx, m.source.conn, "TABLE "+table)
		if err := errors.Join(unread, err); err != nil || got != want {
			return errors.Join(err, fmt.Errorf("%s has %s, and its source has %s", table, got, want))
		}
	}
	if _, err := output(m.migrate(ctx, last)); err != nil {
		return err
	}
	return m.drop(ctx)
}

func (db *database) timeDumpAndRestore(ctx context.Context) (timing, error) {
	program, err := localpg.Binary("pg_dump")
	if err != nil {
		return timing{}, err
	}
	target, err := db.bench.newDatabase(ctx, 0)
	if err != nil {
		return timing{}, err
	}
	dump, restore := exec.CommandContext(ctx, program, "--schema=src", db.url()), target.psql(ctx)
	if restore.Stdin, err = dump.StdoutPipe(); err != nil {
		return timing{}, err
	}
	took, err := db.bench.time(ctx, func() error {
		if err := dump.Start(); err != nil {
			return err
		}
		_, err := output(restore)
		return errors.Join(err, dump.Wait())
	})
	return took, errors.Join(err, target.drop(ctx))
}

// migration plays a move against pg_dump | psql.
func migration(measure func(context.Context, *move) (timing, error)) preparation {
	return func(ctx context.Context, b *bench) (play, error) {
		source, err := b.newDatabase(ctx, b.Sales)
		return func(ctx context.Context, number int) (round, error) {
			if err := source.runScript(ctx, settle); err != nil {
				return round{}, err
			}
			return inTurns(number, func() (timing, error) { return source.timeDumpAndRestore(ctx) }, func() (timing, error) {
				m, err := b.newMove(ctx, source)
				if err != nil {
					return timing{}, err
				}
				return measure(ctx, m)
			})
		}, err
	}
}

func initialLoad(ctx context.Context, m *move) (timing, error) {
	took, err := m.bench.timeCommand(ctx, m.migrate(ctx, "init"))
	if err != nil {
		return took, err
	}
	return took, m.check(ctx, "abort", "src.sale")
}

// wholeFinal times the command after a 1% change, with the checksums that precede the downtime.
func wholeFinal(ctx context.Context, m *move) (took timing, err error) {
	if _, err = output(m.migrate(ctx, "init")); err == nil {
		err = m.source.runScript(ctx, changeSales(m.source.sales/100))
	}
	if err == nil {
		took, err = m.bench.timeCommand(ctx, m.migrate(ctx, "final"))
	}
	if err != nil {
		return took, err
	}
	return took, m.check(ctx, "unfreeze", "src.sale", "src.product", "src.store")
}

// downtime commits the 1% change only once the freeze has begun, so that all of it moves in the downtime.
func downtime(ctx context.Context, m *move) (took timing, err error) {
	if _, err := output(m.migrate(ctx, "init")); err != nil {
		return took, err
	}
	if _, err := m.source.conn.Exec(ctx, strings.TrimSuffix(strings.TrimSpace(changeSales(m.source.sales/100)), "COMMIT;")); err != nil {
		return took, err
	}
	final := m.migrate(ctx, "final")
	said, err := final.StdoutPipe()
	if err != nil {
		return took, err
	}
	var wall time.Duration
	if _, err := m.bench.time(ctx, func() (err error) {
		if err := final.Start(); err != nil {
			return err
		}
		var began time.Time
		for lines := bufio.NewScanner(said); lines.Scan(); {
			if strings.Contains(lines.Text(), "the downtime begins") {
				began = time.Now()
				_, err = m.source.conn.Exec(ctx, "COMMIT")
			} else if strings.Contains(lines.Text(), "the downtime is over") {
				wall = time.Since(began)
			}
		}
		return errors.Join(err, final.Wait())
	}); err != nil {
		return took, err
	}
	return timing{wall: wall}, m.check(ctx, "unfreeze", "src.sale", "src.product", "src.store")
}

// rewriteMost deletes four sales in five, each side from a copy of its own.
func rewriteMost(_ context.Context, b *bench) (play, error) {
	const condition = "sale_id % 5 <> 0"
	turn := func(ctx context.Context, command func(*project) *exec.Cmd) (timing, error) {
		db, err := b.newDatabase(ctx, b.Sales)
		if err != nil {
			return timing{}, err
		}
		p, err := db.projectOf(ctx, map[string]string{"jobs/purge.yaml": "kind: rewrite\ntable: src.sale\ndelete_where: " + condition})
		if err == nil {
			err = db.runScript(ctx, "CREATE UNLOGGED TABLE kept WITH (autovacuum_enabled = off) AS SELECT * FROM src.sale WHERE NOT "+condition)
		}
		if err != nil {
			return timing{}, err
		}
		took, err := b.timeCommand(ctx, command(p))
		return took, errors.Join(err, checkEqual(ctx, db.conn, "src.sale", "TABLE kept"), db.drop(ctx))
	}
	return func(ctx context.Context, number int) (round, error) {
		return inTurns(number, func() (timing, error) {
			return turn(ctx, func(p *project) *exec.Cmd {
				return p.script(ctx, "DELETE FROM src.sale WHERE "+condition+";\nVACUUM src.sale;")
			})
		}, func() (timing, error) {
			return turn(ctx, func(p *project) *exec.Cmd { return p.penstock(ctx, "rewrite", "purge") })
		})
	}, nil
}
