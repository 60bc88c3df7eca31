package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

type statusCommand struct {
	MaxLag *time.Duration `placeholder:"DURATION" help:"Exit 1 if a target may be further behind its sources than this, such as 5m."`
}

func (statusCommand) Help() string {
	return Example("Lists the loads of gen/ and of the database, and changes nothing. PENDING counts row images: an update leaves two.",
		"penstock status --json")
}

// Run only warns of a stale gen/: editing a definition must not blind the monitor.
func (c *statusCommand) Run(ctx context.Context, s *Session) error {
	if c.MaxLag != nil && *c.MaxLag < 0 {
		return Usagef("--max-lag cannot be negative")
	}
	if err := s.RequireDir(); err != nil {
		return err
	}
	project := &load.Project{}
	if _, err := fs.Stat(s.generated(), "."); !errors.Is(err, fs.ErrNotExist) {
		if project, err = load.Open(s.generated()); err != nil {
			return err
		}
		if stale := s.checkFresh(project); stale != nil {
			s.Warnf("warning: %v", stale)
			s.Report("warning", stale.Error())
		}
	}
	pool, err := s.open(ctx, project, load.Options{})
	if err != nil {
		return err
	}
	loads, err := monitor.Status(ctx, pool, project.Manifest.Consumers())
	if err != nil {
		return err
	}
	s.addSources(ctx, loads)
	s.Report("loads", loads)
	s.printStatus(loads)
	archives, err := archive.Status(ctx, pool, project)
	s.Report("archives", Listed(archives))
	for _, summary := range archives {
		s.printArchive(summary)
	}
	if err != nil || c.MaxLag == nil {
		return err
	}
	return checkLag(loads, *c.MaxLag)
}

func checkLag(loads []monitor.Load, most time.Duration) error {
	var late []string
	for _, l := range loads {
		if lag := time.Duration(l.LagSeconds * float64(time.Second)); l.State == monitor.NotDeployed {
			late = append(late, l.Name+" (not deployed)")
		} else if lag > most {
			late = append(late, l.Name+" ("+lag.Round(time.Second).String()+")")
		}
	}
	if late != nil {
		return fmt.Errorf("more than %s behind: %s", most, strings.Join(late, ", "))
	}
	return nil
}

func (s *Session) printStatus(loads []monitor.Load) {
	if len(loads) == 0 {
		s.Printf("No loads are deployed, and none is generated.")
		return
	}
	rows := [][]string{{"LOAD", "TARGET", "STRATEGY", "STATE", "PENDING", "LOADED", "LAST REQUEST"}}
	for _, l := range loads {
		pending, last := "-", "-"
		if len(l.Sources) > 0 {
			pending = number(l.Pending)
		}
		if r := l.LastRequest; r != nil {
			last = fmt.Sprintf("%d %s %s", r.ID, r.Kind, r.State)
		}
		rows = append(rows, []string{l.Name, l.Target, string(l.Strategy), string(l.State), pending, moment(l.LoadedAt), last})
	}
	s.Table(rows)
	for _, l := range loads {
		for _, note := range notes(&l) {
			s.Printf("%s: %s", l.Name, note)
		}
	}
}

func polledNote(p monitor.PolledSource) string {
	if p.Method == monitor.Timestamp {
		return fmt.Sprintf("%s is captured by timestamp (%s), which misses deletes", p.Source, p.Column)
	}
	return p.Source + " is scanned for changes at every run"
}

// notes say what a load's row in the table means for the next command.
func notes(l *monitor.Load) []string {
	var notes []string
	switch l.State {
	case monitor.NotDeployed:
		notes = append(notes, "not deployed; its first run deploys it")
	case monitor.NotGenerated:
		notes = append(notes, "deployed, but not in gen/; if it is no longer wanted, `penstock remove` it by name")
	case monitor.Changed:
		notes = append(notes, "its definition differs from the deployed one; `penstock deploy` applies it to a load, and the next run to a job")
	case monitor.Uncaptured:
		if l.Connection == "" {
			notes = append(notes, "has no capture, so every run recomputes it")
		}
	case monitor.NeedsRebuild, monitor.Pending, monitor.Skipped, monitor.Polled, monitor.Current:
	}
	if l.Skipped {
		notes = append(notes, "mode no_data skipped changes; only `penstock run --full` brings them in")
	}
	if l.Packages > 0 {
		notes = append(notes, Count(l.Packages, "package")+" staged; the next run begins with them")
	}
	if l.Held > 0 {
		notes = append(notes, "holds rows back for "+Count(l.Held, "error")+"; `penstock errors` lists them")
	}
	for _, source := range l.Polled {
		notes = append(notes, polledNote(source))
	}
	if l.RebuildReason != "" {
		notes = append(notes, "the next request will be full: "+l.RebuildReason)
	}
	for _, source := range l.Sources {
		if source.Images > 0 {
			notes = append(notes, fmt.Sprintf("%s of %s pending since %s", Count(source.Images, "row image"), source.Source, moment(source.Oldest)))
		}
		if source.Truncated {
			notes = append(notes, source.Source+" was truncated, or changed without capture")
		}
	}
	if r := l.LastRequest; r != nil && r.Error != "" {
		notes = append(notes, fmt.Sprintf("request %d %s: %s", r.ID, r.State, oneLine(r.Error)))
	}
	return notes
}
