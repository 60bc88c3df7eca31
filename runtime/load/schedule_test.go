package load

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// scheduleStep says which loads must be running, and then ends one of them.
type scheduleStep struct {
	running, end string
	state        State
}

// playSchedule returns each load's outcome. A step that ends as Cancelled cancels the run.
func playSchedule(t *testing.T, patterns string, width int, steps ...scheduleStep) (outcomes []string) {
	t.Helper()
	loads, err := selectFromGraph(patterns)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		started, endings := make(chan string, len(loads)), map[string]chan State{}
		for _, load := range loads {
			endings[load.Name] = make(chan State)
		}
		var requests, skipped []Request
		go func() {
			requests = schedule(ctx, loads, width, func(_ context.Context, load *manifest.Load) Request {
				started <- load.Name
				return Request{Name: load.Name, State: <-endings[load.Name]}
			}, func(request Request) { skipped = append(skipped, request) })
		}()
		var running []string
		for _, step := range steps {
			for synctest.Wait(); len(started) > 0; {
				running = append(running, <-started)
			}
			slices.Sort(running)
			if got := strings.Join(running, " "); got != step.running {
				t.Fatalf("running %q, want %q", got, step.running)
			}
			if step.state == Cancelled {
				cancel()
			}
			endings[step.end] <- step.state
			running = slices.DeleteFunc(running, func(name string) bool { return name == step.end })
		}
		synctest.Wait()
		for _, request := range requests {
			outcomes = append(outcomes, strings.TrimSpace(request.Name+" "+string(request.State)+" "+request.Error))
			if told := slices.ContainsFunc(skipped, func(r Request) bool { return r.Name == request.Name }); told != (request.State == Skipped) {
				t.Errorf("%s is %s, and reported as skipped: %t", request.Name, request.State, told)
			}
		}
	})
	return outcomes
}

func TestSchedule(t *testing.T) {
	for name, test := range map[string]struct {
		patterns string
		width    int
		steps    []scheduleStep
		want     []string
	}{
		"side by side, within the width": {
			"+mid side side+", 2,
			[]scheduleStep{{"base side", "base", Done}, {"mid side", "side", Done}, {"mid side+", "side+", Done}, {"mid", "mid", Done}},
			[]string{"base done", "mid done", "side done", "side+ done"},
		},
		"in order across a load that is left out": {
			"top base", 4,
			[]scheduleStep{{"base", "base", Done}, {"top", "top", Done}},
			[]string{"base done", "top done"},
		},
		"a failure skips only its dependants": {
			"", 1,
			[]scheduleStep{{"base", "base", Failed}, {"side", "side", Done}, {"side+", "side+", Done}},
			[]string{
				"base failed", "mid skipped it depends on base, which did not finish",
				"top skipped it depends on mid, which did not finish", "side done", "side+ done",
			},
		},
		"nothing starts after a cancel": {
			"base side", 1,
			[]scheduleStep{{"base", "base", Cancelled}},
			[]string{"base cancelled", "side skipped the run was cancelled before it started"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := playSchedule(t, test.patterns, test.width, test.steps...); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
