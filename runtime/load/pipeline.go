package load

import (
	"cmp"
	"context"
	"strconv"
)

func (j *job) isParallel() bool {
	wanted := j.mode.placement == parallel || j.mode.placement == bySize && j.Kind == Full
	return wanted && cap(j.slots) > 1 && j.pool.Stat().MaxConns() > 1
}

// inOneSession runs the script as psql does, but for its packages.
func (j *job) inOneSession(ctx context.Context) error {
	s := j.owner
	if err := s.run(ctx, j.script, "begin", "lock", "read"); err != nil {
		return err
	}
	if err := j.open(ctx, s); err != nil {
		return err
	}
	if s.is("idle") || j.mode.placement == skipping {
		return j.steps(ctx, s, "close", "commit")
	}
	if err := j.steps(ctx, s, "prepare"); err != nil {
		return err
	}
	packages, err := j.findPackages(ctx, s, false)
	if err != nil {
		return err
	}
	if err := j.work(ctx, s, 1, packages); err != nil {
		return err
	}
	if err := j.steps(ctx, s, "combine", "stage"); err != nil {
		return err
	}
	if err := j.steps(ctx, s, "resume"); err != nil {
		return err
	}
	return j.steps(ctx, s, "activate", "close", "commit")
}

func (j *job) join(ctx context.Context, s *session) error {
	return s.call(ctx, "join_request(%d)", j.ID)
}

// open takes the request's snapshot.
func (j *job) open(ctx context.Context, s *session) error {
	if err := j.join(ctx, s); err != nil {
		return err
	}
	if err := j.steps(ctx, s, "open"); err != nil {
		return err
	}
	return rebuildAsked(s)
}

func rebuildAsked(s *session) error {
	if !s.is("rebuild") {
		return nil
	}
	return &mustRebuild{cmp.Or(s.variables["reason"], "so many rows are affected that a rebuild is cheaper")}
}

// findPackages runs the steps that find the work, and cuts it. A script with no
// such step is one package.
func (j *job) findPackages(ctx context.Context, s *session, inParallel bool) (*queue, error) {
	s.variables["units"], s.variables["rows"] = "1", "0"
	if err := j.steps(ctx, s, "changes", "units"); err != nil {
		return nil, err
	}
	if err := rebuildAsked(s); err != nil {
		return nil, err
	}
	packages := j.cut(s.number("units"), s.number("rows"), inParallel)
	if j.mode.placement != bySize || packages.count == 1 {
		return packages, nil
	}
	if j.Mode = nameOf(serial); inParallel {
		j.Mode = nameOf(parallel)
	}
	return packages, s.exec(ctx, "UPDATE penstock.request SET mode = '"+j.Mode+"' WHERE id = "+strconv.FormatInt(j.ID, 10))
}
