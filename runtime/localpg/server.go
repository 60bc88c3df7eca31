package localpg

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Every private server starts with this role and this database.
const (
	Superuser = "postgres"
	Database  = "postgres"
)

// serviceFile, beside the socket, defines a connection service that sets nothing.
const serviceFile = "service.conf"

// Server is a running private server.
type Server struct {
	postmaster
	stop func() error
}

// URL returns the address of a database, for pgx or for psql under [Environ].
// It holds no secret.
func (s *Server) URL(database, user string) string {
	address := url.URL{
		Scheme: "postgresql",
		User:   url.User(user),
		Path:   "/" + database,
		// What is named here cannot be taken from a PG* variable.
		RawQuery: "host=" + s.socketDir + "&port=" + s.port +
			"&sslmode=disable&channel_binding=disable&target_session_attrs=any&options=",
	}
	return address.String()
}

// Connect opens [Database] as [Superuser].
func (s *Server) Connect(ctx context.Context) (*pgx.Conn, error) {
	// pgx looks PGSERVICE up unless it is given another service, which must exist.
	services := filepath.Join(s.socketDir, serviceFile)
	config, err := pgx.ParseConfig(s.URL(Database, Superuser) + "&require_auth=none&service=private&servicefile=" + services)
	if err != nil {
		return nil, err
	}
	clear(config.RuntimeParams) // PGTZ and the like
	return pgx.ConnectConfig(ctx, config)
}

// PID returns the postmaster's process id.
func (s *Server) PID() int { return s.pid }

// Stop gives the server up. If no other command is using it, it has ended when
// Stop returns. Further calls do nothing.
func (s *Server) Stop() error { return s.stop() }

// postmaster is what a server says of itself in postmaster.pid.
type postmaster struct {
	pid             int
	port, socketDir string
	ready           bool
}

func pidFile(dataDir string) string { return filepath.Join(dataDir, "postmaster.pid") }

func readPostmaster(dataDir string) (postmaster, error) {
	const pidLine, portLine, socketLine, statusLine = 0, 3, 4, 7
	content, err := os.ReadFile(pidFile(dataDir))
	if err != nil {
		return postmaster{}, err
	}
	lines := strings.Split(string(content), "\n")
	pid, err := strconv.Atoi(lines[pidLine])
	if err != nil || pid <= 0 || len(lines) <= statusLine {
		return postmaster{}, fmt.Errorf("%s is incomplete", pidFile(dataDir))
	}
	return postmaster{pid, lines[portLine], lines[socketLine], strings.TrimSpace(lines[statusLine]) == "ready"}, nil
}
