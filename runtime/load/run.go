package load

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// runner is what the requests of one run share.
type runner struct {
	pool    *pgxpool.Pool
	project *Project
	options Options
	mode    mode
	loads   []*manifest.Load
	// slots has room for as many packages as may run at once.
	slots chan struct{}
	// deployed is what the database held when the run began.
	deployed  map[string]deployed
	installed bool
	// early holds the outcome for each load that was deployed before any ran.
	early map[string]error
}

// deployed is a row of penstock.load.
type deployed struct {
	Name, Definition, Target, Connection, Routines string
	Loaded, Skipped                                bool
}

func newRunner(ctx context.Context, pool *pgxpool.Pool, p *Project, o Options) (r *runner, err error) {
	r = &runner{pool: pool, project: p, options: o, early: map[string]error{}}
	if r.loads, err = p.Select(o.Loads); err != nil {
		return nil, err
	}
	if r.mode, err = chooseMode(o, r.loads); err != nil {
		return nil, err
	}
	workers := 1
	for _, load := range r.loads {
		if err := o.provide(load); err != nil {
			return nil, err
		}
		workers = max(workers, r.workersFor(load))
	}
	r.slots = make(chan struct{}, workers)
	var version string
	version, r.deployed, err = survey(ctx, pool)
	r.installed = version == p.Manifest.Functions
	return r, err
}

// workersFor is how many of a load's packages may run at once. A worker waits
// for Go and the server in turns, so by default a routine gets one more to fill the gaps.
func (r *runner) workersFor(load *manifest.Load) int {
	if load.Routines != nil {
		return r.project.workersOr(r.options, defaultWorkers+1)
	}
	return r.project.Workers(r.options)
}

// provide checks that the options have all that a load needs.
func (o Options) provide(load *manifest.Load) error {
	for _, routine := range load.Routines {
		if o.Routines[routine.Function] == nil {
			return &UsageError{fmt.Sprintf("%s needs routine %s, which this program lacks; build gen/cmd/load again", load.Name, routine.Function)}
		}
	}
	if load.Archives != nil && o.Archives == nil {
		return &UsageError{load.Name + " reads an archive, so the options need Archives: archive.Reader(dir)"}
	}
	if load.Connection != "" && o.Connections[load.Connection] == nil {
		return &UsageError{fmt.Sprintf("%s needs connection %s, which was not given", load.Name, load.Connection)}
	}
	return nil
}

// survey returns the version of Penstock's schema and the deployed loads. It
// reads only columns that every version has.
func survey(ctx context.Context, pool *pgxpool.Pool) (version string, loads map[string]deployed, err error) {
	var list []deployed
	err = pool.QueryRow(ctx, `SELECT coalesce(obj_description('penstock.migration'::regclass, 'pg_class'), ''), coalesce(json_agg(l), '[]')
		FROM (SELECT name, definition, target, connection, pointer IS NOT NULL AS loaded, skipped,
			to_jsonb(load) ->> 'routine_version' AS routines FROM penstock.load) l`,
		pgx.QueryExecModeExec).Scan(&version, &list)
	switch session.State(err) {
	case "42P01", "3F000": // nothing is installed
		err = nil
	case "42501":
		var owner, user string
		if pool.QueryRow(ctx, `SELECT nspowner::regrole::text, quote_ident(current_user) FROM pg_namespace WHERE nspname = 'penstock'`,
			pgx.QueryExecModeExec).Scan(&owner, &user) == nil {
			err = fmt.Errorf("schema penstock belongs to %s; to share it: GRANT %[1]s TO %s", owner, user)
		}
	}
	loads = map[string]deployed{}
	for _, load := range list {
		loads[load.Name] = load
	}
	return version, loads, err
}

func (r *runner) changed(load *manifest.Load) bool {
	found, exists := r.deployed[load.Name]
	return exists && found.Definition != load.Definition
}

// Run brings the loads up to date: in full the first time, and by delta after.
// It deploys a new load, and refuses a changed one. The error says how many
// requests did not finish; each holds its own cause.
func Run(ctx context.Context, pool *pgxpool.Pool, p *Project, o Options) ([]Request, error) {
	r, err := newRunner(ctx, pool, p, o)
	if err != nil {
		return nil, err
	}
	if r.mode.placement == debugging {
		r.slots = make(chan struct{}, 1)
		return r.each(ctx, r.debug)
	}
	if err := r.refuseChanged(); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	defer Shed(ctx, pool, p, o)
	return r.each(ctx, func(ctx context.Context, load *manifest.Load) Request {
		if o.Full || load.ExtractFrom == manifest.ArchiveAlone || !r.deployed[load.Name].Loaded && r.mode.engine != None {
			return r.request(ctx, load, Full)
		}
		return r.request(ctx, load, Delta)
	})
}

func (r *runner) outdated(load *manifest.Load) bool {
	own, deployed := r.options.RoutineVersions[load.Name], r.deployed[load.Name].Routines
	return r.options.Unattended && own != "" && deployed != "" && own != deployed
}

func (r *runner) refuseChanged() error {
	var changed []string
	for _, load := range r.loads {
		if r.outdated(load) {
			return &UsageError{fmt.Sprintf("the routines of %s differ from those that were deployed; deploy them, or restart this process with the new ones", load.Name)}
		}
		if r.changed(load) {
			changed = append(changed, load.Name)
		}
	}
	if changed != nil {
		return &UsageError{fmt.Sprintf("the definition of %s has changed; run `penstock deploy` to rebuild", strings.Join(changed, ", "))}
	}
	return nil
}

func (r *runner) install(ctx context.Context) error {
	if r.installed {
		return nil
	}
	return r.inSession(ctx, "", func(s *link) error { return r.runScript(ctx, s, manifest.InstallFile, "install") })
}

// prepare installs Penstock's schema, and deploys the new loads whose sources
// exist. Widening a shadow table would wait for a load that is reading it.
func (r *runner) prepare(ctx context.Context) error {
	if err := r.install(ctx); err != nil {
		return err
	}
	r.followArchivedTables(ctx)
	for _, load := range r.loads {
		if _, exists := r.deployed[load.Name]; (!exists || r.changed(load)) && len(load.Needs) == 0 {
			r.early[load.Name] = r.deployLoad(ctx, load)
		}
	}
	return nil
}

func (r *runner) deployLoad(ctx context.Context, load *manifest.Load) error {
	return r.inSession(ctx, load.Name, func(s *link) error { return r.deployOn(ctx, s, load) })
}

func (r *runner) inSession(ctx context.Context, load string, work func(*link) error) error {
	s, err := acquire(ctx, r.pool, load)
	if err != nil {
		return err
	}
	defer s.Release(ctx)
	return work(s)
}

func (r *runner) runScript(ctx context.Context, s *link, path string, steps ...string) error {
	parsed, err := r.project.Script(path)
	if err != nil {
		return err
	}
	return s.RunEach(ctx, parsed, steps...)
}

// each runs the loads in dependency order, and independent ones side by side.
func (r *runner) each(ctx context.Context, run func(context.Context, *manifest.Load) Request) ([]Request, error) {
	width := min(cap(r.slots), int(r.pool.Stat().MaxConns())/2)
	requests := schedule(ctx, r.loads, width, run, func(skipped Request) { r.observe(Progress{Load: skipped.Name, Finished: &skipped}) })
	unfinished := 0
	for _, request := range requests {
		if request.State != Done {
			unfinished++
		}
	}
	switch {
	case unfinished == 0:
		return requests, nil
	case ctx.Err() != nil:
		return requests, context.Cause(ctx)
	}
	return requests, fmt.Errorf("%d of %d loads did not finish", unfinished, len(requests))
}

func (r *runner) observe(progress Progress) {
	if r.options.Observe != nil {
		r.options.Observe(progress)
	}
}
