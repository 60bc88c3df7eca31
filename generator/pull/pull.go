// Package pull writes a database's definitions as a schema.sql.
//
// pg_dump supplies the DDL. Left out are what Penstock has deployed, whatever
// depends on that, and what differs between environments without changing a
// query's meaning: owners, grants, comments, tablespaces and replication. So
// the file changes only when the sources do.
package pull

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/dump"
	"github.com/penstock-sql/penstock/runtime/script"
)

const header = "-- The tables that loads may read. `penstock pull` writes this file anew.\n"

// unwanted matches settings that differ between versions of pg_dump, a schema
// that every database has, and user mappings, which hold passwords.
var unwanted = regexp.MustCompile(`^(SET \w+_timeout = 0$|CREATE SCHEMA public$|CREATE USER MAPPING )`)

// Database is one database, reached in two ways.
type Database struct {
	Conn *pgx.Conn
	Dump dump.Command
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
	args := []string{"--strict-names", "--no-privileges", "--no-comments"}
	args = appendFlags(args, "--exclude-table=", omitted.relations)
	args = appendFlags(args, "--exclude-schema=", schemas.Exclude)
	if len(schemas.Include) > 0 {
		// A choice of schemas would otherwise drop the extensions that they use.
		args = appendFlags(append(args, "--extension=*"), "--schema=", schemas.Include)
	}
	archive, err := dump.Schema(ctx, database.Dump, args...)
	if err != nil {
		return nil, err
	}
	text, err := restore(ctx, archive, omitted.objects)
	if err != nil {
		return nil, err
	}
	sql, err := tidy(text)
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
func tidy(dumped string) (string, error) {
	parsed, err := script.Parse(dumped)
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
func restore(ctx context.Context, archive dump.Archive, omitted map[dump.Object]bool) (string, error) {
	contents, err := archive.Restore(ctx, "--list")
	if err != nil {
		return "", err
	}
	kept := slices.DeleteFunc(strings.Split(contents, "\n"), func(line string) bool {
		var number int
		var entry dump.Object
		_, err := fmt.Sscanf(line, "%d; %d %d", &number, &entry.Class, &entry.OID)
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
	return archive.Restore(ctx, "--use-list="+list, "--no-owner")
}
