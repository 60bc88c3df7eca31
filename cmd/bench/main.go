// Bench measures Penstock against its baselines, on a private server.
//
// Baseline and Penstock run in turns, each after a CHECKPOINT, and each is timed
// as a whole command. Every target is checked against its SELECT. A ratio says
// how many times faster than the baseline Penstock was, in the median round.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

type options struct {
	Only     []string `placeholder:"NAME" help:"The rows to run, by name or by a pattern such as 'capture-*'. Default: all."`
	Sales    int      `default:"4000000" help:"The size of the source. The capture rows insert an eighth as many."`
	Rounds   int      `default:"3" help:"How many times each row is measured."`
	Penstock string   `default:"bin/penstock" type:"path" help:"The program to measure."`
	List     bool     `help:"Print the rows' names, and run nothing."`
}

func (o *options) Validate() error {
	if o.Sales < 4000 || o.Rounds < 1 {
		return errors.New("--sales must be at least 4000, and --rounds at least 1")
	}
	return nil
}

func main() {
	var o options
	command := kong.Parse(&o, kong.Name("bench"), kong.Description("Measure Penstock against its baselines."))
	localpg.UnsetVariables()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.FatalIfErrorf(run(ctx, o, os.Stdout, os.Stderr))
}

// run fails if a row could not be measured or its result was wrong. A ratio
// below its floor is only marked.
func run(ctx context.Context, o options, out, log io.Writer) (err error) {
	rows, err := chooseRows(o.Only)
	if err != nil {
		return err
	}
	if o.List {
		return printNames(out, rows)
	}
	b, err := startBench(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.stop()) }()

	var results []result
	for _, row := range rows {
		rounds, failure := b.measure(ctx, row, log)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", row.name, failure))
		} else {
			results = append(results, result{row, rounds})
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(err, printResults(out, b.describe(), results))
}
