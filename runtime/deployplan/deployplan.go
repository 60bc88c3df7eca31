// Package deployplan describes what a deploy would do: its statements, their
// locks, and the privileges that it lacks. It only reads the databases.
package deployplan

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Plan is what a deploy would do now. None of its lists is nil.
type Plan struct {
	Privileges []Privilege `json:"missing_privileges"`
	// Obstacles would stop the deploy, and no GRANT removes them.
	Obstacles []string `json:"obstacles"`
	// Install is nil where Penstock's own schema is up to date.
	Install *Step `json:"install,omitempty"`
	// Loads is empty where missing privileges hide what is deployed.
	Loads  []Load       `json:"loads"`
	Strays []load.Stray `json:"not_in_gen"`
}

// Load is the change to one load, and the steps that make it.
type Load struct {
	load.Change
	Steps []Step `json:"steps"`
}

// Step is statements of gen/ that do one thing.
type Step struct {
	Does string `json:"does"`
	// Connection is empty for the main database.
	Connection string   `json:"connection,omitempty"`
	Locks      []Lock   `json:"locks"`
	SQL        []string `json:"sql"`
}

// Lock is the strongest that a step takes on something.
type Lock struct {
	Mode string `json:"mode"`
	On   string `json:"on"`
	// Blocks says which of the application's statements wait while it is held.
	Blocks string `json:"blocks"`
}

type planner struct {
	*Plan
	project *load.Project
	// pools is keyed by connection, with "" for the main database, as is captures.
	pools       map[string]*pgxpool.Pool
	captures    map[string]captures
	environment string
	readers     []string
}

// Make plans a deploy with these options.
func Make(ctx context.Context, pool *pgxpool.Pool, project *load.Project, o load.Options) (*Plan, error) {
	loads, err := project.Select(o.Loads)
	if err != nil {
		return nil, err
	}
	p := &planner{
		Plan:    &Plan{Privileges: []Privilege{}, Obstacles: []string{}, Loads: []Load{}, Strays: []load.Stray{}},
		project: project, pools: map[string]*pgxpool.Pool{"": pool}, captures: map[string]captures{},
		environment: o.Environment, readers: project.Manifest.Readers[o.Environment],
	}
	for _, l := range loads {
		if l.Connection != "" {
			p.pools[l.Connection] = o.Connections[l.Connection]
		}
	}
	if err := p.checkPrivileges(ctx, loads); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.Privileges, func(lacking Privilege) bool { return lacking.hidesState }) {
		return p.Plan, nil
	}
	err = p.describe(ctx, o)
	if session.State(err) == "42501" && len(p.Privileges) > 0 {
		p.Loads, err = []Load{}, nil
	}
	return p.Plan, err
}

func (p *planner) describe(ctx context.Context, o load.Options) error {
	forecast, err := load.Foresee(ctx, p.pools[""], p.project, o)
	if err != nil {
		return err
	}
	p.Strays = append(p.Strays, forecast.Strays...)
	if forecast.Installs {
		p.Install = &Step{
			Does: "install or upgrade schema penstock, by gen/" + manifest.InstallFile, SQL: []string{},
			Locks: []Lock{{accessExclusive, "Penstock's own tables", blocksNothing}},
		}
	}
	for connection, pool := range p.pools {
		if p.captures[connection], err = readCaptures(ctx, pool); err != nil {
			return err
		}
	}
	for _, change := range forecast.Changes {
		if err := p.checkTarget(ctx, change); err != nil {
			return err
		}
		steps, err := p.steps(ctx, change)
		if err != nil {
			return err
		}
		p.Loads = append(p.Loads, Load{change, steps})
	}
	return nil
}

// checkTarget looks for a table in the way of a target that is new to its load.
func (p *planner) checkTarget(ctx context.Context, change load.Change) error {
	if change.Action != load.Created && change.FormerTarget == "" {
		return nil
	}
	if i := slices.IndexFunc(p.Strays, func(stray load.Stray) bool { return stray.Target == change.Target }); i >= 0 {
		p.Obstacles = append(p.Obstacles, fmt.Sprintf("%s is the target of load %s; if that was renamed, pass --rename %[2]s=%s",
			change.Target, p.Strays[i].Name, change.Name))
		return nil
	}
	var taken bool
	err := p.pools[""].QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE ARRAY[nspname, relname] = parse_ident($1)::name[] AND obj_description(c.oid, 'pg_class') IS DISTINCT FROM $2)`,
		pgx.QueryExecModeExec, change.Target, change.Load.Footprint.Mark).Scan(&taken)
	if taken {
		p.Obstacles = append(p.Obstacles, fmt.Sprintf("%s exists, and Penstock did not create it for load %s", change.Target, change.Name))
	}
	return err
}
