package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/penstock-sql/penstock/generator/gocode"
	"github.com/penstock-sql/penstock/generator/gomodule"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/load"
)

// delegate builds the project's load program, and replaces this process with it,
// so that signals and the exit status are the program's own.
func delegate(ctx context.Context, s *cli.Session, args []string) error {
	program, err := buildProgram(ctx, s.Dir)
	if err != nil {
		return err
	}
	environment, err := programVariables(s)
	if err != nil {
		return err
	}
	return fmt.Errorf("cannot run %s: %w", program, syscall.Exec(program, append([]string{program}, args...), environment))
}

// buildProgram returns the path of the project's load program.
func buildProgram(ctx context.Context, dir string) (string, error) {
	module, err := gomodule.Find(dir)
	if err != nil {
		return "", err
	}
	program, err := module.Build(ctx, "gen/"+gocode.ProgramDir)
	if failure, ok := errors.AsType[*gomodule.GoError](err); ok {
		return "", cli.Usagef("the load program does not build\n%s", failure.Output)
	}
	return program, err
}

// programVariables adds what the load program does not read: the routines' versions,
// and the addresses in penstock.yaml. Arguments would show their passwords.
func programVariables(s *cli.Session) ([]string, error) {
	gen, err := load.Open(os.DirFS(s.Gen()))
	if err != nil {
		return nil, err
	}
	versions, err := routineVersions(s.Dir, gen.Manifest.Loads)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(versions)
	if err != nil {
		return nil, err
	}
	environment := withVariable(os.Environ(), cli.RoutineVersionsVariable, string(encoded))
	for _, l := range gen.Manifest.Loads {
		variable := cli.ConnectionVariable(l.Connection)
		if l.Connection == "" || os.Getenv(variable) != "" {
			continue
		}
		// One that is unknown matters only if a selected load needs it, and the program then says so.
		if address, err := connection(s.Dir, l.Connection); err == nil {
			environment = withVariable(environment, variable, address)
		}
	}
	if s.Env == nil {
		return environment, nil
	}
	address, err := s.EnvironmentAddress()
	return withVariable(environment, cli.EnvironmentVariable(*s.Env), address), err
}

func withVariable(environment []string, name, value string) []string {
	return append(slices.DeleteFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }), name+"="+value)
}

func connection(dir, name string) (string, error) { return project.Addresses(dir)(name) }
