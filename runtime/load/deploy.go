package load

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Action is what Deploy did to a load.
type Action string

// The actions.
const (
	// Created: the target is empty until the first run, unless a rebuild needs its rows.
	Created Action = "created"
	// Rebuilt: the definition had changed, and the target now follows it.
	Rebuilt Action = "rebuilt"
	// Repaired: its capture was incomplete. The next run is a full one.
	Repaired  Action = "repaired"
	Unchanged Action = "unchanged"
)

// Deployment is the outcome for one load.
type Deployment struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	// Request is the rebuild, or says why the load was not deployed.
	Request *Request `json:"request,omitempty"`
}

// Deploy makes the database match gen/, as Foresee describes. It rebuilds each load
// whose definition has changed, and those that read it. It removes nothing.
func Deploy(ctx context.Context, pool *pgxpool.Pool, p *Project, o Options) ([]Deployment, error) {
	r, err := newRunner(ctx, pool, p, o)
	if err != nil {
		return nil, err
	}
	forecast, err := Foresee(ctx, pool, p, o)
	if err != nil {
		return nil, err
	}
	if err := r.rename(ctx, forecast.Changes); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	changes := map[string]Change{}
	for _, change := range forecast.Changes {
		changes[change.Name] = change
	}
	requests, err := r.each(ctx, func(ctx context.Context, load *manifest.Load) Request {
		if changes[load.Name].Rebuild {
			return r.request(ctx, load, Full)
		}
		return r.deployOne(ctx, load)
	})
	deployments := make([]Deployment, len(requests))
	for i, request := range requests {
		change := changes[request.Name]
		deployments[i] = Deployment{Name: request.Name, Action: change.Action}
		if change.Rebuild || request.State != Done {
			deployments[i].Request = &request
		}
		if request.State == Skipped || request.State != Done && !change.Rebuild {
			deployments[i].Action = Unchanged
		}
	}
	return deployments, err
}

func (r *runner) deployOne(ctx context.Context, load *manifest.Load) Request {
	err, tried := r.early[load.Name]
	if !tried {
		err = r.deployLoad(ctx, load)
	}
	if err != nil {
		return Request{Name: load.Name, State: Failed, Error: session.Describe(err)}
	}
	return Request{Name: load.Name, State: Done}
}

// deployOn deploys a load. That also repairs capture, and is quick where all is in place.
func (r *runner) deployOn(ctx context.Context, s *link, load *manifest.Load) error {
	path := load.Path(manifest.Deploy)
	if err := r.runScript(ctx, s, path, "begin"); err != nil {
		return err
	}
	// Another process may have deployed a newer definition since this run began.
	if !r.changed(load) {
		if err := s.Query(ctx, "CALL penstock.hold_definition($1, $2)", load.Name, load.Definition); err != nil {
			return err
		}
	}
	err := r.runScript(ctx, s, path, "deploy")
	switch {
	case err != nil:
	case load.Connection == "":
		err = r.runScript(ctx, s, path, "capture")
	default:
		err = r.deploySource(ctx, s, load)
	}
	if version := r.options.RoutineVersions[load.Name]; err == nil && version != "" && r.mode.engine != None {
		err = s.Query(ctx, "CALL penstock.record_routines($1, $2)", load.Name, version)
	}
	if err != nil || r.readers() == nil {
		return err
	}
	return r.runScript(ctx, s, load.Path(manifest.Grants(r.options.Environment)), "begin", "grant")
}

// readers lists the roles that the chosen environment lets read the targets.
func (r *runner) readers() []string { return r.project.Manifest.Readers[r.options.Environment] }

// Removal is the outcome for one load.
type Removal struct {
	Name    string `json:"name"`
	Target  string `json:"target"`
	Dropped bool   `json:"dropped"`
}

// Remove removes deployed loads in the order given, with the capture that only they need.
func Remove(ctx context.Context, pool *pgxpool.Pool, names []string, dropTargets bool) (removals []Removal, err error) {
	_, loads, err := survey(ctx, pool)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, found := loads[name]; !found {
			return nil, &UsageError{fmt.Sprintf("no load named %q is deployed", name)}
		}
	}
	for _, name := range names {
		load, remains := loads[name]
		if !remains {
			continue
		}
		delete(loads, name)
		removal := Removal{Name: name, Target: load.Target}
		err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
			return tx.QueryRow(ctx, "SELECT penstock.remove_load($1, $2)", pgx.QueryExecModeExec, name, dropTargets).Scan(&removal.Dropped)
		})
		if err != nil {
			return removals, err
		}
		removals = append(removals, removal)
	}
	return removals, nil
}
