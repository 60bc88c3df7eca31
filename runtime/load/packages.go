package load

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// A package below leastRows does not repay its own plan and hash tables.
	leastRows = 100_000
	// With several packages each, workers finish at about the same time.
	packagesPerWorker = 3
)

// queue hands out a request's packages, each a range of size units.
type queue struct {
	count, size int64
	taken       atomic.Int64
}

// cut divides units, which stand for so many rows.
func (j *job) cut(units, rows int64, inParallel bool) *queue {
	workers := int64(1)
	if inParallel {
		workers = int64(cap(j.slots))
	}
	count := min(rows/leastRows, workers*packagesPerWorker)
	switch wanted := j.load.PackageSize; {
	case j.mode.placement == whole, wanted != nil && *wanted == 0:
		count = 1
	case wanted != nil:
		return ranges(units, max(1, int64(float64(*wanted)*float64(units)/float64(max(rows, 1)))))
	case j.mode.placement == parallel:
		count = max(count, workers)
	case j.mode.placement == bySize && !inParallel:
		count = 1
	}
	count = max(count, 1)
	return ranges(units, max(1, (units+count-1)/count))
}

func ranges(units, size int64) *queue { return &queue{count: max(1, (units+size-1)/size), size: size} }

func (q *queue) empty() bool { return q.taken.Load() >= q.count }

// work runs packages in the session's transaction until none is left.
func (j *job) work(ctx context.Context, s *session, worker int, q *queue) error {
	for !q.empty() {
		select {
		case j.slots <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		err := j.next(ctx, s, worker, q)
		<-j.slots
		if err != nil {
			return err
		}
	}
	return s.run(ctx, j.script, "check")
}

func (j *job) next(ctx context.Context, s *session, worker int, q *queue) error {
	number := q.taken.Add(1)
	if number > q.count {
		return nil
	}
	end := strconv.FormatInt(number*q.size, 10)
	if number == q.count {
		end = "NULL"
	}
	started := time.Now()
	j.report(q, nil)
	if err := s.call(ctx, "begin_package(%d, %d, %d, %s)", number, worker, (number-1)*q.size, end); err != nil {
		return err
	}
	if err := s.run(ctx, j.script, "package"); err != nil {
		return err
	}
	j.report(q, &Package{Number: int(number), Worker: worker, Rows: s.passed, StartedAt: started, FinishedAt: time.Now()})
	return nil
}

// report adds a finished package, if there is one, and tells the observer.
func (j *job) report(q *queue, finished *Package) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if finished != nil {
		j.Packages = append(j.Packages, *finished)
	}
	j.observe(Progress{Load: j.Name, Step: "package", Done: len(j.Packages), Total: int(q.count)})
}
