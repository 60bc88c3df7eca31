// Package session runs the steps of generated scripts on a connection, for loads and jobs alike.
package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/script"
)

const userKey = "penstock.user"

// lastArgument finds the only place where a script uses a variable: the end of a CALL.
var lastArgument = regexp.MustCompile(`:(ROW_COUNT|request)\)$`)

// Session runs a script's steps on one connection. It uses no prepared statement
// and no setting that outlasts a transaction, so it works through a pooler.
type Session struct {
	Conn *pgxpool.Conn
	// Variables are psql's: the columns of each row returned, and ROW_COUNT.
	Variables map[string]string
	// Passed is the value that a statement last took from them.
	Passed int64
}

// Acquire takes a connection for the load or job of that name.
func Acquire(ctx context.Context, pool *pgxpool.Pool, name string) (*Session, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn.Conn().PgConn().CustomData()[userKey] = name
	return &Session{Conn: conn, Variables: map[string]string{}}, nil
}

// User returns the name for which a connection was last acquired.
func User(conn *pgconn.PgConn) string {
	name, _ := conn.CustomData()[userKey].(string)
	return name
}

// Cleanup returns a context for what must still be done once ctx has ended.
func Cleanup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}

// Rollback ends an open transaction. If it cannot, the pool discards the connection.
func (s *Session) Rollback(ctx context.Context) {
	ctx, cancel := Cleanup(ctx)
	defer cancel()
	if s.Conn.Conn().PgConn().TxStatus() != 'I' {
		_ = s.Exec(ctx, "ROLLBACK")
	}
}

// Release rolls back, and returns the connection to its pool.
func (s *Session) Release(ctx context.Context) {
	s.Rollback(ctx)
	s.Conn.Release()
}

// Exec sends statements in one round trip.
func (s *Session) Exec(ctx context.Context, statements ...string) error {
	sql := strings.Join(statements, "\n;\n")
	if sql == "" {
		return nil
	}
	results, err := s.Conn.Conn().PgConn().Exec(ctx, sql).ReadAll()
	for _, result := range results {
		s.note(result)
	}
	return err
}

// Query runs exactly one statement.
func (s *Session) Query(ctx context.Context, sql string, parameters ...string) error {
	values := make([][]byte, len(parameters))
	for i, parameter := range parameters {
		values[i] = append([]byte{}, parameter...)
	}
	result := s.Conn.Conn().PgConn().ExecParams(ctx, sql, values, nil, nil, nil).Read()
	s.note(result)
	return result.Err
}

func (s *Session) note(result *pgconn.Result) {
	s.Variables["ROW_COUNT"] = strconv.FormatInt(result.CommandTag.RowsAffected(), 10)
	for _, row := range result.Rows {
		for i, field := range result.FieldDescriptions {
			s.Variables[field.Name] = string(row[i])
		}
	}
}

// Run runs steps in order, in as few round trips as it may.
func (s *Session) Run(ctx context.Context, from *script.Script, steps ...string) error {
	var batch []string
	for _, step := range steps {
		for _, statement := range from.Step(step) {
			sql := statement.SQL
			variable := lastArgument.FindStringSubmatch(sql[max(0, len(sql)-20):])
			// The server goes on with a batch after its client has died, so COMMIT starts a new one.
			if variable != nil || sql == "COMMIT" {
				if err := s.Exec(ctx, batch...); err != nil {
					return err
				}
				batch = nil
			}
			if variable != nil {
				s.Passed = s.Number(variable[1])
				sql = strings.TrimSuffix(sql, variable[0]) + strconv.FormatInt(s.Passed, 10) + ")"
			}
			batch = append(batch, sql)
		}
	}
	return s.Exec(ctx, batch...)
}

// Number returns a variable as a number, or 0.
func (s *Session) Number(name string) int64 {
	value, _ := strconv.ParseInt(s.Variables[name], 10, 64)
	return value
}

// Is reports whether a variable is true.
func (s *Session) Is(name string) bool { return s.Variables[name] == "t" }

// Call runs one of Penstock's procedures, whose arguments are all numbers.
func (s *Session) Call(ctx context.Context, format string, arguments ...any) error {
	return s.Exec(ctx, "CALL penstock."+fmt.Sprintf(format, arguments...))
}

// SameDatabase reports whether two sessions have reached one database.
func (s *Session) SameDatabase(ctx context.Context, other *Session) (bool, error) {
	const identity = "SELECT concat(extract(epoch FROM pg_postmaster_start_time()), current_database()) AS identity"
	err := errors.Join(s.Exec(ctx, identity), other.Exec(ctx, identity))
	return s.Variables["identity"] == other.Variables["identity"], err
}

// Decode reads the JSON of a query's one value, unless into is nil. Arguments are passed as JSON too.
func (s *Session) Decode(ctx context.Context, into any, sql string, arguments ...any) error {
	encoded := make([][]byte, len(arguments))
	for i, argument := range arguments {
		var err error
		if encoded[i], err = json.Marshal(argument); err != nil {
			return err
		}
	}
	result := s.Conn.Conn().PgConn().ExecParams(ctx, sql, encoded, nil, nil, nil).Read()
	if result.Err != nil || into == nil || len(result.Rows) == 0 || result.Rows[0][0] == nil {
		return result.Err
	}
	return json.Unmarshal(result.Rows[0][0], into)
}

// Attempt runs work under a savepoint, so that its failure does not end the transaction.
func (s *Session) Attempt(ctx context.Context, work func() error) error {
	if err := s.Exec(ctx, "SAVEPOINT attempt"); err != nil {
		return err
	}
	if err := work(); err != nil {
		return errors.Join(err, s.Exec(ctx, "ROLLBACK TO attempt", "RELEASE attempt"))
	}
	return s.Exec(ctx, "RELEASE attempt")
}

// Sharing is how a lock is taken.
type Sharing string

// The two ways, as PostgreSQL's functions are named.
const (
	Exclusive Sharing = "pg_advisory_xact_lock"
	Shared    Sharing = "pg_advisory_xact_lock_shared"
)

// LockCommits takes the lock that a worker shares from asking for its request's owner
// until it has committed. The owner can die in between, so the next request waits for it.
func (s *Session) LockCommits(ctx context.Context, name string, sharing Sharing) error {
	return s.Query(ctx, "SELECT pg_catalog."+string(sharing)+"(1886613102, pg_catalog.hashtext($1))", name)
}

// RunEach runs a script's steps one by one. A batch is parsed before any of it runs, so
// this is for steps whose text depends on the settings of those before.
func (s *Session) RunEach(ctx context.Context, from *script.Script, steps ...string) error {
	for _, step := range steps {
		if err := s.Run(ctx, from, step); err != nil {
			return err
		}
	}
	return nil
}
