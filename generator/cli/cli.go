// Package cli adds the generator's commands to the run-time command line.
package cli

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/cli"
)

type commands struct {
	Init        initCommand        `cmd:"" help:"Start a project."`
	Pull        pullCommand        `cmd:"" help:"Write schema.sql from a live database, and the same for each connection."`
	Generate    generateCommand    `cmd:"" help:"Compile loads/ and jobs/ into gen/."`
	Test        testCommand        `cmd:"" help:"Run the given-rows and expected-rows tests in tests/."`
	ExtractFrom extractFromCommand `cmd:"" help:"Set extract_from in many loads at once."`
}

// Main runs the whole penstock command, and returns its exit status.
func Main(args []string) int {
	return cli.Main(args, cli.Program{
		Commands:        kong.Plugins{&commands{}},
		Inputs:          project.Inputs,
		Connection:      connection,
		Environment:     project.EnvironmentAddress,
		RoutineVersions: routineVersions,
		Delegate:        func(ctx context.Context, s *cli.Session) (bool, error) { return false, delegate(ctx, s, args) },
	})
}
