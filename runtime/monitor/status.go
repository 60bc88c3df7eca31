package monitor

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

//go:embed status.sql
var statusSQL string

// State is how a load stands. Where several apply, it is the first of them.
type State string

// The states of a load.
const (
	// NotDeployed: gen/ has it, and the database does not.
	NotDeployed State = "not_deployed"
	// NotGenerated: the database has it, and gen/ does not.
	NotGenerated State = "not_in_gen"
	// Changed: gen/ has another definition than the one deployed.
	Changed State = "changed"
	// NeedsRebuild: the next request will be full.
	NeedsRebuild State = "needs_rebuild"
	// Pending: changes have been captured since the last request.
	Pending State = "pending"
	// Skipped: mode no_data has passed over changes that the target still lacks.
	Skipped State = "skipped"
	// Polled: a source has no triggers, so only a run can tell whether it changed.
	Polled State = "polled"
	// Uncaptured: nothing records its changes, so every run recomputes it.
	Uncaptured State = "uncaptured"
	// Current: no captured change is waiting.
	Current State = "current"
)

// Load is the status of one load.
type Load struct {
	Name     string            `json:"name"`
	Target   string            `json:"target"`
	Strategy manifest.Strategy `json:"strategy"`
	State    State             `json:"state"`
	// Definition is the hash that is deployed.
	Definition string    `json:"definition,omitempty"`
	LoadedAt   time.Time `json:"loaded_at,omitzero"`
	// LagSeconds is how far the target may be behind, by the database's clock.
	LagSeconds float64 `json:"lag_seconds"`
	// RebuildReason says why the next request will be full.
	RebuildReason string `json:"rebuild_reason,omitempty"`
	// Connection names the database that it reads, if that is another.
	Connection string `json:"connection,omitempty"`
	// Held counts the errors for which on_error: hold keeps rows out of the target.
	Held int64 `json:"held"`
	// Packages counts those that are staged, and have yet to be applied or sent.
	Packages int64 `json:"packages"`
	// Skipped stays set until a full request.
	Skipped bool           `json:"skipped"`
	Polled  []PolledSource `json:"polled,omitempty"`
	// Pending sums the Images of Sources, which lists only captured tables.
	Pending     int64         `json:"pending"`
	Sources     []Backlog     `json:"sources"`
	LastRequest *load.Request `json:"last_request,omitempty"`
}

// Method is how a source's changes are found.
type Method string

// The methods. Timestamp alone misses deletes.
const (
	Trigger   Method = "trigger"
	Scan      Method = "scan"
	Timestamp Method = "timestamp"
)

// PolledSource is a source that a load reads without triggers.
type PolledSource struct {
	Source string `json:"source"`
	Method Method `json:"method"`
	// Column is set for Timestamp.
	Column string `json:"column,omitempty"`
}

// Backlog is what a load has yet to consume from one source.
type Backlog struct {
	Source string `json:"source"`
	// Images counts row images: an update leaves two.
	Images    int64     `json:"images"`
	Truncated bool      `json:"truncated"`
	Oldest    time.Time `json:"oldest,omitzero"`
}

// Status returns, in order of name, each load that is deployed or among generated.
func Status(ctx context.Context, pool *pgxpool.Pool, generated []manifest.Load) ([]Load, error) {
	loads := []Load{}
	err := read(ctx, pool, func(tx pgx.Tx) (err error) {
		loads, err = deployedLoads(ctx, tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	definitions := map[string]string{}
	for _, wanted := range generated {
		definitions[wanted.Name] = wanted.Definition
		if !slices.ContainsFunc(loads, func(l Load) bool { return l.Name == wanted.Name }) {
			loads = append(loads, Load{Name: wanted.Name, Target: wanted.Target, Strategy: wanted.Strategy, Sources: []Backlog{}})
		}
	}
	for i := range loads {
		loads[i].State = loads[i].state(definitions[loads[i].Name])
	}
	slices.SortFunc(loads, func(a, b Load) int { return cmp.Compare(a.Name, b.Name) })
	return loads, nil
}

func deployedLoads(ctx context.Context, tx pgx.Tx) ([]Load, error) {
	rows, _ := tx.Query(ctx, statusSQL)
	found, err := pgx.CollectRows(rows, pgx.RowTo[timedLoad])
	if err != nil {
		return nil, err
	}
	loads := make([]Load, len(found))
	for i := range loads {
		loads[i] = found[i].Load
		l := &loads[i]
		l.LagSeconds = found[i].lag().Seconds()
		for _, source := range l.Sources {
			l.Pending += source.Images
		}
		last, err := requests(ctx, tx, Filter{Loads: []string{l.Name}, Limit: 1})
		if err != nil {
			return nil, err
		}
		if len(last) > 0 {
			l.LastRequest = &last[0]
		}
	}
	return loads, nil
}

// timedLoad is a row of status.sql.
type timedLoad struct {
	Load
	Now        time.Time
	DeployedAt time.Time `json:"deployed_at"`
	StagedAt   time.Time `json:"staged_at"`
}

// lag counts from the oldest pending change or, where capture cannot tell of one, from the last request.
func (l *timedLoad) lag() time.Duration {
	since := cmp.Or(l.StagedAt, l.Now)
	if l.RebuildReason != "" || len(l.Polled) > 0 || len(l.Sources) == 0 && l.Strategy != manifest.Direct {
		since = cmp.Or(l.StagedAt, l.LoadedAt, l.DeployedAt)
	}
	for _, source := range l.Sources {
		if !source.Oldest.IsZero() && source.Oldest.Before(since) {
			since = source.Oldest
		}
	}
	return max(0, l.Now.Sub(since))
}

// AddSource completes the status of a load that has a connection, from that database.
func (l *Load) AddSource(ctx context.Context, source *pgxpool.Pool) error {
	loads, err := Status(ctx, source, nil)
	for _, there := range loads {
		if there.Name == l.Name && there.RebuildReason == "" && len(there.Sources) > 0 && len(there.Polled) == 0 {
			l.LagSeconds = there.LagSeconds
		}
		if there.Name == l.Name && (l.State == Uncaptured || l.State == Skipped) {
			l.Sources, l.Pending, l.Polled, l.RebuildReason = there.Sources, there.Pending, there.Polled, there.RebuildReason
			l.State = l.state(l.Definition)
		}
	}
	return err
}

// state takes the definition that gen/ has, or "".
func (l *Load) state(generated string) State {
	switch {
	case l.Definition == "":
		return NotDeployed
	case generated == "":
		return NotGenerated
	case generated != l.Definition:
		return Changed
	case l.RebuildReason != "":
		return NeedsRebuild
	case l.Pending > 0 || l.Packages > 0 || slices.ContainsFunc(l.Sources, func(source Backlog) bool { return source.Truncated }):
		return Pending
	case l.Skipped:
		return Skipped
	case len(l.Polled) > 0:
		return Polled
	case len(l.Sources) == 0 && l.Strategy != manifest.Direct:
		return Uncaptured
	default:
		return Current
	}
}
