package ui

import (
	"math/rand/v2"
	"testing"
)

// The random edges make cycles too.
func TestBoxesNeverOverlapAndEdgesSkipNoColumn(t *testing.T) {
	for seed := range uint64(50) {
		random, nodes := rand.New(rand.NewPCG(seed, 0)), make([]*node, 50)
		for i := range nodes {
			nodes[i] = &node{Shape: "load"}
		}
		for range 70 {
			nodes[random.IntN(len(nodes))].addInput(nodes[random.IntN(len(nodes))])
		}
		g := layOut(nodes)
		if len(g.Boxes) != len(nodes) {
			t.Fatalf("seed %d: %d boxes", seed, len(g.Boxes))
		}
		for i, a := range g.Boxes {
			for _, b := range g.Boxes[:i] {
				if a.X == b.X && max(a.Y-b.Y, b.Y-a.Y) < boxHeight {
					t.Fatalf("seed %d: %+v overlaps %+v", seed, a, b)
				}
			}
			for _, input := range a.inputs {
				if input.X+boxWidth+columnGap != a.X {
					t.Fatalf("seed %d: %+v is not beside its input %+v", seed, a, input)
				}
			}
		}
	}
}
