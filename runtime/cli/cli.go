// Package cli is the command line of everything that runs a gen/ folder.
//
// Results go to standard output; progress, warnings and errors to standard
// error. Under --json, standard output is one JSON object, which has "error" if
// the command failed. The exit status is 0 for done, 1 for failed or differs,
// and 2 for bad usage or a bad definition.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/routine"
)

// Program is what a binary adds to the run-time commands.
type Program struct {
	// Commands holds structs of further commands, each with a Run(context.Context, *Session) error.
	Commands kong.Plugins
	// Inputs hashes the definitions in a project's folder. Without it, gen/ is never found stale.
	Inputs func(dir string) (map[string]string, error)
	// Gen, if set, is used in place of the project's gen/.
	Gen      fs.FS
	Routines routine.Steps
	// Delegate, if set, is offered a command whose loads have a routine that Routines lacks.
	Delegate func(context.Context, *Session) (handled bool, err error)
	// Connection returns the URL of a connection that no variable gives.
	Connection func(dir, name string) (string, error)
	// Environment does the same for the database of an environment.
	Environment func(dir, name string) (string, error)
	// RoutineVersions identifies the code of each load's routines.
	RoutineVersions func(dir string, loads []manifest.Load) (map[string]string, error)
}

// Flags are those that every command takes, before or after its name.
type Flags struct {
	Dir      string      `short:"C" name:"directory" default:"." placeholder:"DIR" help:"The project's folder."`
	JSON     bool        `help:"Print one JSON object."`
	Database *string     `placeholder:"URL" help:"The database. Without it: PENSTOCK_DATABASE_URL, then libpq's PG* variables."`
	Local    bool        `help:"Use the project's private server, which begins from schema.sql and keeps its data."`
	Env      *string     `placeholder:"NAME" help:"An environment of penstock.yaml: its database and its grants."`
	Version  versionFlag `help:"Print the version."`
}

type grammar struct {
	Flags
	kong.Plugins

	Run      runCommand      `cmd:"" help:"Load the targets: in full the first time, then by delta."`
	Preview  planCommand     `cmd:"" name:"plan" help:"Show what deploy would do, its locks and the privileges that it lacks."`
	Deploy   deployCommand   `cmd:"" help:"Apply new and changed definitions to the database."`
	Verify   verifyCommand   `cmd:"" help:"Compare each target with its SELECT."`
	Status   statusCommand   `cmd:"" help:"Show each load's state and pending changes."`
	Requests requestsCommand `cmd:"" help:"Show the log of requests."`
	Cancel   cancelCommand   `cmd:"" help:"End a request that is queued or running."`
	Retry    retryCommand    `cmd:"" help:"Run a request again that did not finish."`
	Watch    watchCommand    `cmd:"" help:"Run deltas as changes arrive."`
	Worker   workerCommand   `cmd:"" help:"Serve detached and scheduled requests."`
	Capture  captureCommand  `cmd:"" help:"List, browse, pause and resume the capture of sources."`
	Errors   errorsCommand   `cmd:"" help:"List and retry the rows that were rejected or failed a check."`
	Modes    modesCommand    `cmd:"" help:"List the processing modes that a load can take."`
	Remove   removeCommand   `cmd:"" help:"Remove loads and their capture from the database."`
	Migrate  migrateCommand  `cmd:"" help:"Move tables between two live databases, with a short downtime."`
	Rewrite  rewriteCommand  `cmd:"" help:"Delete or convert many of a table's rows."`
	Archive  archiveCommand  `cmd:"" help:"Move cold rows into Parquet files, or put them back."`
	Outbound outboundCommand `cmd:"" help:"Send a table's changes to files, over HTTP or to a routine."`
	Psql     psqlCommand     `cmd:"" help:"Open the database in psql."`
	UI       uiCommand       `cmd:"" name:"ui" help:"Serve a read-only monitor to a browser."`
}

// Main runs the command that args name, and returns the exit status. SIGINT and
// SIGTERM cancel the command, which returns once the server has stopped too.
func Main(args []string, program Program) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	commands := grammar{Plugins: program.Commands}
	parser := kong.Must(&commands,
		kong.Name("penstock"),
		kong.Description("Penstock keeps derived PostgreSQL tables up to date."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindFor(ctx),
	)
	session := &Session{program: program, report: map[string]any{}}
	invocation, err := parser.Parse(shieldPsqlArgs(args))
	session.Flags = commands.Flags
	if err != nil {
		// Parsing may have stopped short of the flag.
		session.JSON = slices.Contains(args, "--json")
		return session.finish(session.answerUnparsed(err))
	}
	if err = session.checkFlags(); err == nil {
		err = invocation.Run(session)
	}
	if errors.Is(err, errDelegated) {
		return exitDone
	}
	if err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("cancelled")
	}
	return session.finish(errors.Join(err, session.close()))
}

// answerUnparsed handles a command line that names no command to run.
func (s *Session) answerUnparsed(err error) error {
	if !errors.Is(err, errVersionWanted) {
		return Usagef("%v\nSee penstock --help.", err)
	}
	version := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		version = build.Main.Version
	}
	version = cmp.Or(version, "(devel)")
	s.Report("version", version)
	s.Printf("penstock %s", version)
	return nil
}

var errVersionWanted = errors.New("the version is wanted")

type versionFlag bool

// BeforeReset ends parsing before kong can ask for a command.
func (versionFlag) BeforeReset() error { return errVersionWanted }

// Example formats a command's longer help: a paragraph, then command lines.
func Example(about string, lines ...string) string {
	help := about + "\n\nExample:\n"
	for _, line := range lines {
		help += "\n  " + line
	}
	return help
}
