package load

import (
	"context"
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

// cleanupTime bounds what is still done for a request whose context has ended.
const cleanupTime = 10 * time.Second

// lastArgument finds the only place where a script uses a variable: the end of a CALL.
var lastArgument = regexp.MustCompile(`:(ROW_COUNT|request)\)$`)

// session runs a script's steps on one connection. It uses no prepared statement
// and no setting that outlasts a transaction, so it works through a pooler.
type session struct {
	conn *pgxpool.Conn
	// variables are psql's: the columns of each row returned, and ROW_COUNT.
	variables map[string]string
	// passed is the value that a statement last took from them.
	passed int64
	// remote is set in the database of a load's connection.
	remote bool
	buffer []byte
}

func acquire(ctx context.Context, pool *pgxpool.Pool, load string) (*session, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn.Conn().PgConn().CustomData()[loadKey] = load
	return &session{conn: conn, variables: map[string]string{}}, nil
}

// rollback ends an open transaction. If it cannot, the pool discards the connection.
func (s *session) rollback(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	if s.conn.Conn().PgConn().TxStatus() != 'I' {
		_ = s.exec(ctx, "ROLLBACK")
	}
}

func (s *session) release(ctx context.Context) {
	s.rollback(ctx)
	s.conn.Release()
}

// exec sends statements in one round trip.
func (s *session) exec(ctx context.Context, statements ...string) error {
	sql := strings.Join(statements, "\n;\n")
	if sql == "" {
		return nil
	}
	results, err := s.conn.Conn().PgConn().Exec(ctx, sql).ReadAll()
	for _, result := range results {
		s.note(result)
	}
	return err
}

// query runs exactly one statement.
func (s *session) query(ctx context.Context, sql string, parameters ...string) error {
	values := make([][]byte, len(parameters))
	for i, parameter := range parameters {
		values[i] = append([]byte{}, parameter...)
	}
	result := s.conn.Conn().PgConn().ExecParams(ctx, sql, values, nil, nil, nil).Read()
	s.note(result)
	return result.Err
}

func (s *session) note(result *pgconn.Result) {
	s.variables["ROW_COUNT"] = strconv.FormatInt(result.CommandTag.RowsAffected(), 10)
	for _, row := range result.Rows {
		for i, field := range result.FieldDescriptions {
			s.variables[field.Name] = string(row[i])
		}
	}
}

// run runs steps in order, in as few round trips as it may.
func (s *session) run(ctx context.Context, from *script.Script, steps ...string) error {
	var batch []string
	for _, step := range steps {
		for _, statement := range from.Step(step) {
			sql := statement.SQL
			variable := lastArgument.FindStringSubmatch(sql[max(0, len(sql)-20):])
			// The server goes on with a batch after its client has died, so COMMIT starts a new one.
			if variable != nil || sql == "COMMIT" {
				if err := s.exec(ctx, batch...); err != nil {
					return err
				}
				batch = nil
			}
			if variable != nil {
				s.passed = s.number(variable[1])
				sql = strings.TrimSuffix(sql, variable[0]) + strconv.FormatInt(s.passed, 10) + ")"
			}
			batch = append(batch, sql)
		}
	}
	return s.exec(ctx, batch...)
}

func (s *session) number(name string) int64 {
	value, _ := strconv.ParseInt(s.variables[name], 10, 64)
	return value
}

func (s *session) is(name string) bool { return s.variables[name] == "t" }

// call runs one of Penstock's procedures, whose arguments are all numbers.
func (s *session) call(ctx context.Context, format string, arguments ...any) error {
	return s.exec(ctx, "CALL penstock."+fmt.Sprintf(format, arguments...))
}

// describe gives an error with the server's detail and hint.
func describe(err error) string {
	server, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		return err.Error()
	}
	lines := []string{server.Message}
	for _, more := range []string{server.Detail, server.Hint} {
		if more != "" && more != rowFaults(err) {
			lines = append(lines, more)
		}
	}
	return strings.Join(lines, "\n")
}

// rowFaults returns, as JSON, the rows whose errors failed a request, or "".
func rowFaults(err error) string {
	if server, fromServer := errors.AsType[*pgconn.PgError](err); fromServer && server.Code == "PN001" {
		return server.Detail
	}
	return ""
}

func sqlState(err error) string {
	if server, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		return server.Code
	}
	return ""
}
