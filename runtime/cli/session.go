package cli

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/localpg"
)

// Session is one command's flags, output and database. It opens only what the
// command asks for.
type Session struct {
	Flags

	program Program
	// report is the object that --json prints.
	report map[string]any
	pool   *pgxpool.Pool
	server *localpg.Server
	// sources holds the pools of the connections, by name.
	sources map[string]*pgxpool.Pool
}

func (s *Session) checkFlags() error {
	switch {
	case s.Env != nil && (s.Database != nil || s.Local):
		return Usagef("--env cannot be used with --database or --local")
	case s.Env != nil:
		_, err := s.EnvironmentAddress()
		return err
	case s.Database != nil && s.Local:
		return Usagef("--database and --local cannot be used together")
	case s.Database != nil && *s.Database == "":
		// An unset shell variable must not select some other database.
		return Usagef("--database is empty")
	}
	return nil
}

// RequireDir refuses a project folder that does not exist.
func (s *Session) RequireDir() error {
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return Usagef("%s is not a folder", s.Dir)
	}
	return nil
}

// Gen returns the path of the project's gen/.
func (s *Session) Gen() string { return filepath.Join(s.Dir, "gen") }

// generated returns the gen/ that the program runs.
func (s *Session) generated() fs.FS {
	if s.program.Gen != nil {
		return s.program.Gen
	}
	return os.DirFS(s.Gen())
}

// Project opens gen/ for a command of another package.
func (s *Session) Project() (*load.Project, error) { return s.project() }

// project opens gen/, and refuses one that is stale.
func (s *Session) project() (*load.Project, error) {
	if err := s.RequireDir(); err != nil {
		return nil, err
	}
	project, err := load.Open(s.generated())
	if err != nil {
		return nil, err
	}
	return project, s.checkFresh(project)
}

// checkFresh accepts a folder with no definitions at all: gen/ can be shipped alone.
func (s *Session) checkFresh(project *load.Project) error {
	if s.program.Inputs == nil {
		return nil
	}
	present, err := s.program.Inputs(s.Dir)
	if err != nil || len(present) == 0 {
		return err
	}
	const stale = "gen/ is stale: %s %s; run `penstock generate`"
	compiled := project.Manifest.Inputs
	for _, path := range slices.Sorted(maps.Keys(present)) {
		if hash, known := compiled[path]; !known {
			return Usagef(stale, path, "is new")
		} else if hash != present[path] {
			return Usagef(stale, path, "has changed")
		}
	}
	for _, path := range slices.Sorted(maps.Keys(compiled)) {
		if _, found := present[path]; !found {
			return Usagef(stale, path, "is gone")
		}
	}
	return nil
}

func (s *Session) close() error {
	for _, source := range s.sources {
		source.Close()
	}
	if s.pool != nil {
		s.pool.Close()
	}
	if s.server != nil {
		return s.server.Stop()
	}
	return nil
}
