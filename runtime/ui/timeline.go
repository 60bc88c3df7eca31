package ui

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/penstock-sql/penstock/runtime/load"
)

// The part of a chart's width that holds data, in the units of pages/charts.html.
const chartLeft, chartWidth = 84.0, 980.0

const (
	trackHeight = 30
	// A bar shows its number where that fits.
	digitWidth, labelMargin = 8, 10
)

// timeline has a track for the whole request, and one for each worker.
type timeline struct {
	Height int
	Tracks []track
	Ticks  []tick
}

type track struct {
	Name string
	Y    int
	Bars []bar
}

type bar struct {
	X, Width    float64
	Label, Hint string
	Class       string
}

type tick struct {
	At    float64
	Label string
}

// drawTimeline returns nil for a request that has not begun, or has no known length.
func drawTimeline(r *load.Request, now time.Time) *timeline {
	start, end := r.StartedAt, r.FinishedAt
	if r.State == load.Running {
		end = now
	}
	var workers []int
	for _, p := range r.Packages {
		if workers = append(workers, p.Worker); p.FinishedAt.After(end) {
			end = p.FinishedAt
		}
		if p.StartedAt.Before(start) {
			start = p.StartedAt
		}
	}
	if start.IsZero() || !end.After(start) {
		return nil
	}
	span := end.Sub(start)
	x := func(t time.Time) float64 {
		return hundredths(chartLeft + chartWidth*float64(t.Sub(start))/float64(span))
	}
	whole := bar{X: chartLeft, Width: chartWidth, Class: "whole", Label: fmt.Sprintf("%s, %s", r.State, duration(span))}
	t := &timeline{Tracks: []track{{Name: "request", Bars: []bar{whole}}}}
	slices.Sort(workers)
	workers = slices.Compact(workers)
	for i, worker := range workers {
		t.Tracks = append(t.Tracks, track{Name: fmt.Sprint("worker ", worker), Y: (i + 1) * trackHeight})
	}
	for _, p := range r.Packages {
		b := bar{X: x(p.StartedAt), Width: max(2, hundredths(x(p.FinishedAt)-x(p.StartedAt))), Class: "package"}
		b.Hint = fmt.Sprintf("package %d: %s in %s", p.Number, count(p.Rows, "row"), elapsed(p.StartedAt, p.FinishedAt))
		if label := fmt.Sprint(p.Number); b.Width >= float64(digitWidth*len(label)+labelMargin) {
			b.Label = label
		}
		own := &t.Tracks[1+slices.Index(workers, p.Worker)]
		own.Bars = append(own.Bars, b)
	}
	t.Height = len(t.Tracks) * trackHeight
	for at, step := time.Duration(0), tickStep(span); at <= span; at += step {
		t.Ticks = append(t.Ticks, tick{At: x(start.Add(at)), Label: duration(at)})
	}
	return t
}

// tickStep returns a round duration that cuts span into at most ten parts.
func tickStep(span time.Duration) time.Duration {
	unit := time.Millisecond
	if span > 10*time.Minute {
		unit = time.Minute
	}
	for ; ; unit *= 10 {
		for _, step := range []time.Duration{unit, 2 * unit, 5 * unit} {
			if span/10 <= step {
				return step
			}
		}
	}
}

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }

// ViewHeight leaves room for the ticks' labels above the tracks.
func (t *timeline) ViewHeight() int { return t.Height + 24 }
