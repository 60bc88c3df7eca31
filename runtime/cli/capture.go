package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

type captureCommand struct {
	List   captureList   `cmd:"" default:"1" help:"List the sources with their consumers, backlog and age. This is the default."`
	Show   captureShow   `cmd:"" help:"Show the changes that a source's shadow table holds, oldest first."`
	Pause  capturePause  `cmd:"" help:"Disable the triggers of sources, as before a bulk job."`
	Resume captureResume `cmd:"" help:"Enable them again."`
}

func (captureCommand) Help() string {
	return Example("BACKLOG counts the row images that the slowest consumer has yet to read: an update leaves two. Loads stay exact across a pause, by recomputing in full.",
		"penstock capture",
		"penstock capture show src.sale --limit 5",
		"penstock capture pause src.sale")
}

type captureList struct{}

func (captureList) Run(ctx context.Context, s *Session) error {
	pool, err := s.open(ctx, nil, load.Options{})
	if err != nil {
		return err
	}
	sources, err := monitor.Sources(ctx, pool)
	if err != nil {
		return err
	}
	s.Report("sources", sources)
	if len(sources) == 0 {
		s.Printf("No source is captured.")
		return nil
	}
	rows := [][]string{{"SOURCE", "METHOD", "STATE", "BACKLOG", "AGE", "CONSUMERS"}}
	for _, source := range sources {
		backlog, age := "-", "-"
		if source.Method == monitor.Trigger {
			backlog = number(source.Images)
		}
		if !source.Oldest.IsZero() {
			age = (time.Duration(source.AgeSeconds) * time.Second).String()
		}
		rows = append(rows, []string{source.Source, string(source.Method), string(source.State), backlog, age, strings.Join(source.Consumers, ", ")})
	}
	s.Table(rows)
	for _, source := range sources {
		if note := sourceNote(&source); note != "" {
			s.Printf("%s: %s", source.Source, note)
		}
	}
	return nil
}

func sourceNote(source *monitor.Source) string {
	switch {
	case source.State == monitor.Paused:
		return fmt.Sprintf("paused since %s; its loads recompute in full until `penstock capture resume`", moment(source.PausedAt))
	case source.State == monitor.Broken:
		return "not every write is being logged, so its loads recompute in full"
	case source.Method == monitor.Timestamp:
		return "timestamp capture misses deletes"
	case source.Truncated:
		return "was truncated, or changed without capture"
	default:
		return ""
	}
}

type captureShow struct {
	Source string `arg:"" help:"A captured table."`
	Load   string `placeholder:"LOAD" help:"Show only what this load has yet to read."`
	Limit  int    `default:"20" placeholder:"N" help:"How many rows to show; 0 shows all. Default: 20."`
}

func (c *captureShow) Run(ctx context.Context, s *Session) error {
	if c.Limit < 0 {
		return Usagef("--limit cannot be negative")
	}
	pool, err := s.open(ctx, nil, load.Options{})
	if err != nil {
		return err
	}
	source, err := monitor.FindSource(ctx, pool, c.Source)
	if err != nil {
		return err
	}
	log, err := monitor.Changes(ctx, pool, source, c.Load, c.Limit)
	if err != nil {
		return err
	}
	s.Report("source", source.Source)
	s.Report("columns", log.Columns)
	s.Report("changes", log.Changes)
	s.Report("more", log.More)
	if len(log.Changes) == 0 {
		s.Printf("No changes of %s are waiting.", source.Source)
		return nil
	}
	rows := [][]string{append([]string{"LOGGED", "XID", "IMAGE"}, log.Columns...)}
	for _, change := range log.Changes {
		row := []string{moment(change.LoggedAt), change.XID, string(change.Image)}
		for _, value := range change.Values {
			if value == nil {
				value = new("NULL")
			}
			row = append(row, *value)
		}
		rows = append(rows, row)
	}
	s.Table(rows)
	if log.More {
		s.Printf("More are waiting; raise --limit to see them.")
	}
	return nil
}

type capturePause struct {
	Sources []string `arg:"" name:"source" help:"Captured tables."`
}

func (c *capturePause) Run(ctx context.Context, s *Session) error {
	return s.switchCapture(ctx, c.Sources, "SELECT penstock.pause_capture($1)", "paused")
}

type captureResume capturePause

func (c *captureResume) Run(ctx context.Context, s *Session) error {
	return s.switchCapture(ctx, c.Sources, "SELECT penstock.resume_capture($1)", "resumed")
}

// switchCapture checks every name first. Each source then gets a transaction of
// its own, so that its writers never wait for another table's lock.
func (s *Session) switchCapture(ctx context.Context, names []string, sql, outcome string) error {
	progress := s.newProgress()
	defer progress.finish(nil)
	pool, err := s.open(ctx, nil, load.Options{Observe: progress.observe})
	if err != nil {
		return err
	}
	var sources []string
	for _, name := range names {
		source, err := monitor.FindSource(ctx, pool, name)
		if err != nil {
			return err
		}
		sources = append(sources, source.Source)
	}
	for i, source := range sources {
		if err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, sql, source)
			return err
		}); err != nil {
			return err
		}
		s.Report(outcome, sources[:i+1])
		s.Printf("%s: %s", source, outcome)
	}
	return nil
}
