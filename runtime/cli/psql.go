package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

type psqlCommand struct {
	Args []string `arg:"" optional:"" passthrough:"all" name:"argument" help:"Passed on to psql."`
}

func (psqlCommand) Help() string {
	return Example("The exit status is psql's.",
		"penstock psql --local",
		`penstock psql --local -c "TABLE mart.sales_fact"`)
}

func (c *psqlCommand) Run(ctx context.Context, s *Session) error {
	args := s.takeFlags(c.Args[min(1, len(c.Args)):]) // less the shield
	if err := s.checkFlags(); err != nil {
		return err
	}
	if s.JSON {
		return Usagef("psql has no JSON output")
	}
	client, err := s.Client(ctx, "", "psql")
	if err != nil {
		return err
	}
	// Not tied to ctx: at psql's prompt, Ctrl-C ends a query and not the session.
	psql := client.Command(context.WithoutCancel(ctx), args...)
	psql.Stdin, psql.Stdout, psql.Stderr = os.Stdin, os.Stdout, os.Stderr
	return await(psql)
}

// shieldPsqlArgs puts -- after the command psql, or kong would take -Atc apart
// and -h for its own.
func shieldPsqlArgs(args []string) []string {
	command := 0
	for ; command < len(args) && strings.HasPrefix(args[command], "-"); command++ {
		if takesValue(args[command]) {
			command++
		}
	}
	if command >= len(args) || args[command] != "psql" || slices.Equal(args[command+1:], []string{"--help"}) {
		return args
	}
	return slices.Insert(slices.Clone(args), command+1, "--")
}

func takesValue(flag string) bool {
	return slices.Contains([]string{"-C", "--directory", "--database", "--env"}, flag)
}

// takeFlags removes Penstock's flags from among psql's, where kong no longer looks.
func (s *Session) takeFlags(args []string) (rest []string) {
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		if !joined && takesValue(name) && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch name {
		case "--":
			return append(rest, args[i+1:]...)
		case "-C", "--directory":
			s.Dir = value
		case "--database":
			s.Database = &value
		case "--env":
			s.Env = &value
		case "--local":
			s.Local = true
		case "--json":
			s.JSON = true
		default:
			rest = append(rest, args[i])
		}
	}
	return rest
}

// await runs a program to its end, passes SIGTERM on, and keeps its exit status.
func await(program *exec.Cmd) error {
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := program.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(terminated, func() { _ = program.Process.Signal(syscall.SIGTERM) })()
	err := program.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
			return exitStatus(128 + int(wait.Signal()))
		}
		return exitStatus(exit.ExitCode())
	}
	return err
}
