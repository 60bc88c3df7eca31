package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/loadtest"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

type testCommand struct {
	Loads []string `arg:"" optional:"" name:"load" help:"The loads whose tests to run, as for run. Default: all."`
}

func (testCommand) Help() string {
	return cli.Example("Each YAML file under tests/ gives rows to the sources and lists those of a target. It runs on a scratch server, by full loads and again by deltas.",
		"penstock test",
		"penstock test sales_fact")
}

func (c *testCommand) Run(ctx context.Context, s *cli.Session) (err error) {
	if s.Env != nil || s.Database != nil || s.Local {
		return cli.Usagef("test uses a scratch server, so it takes no --env, --database or --local")
	}
	runner := &loadtest.Runner{}
	tests, err := c.read(s, runner)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(runner.Gen.Manifest.Loads, func(l manifest.Load) bool { return l.Routines != nil }) {
		runner.Program, err = buildProgram(ctx, s.Dir)
	} else {
		runner.Program, err = os.Executable()
	}
	if err != nil {
		return err
	}
	localpg.UnsetVariables()
	if runner.Server, err = localpg.Scratch(ctx, localpg.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, runner.Server.Stop()) }()

	var results []loadtest.Result
	failed := map[string]bool{}
	for _, test := range tests {
		for _, path := range []load.Kind{load.Full, load.Delta} {
			result, err := runner.Run(ctx, test, path)
			if err != nil {
				return err
			}
			if results = append(results, result); !result.Passed {
				failed[test.Name] = true
			}
			printResult(s, result)
		}
	}
	s.Report("tests", results)
	if len(failed) > 0 {
		return fmt.Errorf("%d of %s failed", len(failed), cli.Count(len(tests), "test"))
	}
	s.Printf("%s passed.", cli.Count(len(tests), "test"))
	return nil
}

// read gives the runner its project, and returns the tests of the chosen loads.
func (c *testCommand) read(s *cli.Session, runner *loadtest.Runner) (tests []*project.Test, err error) {
	if runner.Gen, err = s.Project(); err != nil {
		return nil, err
	}
	loads, err := runner.Gen.Select(c.Loads)
	if err != nil {
		return nil, err
	}
	definitions, faults := project.Read(s.Dir)
	if faults == nil {
		tests, faults = project.ReadTests(definitions)
	}
	if faults != nil {
		return nil, faults.Err()
	}
	runner.Project = definitions
	tests = slices.DeleteFunc(tests, func(test *project.Test) bool {
		return !slices.ContainsFunc(loads, func(l *manifest.Load) bool { return l.Name == test.Load.Value })
	})
	if len(tests) == 0 {
		return nil, cli.Usagef("there is no test to run\nPut given and expected rows in tests/LOAD.yaml.")
	}
	return tests, nil
}

func printResult(s *cli.Session, result loadtest.Result) {
	if result.Passed {
		s.Printf("ok    %s (%s)", result.Name, result.Path)
	} else {
		s.Printf("FAIL  %s (%s) at %s", result.Name, result.Path, result.At)
	}
	for line := range strings.Lines(result.Error) {
		s.Printf("  %s", strings.TrimSuffix(line, "\n"))
	}
	s.PrintDifferences(result.Differences)
	for _, note := range result.Notes {
		s.Printf("  note: %s", note)
	}
}
