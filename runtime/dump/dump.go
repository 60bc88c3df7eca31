// Package dump gets a database's definitions from pg_dump.
package dump

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/script"
)

// Command returns a call of pg_dump on one database, with these further arguments.
type Command func(ctx context.Context, args ...string) *exec.Cmd

// Archive is a schema in pg_dump's own format.
type Archive []byte

// Schema dumps all but schema penstock, replication and security labels.
func Schema(ctx context.Context, dump Command, args ...string) (Archive, error) {
	return output(ctx, dump(ctx, append([]string{
		"--format=custom", "--schema-only", "--encoding=UTF8", "--no-password",
		"--no-security-labels", "--no-publications", "--no-subscriptions", "--exclude-schema=penstock",
	}, args...)...))
}

// Restore returns what pg_restore prints of the archive.
func (a Archive) Restore(ctx context.Context, args ...string) (string, error) {
	program, err := localpg.Binary("pg_restore")
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, program, append([]string{"--no-tablespaces", "--file=-"}, args...)...)
	command.Stdin = bytes.NewReader(a)
	text, err := output(ctx, command)
	return string(text), err
}

// output runs a program, and fails with what the program said.
func output(ctx context.Context, command *exec.Cmd) ([]byte, error) {
	text, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return text, nil
}

// Object is a row of a catalog. Class is 0 for what has no row of its own, such as a grant.
type Object struct {
	Class uint32 `json:"class"`
	OID   uint32 `json:"oid"`
}

// Entry is the DDL of one object.
type Entry struct {
	Object
	// Type is pg_dump's word, such as TABLE or FK CONSTRAINT.
	Type, Schema, Name string
	Needs              []*Entry
	Statements         []string
}

var (
	header  = regexp.MustCompile(`(?m)^-- TOC entry (\d+) \(class (\d+) OID (\d+)\)\n(?:-- Dependencies:(.*)\n)?-- Name: (.*); Type: ([A-Z ]+); Schema: (.*); Owner:`)
	setting = regexp.MustCompile(`^(SET \w+ = |SELECT pg_catalog\.set_config)`)
)

// Entries lists the archive's objects in an order in which they can be created.
// Their SQL is for an empty search path.
func (a Archive) Entries(ctx context.Context) (entries []*Entry, err error) {
	text, err := a.Restore(ctx, "--verbose")
	if err != nil {
		return nil, err
	}
	parsed, err := script.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("read pg_dump's output: %w", err)
	}
	byID, needs := map[string]*Entry{}, map[*Entry][]string{}
	done, method := 0, ""
	for _, statement := range parsed.Statements() {
		// Only between statements is a header not part of some function's body.
		for _, match := range header.FindAllStringSubmatch(text[done:statement.Offset], -1) {
			entry := &Entry{Object: Object{number(match[2]), number(match[3])}, Name: match[5], Type: match[6], Schema: match[7]}
			entries, byID[match[1]], needs[entry] = append(entries, entry), entry, strings.Fields(match[4])
		}
		switch done = statement.Offset + len(statement.SQL); {
		case strings.HasPrefix(statement.SQL, "SET default_table_access_method"):
			method = strings.Replace(statement.SQL, "SET", "SET LOCAL", 1)
		case entries != nil && !setting.MatchString(statement.SQL):
			entry := entries[len(entries)-1]
			if entry.Type == "TABLE" && entry.Statements == nil && method != "" {
				entry.Statements = []string{method}
			}
			entry.Statements = append(entry.Statements, statement.SQL)
		}
	}
	for entry, ids := range needs {
		for _, id := range ids {
			if need := byID[id]; need != nil {
				entry.Needs = append(entry.Needs, need)
			}
		}
	}
	return entries, nil
}

func number(digits string) uint32 {
	value, _ := strconv.ParseUint(digits, 10, 32) // an oid fits
	return uint32(value)
}
