package cli

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/service"
)

const maxWorkers = 1024

// selection is the arguments of the commands that work on gen/'s loads.
type selection struct {
	Loads   []string `arg:"" optional:"" name:"load" help:"NAME, NAME+ to add what depends on it, or +NAME to add what it needs. Default: all."`
	Workers workers  `embed:""`
}

type workers struct {
	Workers *int `placeholder:"N" help:"How many packages may run at once. Default: the project's setting."`
}

func (c workers) apply(options *load.Options) error {
	if c.Workers != nil {
		if options.Workers = *c.Workers; options.Workers < 1 || options.Workers > maxWorkers {
			return Usagef("--workers must be from 1 to %d", maxWorkers)
		}
	}
	return nil
}

// prepare finds the mistakes that need no database, and then connects.
func (c *selection) prepare(ctx context.Context, s *Session, options *load.Options) (*load.Project, *pgxpool.Pool, error) {
	options.Loads = c.Loads
	if err := c.Workers.apply(options); err != nil {
		return nil, nil, err
	}
	project, err := s.project()
	if err != nil {
		return nil, nil, err
	}
	loads, err := project.Select(c.Loads)
	if err != nil {
		return nil, nil, err
	}
	if err := s.provide(ctx, project, loads, options); err != nil {
		return nil, nil, err
	}
	pool, err := s.open(ctx, project, *options)
	return project, pool, err
}

type runCommand struct {
	Selection selection `embed:""`
	Full      bool      `help:"Recompute every row, whatever has changed."`
	Mode      string    `placeholder:"MODE" help:"A name or id that penstock modes lists, such as script_par (E) or no_data (9). Default: by the load and the size of the work."`
	Detach    bool      `help:"Leave the requests to penstock worker, and return at once."`
	Timeout   timeout   `embed:""`
	Where     string    `placeholder:"CONDITION" help:"The rows that mode sync_debug looks at."`
}

func (runCommand) Help() string {
	return Example("Loads run in dependency order, and a new one is deployed first. When one fails, those that depend on it are skipped and the rest go on.",
		"penstock run --database postgres://localhost/shop",
		"penstock run sales_fact+ --full --workers 8")
}

func (c *runCommand) Run(ctx context.Context, s *Session) error {
	return c.run(ctx, s, s.newProgress())
}

func (c *runCommand) run(ctx context.Context, s *Session, progress *progress) error {
	options := load.Options{Full: c.Full, Mode: c.Mode, Where: c.Where, Observe: progress.observe}
	if err := c.Timeout.apply(&options); err != nil {
		return err
	}
	if c.Detach && c.Selection.Workers.Workers != nil {
		return Usagef("with --detach, --workers belongs to penstock worker")
	}
	project, pool, err := c.Selection.prepare(ctx, s, &options)
	if err != nil {
		return err
	}
	if c.Detach {
		queued, err := service.Detach(ctx, pool, project, options)
		for _, request := range queued {
			s.Printf("%s: queued as request %d", request.Name, request.ID)
		}
		s.Report("requests", Listed(queued))
		return err
	}
	requests, err := load.Run(ctx, pool, project, options)
	progress.finish(requests)
	for i := range requests {
		requests[i].Packages = Listed(requests[i].Packages)
	}
	s.Report("requests", Listed(requests))
	return err
}
