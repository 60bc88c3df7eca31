package rewrite

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/shape"
)

const (
	// No more than this many bytes of rows wait in the file all at once.
	fitsInFile = 1 << 30
	// More wait in a work table, and pass through the file so many pages at a time.
	pagesAtOnce = 4096
)

// dropInsert refills the table by COPY FREEZE, the one way to write rows that an
// older snapshot sees. Only this transaction can read the kept rows, and it cannot
// copy out and in at once, so they pass through a file that has no name.
func (r *rewrite) dropInsert(ctx context.Context, chosen choice, held way, request *load.Request) error {
	spool, err := job.Spool()
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := r.steps(ctx, "tally"); err != nil {
		return err
	}
	var counted int64 // the converted rows, or else the kept ones
	refill := func() error { return r.refill(ctx, spool, request) }
	if r.inOnePiece(chosen) {
		r.observe(load.Progress{Step: "hold"})
		err = r.CopyOut(ctx, r.script.Step("hold")[0].SQL, io.NewOffsetWriter(spool, 0))
		refill = func() (err error) {
			counted, err = r.CopyIn(ctx, r.script.Step("refill")[0].SQL, spool)
			return err
		}
	} else if err = r.steps(ctx, "keep"); err == nil {
		counted = r.Number("ROW_COUNT")
		err = r.steps(ctx, "route")
	}
	if err != nil {
		return err
	}
	// The indexes may have served the condition until now.
	err = shape.Around(ctx, r.Session, held.indexes, func() error {
		if err := r.steps(ctx, "drop"); err != nil {
			return err
		}
		return refill()
	})
	if !r.job.Converts {
		counted = r.Number("total") - counted
	}
	r.count(request, counted)
	return err
}

func (r *rewrite) inOnePiece(chosen choice) bool {
	return r.script.Step("hold") != nil && (1-chosen.share())*float64(chosen.size.Rows) <= fitsInFile
}

func (r *rewrite) refill(ctx context.Context, spool *os.File, request *load.Request) error {
	if err := r.steps(ctx, "split"); err != nil {
		return err
	}
	total := int((r.Number("units") + pagesAtOnce - 1) / pagesAtOnce)
	for done := range total {
		r.observe(load.Progress{Step: "package", Done: done, Total: total})
		part := load.Package{Number: done + 1, Worker: 1, StartedAt: time.Now()}
		if err := r.Call(ctx, "begin_package(%d, 1, %d, %d)", part.Number, done*pagesAtOnce, part.Number*pagesAtOnce); err != nil {
			return err
		}
		if err := r.Run(ctx, r.script, "leaves"); err != nil {
			return err
		}
		var leaves []string
		if found := r.Variables["leaves"]; found != "" {
			if err := json.Unmarshal([]byte(found), &leaves); err != nil {
				return err
			}
		}
		for _, leaf := range leaves {
			rows, err := r.insert(ctx, spool, leaf)
			if err != nil {
				return err
			}
			part.Rows += rows
		}
		part.FinishedAt = time.Now()
		request.Packages = append(request.Packages, part)
	}
	return r.steps(ctx, "discard")
}

func (r *rewrite) insert(ctx context.Context, spool *os.File, leaf string) (rows int64, err error) {
	statements := r.script.Step("insert")
	if err := errors.Join(spool.Truncate(0), r.Query(ctx, "SELECT set_config('penstock.leaf', $1, true)", leaf)); err != nil {
		return 0, err
	}
	written := io.NewOffsetWriter(spool, 0)
	if err := r.CopyOut(ctx, statements[0].SQL, written); err != nil {
		return 0, err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	return r.CopyIn(ctx, strings.Replace(statements[1].SQL, ":leaf", leaf, 1), spool)
}
