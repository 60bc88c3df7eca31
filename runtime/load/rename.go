package load

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// pendingRenames returns the former name of each load that is still deployed under it.
// A rename that is done already is no mistake, so that a deploy can be run again.
func pendingRenames(p *Project, renames map[string]string, loads []*manifest.Load, present map[string]deployed) (map[string]string, error) {
	formerNames := map[string]string{}
	for _, former := range slices.Sorted(maps.Keys(renames)) {
		name, fault := renames[former], ""
		found, pending := present[former]
		_, taken := present[name]
		switch {
		case !slices.ContainsFunc(loads, func(load *manifest.Load) bool { return load.Name == name }):
			fault = "the new name is not among the loads to deploy"
		case p.generates(former):
			fault = "gen/ still has a load of the old name"
		case !pending && taken:
			continue
		case !pending:
			fault = "no load of the old name is deployed"
		case !found.keepsTarget():
			fault = "the old name is that of a job, or of a load that reads this database from another"
		case found.Connection != "":
			fault = "it reads another database; remove it, and deploy the new one"
		case taken || formerNames[name] != "":
			fault = "another deployed load has the new name; if a run made it by mistake, `penstock remove " + name + " --drop-targets` first"
		}
		if fault != "" {
			return nil, &UsageError{fmt.Sprintf("cannot rename %s to %s: %s", former, name, fault)}
		}
		formerNames[name] = former
	}
	return formerNames, nil
}

// rename hands each renamed load its former target. The load then counts as changed.
func (r *runner) rename(ctx context.Context, changes []Change) error {
	for _, change := range changes {
		if change.FormerName == "" {
			continue
		}
		err := r.inSession(ctx, change.Name, func(s *link) error {
			if err := r.runScript(ctx, s, manifest.InstallFile, "install"); err != nil {
				return err
			}
			if err := r.runScript(ctx, s, change.Load.Path(manifest.Deploy), "begin"); err != nil {
				return err
			}
			if err := s.Query(ctx, "CALL penstock.rename_load($1, $2, $3, $4)", change.FormerName, change.Name, change.Target, change.Load.Footprint.Mark); err != nil {
				return err
			}
			return s.Exec(ctx, "COMMIT")
		})
		if err == nil {
			_, r.deployed, err = survey(ctx, r.pool)
		}
		if err != nil {
			return fmt.Errorf("renaming %s: %w", change.FormerName, err)
		}
	}
	return nil
}
