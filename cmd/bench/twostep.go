package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

// inPackages gives the same change to two databases. Each sale is a transaction.
func inPackages(ctx context.Context, b *bench) (play, error) {
	whole, err := b.loaded(ctx, salesDaily, b.Sales, false)
	if err != nil {
		return nil, err
	}
	packaged, err := b.loaded(ctx, salesDaily, b.Sales, false)
	if err != nil {
		return nil, err
	}
	settings := "commit: package\nsemantic_group: [sale_id]\npackage_size: 5000"
	if err := errors.Join(os.WriteFile(filepath.Join(packaged.dir, "loads", salesDaily+".yaml"), []byte(settings), 0o600), packaged.generate(ctx)); err != nil {
		return nil, err
	}
	_, err = output(packaged.penstock(ctx, "deploy"))
	d := delta{load: salesDaily, change: percentOfSales(1)}
	return func(ctx context.Context, number int) (round, error) {
		return inTurns(number, d.turn(ctx, whole, number), d.turn(ctx, packaged, number))
	}, err
}

// outboundToFiles times the first run, which sends every sale. Both sides leave their files on disk.
func outboundToFiles(ctx context.Context, b *bench) (play, error) {
	db, err := b.newDatabase(ctx, b.Sales)
	if err != nil {
		return nil, err
	}
	p, err := db.projectOf(ctx, map[string]string{"jobs/feed.yaml": "kind: outbound\nfrom: src.sale\nsend: {files: out}"})
	out := filepath.Join(p.dir, "out")
	baseline := func(ctx context.Context) (timing, error) {
		file := filepath.Join(p.dir, "sales.jsonl")
		took, err := b.timeCommand(ctx, p.script(ctx, fmt.Sprintf(`\copy (SELECT row_to_json(s) FROM src.sale s) TO '%s'
			CREATE TABLE sent AS TABLE src.sale; ALTER TABLE sent ADD PRIMARY KEY (sale_id);`, file)))
		return took, errors.Join(err, os.Remove(file), p.runScript(ctx, "DROP TABLE sent"))
	}
	send := func(ctx context.Context) (timing, error) {
		took, err := b.timeCommand(ctx, p.penstock(ctx, "outbound", "feed"))
		if err == nil {
			err = checkSent(ctx, p.conn, out)
		}
		_, unremoved := output(p.penstock(ctx, "remove"))
		return took, errors.Join(err, unremoved, os.RemoveAll(out))
	}
	return func(ctx context.Context, number int) (round, error) {
		return inTurns(number, func() (timing, error) { return baseline(ctx) }, func() (timing, error) { return send(ctx) })
	}, err
}

// checkSent reads the files back, and compares their lines with the table's JSON.
func checkSent(ctx context.Context, conn *pgx.Conn, dir string) error {
	if _, err := conn.Exec(ctx, "CREATE UNLOGGED TABLE received (line text)"); err != nil {
		return err
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	if err != nil {
		return err
	}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = conn.PgConn().CopyFrom(ctx, file, "COPY received FROM STDIN")
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	err = checkEqual(ctx, conn, "received", `SELECT '{"op":"insert","new":' || row_to_json(s) || '}' FROM src.sale s`)
	_, undropped := conn.Exec(ctx, "DROP TABLE received")
	return errors.Join(err, undropped)
}
