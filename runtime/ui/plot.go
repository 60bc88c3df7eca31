package ui

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/penstock-sql/penstock/runtime/load"
)

const plotHeight = 150.0

// plot shows how long each finished request took, oldest first. Its scale is
// logarithmic, as one full load would flatten all deltas.
type plot struct {
	Dots        []dot
	Ticks       []tick
	First, Last time.Time
}

type dot struct {
	X, Y              float64
	Class, Hint, Link string
}

// plotDurations returns nil until two requests have finished.
func plotDurations(log *requestLog) *plot {
	finished := slices.DeleteFunc(slices.Clone(log.Requests), func(r load.Request) bool { return r.StartedAt.IsZero() || r.FinishedAt.IsZero() })
	if len(finished) < 2 {
		return nil
	}
	slices.Reverse(finished)
	magnitudes := make([]float64, len(finished))
	for i, r := range finished {
		magnitudes[i] = math.Log10(float64(max(r.FinishedAt.Sub(r.StartedAt), time.Millisecond)))
	}
	low, high := math.Floor(slices.Min(magnitudes)), math.Floor(slices.Max(magnitudes))+1
	y := func(magnitude float64) float64 { return hundredths(plotHeight * (high - magnitude) / (high - low)) }
	p := &plot{First: finished[0].StartedAt, Last: finished[len(finished)-1].StartedAt}
	for magnitude := low; magnitude <= high; magnitude++ {
		p.Ticks = append(p.Ticks, tick{At: y(magnitude), Label: duration(time.Duration(math.Pow(10, magnitude)))})
	}
	for i, r := range finished {
		p.Dots = append(p.Dots, dot{
			X: hundredths(chartLeft + chartWidth*(float64(i)+0.5)/float64(len(finished))), Y: y(magnitudes[i]),
			Class: dotClass(&r), Link: log.Link(r.ID),
			Hint: fmt.Sprintf("request %d of %s, %s, %s: %s", r.ID, r.Name, r.Kind, r.State, elapsed(r.StartedAt, r.FinishedAt)),
		})
	}
	return p
}

func dotClass(r *load.Request) string {
	switch {
	case r.State != load.Done:
		return "unfinished"
	case r.Kind == load.Delta:
		return "delta"
	default:
		return "full"
	}
}
