package localpg

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/runtime/script"
)

// SchemaError is a fault in a schema.sql.
type SchemaError struct {
	// Offset is the byte that the server blames, or else the statement's first.
	Offset  int
	Message string
}

func (e *SchemaError) Error() string { return e.Message }

var (
	// Leaving out any other backslash command could change what a file makes.
	harmlessCommands = []string{"restrict", "unrestrict", "set", "unset", "echo", "warn", "timing", "pset"}

	missingRole = regexp.MustCompile(`(?s)^role "(.*)" does not exist$`)
	// A dump may name a setting of a newer server, or a tablespace.
	foreignSetting = regexp.MustCompile(`^SET (\w+_timeout|default_tablespace) = `)
	captureTrigger = regexp.MustCompile(`(?s)^CREATE TRIGGER .* EXECUTE FUNCTION (penstock\.(?:\w+|"(?:[^"]|"")+"))\(\)$`)
)

// LoadSchema runs a schema.sql, written by hand or by pg_dump, as a private
// server's superuser. It creates the roles that the file takes for granted, and
// leaves out schema penstock and the triggers that call it. The session's role
// and settings are reset afterwards. A fault in the file is a [*SchemaError].
func LoadSchema(ctx context.Context, conn *pgx.Conn, text string) error {
	parsed, err := script.Parse(text)
	if fault, ok := errors.AsType[*script.Error](err); ok {
		return &SchemaError{fault.Offset, fault.Message}
	} else if err != nil {
		return err
	}
	for _, command := range parsed.Commands() {
		if !slices.Contains(harmlessCommands, command.Name) {
			return &SchemaError{command.Offset, `only psql can run \` + command.Name + "; write plain SQL here"}
		}
	}
	loader := schemaLoader{conn.PgConn()}
	err = loader.runAll(ctx, parsed.Statements())
	if loader.inTransaction() {
		if err == nil {
			err = &SchemaError{len(strings.TrimRight(text, "\r\n")), "the file ends inside a transaction; add COMMIT"}
		}
		_ = loader.exec(ctx, "ROLLBACK") // if this fails, so does the next statement
	}
	reset := loader.exec(ctx, "RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; DROP SCHEMA IF EXISTS penstock CASCADE")
	if err != nil {
		return err
	}
	return reset
}

type schemaLoader struct{ conn *pgconn.PgConn }

func (l schemaLoader) exec(ctx context.Context, sql string) error {
	return l.conn.Exec(ctx, sql).Close()
}

func (l schemaLoader) inTransaction() bool { return l.conn.TxStatus() != 'I' }

func (l schemaLoader) runAll(ctx context.Context, statements []script.Statement) error {
	for _, statement := range statements {
		if foreignSetting.MatchString(statement.SQL) {
			continue
		}
		err := l.run(ctx, statement)
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			return blame(statement, failure)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// run runs one statement, after supplying what a dump leaves out.
func (l schemaLoader) run(ctx context.Context, statement script.Statement) error {
	if trigger := captureTrigger.FindStringSubmatch(statement.SQL); trigger != nil {
		// Later statements name the trigger, so it must exist until the schema is dropped.
		if err := l.exec(ctx, "CREATE SCHEMA IF NOT EXISTS penstock; CREATE OR REPLACE FUNCTION "+trigger[1]+
			"() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"); err != nil {
			return err
		}
	}
	for {
		undo := ""
		if l.inTransaction() {
			if err := l.exec(ctx, "SAVEPOINT penstock"); err != nil {
				return err
			}
			undo = "ROLLBACK TO penstock; "
		}
		err := l.send(ctx, statement)
		failure, ok := errors.AsType[*pgconn.PgError](err)
		if !ok {
			return err
		}
		role := missingRole.FindStringSubmatch(failure.Message)
		if role == nil || l.exec(ctx, undo+"CREATE ROLE "+pgx.Identifier{role[1]}.Sanitize()) != nil {
			return err
		}
	}
}

func (l schemaLoader) send(ctx context.Context, statement script.Statement) error {
	if statement.Input == nil {
		return l.exec(ctx, statement.SQL)
	}
	_, err := l.conn.CopyFrom(ctx, strings.NewReader(*statement.Input), statement.SQL)
	return err
}

func blame(statement script.Statement, failure *pgconn.PgError) *SchemaError {
	fault := &SchemaError{statement.Offset, failure.Message}
	if characters := []rune(statement.SQL); failure.Position > 0 {
		fault.Offset += len(string(characters[:min(int(failure.Position)-1, len(characters))]))
	}
	if failure.Detail != "" {
		fault.Message += ": " + failure.Detail
	}
	return fault
}
