package gomodule

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// ErrNoGo says that there is no go command.
var ErrNoGo = errors.New("routines are built with Go, and there is no `go` in PATH; install it from https://go.dev/dl/")

// GoError is what the go command said when it failed.
type GoError struct{ Output string }

func (e *GoError) Error() string { return e.Output }

// Build compiles a command, given by its slash path from the project, into a
// static program in .penstock/. Go does next to nothing if that is current.
func (m *Module) Build(ctx context.Context, command string) (program string, err error) {
	if err := m.Unpack(ctx); err != nil {
		return "", err
	}
	program = filepath.Join(m.dir, ".penstock", filepath.Base(command))
	return program, locked(ctx, program, func() error {
		return m.goCommand(ctx, "build", "-buildvcs=false", "-o", program, "./"+command)
	})
}

// Settle lets Go reconcile the requirements that Edits added with those that the
// module had. A new module has none to reconcile.
func (m *Module) Settle(ctx context.Context) error {
	if m.isNew {
		return nil
	}
	return m.goCommand(ctx, "list", "-mod=mod", "-deps", penstock+"/runtime/cli", penstock+"/runtime/routine/adapt")
}

func (m *Module) goCommand(ctx context.Context, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = m.dir, &stderr
	// The program runs here, whatever the shell is set to compile for.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=", "GOARCH=")
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return ErrNoGo
	case stderr.Len() == 0:
		return fmt.Errorf("go %s: %w", args[0], err)
	}
	return &GoError{string(bytes.TrimSpace(stderr.Bytes()))}
}
