package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/pull"
	"github.com/penstock-sql/penstock/runtime/cli"
)

type pullCommand struct {
	Schema        []string `sep:"none" placeholder:"PATTERN" help:"Take only these schemas. May be repeated."`
	ExcludeSchema []string `sep:"none" placeholder:"PATTERN" help:"Leave these schemas out. May be repeated."`
}

func (pullCommand) Help() string {
	return cli.Example("Replaces schema.sql, leaving out what Penstock has deployed. Needs a pg_dump as new as the server, and SELECT on the tables.",
		"penstock pull --database postgres://localhost/shop",
		"penstock pull --schema src --schema 'erp_*'")
}

func (c *pullCommand) Run(ctx context.Context, s *cli.Session) error {
	if err := s.RequireDir(); err != nil {
		return err
	}
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	dump, err := s.Client(ctx, "pg_dump")
	if err != nil {
		return err
	}
	result, err := pull.Schema(ctx, pull.Database{Conn: conn, Dump: dump.Command}, pull.Schemas{Include: c.Schema, Exclude: c.ExcludeSchema})
	if err != nil {
		return err
	}
	for _, name := range result.Omitted {
		s.Warnf("warning: left out %s, which depends on a table of Penstock's", name)
	}
	path := filepath.Join(s.Dir, project.SchemaPath)
	previous, err := os.ReadFile(path)
	changed := err != nil || string(previous) != result.SQL
	s.Report("file", project.SchemaPath)
	s.Report("changed", changed)
	s.Report("omitted", cli.Listed(result.Omitted))
	if !changed {
		s.Printf("%s is up to date.", project.SchemaPath)
		return nil
	}
	if err := renameio.WriteFile(path, []byte(result.SQL), 0o666); err != nil {
		return err
	}
	s.Printf("wrote %s", project.SchemaPath)
	return nil
}
