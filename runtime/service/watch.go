package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

const (
	// NOTIFY would make the application's commits take turns, so the watcher asks instead, this often.
	tick = 5 * time.Millisecond
	// The pauses after a load's failures double from the first to the last.
	firstRetry, lastRetry = 500 * time.Millisecond, time.Minute
)

type watcher struct {
	*Service
	interval time.Duration
	loads    []*manifest.Load
	states   map[string]*watched
	// seen holds each database's snapshot at the last look. While that stays, nothing has committed.
	seen     map[string]string
	running  int
	finished chan outcome
}

type watched struct {
	due, running bool
	// unsettled is set until a run has left it loaded and deployed.
	unsettled        bool
	started, retryAt time.Time
	retry            time.Duration
}

type outcome struct {
	name   string
	failed bool
}

// Watch runs the loads' deltas as changes arrive, until ctx ends. What capture cannot show is looked for once an interval.
func (s *Service) Watch(ctx context.Context, interval time.Duration) error {
	w := &watcher{Service: s, interval: interval, states: map[string]*watched{}, seen: map[string]string{}, finished: make(chan outcome)}
	p, err := s.reopen()
	if err != nil {
		return err
	}
	if _, err := load.Check(ctx, s.Pool, p, s.options(s.Options.Loads...)); err != nil {
		return err
	}
	if err := errors.Join(w.choose(p), s.noteNewLoads(ctx, p)); err != nil {
		return err
	}
	s.Log.Info("watching", "loads", len(w.loads))
	var failing bool
	for thoroughAt := time.Now().Add(interval); ctx.Err() == nil; {
		started, thorough := time.Now(), time.Now().After(thoroughAt)
		if thorough {
			thoroughAt = started.Add(interval)
			w.follow()
			load.Shed(ctx, s.Pool, s.project.Load(), s.options())
		}
		err := w.look(ctx, thorough)
		if ctx.Err() == nil {
			s.reached(err, &failing)
		}
		w.start(ctx)
		// Looking takes no more than a fifth of the time, however many loads there are.
		wait := min(max(tick, 4*time.Since(started)), time.Second)
		if failing {
			wait = firstRetry
		}
		select {
		case ended := <-w.finished:
			w.end(ended)
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	for w.running > 0 {
		w.end(<-w.finished)
	}
	return nil
}

// choose takes the loads to watch. Each is due at first.
func (w *watcher) choose(p *load.Project) error {
	loads, err := p.Select(w.Options.Loads)
	if err != nil {
		return err
	}
	var chosen []*manifest.Load
	for _, l := range loads {
		switch {
		case l.ExtractFrom == manifest.ArchiveAlone:
			return &load.UsageError{Message: fmt.Sprintf("%s reads only an archive and always runs in full, so it cannot be watched; name the other loads", l.Name)}
		case w.states[l.Name] == nil:
			w.states[l.Name] = &watched{due: true, unsettled: true}
		}
		chosen = append(chosen, l)
	}
	w.loads = chosen
	return nil
}

// follow takes up a gen/ that has changed.
func (w *watcher) follow() {
	p, err := w.reopen()
	if err := errors.Join(err, w.choose(p)); err != nil {
		w.Log.Error("gen/ has changed", "error", err)
	}
}

// look marks the loads that have something to do. It returns the main database's error.
func (w *watcher) look(ctx context.Context, thorough bool) (err error) {
	idle := map[string][]string{"": nil}
	for _, l := range w.loads {
		if state := w.states[l.Name]; !state.running && !state.due {
			idle[l.Connection] = append(idle[l.Connection], l.Name)
		}
	}
	for connection, names := range idle {
		pool := w.Pool
		if connection != "" {
			pool = w.Options.Connections[connection]
		}
		var due []string
		var snapshot string
		unanswered := pool.QueryRow(ctx, "SELECT now, CASE WHEN $3 OR now <> $2 THEN penstock.due($1, $3) END FROM CAST(pg_current_snapshot() AS text) now",
			pgx.QueryExecModeExec, names, w.seen[connection], thorough).Scan(&snapshot, &due)
		if w.seen[connection] = snapshot; connection == "" {
			err = unanswered
		} else if unanswered != nil {
			due = names // their requests report the cause, and back off
		}
		for _, name := range due {
			w.states[name].due = true
		}
	}
	return err
}

// start runs the due loads that have waited longest, each on its own, so that a slow one holds up no other.
func (w *watcher) start(ctx context.Context) {
	p, waiting := w.project.Load(), slices.Clone(w.loads)
	slices.SortStableFunc(waiting, func(a, b *manifest.Load) int { return w.states[a.Name].started.Compare(w.states[b.Name].started) })
	for _, l := range waiting {
		state := w.states[l.Name]
		if !state.due || w.running >= p.Workers(w.Options) || time.Now().Before(state.retryAt) ||
			state.unsettled && slices.ContainsFunc(l.Needs, func(need string) bool { return w.states[need] != nil && w.states[need].unsettled }) {
			continue
		}
		state.due, state.running, state.started = false, true, time.Now()
		w.running++
		go func() {
			requests, err := w.runUnasked(ctx, p, w.options(l.Name))
			if err != nil && requests == nil && ctx.Err() == nil {
				w.Log.Error("request not begun", "load", l.Name, "error", err)
			}
			w.finished <- outcome{l.Name, err != nil}
		}()
	}
}

func (w *watcher) end(ended outcome) {
	state := w.states[ended.name]
	w.running--
	clear(w.seen) // it was not asked about while it ran
	if state.running = false; !ended.failed {
		state.unsettled, state.retry = false, 0
		return
	}
	state.retry = min(max(firstRetry, 2*state.retry), lastRetry)
	state.due, state.retryAt = true, time.Now().Add(state.retry)
	w.follow() // a deploy may be the cause
}
