package routines

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/penstock-sql/penstock/examples/webshop/gen"
	"github.com/penstock-sql/penstock/runtime/routine"
)

const longestPause = 30 * time.Minute

// Visits cuts each customer's page views into visits, at every long pause.
func Visits(_ context.Context, p *routine.Package[gen.VisitsInput], out routine.Output[gen.VisitsOutput]) error {
	for views := range p.Groups() {
		slices.SortFunc(views, func(a, b *gen.VisitsInput) int {
			return cmp.Or(a.ViewedAt.Compare(b.ViewedAt), cmp.Compare(a.ViewID, b.ViewID))
		})
		first := 0
		for i, view := range views {
			if i+1 == len(views) || views[i+1].ViewedAt.Sub(view.ViewedAt) > longestPause {
				out.Add(visit(views[first : i+1]))
				first = i + 1
			}
		}
	}
	return nil
}

func visit(views []*gen.VisitsInput) gen.VisitsOutput {
	pages := make([]string, len(views))
	for i, view := range views {
		pages[i] = view.Page
	}
	first, last := views[0], views[len(views)-1]
	return gen.VisitsOutput{
		CustomerID: first.CustomerID,
		BeganAt:    routine.Some(first.ViewedAt),
		Device:     routine.Some(first.Device),
		Length:     routine.Some(routine.Interval{Microseconds: last.ViewedAt.Sub(first.ViewedAt).Microseconds()}),
		Pages:      routine.Some(routine.ArrayOf(pages...)),
	}
}
