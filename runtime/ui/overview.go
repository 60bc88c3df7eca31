package ui

import (
	"maps"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/monitor"
)

type overview struct {
	Tallies  []tally
	Graph    *graph
	Subjects []*subject
}

// tally counts the boxes that are in one state.
type tally struct {
	badge
	Count int
}

func (v *visit) overview() (*overview, error) {
	v.Title, v.Section = "Loads and jobs", "overview"
	subjects, nodes, err := v.flow()
	if err != nil {
		return nil, err
	}
	return &overview{Tallies: tallies(nodes), Graph: layOut(nodes), Subjects: subjects}, nil
}

// flow returns each subject, and at the same index its node.
func (v *visit) flow() ([]*subject, []*node, error) {
	subjects, err := v.subjects()
	if err != nil {
		return nil, nil, err
	}
	sources, err := monitor.Sources(v.ctx, v.Pool)
	return subjects, dataFlow(subjects, sources), err
}

func tallies(nodes []*node) (all []tally) {
	counts := map[badge]int{}
	for _, n := range nodes {
		counts[n.State]++
	}
	for _, state := range slices.SortedFunc(maps.Keys(counts), func(a, b badge) int { return strings.Compare(a.Text, b.Text) }) {
		all = append(all, tally{state, counts[state]})
	}
	return all
}
