package loadtest

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/cli"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/localpg"
)

// loadFailure fails one test, and lets the others go on.
type loadFailure struct{ message string }

func (f *loadFailure) Error() string { return f.message }

// run runs the tested load and those that it needs. Each address is given outright,
// so that no variable or setting can lead to a real database.
func (b *bench) run(ctx context.Context, kind load.Kind) ([]load.Request, error) {
	args := []string{"run", "--json", "--directory=" + b.Project.Dir, "--database=" + b.Server.URL(b.main.name, localpg.Superuser)}
	if kind == load.Full {
		args = append(args, "--full")
	}
	command := exec.CommandContext(ctx, b.Program, append(args, "+"+b.tested.Name)...)
	command.Args[0], command.Env = "penstock", localpg.Environ()
	for _, db := range b.sources {
		if db != b.main {
			command.Env = append(command.Env, cli.ConnectionVariable(db.connection)+"="+b.Server.URL(db.name, localpg.Superuser))
		}
	}
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// A routine may print before the report does.
	text := "\n" + string(output)
	var report struct{ Requests []load.Request }
	unreadable := json.Unmarshal([]byte(text[max(0, strings.LastIndex(text, "{\n  \"")):]), &report)
	if i := slices.IndexFunc(report.Requests, func(r load.Request) bool { return r.State == load.Failed }); i >= 0 {
		return nil, &loadFailure{report.Requests[i].Name + ": " + report.Requests[i].Error}
	} else if err != nil {
		return nil, &loadFailure{strings.TrimSpace(fmt.Sprintf("%v\n%s", err, &stderr))}
	}
	return report.Requests, unreadable
}
