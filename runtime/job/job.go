// Package job holds what all kinds of job share.
package job

import (
	"context"
	"fmt"
	"strings"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Find returns a job of gen/, which must be of that kind.
func Find(p *load.Project, name string, kind manifest.JobKind) (*manifest.Job, error) {
	var others []string
	for i, job := range p.Manifest.Jobs {
		switch {
		case job.Name == name && job.Kind == kind:
			return &p.Manifest.Jobs[i], nil
		case job.Name == name:
			return nil, &load.UsageError{Message: fmt.Sprintf("job %s is of kind %s, not %s", name, job.Kind, kind)}
		case job.Kind == kind:
			others = append(others, job.Name)
		}
	}
	message := fmt.Sprintf("gen/ has no %s named %q", kind, name)
	if others != nil {
		message += "; it has " + strings.Join(others, ", ")
	}
	return nil, &load.UsageError{Message: message}
}

// Installed reports whether the database has the tables of jobs, and returns the version of Penstock's schema.
func Installed(ctx context.Context, s *session.Session) (hasJobs bool, version string, err error) {
	err = s.Exec(ctx, `SELECT bool_or(relname = 'job') AS jobs, max(obj_description(c.oid, 'pg_class')) FILTER (WHERE relname = 'migration') AS version
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE nspname = 'penstock' AND relname IN ('job', 'migration')`)
	return s.Is("jobs"), s.Variables["version"], err
}

// Install brings Penstock's schema up to date. The session must be in no transaction.
func Install(ctx context.Context, s *session.Session, p *load.Project) error {
	if _, version, err := Installed(ctx, s); err != nil || version == p.Manifest.Functions {
		return err
	}
	install, err := p.Script(manifest.InstallFile)
	if err != nil {
		return err
	}
	return s.Run(ctx, install, "install")
}

// Lock waits until no other command runs the job in this database, and keeps them
// out until the session's transaction ends.
func Lock(ctx context.Context, s *session.Session, name string) error {
	return s.Query(ctx, "SELECT pg_catalog.pg_advisory_xact_lock(1886613103, pg_catalog.hashtext($1))", name)
}

// LockMode is a mode of LOCK TABLE.
type LockMode string

// The modes that jobs take, weakest first.
const (
	NoAltering LockMode = "ROW EXCLUSIVE"
	// NoWriters and NoRowLocks let readers go on.
	NoWriters  LockMode = "SHARE ROW EXCLUSIVE"
	NoRowLocks LockMode = "EXCLUSIVE"
	NoReaders  LockMode = "ACCESS EXCLUSIVE"
)

// LockTables takes all the locks or none, without queueing in front of traffic.
func LockTables(ctx context.Context, s *session.Session, mode LockMode, tables ...string) error {
	if len(tables) == 0 {
		return nil
	}
	return s.Decode(ctx, nil, `SELECT penstock.lock_politely(array_agg(name::regclass), array_agg($2::jsonb #>> '{}'))
		FROM jsonb_array_elements_text($1) name`, tables, mode)
}

// Preview is what a command would do. Making it changes nothing.
type Preview struct {
	// Findings are the reasons why the command would stop.
	Findings Findings       `json:"findings"`
	Notes    []string       `json:"notes"`
	Tables   []TablePreview `json:"tables"`
	Locks    []string       `json:"locks"`
	// DiskBytes is the space that it needs, besides WAL.
	DiskBytes int64    `json:"disk_bytes"`
	SQL       []string `json:"sql"`
}

// TablePreview is one table's part in a Preview.
type TablePreview struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
}

// AddSteps adds the statements of a script's steps.
func (p *Preview) AddSteps(from *script.Script, steps ...string) {
	for _, step := range steps {
		for _, statement := range from.Step(step) {
			p.SQL = append(p.SQL, statement.SQL)
		}
	}
}

// Findings is all that keeps a job from starting.
type Findings []string

func (f Findings) Error() string {
	return "the checks failed, and nothing was changed:\n" + strings.Join(f, "\n")
}

// Err returns nil where there are none.
func (f Findings) Err() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

// Addf adds a finding.
func (f *Findings) Addf(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }
