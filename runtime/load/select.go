package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// UsageError is a mistake in what was asked for, found before any work was done.
type UsageError struct{ Message string }

func (e *UsageError) Error() string { return e.Message }

// Select returns the loads that patterns name, each once and after those that
// it reads. NAME+ adds what depends on NAME, and +NAME what it needs; a load
// whose own name has such a sign is taken first. No pattern means every load.
//
// Loads chosen by pattern are copies whose Needs also name what they need
// through other loads, so that the order holds across those left out.
func (p *Project) Select(patterns []string) ([]*manifest.Load, error) {
	all := make([]*manifest.Load, len(p.Manifest.Loads))
	needs, dependants := map[string][]string{}, map[string][]string{}
	for i := range p.Manifest.Loads {
		load := &p.Manifest.Loads[i]
		all[i] = load
		needs[load.Name] = load.Needs
		for _, need := range load.Needs {
			dependants[need] = append(dependants[need], load.Name)
		}
	}
	if len(patterns) == 0 {
		return all, nil
	}
	var chosen []string
	for _, pattern := range patterns {
		selector, found := parseSelector(pattern, needs)
		if !found {
			return nil, unknownLoad(pattern, all)
		}
		chosen = append(chosen, selector.name)
		if selector.withNeeds {
			chosen = append(chosen, reachable(selector.name, needs)...)
		}
		if selector.withDependants {
			chosen = append(chosen, reachable(selector.name, dependants)...)
		}
	}
	var selected []*manifest.Load
	for _, load := range p.Manifest.Loads {
		if slices.Contains(chosen, load.Name) {
			load.Needs = reachable(load.Name, needs)[1:]
			selected = append(selected, &load)
		}
	}
	return selected, nil
}

type selector struct {
	name                      string
	withNeeds, withDependants bool
}

// parseSelector takes the first reading of pattern that names a known load.
func parseSelector(pattern string, known map[string][]string) (selector, bool) {
	withoutLast, last := strings.CutSuffix(pattern, "+")
	withoutFirst, first := strings.CutPrefix(pattern, "+")
	for _, reading := range []selector{
		{name: pattern},
		{name: withoutLast, withDependants: last},
		{name: withoutFirst, withNeeds: first},
		{name: strings.TrimPrefix(withoutLast, "+"), withNeeds: first, withDependants: last},
	} {
		if _, found := known[reading.name]; found {
			return reading, true
		}
	}
	return selector{}, false
}

// reachable returns name and all that edges lead to from it.
func reachable(name string, edges map[string][]string) []string {
	reached := []string{name}
	for i := 0; i < len(reached); i++ {
		for _, next := range edges[reached[i]] {
			if !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return reached
}

func unknownLoad(pattern string, all []*manifest.Load) *UsageError {
	if len(all) == 0 {
		return &UsageError{fmt.Sprintf("no load is named %q; the project has none", pattern)}
	}
	names := make([]string, len(all))
	for i, load := range all {
		names[i] = load.Name
	}
	slices.Sort(names)
	return &UsageError{fmt.Sprintf("no load is named %q; the loads are %s", pattern, strings.Join(names, ", "))}
}
