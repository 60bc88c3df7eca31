package cli

import (
	"context"

	"github.com/penstock-sql/penstock/runtime/load"
)

// renames is the flag that plan and deploy share.
type renames struct {
	Rename map[string]string `placeholder:"OLD=NEW" mapsep:"none" help:"Hand the target of a deployed load, with its views and grants, to the load's new name."`
}

type deployCommand struct {
	Selection selection `embed:""`
	Renames   renames   `embed:""`
}

func (deployCommand) Help() string {
	return Example("A load whose definition has changed is rebuilt, as are those that read it. Readers see its old rows until the new ones are complete.",
		"penstock generate && penstock deploy sales_fact")
}

func (c *deployCommand) Run(ctx context.Context, s *Session) error {
	progress := s.newProgress()
	options := load.Options{Renames: c.Renames.Rename, Observe: progress.observe}
	project, pool, err := c.Selection.prepare(ctx, s, &options)
	if err != nil {
		return err
	}
	deployments, err := load.Deploy(ctx, pool, project, options)
	var requests []load.Request
	for _, deployment := range deployments {
		if request := deployment.Request; request != nil {
			request.Packages = Listed(request.Packages)
			requests = append(requests, *request)
		}
	}
	progress.finish(requests)
	for _, deployment := range deployments {
		if deployment.Request == nil || deployment.Request.State == load.Done {
			s.Printf("%s: %s", deployment.Name, deployment.Action)
		}
	}
	s.Report("loads", Listed(deployments))
	if err != nil {
		return err
	}
	left, err := load.Foresee(ctx, pool, project, options)
	if err != nil {
		return err
	}
	for _, stray := range left.Strays {
		s.Warnf("note: %s", stray.Advice())
	}
	s.Report("not_in_gen", Listed(left.Strays))
	return nil
}
