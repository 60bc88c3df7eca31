package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
)

const (
	urlVariable = "PENSTOCK_DATABASE_URL"
	// connectTimeout applies unless connect_timeout is set.
	connectTimeout = 5 * time.Second
	oldestServer   = 15
)

// HasDatabase reports whether a flag or variable chooses a database. Penstock
// does not assume one, lest it put triggers where nobody meant them to be.
func (s *Session) HasDatabase() bool {
	variables := []string{urlVariable, "PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE"}
	return s.Local || s.Env != nil || s.Database != nil || slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

// address returns the chosen database's URL, which is empty where PG* variables
// choose it. For --local it starts the server.
func (s *Session) address(ctx context.Context) (string, error) {
	switch {
	case !s.HasDatabase():
		return "", Usagef("no database is chosen\nPass --database URL or --local, or set %s or PGHOST and PGDATABASE.", urlVariable)
	case s.Local:
		return s.localAddress(ctx)
	case s.Env != nil:
		return s.EnvironmentAddress()
	case s.Database != nil:
		return strings.TrimSpace(*s.Database), nil
	default:
		return strings.TrimSpace(os.Getenv(urlVariable)), nil
	}
}

// config returns the settings for connecting to the chosen database.
func (s *Session) config(ctx context.Context) (*pgxpool.Config, error) {
	address, err := s.address(ctx)
	if err != nil {
		return nil, err
	}
	return PoolConfig(address)
}

// PoolConfig parses a database's address. No error of it shows a password.
func PoolConfig(address string) (*pgxpool.Config, error) {
	config, err := parseDatabase(address)
	if err != nil {
		return nil, err
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "penstock"
	}
	return config, nil
}

// Connect opens one connection to the chosen database, for the caller to close.
func (s *Session) Connect(ctx context.Context) (*pgx.Conn, error) { return s.ConnectTo(ctx, "") }

// ConnectTo does the same for a connection, unless that is empty.
func (s *Session) ConnectTo(ctx context.Context, connection string) (_ *pgx.Conn, err error) {
	var pool *pgxpool.Pool
	if connection == "" {
		pool, err = s.open(ctx, nil, load.Options{})
	} else {
		pool, err = s.source(ctx, connection, &load.Project{}, load.Options{})
	}
	if err != nil {
		return nil, err
	}
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return conn.Hijack(), nil
}

// open returns a pool that has connected once, so that an unreachable database
// is one error and not one a load. project is nil where no load will run.
func (s *Session) open(ctx context.Context, project *load.Project, options load.Options) (*pgxpool.Pool, error) {
	if s.pool != nil {
		return s.pool, nil
	}
	config, err := s.config(ctx)
	if err != nil {
		return nil, err
	}
	if project == nil {
		project = &load.Project{}
	}
	load.Configure(config, project, options)
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	return s.pool, s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		return checkServer(conn.Conn().PgConn().ParameterStatus("server_version"))
	})
}

// checkServer takes a version such as "15.4 (Debian 15.4-1)" or "18beta1".
func checkServer(version string) error {
	var major int
	if _, err := fmt.Sscanf(version, "%d", &major); err != nil || major < oldestServer {
		return fmt.Errorf("the server is PostgreSQL %s; Penstock needs %d or newer", version, oldestServer)
	}
	return nil
}
