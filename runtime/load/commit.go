package load

import (
	"context"
	"fmt"

	"github.com/penstock-sql/penstock/runtime/session"
)

// commitPackages runs a load that commits by package. One transaction stages what the
// changes contribute and moves the pointer, so no package depends on a snapshot.
func (j *job) commitPackages(ctx context.Context) error {
	s := j.owner
	if err := j.begin(ctx, s, "", "lock", "read"); err != nil {
		return err
	}
	if err := j.open(ctx, s); err != nil {
		return err
	}
	if !s.Is("idle") {
		if err := j.steps(ctx, s, "prepare"); err != nil {
			return err
		}
		if err := j.findUnits(ctx, s, false); err != nil {
			return err
		}
		if err := j.steps(ctx, s, "contributions", "check"); err != nil {
			return err
		}
	}
	if j.mode.placement != dialog {
		j.Mode = j.mode.placed(serial)
		if err := s.Query(ctx, "UPDATE penstock.request SET mode = $1 WHERE id = penstock.request_id()", j.Mode); err != nil {
			return err
		}
	}
	if err := j.steps(ctx, s, "stage"); err != nil {
		return err
	}
	j.staged = true
	if err := j.applyPackages(ctx, int(s.Number("packages"))); err != nil {
		j.owner.Rollback(ctx)
		if session.State(err) != "" && ctx.Err() == nil {
			_ = s.Query(ctx, "CALL penstock.fail_package($1)", j.Name) // if this fails too, it stays ready
		}
		return err
	}
	return j.steps(ctx, s, "close", "commit")
}

// applyPackages leaves a transaction open. In a dialog mode that holds all packages.
func (j *job) applyPackages(ctx context.Context, total int) error {
	s := j.owner
	if err := s.Run(ctx, j.script, "resume"); err != nil {
		return err
	}
	for done := range total {
		j.observe(Progress{Load: j.Name, Step: "package", Done: done, Total: total})
		if err := s.Run(ctx, j.script, "packages"); err != nil {
			return fmt.Errorf("package %d of %d: %w", done+1, total, err)
		}
		// There is none if an earlier package, or another request, has taken the rest.
		var logged []Package
		if err := s.Decode(ctx, &logged, `SELECT json_agg(p) FROM penstock.package p
			WHERE request = penstock.request_id() AND number = current_setting('penstock.package')::integer`); err != nil {
			return err
		}
		if logged == nil {
			break
		}
		if j.mode.placement != dialog {
			j.observe(Progress{Load: j.Name, Step: "commit", Done: done, Total: total})
			if err := s.Run(ctx, j.script, "commit", "resume"); err != nil {
				return err
			}
		}
		j.Packages = append(j.Packages, logged...)
	}
	return nil
}
