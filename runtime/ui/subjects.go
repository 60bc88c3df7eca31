package ui

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/migrate"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

// connectionTimeout bounds the wait for another database, so that the rest of a page still shows.
const connectionTimeout = 4 * time.Second

// subject is a load or a job.
type subject struct {
	Name, Link string
	// Kind is a load's strategy or a job's kind.
	Kind  string
	State badge
	// Fresh is when it last succeeded, if that is known.
	Fresh time.Time
	// Backlog counts row images, where Captured is set.
	Backlog  int64
	Captured bool
	Last     *load.Request
	Notes    []string
	// loggedOn is the connection that has its requests, or "" for the main database.
	loggedOn string

	// Each of these is nil where it does not apply.
	Status    *monitor.Load
	Load      *manifest.Load
	Job       *manifest.Job
	Migration *migrate.Status
}

// subjects returns the loads and jobs in order of name.
func (v *visit) subjects() ([]*subject, error) {
	generated := &v.project.Manifest
	consumers := generated.Consumers()
	statuses, err := monitor.Status(v.ctx, v.Pool, consumers)
	if err != nil {
		return nil, err
	}
	var all []*subject
	for _, status := range statuses {
		s := v.loadSubject(&status)
		if at := slices.IndexFunc(consumers, func(l manifest.Load) bool { return l.Name == s.Name }); at >= 0 {
			s.Load = &consumers[at]
		}
		all = append(all, s)
	}
	for _, job := range generated.Jobs {
		// An outbound job is deployed as a load.
		at := slices.IndexFunc(all, func(s *subject) bool { return s.Name == job.Name })
		if at < 0 {
			s, err := v.jobSubject(&job)
			if err != nil {
				return nil, err
			}
			at, all = len(all), append(all, s)
		}
		all[at].Job, all[at].Kind, all[at].Link = &job, string(job.Kind), "/jobs/"+url.PathEscape(job.Name)
	}
	slices.SortFunc(all, func(a, b *subject) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

func (v *visit) loadSubject(status *monitor.Load) *subject {
	if status.Connection != "" && !slices.Contains(v.unreachable, status.Connection) {
		if err := v.addSource(status); err != nil {
			v.unreachable = append(v.unreachable, status.Connection)
			v.warnf("The backlog of the loads that read %s is unknown: %v", status.Connection, err)
		}
	}
	return &subject{
		Name: status.Name, Link: "/loads/" + url.PathEscape(status.Name), Kind: string(status.Strategy),
		State: badgeOf(status.State), Fresh: status.LoadedAt, Backlog: status.Pending, Captured: len(status.Sources) > 0,
		Last: status.LastRequest, Notes: v.Notes(status), Status: status,
	}
}

func (v *visit) addSource(status *monitor.Load) error {
	source, err := v.Connection(status.Connection)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(v.ctx, connectionTimeout)
	defer cancel()
	return status.AddSource(ctx, source)
}

func (v *visit) jobSubject(job *manifest.Job) (*subject, error) {
	s := &subject{Name: job.Name, State: badgeOf("not run")}
	if job.Kind == manifest.Migration {
		var err error
		if s.Migration, err = v.migration(job); err != nil {
			s.State = badgeOf("unknown")
			v.warnf("The phase of %s is unknown: %v", job.Name, err)
			return s, nil
		}
		s.loggedOn = job.To
	}
	pool, err := v.database(s.loggedOn)
	if err != nil {
		return nil, err
	}
	last, err := monitor.Requests(v.ctx, pool, monitor.Filter{Loads: []string{job.Name}, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(last) > 0 {
		if s.Last, s.State = &last[0], badgeOf(last[0].State); s.Last.State == load.Done {
			s.Fresh = s.Last.FinishedAt
		}
	}
	if s.Migration == nil {
		return s, nil
	}
	s.State = badgeOf(s.Migration.Phase)
	for _, table := range s.Migration.Tables {
		s.Backlog, s.Captured = s.Backlog+table.Backlog, s.Captured || table.Mode == manifest.ByTrigger
	}
	for _, request := range s.Migration.Requests {
		s.Fresh = request.FinishedAt
	}
	return s, nil
}

func (v *visit) migration(job *manifest.Job) (_ *migrate.Status, err error) {
	options := migrate.Options{
		Observe:  func(load.Progress) {},
		Announce: func(event migrate.Event) { v.warnf("%s: %s", job.Name, event.Message) },
	}
	if options.Source, err = v.database(job.From); err != nil {
		return nil, err
	}
	if options.Target, err = v.database(job.To); err != nil {
		return nil, err
	}
	m, err := migrate.Open(v.project, job.Name, options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(v.ctx, connectionTimeout)
	defer cancel()
	return m.Status(ctx)
}

// database takes a connection's name, or "" for the main database.
func (v *visit) database(connection string) (*pgxpool.Pool, error) {
	if connection == "" {
		return v.Pool, nil
	}
	return v.Connection(connection)
}

// LastLink returns the page of the last request, if there is one.
func (s *subject) LastLink() string {
	if s.Last == nil {
		return ""
	}
	return requestLink(s.loggedOn, s.Last.ID)
}

// Alarm is the state of the last request, if that went wrong.
func (s *subject) Alarm() *badge {
	if s.Last == nil || badgeOf(s.Last.State).Tone != bad {
		return nil
	}
	return new(badgeOf(s.Last.State))
}
