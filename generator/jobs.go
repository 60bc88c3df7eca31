package generator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/plan"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

func (c *compiler) planJobs(ctx context.Context, archives bool) error {
	for _, job := range c.project.Jobs {
		if (job.Archive != nil) != archives {
			continue
		}
		if err := c.planJob(ctx, job); err != nil {
			return err
		}
	}
	return nil
}

// settleArchives takes the jobs so far, and refuses two that share rows.
func (c *compiler) settleArchives() {
	for _, job := range c.jobs {
		if job == nil || job.Archive == nil {
			continue
		}
		if at := slices.IndexFunc(c.archives, func(other *plan.Job) bool { return other.Archive.Takes(job.Tables[0].Name) }); at >= 0 {
			c.faults = append(c.faults, diag.Start(job.Path).Errorf("job %s also archives rows of %s", c.archives[at].Name, job.Tables[0].Name).
				WithHint("a table has one archive; join the conditions with OR"))
		}
		c.archives = append(c.archives, job)
	}
}

func (c *compiler) planJob(ctx context.Context, job *project.Job) (err error) {
	var follower *plan.Load
	connection := ""
	if job.Migration != nil {
		connection = job.Migration.From.Value
	} else if job.Outbound != nil {
		if follower, err = c.planFollower(ctx, job); follower == nil {
			return err
		}
	}
	err = c.inSession(ctx, connection, func(session *catalog.Session) error {
		planned, err := plan.PlanJob(c.project, job, follower, session)
		c.jobs = append(c.jobs, planned)
		return err
	})
	if faults, located := errors.AsType[diag.List](err); located {
		c.faults = append(c.faults, faults...)
	} else if err != nil {
		return fmt.Errorf("%s: %w", job.Path, err)
	}
	return nil
}

// planFollower plans the load by which an outbound job finds its table's changes.
func (c *compiler) planFollower(ctx context.Context, job *project.Job) (*plan.Load, error) {
	load, faults, ordered := plan.Follower(job), len(c.faults), c.ordered
	c.statements[load.Name], _ = query.Parse(load.SQL.Text) // it is made of a quoted name
	planned, err := c.plan(ctx, load)
	for _, fault := range c.faults[faults:] {
		if fault.Position.Source == load.SQL.Text {
			fault.Position = job.Outbound.From.At
		}
	}
	c.ordered = ordered
	if function := job.Outbound.Sink.Value.Function; function != "" && c.hasFunction(function) {
		c.faults = append(c.faults, job.Outbound.Sink.At.Errorf("another load or job has a routine named %s", function))
	}
	return planned, err
}

func (c *compiler) hasFunction(name string) bool {
	return slices.ContainsFunc(c.ordered, func(load *plan.Load) bool {
		return slices.ContainsFunc(load.Routines, func(r manifest.Routine) bool { return r.Function == name })
	}) || slices.ContainsFunc(c.jobs, func(job *plan.Job) bool { return job != nil && job.Sink != nil && job.Sink.Function == name })
}
