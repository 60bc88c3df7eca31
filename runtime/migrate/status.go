package migrate

import (
	"context"
	"slices"
	"time"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// Status is where a migration stands.
type Status struct {
	Name  string `json:"name"`
	Phase Phase  `json:"phase"`
	// Frozen is set while any of the source's tables refuses writes.
	Frozen bool          `json:"frozen"`
	Tables []TableStatus `json:"tables"`
	// Requests are the finished ones, oldest first.
	Requests []Request `json:"requests"`
	// Next is the action that takes it further, if any.
	Next string `json:"next,omitempty"`
	// Scans is the work of the downtime that grows with a table.
	Scans []Scan `json:"scans"`
	// DowntimeSeconds estimates the downtime if it began now. It is 0 once that is over.
	DowntimeSeconds float64 `json:"downtime_seconds"`
}

// TableStatus is one table's part in a Status.
type TableStatus struct {
	Name  string             `json:"name"`
	Mode  manifest.DeltaMode `json:"mode"`
	State string             `json:"state"`
	Rows  int64              `json:"rows"`
	Bytes int64              `json:"bytes"`
	// Backlog counts the row images that a trigger has logged: an update leaves two.
	Backlog   int64     `json:"backlog"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
}

// Scan is something that reads a whole table in the downtime.
type Scan struct {
	Table   string  `json:"table"`
	Reason  string  `json:"reason"`
	Seconds float64 `json:"seconds"`
	// cost is its time in relation to copying the table.
	cost float64
}

func (s Scan) String() string { return s.Table + " " + s.Reason }

func (m *Migration) scans(current *state) []Scan {
	scans := []Scan{}
	for _, t := range m.tables {
		switch {
		case t.Mode == manifest.NoDelta:
			scans = append(scans, Scan{Table: t.Name, Reason: "is copied and checked whole", cost: 2})
		case t.Mode != manifest.ByTrigger:
			scans = append(scans, Scan{Table: t.Name, Reason: "has its keys and checksum compared", cost: 1})
		case t.Key == nil:
			scans = append(scans, Scan{Table: t.Name, Reason: "has no key, so it is searched for any updated or deleted row", cost: 0.5})
		}
	}
	for _, next := range inStages(current.Steps, switching) {
		if next.Scans != "" {
			scans = append(scans, Scan{Table: next.Scans, Reason: "is partitioned, so it is read for " + next.Object, cost: 0.25})
		}
	}
	return scans
}

// Status reads both databases, and changes nothing.
func (m *Migration) Status(ctx context.Context) (*Status, error) {
	current, err := m.state(ctx)
	if err != nil {
		return nil, err
	}
	status := &Status{Name: m.job.Name, Phase: current.Phase, Requests: append([]Request{}, current.Requests...), Next: m.next(current), Scans: []Scan{}}
	over := current.Phase == Switched || current.Phase == Done
	var found map[string]assessment
	var sizes map[string]shape.Size
	frozen, err := m.frozen(ctx)
	if status.Frozen = frozen > 0; err == nil {
		err = m.peek(ctx, m.Source, func(s *session.Session) (err error) {
			if sizes, err = shape.Sizes(ctx, s.Conn.Conn(), m.names()); err != nil || over {
				return err
			}
			if hasJobs, _, err := job.Installed(ctx, s); err != nil || !hasJobs {
				return err
			}
			found, err = m.assess(ctx, s, current)
			return err
		})
	}
	if err != nil && !over {
		return nil, err
	} else if err != nil {
		m.notef("the source cannot be asked whether it is frozen: %v", err)
	}
	if !over {
		status.Scans = m.scans(current)
	}
	for _, t := range m.tables {
		known := current.Tables[t.Name]
		row := TableStatus{t.Name, t.Mode, "following", known.Rows, sizes[t.Name].Rows, found[t.Name].Images, known.CheckedAt}
		switch reason := found[t.Name].Reason; {
		case over:
			row.State = "moved"
		case t.Mode == manifest.NoDelta:
			row.State = "waits for the downtime"
		case known.Pointer == nil:
			row.State = "not copied"
		case reason != "":
			row.State = "to be copied again: " + reason
		case known.Staged != nil:
			row.State = "staged"
		}
		status.Tables = append(status.Tables, row)
	}
	if !over {
		status.estimate(sizes)
	}
	if deltas := current.deltas(); status.Next == "delta" && (status.Frozen || deltas != nil && status.backlog() < 10_000) {
		status.Next = "final"
	}
	return status, nil
}

func (s *Status) backlog() (images int64) {
	for _, t := range s.Tables {
		images += t.Backlog
	}
	return images
}

// estimate uses the rates that this migration has shown, once it has moved enough to tell.
func (s *Status) estimate(sizes map[string]shape.Size) {
	const fixedSeconds, secondsATable, enoughRows = 0.1, 0.02, 10_000
	bytesASecond, rowsASecond := 30e6, 20e3
	var copiedRows, copiedBytes float64
	for _, t := range s.Tables {
		if t.Mode != manifest.NoDelta {
			copiedRows, copiedBytes = copiedRows+float64(t.Rows), copiedBytes+float64(t.Bytes)
		}
	}
	for _, request := range slices.DeleteFunc(slices.Clone(s.Requests), func(r Request) bool { return r.Rows() < enoughRows }) {
		rate := float64(request.Rows()) / request.Took().Seconds()
		if request.Kind != InitKind {
			rowsASecond = rate
		} else if copiedRows > 0 && copiedBytes > 0 {
			bytesASecond = rate * copiedBytes / copiedRows
		}
	}
	s.DowntimeSeconds = fixedSeconds + secondsATable*float64(len(s.Tables)) + float64(s.backlog())/rowsASecond
	for i, scan := range s.Scans {
		s.Scans[i].Seconds = scan.cost * float64(sizes[scan.Table].Rows) / bytesASecond
		s.DowntimeSeconds += s.Scans[i].Seconds
	}
}
