package load

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
)

// maxAttempts bounds the retries of a request whose snapshot a concurrent change spoiled.
const maxAttempts = 3

// job is a request in progress.
type job struct {
	*runner
	load *manifest.Load
	// mode hides the run's, which may leave the engine open.
	mode mode
	// source is nil unless the load reads another database.
	source *pgxpool.Pool
	// owner holds the load's lock, and commits the request.
	owner      *link
	script     *script.Script
	scriptName manifest.Script
	// staged is set once a request has committed part of its work, and so cannot start over.
	staged bool
	// alone is set where only the first worker can see the archived rows.
	alone bool
	// mutex guards Request and, while workers run, owner.
	mutex sync.Mutex
	Request
}

// mustRebuild ends a delta that has to become a full load.
type mustRebuild struct{ reason string }

func (m *mustRebuild) Error() string { return m.reason }

// once makes a request and logs it, however it ends.
func (r *runner) once(ctx context.Context, load *manifest.Load, request *Request) (err error) {
	j := &job{runner: r, load: load, mode: r.mode.forLoad(load), source: r.options.Connections[load.Connection], Request: *request}
	if j.owner, err = acquire(ctx, r.pool, load.Name); err == nil {
		err = j.attempts(ctx)
		j.owner.Release(ctx)
	}
	if j.FinishedAt = time.Now(); err != nil {
		j.Fail(ctx, r.pool, err)
	}
	*request = j.Request
	return err
}

func (j *job) attempts(ctx context.Context) error {
	err := j.Log(ctx, j.owner.Session)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		if err = j.attempt(ctx); err == nil {
			j.finish(ctx)
			return nil
		}
		j.owner.Rollback(ctx)
		if j.staged {
			return err
		}
		if reason := j.rebuildReason(err); reason != "" {
			j.Kind, j.Reason = Full, reason
		} else if state := session.State(err); state != "40001" && state != "40P01" || attempt >= maxAttempts {
			return err
		}
		j.Packages = []Package{}
		if _, err = j.owner.Conn.Exec(ctx, `WITH forgotten AS (DELETE FROM penstock.package WHERE request = $1)
			UPDATE penstock.request SET kind = $2, reason = nullif($3, '') WHERE id = $1`,
			pgx.QueryExecModeExec, j.ID, string(j.Kind), j.Reason); err != nil {
			return err
		}
	}
}

// rebuildReason says why a delta that ended so is tried in full, or returns "".
// An old image can raise an error that the SELECT does not; and a full load
// repairs what is missing, or else names the cause.
func (j *job) rebuildReason(err error) string {
	if rebuild, asked := errors.AsType[*mustRebuild](err); asked {
		return rebuild.reason
	}
	state := session.State(err)
	if j.Kind == Delta && j.mode.engine != None && !j.deployed[j.Name].Skipped &&
		(strings.HasPrefix(state, "22") || strings.HasPrefix(state, "42") || state == "21000" || state == "23514") {
		reason, _, _ := strings.Cut(session.Describe(err), "\n")
		return "its delta failed: " + reason
	}
	return ""
}

func (j *job) attempt(ctx context.Context) (err error) {
	name := manifest.Delta
	if j.Kind == Full || j.mode.engine == None {
		name = manifest.Full
		if err = j.deploy(ctx); err != nil {
			return err
		}
	}
	inPackages := j.load.Packaged && (j.Kind == Delta || !j.deployed[j.Name].Loaded && j.Reason == "")
	if inPackages {
		name = manifest.Delta
	}
	j.scriptName = name
	if j.script, err = j.project.Script(j.load.Path(name)); err != nil {
		return err
	}
	if j.mode.placement == holding {
		_, err = j.owner.Conn.Exec(ctx, "UPDATE penstock.request SET state = 'done', finished_at = clock_timestamp() WHERE id = $1", pgx.QueryExecModeExec, j.ID)
		return err
	}
	if err = j.owner.Run(ctx, j.script, j.local("watermark")...); err != nil {
		return err
	}
	if inPackages {
		return j.commitPackages(ctx)
	}
	if j.isParallel() {
		return j.inParallel(ctx)
	}
	return j.inOneSession(ctx)
}

func (j *job) deploy(ctx context.Context) error {
	if err, tried := j.early[j.Name]; tried {
		return err
	}
	j.observe(Progress{Load: j.Name, Step: "deploy"})
	return j.deployOn(ctx, j.owner, j.load)
}

func (j *job) steps(ctx context.Context, s *link, steps ...string) error {
	if len(j.script.Step(steps[0])) > 0 {
		j.observe(Progress{Load: j.Name, Step: steps[0], Done: len(j.Packages), Total: len(j.Packages)})
	}
	return s.Run(ctx, j.script, steps...)
}

// finish follows the commit, so nothing that goes wrong here fails the request.
func (j *job) finish(ctx context.Context) {
	err := j.owner.Conn.QueryRow(context.WithoutCancel(ctx), "SELECT inserted, updated, deleted FROM penstock.request WHERE id = $1", pgx.QueryExecModeExec, j.ID).
		Scan(&j.Inserted, &j.Updated, &j.Deleted)
	if err == nil && j.mode.placement != holding {
		err = j.purge(ctx)
	}
	if err == nil {
		err = j.owner.Query(ctx, "CALL penstock.trim_log($1)", j.Name)
	}
	if err != nil {
		j.observe(Progress{Load: j.Name, Notice: "the request is done, but its changes were not purged: " + session.Describe(err)})
	}
}
