package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator"
	"github.com/penstock-sql/penstock/generator/output"
	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

type generateCommand struct {
	Check bool `help:"Write nothing; fail with a diff if gen/ is stale."`
}

func (generateCommand) Help() string {
	return cli.Example("Types and keys come from a scratch server loaded with schema.sql, or without that file from the database, which is left as it was.",
		"penstock generate",
		"penstock generate --check")
}

func (c *generateCommand) Run(ctx context.Context, s *cli.Session) error {
	findProject(s)
	if err := s.RequireDir(); err != nil {
		return err
	}
	result, err := compile(ctx, s)
	if err != nil {
		return err
	}
	setup, err := addGo(s.Dir, result)
	if err != nil {
		return err
	}
	changes, err := output.Changes(s.Gen(), result.Files)
	if err != nil {
		return err
	}
	for i := range result.Loads {
		report := &result.Loads[i]
		for _, list := range []*[]string{&report.Key, &report.Sources, &report.Needs, &report.Advice, &report.Warnings} {
			*list = cli.Listed(*list)
		}
	}
	s.Report("loads", result.Loads)
	s.Report("jobs", result.Jobs)
	s.Report("changes", changes)
	s.Report("files", cli.Listed(setup.paths()))
	if !c.Check {
		if err := output.Apply(s.Gen(), changes); err != nil {
			return err
		}
		printLoads(s, result.Loads)
		printJobs(s, result.Jobs)
		if err := setup.apply(ctx, s); err != nil {
			return err
		}
	}
	switch {
	case c.Check && len(changes) == 0 && len(setup.files) > 0:
		return fmt.Errorf("the routines need %s; run `penstock generate`", strings.Join(setup.paths(), ", "))
	case len(changes) == 0:
		s.Printf("gen/ is up to date.")
	case c.Check:
		s.PrintText(output.Diff(changes))
		return errors.New("gen/ is stale; run `penstock generate`")
	default:
		s.Printf("Changed %s in gen/.", cli.Count(len(changes), "file"))
	}
	return nil
}

// compile uses an empty server where there is neither schema.sql nor a
// database, which is enough for a project that init has just made.
func compile(ctx context.Context, s *cli.Session) (*generator.Result, error) {
	if s.HasDatabase() {
		return generator.Generate(ctx, s.Dir, s.Connect)
	}
	var empty *localpg.Server
	result, err := generator.Generate(ctx, s.Dir, func(ctx context.Context) (_ *pgx.Conn, err error) {
		if empty, err = localpg.Scratch(ctx, localpg.Options{}); err != nil {
			return nil, err
		}
		return empty.Connect(ctx)
	})
	if empty == nil {
		return result, err
	}
	if err != nil {
		err = fmt.Errorf("%w\nNo tables are known: there is no schema.sql, and no database is chosen. Pass --database URL, or run `penstock pull`", err)
	}
	return result, errors.Join(err, empty.Stop())
}

func printLoads(s *cli.Session, loads []generator.Report) {
	for _, load := range loads {
		key := "no key"
		if len(load.Key) > 0 {
			key = "key (" + strings.Join(load.Key, ", ") + ")"
		}
		s.Printf("%s: %s, %s, strategy %s", load.Name, load.Target, key, load.Strategy)
		s.Printf("  %s", load.Reason)
		for _, advice := range load.Advice {
			s.Printf("  advice: %s", advice)
		}
		for _, warning := range load.Warnings {
			s.Printf("  warning: %s", warning)
		}
	}
}

func printJobs(s *cli.Session, jobs []generator.JobReport) {
	for _, job := range jobs {
		switch job.Kind {
		case manifest.Migration:
			s.Printf("%s: migration of %s from %s", job.Name, cli.Count(len(job.Tables), "table"), job.From)
			for _, table := range job.Tables {
				s.Printf("  %s: delta mode %s, because %s", table.Name, table.Mode, table.Reason)
			}
		case manifest.Outbound:
			s.Printf("%s: outbound from %s, key (%s)", job.Name, strings.Join(job.Source.Sources, ", "), strings.Join(job.Source.Key, ", "))
		default:
			s.Printf("%s: %s of %s", job.Name, job.Kind, job.Tables[0].Name)
		}
		for _, warning := range job.Warnings {
			s.Printf("  warning: %s", warning)
		}
	}
}
