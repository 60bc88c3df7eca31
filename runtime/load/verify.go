package load

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Verification compares a target with its SELECT as of now.
type Verification struct {
	Name  string `json:"name"`
	Equal bool   `json:"equal"`
	// Pending is set where the next request has changes to apply.
	Pending bool  `json:"pending"`
	Rows    int64 `json:"rows"`
	// Missing and Extra count the rows that the target lacks, and that only it has.
	Missing int64 `json:"missing"`
	Extra   int64 `json:"extra"`
	// Differences holds the first few of them.
	Differences []Difference `json:"differences"`
	Error       string       `json:"error,omitempty"`
}

// Difference is a row that one side has more often than the other.
type Difference struct {
	// Side is "missing" or "extra".
	Side  string `json:"side"`
	Count int64  `json:"count"`
	Row   string `json:"row"`
}

// Verify compares each load's target with its SELECT, and writes nothing.
func Verify(ctx context.Context, pool *pgxpool.Pool, p *Project, o Options) ([]Verification, error) {
	r, err := newRunner(ctx, pool, p, o)
	if err != nil {
		return nil, err
	}
	verifications := make([]Verification, len(r.loads))
	var group errgroup.Group
	group.SetLimit(cap(r.slots))
	for i, load := range r.loads {
		group.Go(func() error {
			verifications[i].Name = load.Name
			if err := r.verify(ctx, load, &verifications[i]); err != nil {
				verifications[i].Error = session.Describe(err)
			}
			return context.Cause(ctx)
		})
	}
	return verifications, group.Wait()
}

func (r *runner) verify(ctx context.Context, load *manifest.Load, v *Verification) error {
	if _, exists := r.deployed[load.Name]; !exists {
		return errors.New("it is not deployed; run `penstock run`")
	} else if r.changed(load) {
		return errors.New("its definition has changed; run `penstock deploy`")
	}
	path := load.Path(manifest.Verify)
	parsed, err := r.project.Script(path)
	if err != nil {
		return err
	}
	// A load that is more than its SELECT has to be computed first.
	direct, pool := len(parsed.Step("verify")) > 0, r.pool
	if !direct {
		var trial Trial
		if err := r.try(ctx, load, &trial); err != nil {
			return err
		}
		trial.Name = v.Name
		*v = trial.Verification
	}
	if load.Connection != "" {
		pool = r.options.Connections[load.Connection]
	}
	s, err := acquire(ctx, pool, load.Name)
	if err != nil {
		return err
	}
	defer s.Release(ctx)
	if err := r.runScript(ctx, s, path, "begin", "read", "verify", "pending", "end"); err != nil {
		return err
	}
	if v.Pending = s.Is("pending"); direct {
		return v.read(s)
	}
	return nil
}

// read takes the outcome of the step verify.
func (v *Verification) read(s *link) error {
	v.Rows, v.Missing, v.Extra = s.Number("rows"), s.Number("missing"), s.Number("extra")
	v.Equal = v.Missing+v.Extra == 0
	return json.Unmarshal([]byte(s.Variables["differences"]), &v.Differences)
}
