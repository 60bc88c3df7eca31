package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

// errDelegated ends a command that the load program has carried out.
var errDelegated = errors.New("the load program ran the command")

// ConnectionVariable names the environment variable that holds a connection's URL.
func ConnectionVariable(name string) string { return "PENSTOCK_CONNECTION_" + strings.ToUpper(name) }

// provide gives the options the routines and connections that the loads name.
func (s *Session) provide(ctx context.Context, project *load.Project, loads []*manifest.Load, options *load.Options) error {
	options.Routines, options.Archives = s.program.Routines, archive.Reader(s.Dir)
	if slices.ContainsFunc(loads, hasRoutines) {
		if err := s.needRoutines(ctx); err != nil {
			return err
		}
	}
	return s.provideSettings(ctx, project, loads, options)
}

// provideSettings gives them all that needs no load program.
func (s *Session) provideSettings(ctx context.Context, project *load.Project, loads []*manifest.Load, options *load.Options) (err error) {
	options.Environment = s.environment()
	for _, l := range loads {
		if l.Connection == "" {
			continue
		}
		if _, err := s.source(ctx, l.Connection, project, *options); err != nil {
			return err
		}
	}
	options.Connections = s.sources
	if slices.ContainsFunc(loads, hasRoutines) {
		options.RoutineVersions, err = s.routineVersions(project)
	}
	return err
}

func hasRoutines(l *manifest.Load) bool { return l.Routines != nil }

// needRoutines hands the command to the load program, unless this is that.
func (s *Session) needRoutines(ctx context.Context) error {
	if s.program.Routines != nil || s.program.Delegate == nil {
		return nil
	}
	handled, err := s.program.Delegate(ctx, s)
	if handled && err == nil {
		return errDelegated
	}
	return err
}

func (s *Session) connectionAddress(name string) (address string, err error) {
	address = os.Getenv(ConnectionVariable(name))
	if address == "" && s.program.Connection == nil {
		return "", Usagef("connection %s: the variable %s is not set", name, ConnectionVariable(name))
	} else if address == "" {
		if address, err = s.program.Connection(s.Dir, name); err != nil {
			return "", Usagef("connection %s: %v", name, err)
		}
	}
	return strings.TrimSpace(address), nil
}

// source returns a connection's pool. It connects when first used, so that an
// unreachable database fails only the loads that read it.
func (s *Session) source(ctx context.Context, name string, project *load.Project, options load.Options) (pool *pgxpool.Pool, err error) {
	if pool = s.sources[name]; pool != nil {
		return pool, nil
	}
	address, err := s.connectionAddress(name)
	if err != nil {
		return nil, err
	}
	config, err := PoolConfig(address)
	if err != nil {
		return nil, fmt.Errorf("connection %s: %w", name, err)
	}
	load.Configure(config, project, options)
	if pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	if s.sources == nil {
		s.sources = map[string]*pgxpool.Pool{}
	}
	s.sources[name] = pool
	return pool, nil
}

// addSources only warns of a connection that cannot be had.
func (s *Session) addSources(ctx context.Context, loads []monitor.Load) {
	for i, l := range loads {
		if l.Connection == "" {
			continue
		}
		source, err := s.source(ctx, l.Connection, &load.Project{}, load.Options{})
		if err == nil {
			err = loads[i].AddSource(ctx, source)
		}
		if err != nil {
			s.Warnf("warning: the backlog of %s is unknown: %v", l.Name, err)
		}
	}
}

// removeFromSources comes first: afterwards nothing would know of the triggers there.
func (s *Session) removeFromSources(ctx context.Context, pool *pgxpool.Pool, names []string) error {
	loads, err := monitor.Status(ctx, pool, nil)
	if err != nil {
		return err
	}
	for _, l := range loads {
		if l.Connection == "" || !slices.Contains(names, l.Name) {
			continue
		}
		source, err := s.source(ctx, l.Connection, &load.Project{}, load.Options{})
		if err != nil {
			return err
		}
		// A load with a target there is that database's own.
		there, err := monitor.Status(ctx, source, nil)
		if slices.ContainsFunc(there, func(half monitor.Load) bool {
			return half.Name == l.Name && strings.HasPrefix(half.Target, "penstock.")
		}) {
			_, err = load.Remove(ctx, source, []string{l.Name}, false)
		}
		if err != nil {
			return fmt.Errorf("connection %s: %w", l.Connection, err)
		}
	}
	return nil
}
