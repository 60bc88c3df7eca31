package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// row is a line of the report.
type row struct {
	name, work    string
	floor, target float64 // a target of 0 is none
	prepare       preparation
}

// A preparation builds what a row needs, and returns the way to play one round.
type (
	preparation func(context.Context, *bench) (play, error)
	play        func(ctx context.Context, number int) (round, error)
)

const (
	salesFact      = "sales_fact"
	salesDaily     = "sales_daily"
	customerGroups = "customer_groups"
)

func allRows() (rows []row) {
	for _, load := range []struct {
		short, name string
		fullFloor   float64
	}{{"fact", salesFact, 1.3}, {"daily", salesDaily, 1}} {
		rows = append(rows,
			row{load.short + "-full", "Full load, " + load.name, load.fullFloor, 2, fullLoad(load.name)},
			row{load.short + "-1pct", "1% change, " + load.name, 8, 20, delta{load: load.name, change: percentOfSales(1)}.againstRebuild},
			row{load.short + "-100", "100 changed sales, " + load.name, 50, 200, delta{load: load.name, change: hundredSales}.againstRebuild},
			row{load.short + "-100-tenth", "The same, against a table a tenth the size", 0.67, 1, delta{load: load.name, change: hundredSales}.againstATenth},
			row{load.short + "-50pct", "50% change, " + load.name, 0.7, 1.3, delta{load: load.name, change: percentOfSales(50)}.againstRebuild})
	}
	return append(rows,
		row{"fact-products", "100 changed products, " + salesFact, 5, 0,
			delta{load: salesFact, change: hundredProducts, advised: true}.againstRebuild},
		row{"groups-100", "100 changed sales, max and count(DISTINCT) by customer", 5, 0,
			delta{load: customerGroups, change: hundredSales, advised: true}.againstRebuild},
		row{"fact-psql", "1% change through psql -f delta.sql, " + salesFact, 8, 20,
			delta{load: salesFact, change: percentOfSales(1), byPsql: true}.againstRebuild},
		row{"routine-full", "Full load with a Go end routine", 1.8, 2.5, endRoutine(0)},
		row{"routine-slow", "The same, pausing 200 ms a package, for its memory", 0, 0, endRoutine(200 * time.Millisecond)},
		row{"capture-bulk", "Capture: time added to a bulk insert", 2, 4, bulkInsert(false)},
		row{"capture-single", "Capture: single-row transactions a second", 0.8, 1.1, singleRowTransactions},
		row{"capture-partitioned", "Capture: time added on a partitioned source", 1, 2, bulkInsert(true)},
		row{"migrate-init", "Migration, initial load", 1.4, 2, migration(initialLoad)},
		row{"migrate-downtime", "Migration, downtime after a 1% change", 8, 20, migration(downtime)},
		row{"migrate-final", "The whole of final, with the checksums before the downtime", 0, 0, migration(wholeFinal)},
		row{"rewrite-80pct", "Rewrite that deletes 80%", 1.5, 3, rewriteMost},
		row{"packages-1pct", "1% change committed in packages of 5,000", 0.6, 0.9, inPackages},
		row{"outbound-files", "Outbound to files", 1, 2, outboundToFiles},
		row{"watch-median", "From a commit to its target under watch, median", 0, 0, watchLatency(50)},
		row{"watch-p99", "The same, 99th percentile", 0, 0, watchLatency(99)},
		row{"archive-half", "Archive half the sales, in files no larger", 1.5, 3, archiveHalf},
		row{"archive-load", "Full load from the archive", 1.2, 2, loadFromArchive(manifest.ArchiveAlone)},
		row{"archive-both", "Full load from table and archive", 1.2, 2, loadFromArchive(manifest.ActiveAndArchive)})
}

func chooseRows(patterns []string) ([]row, error) {
	rows := allRows()
	if len(patterns) == 0 {
		return rows, nil
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.matches(pattern) }) {
			return nil, fmt.Errorf("no row is named %q; --list shows the names", pattern)
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { return !slices.ContainsFunc(patterns, r.matches) }), nil
}

func (r row) matches(pattern string) bool {
	matched, err := path.Match(pattern, r.name)
	return err == nil && matched
}
