package load

import (
	"context"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// mostHelpers bounds the connections that one request draws from all machines.
const mostHelpers = 16

// Offer lets any process share a request's packages, for as long as its snapshot lives.
type Offer struct {
	Request                    int64
	Load, Definition, Snapshot string
	Script                     manifest.Script
	Mode                       string
	Worker                     int
	// Ranges of a Size each are to be had. Whole is set where each is one package.
	Ranges, Size int64
	Whole        bool
}

// offer recruits other processes. The owner's lock on the snapshot's name tells them that the request is alive.
func (j *job) offer(ctx context.Context, snapshot string, q *queue) error {
	if err := j.owner.Query(ctx, "SELECT pg_catalog.pg_advisory_xact_lock(1886613104, pg_catalog.hashtext($1))", snapshot); err != nil {
		return err
	}
	q.shared = snapshot
	offers := make([]Offer, min(q.count-1, mostHelpers))
	for i := range offers {
		offers[i] = Offer{
			Request: j.ID, Load: j.Name, Definition: j.load.Definition, Snapshot: snapshot, Script: j.scriptName,
			Mode: j.mode.placed(parallel), Worker: i + 2, Ranges: q.count, Size: q.size, Whole: q.limit == noLimit,
		}
	}
	return j.options.Recruit(ctx, offers)
}

// claims reports whether a range is this lane's to do.
func (j *job) claims(ctx context.Context, l lane, q *queue, number int64) (bool, error) {
	if q.shared == "" {
		return true, nil
	}
	err := l.writer.Query(ctx, "SELECT penstock.claim_range($1, $2, $3, $4) AS claimed", j.Name, q.shared, strconv.FormatInt(number, 10), strconv.FormatBool(q.patient))
	if l.writer.Is("claimed") {
		q.claimed = true
	}
	return err == nil && l.writer.Is("claimed"), err
}

// outlast waits for each range that another process took, and does those that it did not commit.
func (j *job) outlast(ctx context.Context, first lane, q *queue) error {
	if q.shared == "" {
		return nil
	}
	q.patient = true
	q.taken.Store(0)
	return j.work(ctx, first, q)
}

// gather has the owner learn of the others' packages.
func (j *job) gather(ctx context.Context, q *queue) error {
	if q.shared == "" {
		return nil
	}
	if err := j.owner.Query(ctx, "DELETE FROM penstock.claim WHERE load = $1", j.Name); err != nil {
		return err
	}
	j.Packages = nil
	return j.owner.Decode(ctx, &j.Packages, "SELECT json_agg(p ORDER BY number) FROM penstock.package p WHERE request = penstock.request_id()")
}

var errOver = errors.New("the request is over")

// commitShared is commit for a process that does not have the owner. One that took no range must leave nothing.
func (j *job) commitShared(ctx context.Context, s *link, q *queue) error {
	if !q.claimed {
		return nil
	}
	if err := s.LockCommits(ctx, j.Name, session.Shared); err != nil {
		return err
	}
	if err := s.Query(ctx, "SELECT pg_catalog.pg_try_advisory_xact_lock_shared(1886613104, pg_catalog.hashtext($1)) AS over", q.shared); err != nil {
		return err
	}
	if s.Is("over") {
		return errOver
	}
	return s.Exec(ctx, "COMMIT")
}

// Assist takes up an offer, and returns the packages that it committed. The request does not
// depend on that: it does whatever is left, and so meets any error itself.
func Assist(ctx context.Context, pool *pgxpool.Pool, p *Project, o Options, offer Offer) ([]Package, error) {
	o.Loads, o.Mode = []string{offer.Load}, offer.Mode
	r, err := newRunner(ctx, pool, p, o)
	if err != nil || r.loads[0].Definition != offer.Definition || r.outdated(r.loads[0]) || !r.installed {
		return nil, err
	}
	j := &job{runner: r, load: r.loads[0], mode: r.mode, source: o.Connections[r.loads[0].Connection], Request: Request{ID: offer.Request, Name: offer.Load}}
	if j.script, err = p.Script(j.load.Path(offer.Script)); err != nil {
		return nil, err
	}
	q := &queue{count: offer.Ranges, size: offer.Size, limit: defaultLimit, shared: offer.Snapshot}
	if offer.Whole {
		q.limit = noLimit
	}
	err = r.inSession(ctx, j.Name, func(s *link) error { return j.assist(ctx, ctx, lane{s, s, offer.Worker}, offer.Snapshot, q) })
	if err == nil {
		return j.Packages, nil
	}
	// A snapshot that has ended is refused in one of these ways.
	if state := session.State(err); errors.Is(err, errOver) || !q.claimed && (state == "22023" || state == "42704" || state == "55000") {
		return nil, nil
	}
	return nil, err
}
