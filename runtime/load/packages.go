package load

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// A range below leastRows does not repay its own plan and hash tables.
	leastRows = 100_000
	// With several ranges each, workers finish at about the same time.
	rangesPerWorker = 5
)

// queue hands out a request's units in count ranges of a size. A range is one
// package, unless its rows pass through Go, where limit may cut it further.
type queue struct {
	count, size     int64
	limit           limit
	taken, numbered atomic.Int64
	// expected estimates the packages.
	expected int
	// handoff, if set, takes packages from the one reader to workers that only write.
	handoff chan func(lane) error
	// shared names the snapshot, where other processes take ranges too. The queue then has one
	// lane, which may have claimed some, and in the end is patient with the others.
	shared           string
	claimed, patient bool
}

// cut divides units, which stand for so many rows.
func (j *job) cut(units, rows int64, inParallel bool) *queue {
	workers, wanted := int64(1), j.load.PackageSize
	if inParallel {
		workers = int64(j.workersFor(j.load))
	}
	count := max(1, min(rows/leastRows, workers*rangesPerWorker))
	if j.mode.placement == parallel {
		count = max(count, workers)
	}
	q := &queue{size: max(1, (units+count-1)/count), limit: defaultLimit}
	switch placement := j.mode.placement; {
	case placement == dialog, placement == oneReader, wanted != nil && *wanted == 0, wanted == nil && placement == bySize && !inParallel:
		q.size = max(1, units)
	case wanted != nil:
		q.size = max(1, int64(float64(*wanted)*float64(units)/float64(max(rows, 1))))
	}
	q.count = max(1, (units+q.size-1)/q.size)
	q.expected = int(q.count)
	switch {
	case j.mode.engine == Script:
	case wanted == nil:
		q.expected = max(q.expected, int(rows)/defaultLimit.rows)
	default:
		if q.limit = noLimit; *wanted > 0 && q.count == 1 {
			q.limit.groups, q.expected = int(*wanted), int(rows / *wanted)
		}
	}
	return q
}

func (q *queue) empty() bool { return q.taken.Load() >= q.count }

// span is a range of units, as SQL. The last one has no end.
type span struct{ first, end string }

func (units span) begin(ctx context.Context, s *link, number, worker int) error {
	return s.Call(ctx, "begin_package(%d, %d, %s, %s)", number, worker, units.first, units.end)
}

// work runs ranges in the lane's transactions until none is left.
func (j *job) work(ctx context.Context, l lane, q *queue) error {
	for !q.empty() {
		select {
		case j.slots <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		err := j.next(ctx, l, q)
		<-j.slots
		if err != nil {
			return err
		}
	}
	return l.reader.Run(ctx, j.script, "check")
}

func (j *job) next(ctx context.Context, l lane, q *queue) error {
	number := q.taken.Add(1)
	if number > q.count {
		return nil
	}
	if mine, err := j.claims(ctx, l, q, number); !mine {
		return err
	}
	units := span{strconv.FormatInt((number-1)*q.size, 10), strconv.FormatInt(number*q.size, 10)}
	if number == q.count {
		units.end = "NULL"
	}
	j.report(q, nil)
	if j.mode.engine != Script {
		return j.relay(ctx, l, q, number, units)
	}
	started := time.Now()
	if err := units.begin(ctx, l.writer, int(number), l.worker); err != nil {
		return err
	}
	if err := l.writer.Run(ctx, j.script, "package"); err != nil {
		return err
	}
	j.report(q, &Package{Number: int(number), Worker: l.worker, Rows: l.writer.Passed, StartedAt: started, FinishedAt: time.Now()})
	return nil
}

// report adds a finished package, if there is one, and tells the observer.
func (j *job) report(q *queue, finished *Package) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if finished != nil {
		j.Packages = append(j.Packages, *finished)
	}
	total := q.expected
	if j.mode.engine != Script && total <= len(j.Packages) {
		total = 0 // the estimate was short
	}
	j.observe(Progress{Load: j.Name, Step: "package", Done: len(j.Packages), Total: total})
}
