package load

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/session"
)

const readCommitted = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"

// inParallel runs the packages on several connections that share one snapshot.
// Their rows are visible only once they commit, so the owner, which activates
// them, holds the load's lock at READ COMMITTED and reads no source.
func (j *job) inParallel(ctx context.Context) error {
	leader := j.secondSession(ctx)
	if leader == nil {
		return j.inOneSession(ctx)
	}
	idle, err := j.lead(ctx, leader)
	leader.Release(ctx)
	switch {
	case err != nil:
		return err
	case idle:
		return j.steps(ctx, j.owner, "close", "commit")
	}
	return j.activate(ctx, parallel)
}

// secondSession returns nil if there is none to be had. It waits only while this
// run's packages will free one: other runs may hold the rest of the pool, and be
// waiting for this request.
func (j *job) secondSession(ctx context.Context) *link {
	for {
		soon, cancel := context.WithTimeout(ctx, time.Second)
		s, err := acquire(soon, j.pool, j.Name)
		late := soon.Err() != nil && ctx.Err() == nil
		cancel()
		if err == nil || !late || len(j.slots) == 0 && j.pool.Stat().ConstructingConns() == 0 {
			return s
		}
	}
}

// commit commits for a worker, provided that the owner still has the lock. If it
// has not, the work tables may already belong to another request.
func (j *job) commit(ctx context.Context, s *link) error {
	if err := s.LockCommits(ctx, j.Name, session.Shared); err != nil {
		return err
	}
	j.mutex.Lock()
	err := j.owner.Exec(ctx, "SELECT")
	j.mutex.Unlock()
	if err != nil {
		return err
	}
	return s.Exec(ctx, "COMMIT")
}

// apart runs a step in a transaction of its own.
func (j *job) apart(ctx context.Context, s *link, step string) error {
	if len(j.script.Step(step)) == 0 {
		return nil
	}
	if err := j.begin(ctx, s, ""); err != nil {
		return err
	}
	if err := j.steps(ctx, s, step); err != nil {
		return err
	}
	return j.commit(ctx, s)
}

// lead does all that precedes activation, as the first worker.
func (j *job) lead(ctx context.Context, s *link) (idle bool, err error) {
	if err = j.begin(ctx, j.owner, readCommitted, "lock"); err != nil {
		return false, err
	}
	if err = s.LockCommits(ctx, j.Name, session.Exclusive); err != nil {
		return false, err
	}
	if err = j.apart(ctx, s, "prepare"); err != nil {
		return false, err
	}
	if err = j.begin(ctx, s, "", j.local("read")...); err != nil {
		return false, err
	}
	if idle, err = j.extract(ctx, s, true); err != nil || idle {
		return idle, err
	}
	return false, j.apart(ctx, s, "combine")
}

// share works on the packages with as many other connections as can be had. Each
// commits as soon as none is left: DDL that waits for one may be holding up another,
// in a deadlock that the server could not see.
func (j *job) share(ctx context.Context, first lane, q *queue) error {
	if err := first.reader.Exec(ctx, "SELECT pg_export_snapshot() AS snapshot"); err != nil {
		return err
	}
	snapshot, workers := first.reader.Variables["snapshot"], min(j.workersFor(j.load), int(q.count))
	if q.count == 1 && j.mode.engine != Script && q.limit != noLimit {
		q.handoff, workers = make(chan func(lane) error), j.workersFor(j.load)
	}
	if j.alone {
		q.handoff, workers = nil, 1
	} else if j.options.Recruit != nil && q.count > 1 {
		if err := j.offer(ctx, snapshot, q); err != nil {
			return err
		}
		workers = 1
	}
	whole := ctx
	group, ctx := errgroup.WithContext(ctx)
	recruiting, stopRecruiting := context.WithCancel(ctx)
	group.Go(func() error {
		defer stopRecruiting()
		if err := j.work(ctx, first, q); err != nil {
			return err
		}
		if err := j.outlast(ctx, first, q); err != nil {
			return err
		}
		return j.conclude(ctx, first, true)
	})
	for worker := 2; worker <= workers; worker++ {
		group.Go(func() error {
			s, unavailable := acquire(recruiting, j.pool, j.Name)
			if unavailable != nil {
				return nil // The others do its share.
			}
			defer s.Release(ctx)
			if q.handoff != nil {
				return j.receive(ctx, recruiting, lane{writer: s, worker: worker}, q)
			}
			return j.assist(ctx, recruiting, lane{s, s, worker}, snapshot, q)
		})
	}
	err := group.Wait()
	if err == nil {
		err = j.gather(whole, q)
	}
	slices.SortFunc(j.Packages, func(a, b Package) int { return cmp.Compare(a.Number, b.Number) })
	return err
}

// assist reads ranges of its own, under the first worker's snapshot.
func (j *job) assist(ctx, recruiting context.Context, l lane, snapshot string, q *queue) error {
	if j.source != nil {
		var unavailable error
		if l.reader, unavailable = acquire(recruiting, j.source, j.Name); unavailable != nil {
			return nil // The others do its share.
		}
		defer l.reader.Release(ctx)
		l.reader.remote = true
		if err := j.begin(ctx, l.writer, ""); err != nil {
			return err
		}
	}
	// A worker that queues behind DDL leaves the work to the others. While packages
	// remain, the leader still has its snapshot and its locks.
	err := j.begin(ctx, l.reader, "SET TRANSACTION SNAPSHOT '"+snapshot+"'; SET LOCAL lock_timeout = '1s'", "read")
	if session.State(err) == "55P03" || q.empty() {
		return nil
	} else if err != nil {
		return err
	}
	if err := l.reader.Exec(ctx, "SET LOCAL lock_timeout TO DEFAULT"); err != nil {
		return err
	}
	// The snapshot is older than the leader's units, so each worker finds them again.
	if err := l.reader.Run(ctx, j.script, "changes", "units"); err != nil {
		return err
	}
	if err := j.work(ctx, l, q); err != nil {
		return err
	}
	if q.shared != "" {
		return j.commitShared(ctx, l.writer, q)
	}
	return j.commit(ctx, l.writer)
}

// receive writes packages that the one reader hands over, for as long as that reads.
func (j *job) receive(ctx, reading context.Context, l lane, q *queue) error {
	if err := j.begin(ctx, l.writer, ""); err != nil {
		return err
	}
	for {
		select {
		case deliver := <-q.handoff:
			if err := deliver(l); err != nil {
				return err
			}
		case <-reading.Done():
			return j.commit(ctx, l.writer)
		}
	}
}
