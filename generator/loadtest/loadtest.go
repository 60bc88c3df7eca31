// Package loadtest runs a project's given-rows and expected-rows tests.
//
// Each test runs twice, in databases of its own on a scratch server: once by full
// loads, and once by deltas that follow a load of the empty sources.
package loadtest

import (
	"context"
	"errors"
	"fmt"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/localpg"
)

// Runner holds what the tests of one project share.
type Runner struct {
	Project *project.Project
	Gen     *load.Project
	Server  *localpg.Server
	// Program is the binary that runs the loads: penstock, or the project's load program.
	Program string
	// templates names the database that holds each connection's schema, and databases counts all that were made.
	templates map[string]string
	databases int
}

// Result is the outcome of one test on one path.
type Result struct {
	Name   string    `json:"name"`
	Load   string    `json:"load"`
	Path   load.Kind `json:"path"`
	Passed bool      `json:"passed"`
	// At is the place of the expectation that was not met.
	At string `json:"at,omitempty"`
	// Error says why a load did not finish.
	Error       string            `json:"error,omitempty"`
	Differences []load.Difference `json:"differences,omitempty"`
	// Notes name each delta that became a full load, and so was not tested.
	Notes []string `json:"notes,omitempty"`
}

// Run runs a test by requests of one kind. A fault in its file comes as a diag.List.
func (r *Runner) Run(ctx context.Context, test *project.Test, path load.Kind) (Result, error) {
	result := Result{Name: test.Name, Load: test.Load.Value, Path: path}
	err := r.play(ctx, test, &result)
	if failure, ok := errors.AsType[*loadFailure](err); ok {
		result.Error, err = failure.message, nil
	} else if fault, ok := errors.AsType[*diag.Error](err); ok {
		err = diag.List{fault}
	}
	return result, err
}

func (r *Runner) play(ctx context.Context, test *project.Test, result *Result) (err error) {
	loads, err := r.Gen.Select([]string{"+" + test.Load.Value})
	if err != nil {
		return err
	}
	b := &bench{Runner: r, tested: loads[len(loads)-1]}
	defer func() { err = errors.Join(err, b.close(ctx)) }()
	if err := b.open(ctx, loads); err != nil {
		return err
	}
	result.At = test.Stages[0].Expect.At.String()
	if result.Path == load.Delta {
		if _, err := b.run(ctx, load.Full); err != nil {
			return err
		}
	}
	for _, stage := range test.Stages {
		result.At = stage.Expect.At.String()
		if err := b.change(ctx, stage); err != nil {
			return err
		}
		requests, err := b.run(ctx, result.Path)
		if err != nil {
			return err
		}
		for _, request := range requests {
			if request.Kind != result.Path && request.Reason != "" {
				result.Notes = append(result.Notes, fmt.Sprintf("%s ran in full, because %s", request.Name, request.Reason))
			}
		}
		if result.Differences, err = b.compare(ctx, stage.Expect.Value); err != nil || len(result.Differences) > 0 {
			return err
		}
	}
	result.Passed, result.At = true, ""
	return nil
}
