package load

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Forecast is what Deploy would do now. Deploy follows one, so the two cannot disagree.
type Forecast struct {
	// Installs is set where Penstock's own schema is missing or out of date.
	Installs bool
	// Changes has an entry for each chosen load, in order.
	Changes []Change
	// Strays are left alone: they may be another project's. Jobs and the source halves of loads are not listed.
	Strays []Stray
}

// Change is what Deploy would do to one load.
type Change struct {
	Load   *manifest.Load `json:"-"`
	Name   string         `json:"name"`
	Target string         `json:"target"`
	Action Action         `json:"action"`
	// Rebuild is set where Deploy runs a full load.
	Rebuild bool   `json:"rebuild"`
	Reason  string `json:"reason,omitempty"`
	// FormerName is set by a rename, and FormerTarget where the load had another target.
	FormerName   string `json:"former_name,omitempty"`
	FormerTarget string `json:"former_target,omitempty"`
	// empty is set while the target lacks its rows.
	empty bool
}

// Stray is a deployed load that gen/ lacks.
type Stray struct {
	Name   string `json:"name"`
	Target string `json:"target"`
}

// Advice says what a user can do about it.
func (s Stray) Advice() string {
	return fmt.Sprintf("%s is deployed but not in gen/, and is left alone. If you deleted it, run: penstock remove %[1]s", s.Name)
}

// Foresee decides what Deploy would do, and changes nothing. It needs no routine and no connection.
func Foresee(ctx context.Context, pool *pgxpool.Pool, p *Project, o Options) (*Forecast, error) {
	loads, err := p.Select(o.Loads)
	if err != nil {
		return nil, err
	}
	version, present, err := survey(ctx, pool)
	if err != nil {
		return nil, err
	}
	formerNames, err := pendingRenames(p, o.Renames, loads, present)
	if err != nil {
		return nil, err
	}
	f := &Forecast{Installs: version != p.Manifest.Functions}
	for _, load := range loads {
		change := Change{Load: load, Name: load.Name, Target: load.Target, FormerName: formerNames[load.Name]}
		if err := change.decide(ctx, pool, present[cmp.Or(change.FormerName, load.Name)], o.RoutineVersions[load.Name]); err != nil {
			return nil, err
		}
		if read := f.rebuiltSource(load); read != "" && !change.Rebuild && !change.empty && !present[load.Name].Skipped {
			change.rebuild("it reads " + read + ", which is rebuilt")
		}
		f.Changes = append(f.Changes, change)
	}
	for _, name := range slices.Sorted(maps.Keys(present)) {
		if found := present[name]; found.keepsTarget() && !p.generates(name) && o.Renames[name] == "" {
			f.Strays = append(f.Strays, Stray{name, found.Target})
		}
	}
	return f, f.fillSources(present)
}

// keepsTarget is false for a job, and for the source half of a load that reads another database.
func (d deployed) keepsTarget() bool {
	return d.Target != "" && !strings.HasPrefix(d.Target, "penstock.")
}

func (p *Project) generates(name string) bool {
	return slices.ContainsFunc(p.Manifest.Loads, func(load manifest.Load) bool { return load.Name == name })
}

func (c *Change) rebuild(reason string) { c.Action, c.Rebuild, c.Reason = Rebuilt, true, reason }

func (c *Change) decide(ctx context.Context, pool *pgxpool.Pool, found deployed, routineVersion string) error {
	if found.Name == "" {
		c.Action, c.empty = Created, true
		return nil
	}
	if !found.keepsTarget() {
		return &UsageError{c.Name + " is the name of a deployed job, or of a load that reads this database from another; rename this load"}
	}
	if found.Connection != c.Load.Connection {
		return &UsageError{fmt.Sprintf("%s reads another database than it did; run `penstock remove %[1]s` first, which keeps its target", c.Name)}
	}
	var unfinished, uncaptured, gone bool
	var deployedRoutines string
	if err := pool.QueryRow(ctx, `SELECT coalesce(pointer IS NOT NULL AND loaded_at < deployed_at, false),
		EXISTS (SELECT FROM penstock.consumer WHERE load = name AND NOT penstock.capture_installed(source)),
		to_regclass(target) IS NULL, coalesce(to_jsonb(l) ->> 'routine_version', '') FROM penstock.load l WHERE name = $1`,
		pgx.QueryExecModeExec, found.Name).Scan(&unfinished, &uncaptured, &gone, &deployedRoutines); err != nil {
		return err
	}
	if c.empty = gone || !found.Loaded; found.Target != c.Target {
		c.FormerTarget = found.Target
	}
	if c.FormerName != "" || c.FormerTarget == "" && found.Definition != c.Load.Definition {
		if err := c.checkKind(ctx, pool, found.Target); err != nil {
			return err
		}
	}
	switch {
	case c.FormerName != "":
		c.rebuild("it was named " + c.FormerName)
	case found.Definition != c.Load.Definition:
		c.rebuild("its definition has changed")
	case routineVersion != "" && deployedRoutines != "" && routineVersion != deployedRoutines:
		c.rebuild("its routine has changed")
	case unfinished:
		c.rebuild("an earlier deploy did not finish its rebuild")
	case gone:
		c.Action, c.Reason = Repaired, "its target is gone"
	case uncaptured:
		c.Action, c.Reason = Repaired, "its capture is incomplete"
	default:
		c.Action = Unchanged
	}
	return nil
}

// checkKind refuses a change of kind before anything has changed. Under an older schema, the load's deploy does.
func (c *Change) checkKind(ctx context.Context, pool *pgxpool.Pool, target string) error {
	var exists bool
	err := pool.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL AND to_regproc('penstock.assert_target_kind') IS NOT NULL", pgx.QueryExecModeExec, target).Scan(&exists)
	if err == nil && exists {
		_, err = pool.Exec(ctx, "CALL penstock.assert_target_kind($1, $2)", pgx.QueryExecModeExec, target, string(cmp.Or(c.Load.TargetKind, "table")))
	}
	return err
}

// rebuiltSource returns a target that the load reads and that is rebuilt before it, or "".
func (f *Forecast) rebuiltSource(load *manifest.Load) string {
	for _, earlier := range f.Changes {
		if earlier.Rebuild && slices.Contains(load.Needs, earlier.Name) && slices.Contains(load.Sources, earlier.Target) {
			return earlier.Target
		}
	}
	return ""
}

// fillSources loads each empty target that a rebuild reads. Otherwise a table in use would lose its rows.
func (f *Forecast) fillSources(present map[string]deployed) error {
	for i := len(f.Changes) - 1; i >= 0; i-- {
		reader := f.Changes[i]
		if !reader.Rebuild {
			continue
		}
		for _, need := range reader.Load.Needs {
			at := slices.IndexFunc(f.Changes, func(c Change) bool { return c.Name == need })
			if at < 0 && !present[need].Loaded {
				return &UsageError{fmt.Sprintf("%s would be rebuilt from %s, which is not loaded; choose +%[1]s", reader.Name, need)}
			} else if at >= 0 && f.Changes[at].empty && !f.Changes[at].Rebuild {
				f.Changes[at].Rebuild, f.Changes[at].Reason = true, "the rebuild of "+reader.Name+" needs its rows"
			}
		}
	}
	return nil
}
