package cli

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/pull"
	"github.com/penstock-sql/penstock/runtime/cli"
)

type pullCommand struct {
	Connection    []string `sep:"none" placeholder:"NAME" help:"Pull only this connection. May be repeated."`
	Schema        []string `sep:"none" placeholder:"PATTERN" help:"Take only these schemas. May be repeated."`
	ExcludeSchema []string `sep:"none" placeholder:"PATTERN" help:"Leave these schemas out. May be repeated."`
}

func (pullCommand) Help() string {
	return cli.Example("Replaces schema.sql, leaving out what Penstock has deployed, and schema.NAME.sql for each connection that a load or job reads. "+
		"Needs a pg_dump as new as the server, and SELECT on the tables.",
		"penstock pull --database postgres://localhost/shop",
		"penstock pull --connection erp --schema src --schema 'erp_*'")
}

// pulledFile is what --json says of a file.
type pulledFile struct {
	File    string `json:"file"`
	Changed bool   `json:"changed"`
}

// puller gathers the outcome of all databases.
type puller struct {
	*cli.Session
	files   []pulledFile
	omitted []string
}

func (c *pullCommand) Run(ctx context.Context, s *cli.Session) error {
	if err := s.RequireDir(); err != nil {
		return err
	}
	// A definition with a fault may be the reason for pulling.
	definitions, _ := project.Read(s.Dir)
	read := definitions.ReadConnections()
	connections, schemas := c.Connection, pull.Schemas{Include: c.Schema, Exclude: c.ExcludeSchema}
	if connections == nil {
		if connections = slices.Sorted(maps.Keys(read)); s.HasDatabase() || connections == nil {
			connections = append([]string{""}, connections...)
		}
	}
	p := &puller{Session: s}
	for _, name := range connections {
		chosen := schemas
		if name != "" && c.Connection == nil {
			chosen = pull.Schemas{}
		}
		if name != "" && definitions.Connections[name] == nil {
			return cli.Usagef("penstock.yaml has no connection named %s", name)
		}
		if err := p.pull(ctx, name, chosen, read[name]); err != nil {
			return err
		}
	}
	s.Report("files", p.files)
	s.Report("changed", slices.ContainsFunc(p.files, func(f pulledFile) bool { return f.Changed }))
	s.Report("omitted", cli.Listed(p.omitted))
	return nil
}

func (p *puller) pull(ctx context.Context, connection string, schemas pull.Schemas, migrated bool) error {
	conn, err := p.ConnectTo(ctx, connection)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	dump, err := p.Client(ctx, connection, "pg_dump")
	if err != nil {
		return err
	}
	result, err := pull.Schema(ctx, pull.Database{Conn: conn, Dump: dump.Command}, schemas)
	if err != nil {
		return err
	}
	for _, name := range result.Omitted {
		p.Warnf("warning: left out %s, which depends on a table of Penstock's", name)
	}
	if p.omitted = append(p.omitted, result.Omitted...); connection == "" {
		return p.write(project.SchemaPath, result.SQL)
	}
	schemaPath, sizesPath := project.ConnectionPaths(connection)
	if err := p.write(schemaPath, result.SQL); err != nil || !migrated {
		return err
	}
	return p.writeSizes(ctx, conn, sizesPath)
}

func (p *puller) writeSizes(ctx context.Context, conn *pgx.Conn, path string) error {
	sizes, err := pull.Sizes(ctx, conn)
	if err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(sizes, "", "  ")
	if err != nil {
		return err
	}
	return p.write(path, string(encoded)+"\n")
}

func (p *puller) write(name, content string) error {
	path := filepath.Join(p.Dir, name)
	previous, err := os.ReadFile(path)
	changed := err != nil || string(previous) != content
	if p.files = append(p.files, pulledFile{name, changed}); !changed {
		p.Printf("%s is up to date.", name)
		return nil
	}
	if err := renameio.WriteFile(path, []byte(content), 0o666); err != nil {
		return err
	}
	p.Printf("wrote %s", name)
	return nil
}
