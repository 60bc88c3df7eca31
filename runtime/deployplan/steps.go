package deployplan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

const (
	accessShare       = "ACCESS SHARE"
	shareRowExclusive = "SHARE ROW EXCLUSIVE"
	exclusive         = "EXCLUSIVE"
	accessExclusive   = "ACCESS EXCLUSIVE"

	blocksNothing = "nothing"
	blocksDDL     = "schema changes"
	blocksWrites  = "writes"
	blocksAll     = "reads and writes"
)

// framing matches the statements that only open, set up or end a transaction.
var framing = regexp.MustCompile(`^(BEGIN|COMMIT|SET LOCAL)\b`)

// stepper gathers the steps of one load, and the first error.
type stepper struct {
	*planner
	load.Change
	list []Step
	err  error
}

func (p *planner) steps(ctx context.Context, change load.Change) ([]Step, error) {
	s := &stepper{planner: p, Change: change, list: []Step{}}
	s.addDefinition()
	s.addCapture()
	if change.Rebuild {
		s.addRebuild()
	}
	if p.readers != nil && !s.granted(ctx) {
		s.add("", "let "+strings.Join(p.readers, ", ")+" read "+change.Target, s.sql(manifest.Grants(p.environment), "grant"), s.ownLock())
	}
	return s.list, s.err
}

func (s *stepper) add(connection, does string, sql []string, locks ...Lock) {
	s.list = append(s.list, Step{does, connection, locks, append([]string{}, sql...)})
}

func (s *stepper) ownLock() Lock { return Lock{exclusive, "the load's work tables", blocksNothing} }

func (s *stepper) sql(name manifest.Script, steps ...string) (statements []string) {
	parsed, err := s.project.Script(s.Load.Path(name))
	if err != nil {
		s.err = err
		return nil
	}
	for _, step := range steps {
		for _, statement := range parsed.Step(step) {
			if !framing.MatchString(statement.SQL) {
				statements = append(statements, statement.SQL)
			}
		}
	}
	return statements
}

func (s *stepper) addDefinition() {
	if s.FormerName != "" {
		s.captures[""].rename(s.FormerName, s.Name)
	}
	does := "bring the work tables up to date"
	switch {
	case s.Action == load.Unchanged:
		return
	case s.Action == load.Created:
		does = "create " + s.Target + " and its work tables"
	case s.FormerName != "" && s.FormerTarget != "":
		s.add("", "rename "+s.FormerTarget+" to "+s.Target, nil, Lock{accessExclusive, s.FormerTarget, blocksAll})
	case s.FormerTarget != "":
		does = "create " + s.Target + "; " + s.FormerTarget + " stays, and is no longer kept up to date"
	}
	s.add("", does, s.sql(manifest.Deploy, "deploy"), s.ownLock())
	if s.Load.Connection != "" {
		s.add(s.Load.Connection, "bring the work tables up to date", s.sql(manifest.Deploy, "source_deploy"), s.ownLock())
	}
}

// addCapture follows the step capture, which has a statement for each source and then one that releases the rest.
func (s *stepper) addCapture() {
	connection, wanted, sql := s.Load.Connection, s.Load.Footprint.Captures, s.sql(manifest.Deploy, "capture")
	if len(sql) <= len(wanted) {
		s.err = fmt.Errorf("gen/%s does not fit the manifest; run `penstock generate`", s.Load.Path(manifest.Deploy))
		return
	}
	var kept []string
	for i, capture := range wanted {
		kept = append(kept, capture.Source)
		if does := s.captures[connection].register(s.Name, capture.Source, capture.Columns); does != "" {
			s.add(connection, does, sql[i:i+1], Lock{shareRowExclusive, capture.Source, blocksWrites})
		}
	}
	if locks := s.captures[connection].release(s.Name, kept); locks != nil {
		s.add(connection, "release the sources that it no longer reads", sql[len(wanted):], locks...)
	}
}

func (s *stepper) addRebuild() {
	locks := []Lock{s.ownLock()}
	if reads := s.Load.Footprint.Reads; reads != nil {
		locks = append(locks, Lock{accessShare, strings.Join(slices.Sorted(slices.Values(reads)), ", ") + where(s.Load.Connection), blocksDDL})
	}
	if s.Load.TargetKind == manifest.ViewTarget {
		s.add("", "replace the view, if it differs", s.sql(manifest.Full, "prepare", "activate"), append(locks, Lock{accessExclusive, s.Target, blocksAll})...)
		return
	}
	s.add("", "fill a fresh table, while "+s.Target+" stays readable", s.sql(manifest.Full, "prepare", "units", "package", "combine"), locks...)
	if s.Load.TargetKind != "" {
		s.add("", "write the difference in place", s.sql(manifest.Full, "activate"), Lock{accessExclusive, s.Target + " (only if its columns or indexes change)", blocksAll})
		return
	}
	s.add("", "swap it in", s.sql(manifest.Full, "activate"), Lock{accessExclusive, s.Target + " and the views on it", blocksAll})
	if c := s.captures[""][s.Target]; c != nil {
		c.Installed = false // the triggers go with the old table
	}
}

// granted reports whether every reader can read the target already.
func (s *stepper) granted(ctx context.Context) (granted bool) {
	if len(s.Privileges) > 0 { // a role may not exist
		return false
	}
	if err := s.pools[""].QueryRow(ctx, `SELECT coalesce(bool_and(has_table_privilege(reader, oid, 'SELECT') AND has_schema_privilege(reader, relnamespace, 'USAGE')), false)
		FROM pg_class, unnest($2::name[]) reader WHERE oid = to_regclass($1)`, pgx.QueryExecModeExec, s.Target, s.readers).Scan(&granted); err != nil {
		s.err = err
	}
	return granted
}
