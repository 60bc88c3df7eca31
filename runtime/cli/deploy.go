package cli

import (
	"context"

	"github.com/penstock-sql/penstock/runtime/load"
)

type deployCommand struct {
	Selection selection `embed:""`
}

func (deployCommand) Help() string {
	return Example("A load whose definition has changed is rebuilt. Readers see its old rows until the new ones are complete.",
		"penstock generate && penstock deploy sales_fact")
}

func (c *deployCommand) Run(ctx context.Context, s *Session) error {
	progress := s.newProgress()
	options := load.Options{Observe: progress.observe}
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
	return err
}
