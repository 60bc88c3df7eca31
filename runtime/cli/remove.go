package cli

import (
	"context"
	"slices"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

type removeCommand struct {
	Loads       []string `arg:"" optional:"" name:"load" help:"Deployed loads, in gen/ or not. Default: those of gen/."`
	DropTargets bool     `help:"Drop their targets too."`
}

func (removeCommand) Help() string {
	return Example("Triggers and shadow tables go when no other load needs them. Targets stay unless --drop-targets is given.",
		"penstock remove sales_fact --drop-targets")
}

func (c *removeCommand) Run(ctx context.Context, s *Session) error {
	project := &load.Project{}
	var err error
	if len(c.Loads) == 0 {
		if project, err = s.project(); err != nil {
			return err
		}
	}
	progress := s.newProgress()
	pool, err := s.open(ctx, project, load.Options{Observe: progress.observe})
	if err != nil {
		return err
	}
	deployed, err := monitor.Deployed(ctx, pool)
	if err != nil {
		return err
	}
	names := c.Loads
	// A load goes before those whose targets it reads.
	for _, generated := range slices.Backward(project.Manifest.Consumers()) {
		if slices.Contains(deployed, generated.Name) {
			names = append(names, generated.Name)
		}
	}
	if len(names) == 0 {
		s.Report("loads", []load.Removal{})
		s.Printf("None of the loads in gen/ is deployed.")
		return nil
	}
	if err := s.removeFromSources(ctx, pool, names); err != nil {
		return err
	}
	removals, err := load.Remove(ctx, pool, names, c.DropTargets)
	progress.finish(nil)
	for _, removal := range removals {
		fate := "kept"
		if removal.Dropped {
			fate = "dropped"
		}
		s.Printf("%s: removed; %s %s", removal.Name, fate, removal.Target)
	}
	s.Report("loads", Listed(removals))
	return err
}
