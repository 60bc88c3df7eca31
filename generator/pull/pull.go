// Package pull writes a database's definitions as a schema.sql.
//
// pg_dump supplies the DDL. Left out are what Penstock has deployed, whatever
// depends on that, and what differs between environments without changing a
// query's meaning: owners, grants, comments, tablespaces and replication. So
// the file changes only when the sources do.
package pull

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/script"
)

const header = "-- The tables that loads may read. `penstock pull` writes this file anew.\n"

// unwanted matches settings that differ between versions of pg_dump, a schema
// that every database has, and user mappings, which hold passwords.
var unwanted = regexp.MustCompile(`^(SET \w+_timeout = 0$|CREATE SCHEMA public$|CREATE USER MAPPING )`)

// Database is one database, reached in two ways.
type Database struct {
	Conn *pgx.Conn
	// Dump returns a call of pg_dump, with these further arguments.
	Dump func(ctx context.Context, args ...string) *exec.Cmd
}

// Result is a pulled schema.
type Result struct {
	SQL string
	// Omitted names the user's tables and views that are left out because they
	// depend on a target, or on schema penstock.
	Omitted []string
}

// Schemas chooses schemas by pg_dump's patterns. The zero value takes them all.
type Schemas struct{ Include, Exclude []string }

// Schema returns the definitions in a database, and changes nothing there.
func Schema(ctx context.Context, database Database, schemas Schemas) (*Result, error) {
	omitted, err := findOmissions(ctx, database.Conn)
	if err != nil {
		return nil, err
	}
	args := []string{
		"--format=custom", "--schema-only", "--encoding=UTF8", "--no-password", "--strict-names",
		"--no-privileges", "--no-comments", "--no-security-labels", "--no-publications", "--no-subscriptions",
		"--exclude-schema=penstock",
	}
	args = appendFlags(args, "--exclude-table=", omitted.relations)
	args = appendFlags(args, "--exclude-schema=", schemas.Exclude)
	if len(schemas.Include) > 0 {
		// A choice of schemas would otherwise drop the extensions that they use.
		args = appendFlags(append(args, "--extension=*"), "--schema=", schemas.Include)
	}
	archive, err := output(database.Dump(ctx, args...))
	if err != nil {
		return nil, errors.Join(ctx.Err(), err)
	}
	dump, err := restore(ctx, archive, omitted.objects)
	if err != nil {
		return nil, errors.Join(ctx.Err(), err)
	}
	sql, err := tidy(dump)
	return &Result{sql, omitted.dependents}, err
}

func appendFlags(args []string, flag string, values []string) []string {
	for _, value := range values {
		args = append(args, flag+value)
	}
	return args
}

// tidy keeps only a dump's statements. Its comments and backslash lines hold
// versions and random keys.
func tidy(dump string) (string, error) {
	parsed, err := script.Parse(dump)
	if err != nil {
		return "", fmt.Errorf("read pg_dump's output: %w", err)
	}
	var text strings.Builder
	text.WriteString(header)
	for _, statement := range parsed.Statements() {
		if unwanted.MatchString(statement.SQL) {
			continue
		}
		if !strings.HasPrefix(statement.SQL, "SET ") && !strings.HasPrefix(statement.SQL, "SELECT ") {
			text.WriteString("\n")
		}
		text.WriteString(statement.SQL + ";\n")
	}
	return text.String(), nil
}

// restore turns an archive into SQL, less the omitted objects.
func restore(ctx context.Context, archive []byte, omitted map[object]bool) (string, error) {
	program, err := localpg.Binary("pg_restore")
	if err != nil {
		return "", err
	}
	run := func(args ...string) (string, error) {
		command := exec.CommandContext(ctx, program, args...)
		command.Stdin = bytes.NewReader(archive)
		text, err := output(command)
		return string(text), err
	}
	contents, err := run("--list")
	if err != nil {
		return "", err
	}
	kept := slices.DeleteFunc(strings.Split(contents, "\n"), func(line string) bool {
		var number int
		var entry object
		_, err := fmt.Sscanf(line, "%d; %d %d", &number, &entry.catalog, &entry.oid)
		return err != nil || omitted[entry]
	})
	dir, err := os.MkdirTemp("", "penstock-pull-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	list := filepath.Join(dir, "list")
	if err := os.WriteFile(list, []byte(strings.Join(kept, "\n")), 0o600); err != nil {
		return "", err
	}
	return run("--use-list="+list, "--no-owner", "--no-tablespaces", "--file=-")
}

// output runs a program, and fails with what the program said.
func output(command *exec.Cmd) ([]byte, error) {
	text, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return nil, errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return text, err
}
