package session

import (
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Describe gives an error with the server's detail and hint.
func Describe(err error) string {
	server, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		return err.Error()
	}
	lines := []string{strings.Replace(err.Error(), server.Error(), server.Message, 1)}
	for _, more := range []string{server.Detail, server.Hint} {
		if more != "" && more != RowFaults(err) {
			lines = append(lines, more)
		}
	}
	return strings.Join(lines, "\n")
}

// RowFaults returns, as JSON, the rows whose errors failed a request, or "".
func RowFaults(err error) string {
	if server, fromServer := errors.AsType[*pgconn.PgError](err); fromServer && server.Code == "PN001" {
		return server.Detail
	}
	return ""
}

// State returns the SQLSTATE of an error from the server, or "".
func State(err error) string {
	if server, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		return server.Code
	}
	return ""
}

// Lost reports whether a connection that was open has ended.
func Lost(err error) bool {
	_, cut := errors.AsType[*net.OpError](err)
	return !Unreachable(err) && (cut || strings.HasPrefix(State(err), "57P0") || State(err) == "08006" ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed))
}

// Unreachable reports whether none could be opened.
func Unreachable(err error) bool {
	_, failed := errors.AsType[*pgconn.ConnectError](err)
	return failed
}
