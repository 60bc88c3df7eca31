package load

import (
	"context"
	"slices"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// schedule calls run for each load, after the loads that it Needs and at most
// width at a time, and returns their requests in the order of loads. A load
// that is not Done has its dependants Skipped, and the rest go on. Once ctx has
// ended, every load that has not started is Skipped. loads come from Select.
func schedule(
	ctx context.Context, loads []*manifest.Load, width int,
	run func(context.Context, *manifest.Load) Request, skipped func(Request),
) []Request {
	requests := make([]Request, len(loads))
	// states holds "" for a load that waits, and nothing for one that is not selected.
	states := make(map[string]State, len(loads))
	for _, load := range loads {
		states[load.Name] = ""
	}
	finished := make(chan int)
	for running := 0; ; running-- {
		for i, load := range loads {
			if states[load.Name] != "" || slices.ContainsFunc(load.Needs, func(need string) bool {
				state, selected := states[need]
				return selected && (state == "" || state == Running)
			}) {
				continue
			}
			if reason := skipReason(ctx, load, states); reason != "" {
				requests[i] = Request{Name: load.Name, State: Skipped, Error: reason, Packages: []Package{}}
				states[load.Name] = Skipped
				skipped(requests[i])
			} else if running < max(width, 1) {
				states[load.Name] = Running
				running++
				go func() {
					requests[i] = run(ctx, load)
					finished <- i
				}()
			}
		}
		if running == 0 {
			return requests
		}
		i := <-finished
		states[loads[i].Name] = Failed
		if requests[i].State == Done {
			states[loads[i].Name] = Done
		}
	}
}

// skipReason says why a load whose needs have all ended must not run, or "".
func skipReason(ctx context.Context, load *manifest.Load, states map[string]State) string {
	for _, need := range load.Needs {
		if state, selected := states[need]; selected && state != Done {
			return "it depends on " + need + ", which did not finish"
		}
	}
	if ctx.Err() != nil {
		return "the run was cancelled before it started"
	}
	return ""
}
