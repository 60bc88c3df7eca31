package load

import (
	"cmp"
	"context"
)

// lane is one worker's connections. They are the same unless the load reads another database.
type lane struct {
	reader, writer *link
	worker         int
}

func (j *job) isParallel() bool {
	wanted := j.mode.placement == parallel || j.mode.placement == oneReader || j.mode.placement == bySize && j.Kind == Full
	return wanted && (cap(j.slots) > 1 || j.options.Recruit != nil) && j.pool.Stat().MaxConns() > 1
}

// local returns the steps, unless they belong to another database.
func (j *job) local(steps ...string) []string {
	if j.source != nil {
		return nil
	}
	return steps
}

// inOneSession runs the script as psql does, but for its packages.
func (j *job) inOneSession(ctx context.Context) error {
	s := j.owner
	if err := j.begin(ctx, s, "", append([]string{"lock"}, j.local("read")...)...); err != nil {
		return err
	}
	idle, err := j.extract(ctx, s, false)
	switch {
	case err != nil:
		return err
	case idle:
		return j.steps(ctx, s, "close", "commit")
	}
	if err := j.steps(ctx, s, "combine", "stage"); err != nil {
		return err
	}
	if err := j.steps(ctx, s, "resume"); err != nil {
		return err
	}
	return j.activate(ctx, serial)
}

// activate commits the request. A default mode is named by what it came to.
func (j *job) activate(ctx context.Context, used placement) error {
	if j.mode.placement == bySize && len(j.Packages) > 1 {
		j.Mode = j.mode.placed(used)
		if err := j.owner.Query(ctx, "UPDATE penstock.request SET mode = $1 WHERE id = penstock.request_id()", j.Mode); err != nil {
			return err
		}
	}
	return j.steps(ctx, j.owner, "activate", "close", "commit")
}

// begin starts a transaction of the request. Its snapshot comes after setup and the locks.
func (j *job) begin(ctx context.Context, s *link, setup string, locks ...string) error {
	if err := s.Run(ctx, j.script, "begin"); err != nil {
		return err
	}
	if err := s.Exec(ctx, setup); err != nil {
		return err
	}
	if err := s.Run(ctx, j.script, locks...); err != nil || s.remote {
		return err
	}
	return s.Call(ctx, "join_request(%d)", j.ID)
}

// extract opens the request in the writer's transaction, and runs all its packages.
func (j *job) extract(ctx context.Context, writer *link, inParallel bool) (idle bool, err error) {
	first := lane{writer, writer, 1}
	if err = j.open(ctx, writer); err != nil {
		return false, err
	}
	if j.source != nil {
		if first.reader, err = j.sourceSession(ctx, j.load); err != nil {
			return false, err
		}
		defer first.reader.Release(ctx)
		if err = j.openSource(ctx, first); err != nil {
			return false, err
		}
	}
	if first.reader.Is("idle") || j.mode.placement == skipping {
		return true, j.conclude(ctx, first, inParallel)
	}
	return false, j.runPackages(ctx, first, inParallel)
}

// conclude ends the first worker's part. In parallel it has a transaction of its own.
func (j *job) conclude(ctx context.Context, first lane, inParallel bool) error {
	if j.source != nil {
		if err := j.closeSource(ctx, first); err != nil {
			return err
		}
	}
	if inParallel {
		return j.commit(ctx, first.writer)
	}
	return nil
}

// open takes the request's snapshot.
func (j *job) open(ctx context.Context, s *link) error {
	if err := j.steps(ctx, s, "open"); err != nil {
		return err
	}
	return rebuildAsked(s)
}

func rebuildAsked(s *link) error {
	if !s.Is("rebuild") {
		return nil
	}
	return &mustRebuild{cmp.Or(s.Variables["reason"], "so many rows are affected that a rebuild is cheaper")}
}

// runPackages finds the work, cuts it and does it. A script with no step that
// finds work has one unit.
func (j *job) runPackages(ctx context.Context, first lane, inParallel bool) (err error) {
	// Workers must see what prepare does, so in parallel it has committed already.
	if !inParallel {
		if err = j.steps(ctx, first.writer, "prepare"); err != nil {
			return err
		}
	}
	found := first.reader
	found.Variables["units"], found.Variables["rows"] = "1", "0"
	if err = j.findUnits(ctx, found, inParallel); err != nil {
		return err
	}
	if err = rebuildAsked(found); err != nil {
		return err
	}
	q := j.cut(found.Number("units"), found.Number("rows"), inParallel)
	if inParallel {
		return j.share(ctx, first, q)
	}
	if err = j.work(ctx, first, q); err != nil {
		return err
	}
	return j.conclude(ctx, first, false)
}
