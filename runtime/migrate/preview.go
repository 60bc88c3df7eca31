package migrate

import (
	"context"
	"fmt"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

const readLocks = "source: ACCESS SHARE on each table while it is read; only DDL waits"

// PreviewInit says what Init would do now.
func (m *Migration) PreviewInit(ctx context.Context, allowed Permits) (*job.Preview, error) {
	current, err := m.state(ctx)
	if err == nil {
		current, err = m.forInit(current, allowed)
	}
	if err != nil {
		return nil, err
	}
	v, err := m.survey(ctx, current, allowed.Replace)
	if err != nil {
		return nil, err
	}
	preview := &job.Preview{Findings: v.findings, Locks: []string{
		"source: SHARE ROW EXCLUSIVE on each table in mode trigger, for a moment; writers wait", readLocks,
		"target: ACCESS EXCLUSIVE on a table that is truncated or gets a key, and for a moment on one that loses a foreign key",
	}}
	if v.schema == nil {
		return preview, nil
	}
	addStages(preview, v.steps, creating)
	err = m.previewTables(ctx, preview, v.findings == nil, func(t *table) (action string, copies bool) {
		if known := current.Tables[t.Name]; known.Pointer != nil && known.Definition == t.Definition && t.Mode != manifest.NoDelta {
			return "already copied", false
		}
		if v.occupied[t.Name] {
			step := "truncate"
			if v.shared[t.Name] {
				step = "delete"
			}
			action = step + ", then "
			preview.AddSteps(t.script, step)
		}
		if t.Mode == manifest.NoDelta {
			return action + "copy in the downtime", true
		}
		preview.AddSteps(t.script, "capture")
		addCopy(preview, t)
		return action + "copy, and follow by " + string(t.Mode), true
	})
	addStages(preview, v.steps, indexing, attaching)
	return preview, err
}

// PreviewDelta says what Delta would do now, or with final set, what Final would.
func (m *Migration) PreviewDelta(ctx context.Context, final bool) (*job.Preview, error) {
	current, err := m.state(ctx)
	if err != nil {
		return nil, err
	}
	preview := &job.Preview{Locks: []string{readLocks, "target: SHARE ROW EXCLUSIVE on a table whose own triggers must be kept from firing"}}
	if err := m.mustFollow(current); err != nil {
		preview.Findings.Addf("%v", err)
	}
	status, err := m.Status(ctx)
	if err != nil {
		return nil, err
	}
	if final {
		preview.Locks = append(preview.Locks, "source: SHARE ROW EXCLUSIVE on each table for a moment; from then on it refuses writes",
			"target: SHARE ROW EXCLUSIVE on the tables that get foreign keys and triggers, and ACCESS EXCLUSIVE on those that get policies or rules")
		preview.AddSteps(m.script, "freeze")
		for _, scan := range status.Scans {
			preview.Notes = append(preview.Notes, "in the downtime, "+scan.String())
		}
		preview.Notes = append(preview.Notes, fmt.Sprintf("the downtime is estimated at %.1f s", status.DowntimeSeconds))
	}
	backlog := map[string]int64{}
	for _, t := range status.Tables {
		backlog[t.Name] = t.Backlog
	}
	err = m.previewTables(ctx, preview, true, func(t *table) (action string, copies bool) {
		switch {
		case t.Mode == manifest.NoDelta && final:
			addCopy(preview, t)
			return "copy", true
		case t.Mode == manifest.NoDelta:
			return "none", false
		case t.Mode == manifest.ByScan, t.Mode == manifest.ByTimestamp && final:
			preview.AddSteps(t.script, "changes", "keys", "prune", "remove", "insert")
			return "apply the changes, and compare keys", false
		}
		if preview.AddSteps(t.script, "changes", "remove", "insert"); t.Mode == manifest.ByTimestamp {
			return "apply the newer rows", false
		}
		return fmt.Sprintf("apply %d row images", backlog[t.Name]), false
	})
	// A changed row is written twice: to its work table, and to the target.
	for _, t := range preview.Tables {
		preview.DiskBytes += 2 * backlog[t.Name] * t.Bytes / max(t.Rows, 1)
	}
	if final {
		addStages(preview, current.Steps, switching, refreshing, validating)
	}
	return preview, err
}

// PreviewRelease says what Unfreeze would do now, or with abort set, what Abort would.
func (m *Migration) PreviewRelease(ctx context.Context, abort bool) (*job.Preview, error) {
	frozen, err := m.frozen(ctx)
	preview := &job.Preview{
		Notes: []string{fmt.Sprintf("%d of the source's tables are frozen", frozen)},
		Locks: []string{"source: ACCESS EXCLUSIVE on each table that loses a trigger, for a moment"},
	}
	if preview.AddSteps(m.script, "unfreeze"); err != nil || !abort {
		return preview, err
	}
	current, err := m.state(ctx)
	preview.Notes = append(preview.Notes, fmt.Sprintf("the capture of %d tables is removed; the copied rows stay", len(m.captured())))
	for _, next := range current.Steps {
		if next.Lifted {
			preview.SQL = append(preview.SQL, next.Statements...)
		}
	}
	return preview, err
}

// previewTables adds each table, with its rows in the scope if they can be counted.
func (m *Migration) previewTables(ctx context.Context, preview *job.Preview, count bool, plan func(*table) (action string, copies bool)) error {
	return m.peek(ctx, m.Source, func(s *session.Session) error {
		sizes, err := shape.Sizes(ctx, s.Conn.Conn(), m.names())
		if err != nil {
			return err
		}
		for _, t := range m.tables {
			if s.Variables["rows"] = ""; count || sizes[t.Name].Rows > 0 {
				if err := s.Attempt(ctx, func() error { return s.Run(ctx, t.script, "count") }); err != nil && count {
					return t.blame(err)
				}
			}
			action, copies := plan(t)
			if preview.Tables = append(preview.Tables, job.TablePreview{Name: t.Name, Action: action, Rows: s.Number("rows"), Bytes: sizes[t.Name].Rows}); copies {
				preview.DiskBytes += sizes[t.Name].Rows + sizes[t.Name].Indexes
			}
		}
		return nil
	})
}

func addCopy(preview *job.Preview, t *table) {
	if t.Protect == "" {
		preview.AddSteps(t.script, "copy")
	} else {
		preview.AddSteps(t.script, "stage", "insert")
	}
}

func addStages(preview *job.Preview, steps []step, stages ...stage) {
	for _, next := range inStages(steps, stages...) {
		preview.SQL = append(preview.SQL, next.Statements...)
	}
}
