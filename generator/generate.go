// Package generator compiles a project: definitions in, files out.
//
// Each stage is a package. project reads the definitions, query parses a SELECT,
// catalog asks PostgreSQL about it, derive works out its delta, plan chooses, and
// emit renders.
package generator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/emit"
	"github.com/penstock-sql/penstock/generator/gocode"
	"github.com/penstock-sql/penstock/generator/plan"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Result is a compiled project.
type Result struct {
	// Files is the content of gen/, by slash path.
	Files map[string]string
	// Loads are in dependency order.
	Loads []Report
	Jobs  []JobReport
	// GoLoads describes those that have routines.
	GoLoads []gocode.Load
}

// Report is what generate says of a load.
type Report struct {
	manifest.Load
	Advice   []string `json:"advice"`
	Warnings []string `json:"warnings"`
}

// JobReport is what generate says of a job.
type JobReport struct {
	manifest.Job
	Warnings []string `json:"warnings"`
}

// Connect opens a connection, which the caller closes.
type Connect func(context.Context) (*pgx.Conn, error)

// Generate compiles the project in dir, and writes nothing. It calls connect only
// if there is no schema.sql. Faults in the definitions come as one diag.List.
func Generate(ctx context.Context, dir string, connect Connect) (_ *Result, err error) {
	p, faults := project.Read(dir)
	if len(p.Loads)+len(p.Jobs) == 0 {
		return nil, faults.Err()
	}
	c := &compiler{project: p, faults: faults, statements: map[string]*query.Statement{}, plans: map[string]*plan.Load{}}
	c.named, c.histories = map[string][]need{}, generatedHistories(p)
	c.databases = &databases{project: p, connect: connect, open: map[string]*pgx.Conn{}}
	defer c.databases.close()
	c.parse()
	err = c.planAll(ctx)
	if c.faults != nil {
		return nil, c.faults.Err()
	} else if err != nil {
		return nil, err
	}

	result := &Result{Loads: []Report{}, Jobs: []JobReport{}}
	for _, load := range c.ordered {
		result.Loads = append(result.Loads, Report{load.Load, load.Advice, load.Warnings})
		if load.Go != nil {
			result.GoLoads = append(result.GoLoads, *load.Go)
		}
	}
	for _, job := range c.jobs {
		result.Jobs = append(result.Jobs, JobReport{job.Job, append([]string{}, job.Warnings...)})
		if job.Outbound != nil && job.Outbound.Go != nil {
			result.GoLoads = append(result.GoLoads, *job.Outbound.Go)
		}
	}
	result.Files, err = emit.Files(p, c.ordered, c.jobs)
	return result, err
}

type compiler struct {
	project    *project.Project
	databases  *databases
	statements map[string]*query.Statement
	// plans holds nil for a load that has a fault, or reads one that has.
	plans          map[string]*plan.Load
	ordered        []*plan.Load
	jobs, archives []*plan.Job
	// named holds the targets that each load names.
	named map[string][]need
	// histories holds, by load, the targets that gen/ has as histories.
	histories map[string]string
	// path holds the loads being planned, each waiting for the next.
	path   []string
	faults diag.List
}

func (c *compiler) parse() {
	for _, load := range c.project.Loads {
		statement, fault := query.Parse(load.SQL.Text)
		if fault != nil {
			c.faults = append(c.faults, plan.Locate(load.SQL, fault))
			c.plans[load.Name] = nil
		}
		c.statements[load.Name] = statement
	}
}

// planAll begins with the archive jobs, on which loads depend.
func (c *compiler) planAll(ctx context.Context) error {
	if err := c.planJobs(ctx, true); err != nil {
		return err
	}
	c.settleArchives()
	for _, load := range c.project.Loads {
		if _, err := c.plan(ctx, load); err != nil {
			return err
		}
	}
	return c.planJobs(ctx, false)
}

func (c *compiler) inSession(ctx context.Context, connection string, work func(*catalog.Session) error) error {
	conn, err := c.databases.get(ctx, connection)
	if fault := new(diag.Error); errors.As(err, &fault) {
		c.faults = append(c.faults, fault)
	}
	if err != nil {
		return err
	}
	session, err := catalog.Begin(ctx, conn, c.project.SearchPath, c.project.TimeZone.Value)
	if refusal := new(pgconn.PgError); errors.As(err, &refusal) && refusal.Code == "22023" {
		c.faults = append(c.faults, c.project.TimeZone.At.Errorf("PostgreSQL knows no time zone %q", c.project.TimeZone.Value))
	}
	if err != nil {
		return err
	}
	return errors.Join(explain(work(session), conn.Config()), session.Close())
}

// plan plans a load after those that it reads.
func (c *compiler) plan(ctx context.Context, load *project.Load) (planned *plan.Load, err error) {
	if planned, done := c.plans[load.Name]; done {
		return planned, nil
	}
	c.path = append(c.path, load.Name)
	defer func() { c.path, c.plans[load.Name] = c.path[:len(c.path)-1], planned }()

	named, err := c.namedTargets(ctx, load)
	if err != nil {
		return nil, err
	}
	c.named[load.Name] = named
	if ready, err := c.planNeeds(ctx, load, named); !ready {
		return nil, err
	}
	err = c.inSession(ctx, load.Source.Value, func(session *catalog.Session) (err error) {
		if err = c.declare(session, named); err == nil {
			planned, err = plan.Plan(c.project, load, c.statements[load.Name], c.archives, session)
		}
		return err
	})
	if faults := (diag.List{}); errors.As(err, &faults) {
		c.faults = append(c.faults, faults...)
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", load.SQL.Path, err)
	}

	// A view can read a target too.
	var needs []need
	for _, other := range c.project.Loads {
		if planned.Connection == "" && slices.Contains(slices.Concat(planned.Sources, planned.Views), targetOf(other).String()) {
			needs, planned.Needs = append(needs, need{load: other}), append(planned.Needs, other.Name)
		}
	}
	if ready, err := c.planNeeds(ctx, load, needs); !ready {
		return nil, err
	}
	c.checkFunctions(load, planned)
	c.checkHistoryKept(load, planned)
	c.ordered = append(c.ordered, planned)
	return planned, nil
}

// checkFunctions refuses a routine whose name in Go another load's has.
func (c *compiler) checkFunctions(load *project.Load, planned *plan.Load) {
	for i, routine := range planned.Routines {
		for _, other := range c.ordered {
			if slices.ContainsFunc(other.Routines, func(r manifest.Routine) bool { return r.Function == routine.Function }) {
				c.faults = append(c.faults, load.Routines[i].Kind.At.
					Errorf("this routine would be named %s, as one of load %s is", routine.Function, other.Name).WithHint("rename either load"))
			}
		}
	}
}

// explain names the GRANT for a privilege that generate lacks.
func explain(err error, config *pgx.ConnConfig) error {
	refusal := new(pgconn.PgError)
	if !errors.As(err, &refusal) || refusal.Code != "42501" {
		return err
	}
	var schema string
	if _, unmatched := fmt.Sscanf(refusal.Message, "permission denied for schema %s", &schema); unmatched == nil {
		return fmt.Errorf("%s\nGRANT USAGE ON SCHEMA %s TO %s;", refusal.Message, query.Ident(schema), query.Ident(config.User))
	}
	return fmt.Errorf("%s\nGRANT TEMPORARY ON DATABASE %s TO %s;", refusal.Message, query.Ident(config.Database), query.Ident(config.User))
}
