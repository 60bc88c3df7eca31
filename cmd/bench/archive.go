package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

const (
	firstHalf = "sold_at < '2026-07-02 12:00+00'"
	coldJob   = "kind: archive\ntable: src.sale\nto: cold\nwhere: " + firstHalf
)

func (p *project) gzipped() string { return filepath.Join(p.dir, "cold.gz") }

func (p *project) gzipScript() string {
	return fmt.Sprintf("\\copy (SELECT * FROM src.sale WHERE %s) TO PROGRAM 'gzip > \"%s\"'\n", firstHalf, p.gzipped())
}

func bytesOf(pattern string) (total int64, err error) {
	paths, err := filepath.Glob(pattern)
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		total += info.Size()
	}
	return total, err
}

// archiveHalf gives each side a copy of its own. What Penstock archived must restore to the whole table.
func archiveHalf(_ context.Context, b *bench) (play, error) {
	var gzipped, archived int64
	turn := func(ctx context.Context, measure func(*project) (timing, error)) (timing, error) {
		db, err := b.newDatabase(ctx, b.Sales)
		if err != nil {
			return timing{}, err
		}
		p, err := db.projectOf(ctx, map[string]string{"jobs/cold.yaml": coldJob})
		if err != nil {
			return timing{}, err
		}
		took, err := measure(p)
		return took, errors.Join(err, db.drop(ctx))
	}
	baseline := func(ctx context.Context, p *project) (took timing, err error) {
		if took, err = b.timeCommand(ctx, p.script(ctx, "BEGIN;\n"+p.gzipScript()+"DELETE FROM src.sale WHERE "+firstHalf+";\nCOMMIT;")); err == nil {
			gzipped, err = bytesOf(p.gzipped())
		}
		return took, err
	}
	penstock := func(ctx context.Context, p *project) (took timing, err error) {
		if err := p.runScript(ctx, "CREATE UNLOGGED TABLE before WITH (autovacuum_enabled = off) AS TABLE src.sale"); err != nil {
			return took, err
		}
		if took, err = b.timeCommand(ctx, p.penstock(ctx, "archive", "cold")); err == nil {
			archived, err = bytesOf(filepath.Join(p.dir, "cold", "*", "*"))
		}
		if err := errors.Join(err, checkEqual(ctx, p.conn, "src.sale", "SELECT * FROM before WHERE NOT "+firstHalf)); err != nil {
			return took, err
		}
		_, err = output(p.penstock(ctx, "archive", "cold", "--restore"))
		return took, errors.Join(err, checkEqual(ctx, p.conn, "src.sale", "TABLE before"))
	}
	return func(ctx context.Context, number int) (round, error) {
		played, err := inTurns(number, func() (timing, error) {
			return turn(ctx, func(p *project) (timing, error) { return baseline(ctx, p) })
		}, func() (timing, error) {
			return turn(ctx, func(p *project) (timing, error) { return penstock(ctx, p) })
		})
		if err == nil && archived > gzipped {
			err = fmt.Errorf("the archive has %d bytes, and gzip's file %d", archived, gzipped)
		}
		return played, err
	}, nil
}

// loadFromArchive plays sales_fact with half the sales archived. The baseline unpacks them into an unlogged table.
func loadFromArchive(extraction manifest.Extraction) preparation {
	return func(ctx context.Context, b *bench) (play, error) {
		db, err := b.newDatabase(ctx, b.Sales)
		if err != nil {
			return nil, err
		}
		p, err := db.projectOf(ctx, map[string]string{
			"jobs/cold.yaml": coldJob, "loads/" + salesFact + ".sql": definition(salesFact), "loads/" + salesFact + ".yaml": "extract_from: " + string(extraction),
		})
		if err != nil {
			return nil, err
		}
		from := func(cold string) string {
			if extraction == manifest.ActiveAndArchive {
				cold = "(TABLE src.sale UNION ALL TABLE " + cold + ")"
			}
			return strings.Replace(definition(salesFact), "src.sale", cold, 1)
		}
		p.selectSQL = from("oracle")
		if err := p.runScript(ctx, p.gzipScript()+"CREATE UNLOGGED TABLE oracle AS SELECT * FROM src.sale WHERE "+firstHalf); err != nil {
			return nil, err
		}
		if _, err := output(p.penstock(ctx, "archive", "cold")); err != nil {
			return nil, err
		}
		baseline := func(ctx context.Context) (timing, error) {
			took, err := b.timeCommand(ctx, p.script(ctx, fmt.Sprintf(
				"CREATE UNLOGGED TABLE cold (LIKE src.sale);\n\\copy cold FROM PROGRAM 'gunzip < \"%s\"'\nANALYZE cold;\n", p.gzipped())+p.rebuild(from("cold"))))
			return took, errors.Join(err, p.runScript(ctx, "DROP TABLE cold, rebuilt"))
		}
		return func(ctx context.Context, number int) (round, error) {
			return inTurns(number, func() (timing, error) { return baseline(ctx) }, func() (timing, error) { return p.timeFullLoad(ctx) })
		}, p.runScript(ctx, "VACUUM ANALYZE")
	}
}
