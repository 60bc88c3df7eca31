package ui

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mattn/go-runewidth"
)

// The graph's measures, in pixels. pages/charts.html draws a box of this size.
const (
	boxWidth, boxHeight = 212, 64
	columnGap, rowGap   = 64, 14
	laneHeight          = 2
	longestLabel        = 23
)

// node is a box, or with no Shape a lane that carries an edge past a column.
type node struct {
	Name, Link, Shape, Kind string
	State                   badge
	Freshness               string
	Backlog                 int64
	X, Y                    int
	// Chosen marks the node that the page is about.
	Chosen bool

	inputs, readers []*node
	column          int
	// lane is the node's continuation in the next column, which its long edges share.
	lane *node
}

type graph struct {
	Width, Height int
	Boxes         []*node
	// Edges and Lanes are SVG paths. An edge ends at a box.
	Edges, Lanes []string
}

// Label is the name, cut to fit the box.
func (n *node) Label() string { return runewidth.Truncate(n.Name, longestLabel, "…") }

func (n *node) addInput(input *node) {
	if input != nil && !slices.Contains(n.inputs, input) {
		n.inputs = append(n.inputs, input)
	}
}

func (n *node) height() int {
	if n.Shape == "" {
		return laneHeight
	}
	return boxHeight
}

func (n *node) middle() int { return n.Y + n.height()/2 }

// layOut puts each node to the right of its inputs. No edge passes behind a box.
// The tallest column has no room to spare, so the others are levelled with it.
func layOut(nodes []*node) *graph {
	columns, tallest := withLanes(inColumns(nodes)), 0
	for x, column := range columns {
		for _, n := range column {
			for _, input := range n.inputs {
				input.readers = append(input.readers, n)
			}
		}
		if stack(column, inputsOf); len(column) > len(columns[tallest]) {
			tallest = x
		}
	}
	for x := tallest - 1; x >= 0; x-- {
		stack(columns[x], readersOf)
	}
	g, all, top := &graph{}, slices.Concat(columns...), math.MaxInt
	for _, n := range all {
		top = min(top, n.Y)
	}
	for _, n := range all {
		n.X, n.Y = n.column*(boxWidth+columnGap), n.Y-top
		g.draw(n)
	}
	return g
}

func inputsOf(n *node) []*node  { return n.inputs }
func readersOf(n *node) []*node { return n.readers }

// stack sets each node as level with its neighbours as there is room.
func stack(column []*node, neighbours func(*node) []*node) {
	for _, n := range column {
		sum := 0
		for _, neighbour := range neighbours(n) {
			sum += neighbour.middle()
		}
		if count := len(neighbours(n)); count > 0 {
			n.Y = sum/count - n.height()/2
		}
	}
	slices.SortStableFunc(column, func(a, b *node) int { return cmp.Compare(a.middle(), b.middle()) })
	spread(column)
}

// spread moves nodes that overlap apart, keeping their order and their mean height.
func spread(column []*node) {
	// A run is nodes that touch. Its shift is from where they would be if all were packed from 0.
	type run struct{ shifts, count int }
	var runs []run
	packed := 0
	for _, n := range column {
		last := run{shifts: n.Y - packed, count: 1}
		for ; len(runs) > 0; runs = runs[:len(runs)-1] {
			above := runs[len(runs)-1]
			if above.shifts/above.count <= last.shifts/last.count {
				break
			}
			last = run{above.shifts + last.shifts, above.count + last.count}
		}
		runs, n.Y = append(runs, last), packed
		packed += n.height() + rowGap
	}
	for _, r := range runs {
		for _, n := range column[:r.count] {
			n.Y += r.shifts / r.count
		}
		column = column[r.count:]
	}
}

func (g *graph) draw(n *node) {
	g.Width, g.Height = max(g.Width, n.X+boxWidth), max(g.Height, n.Y+n.height())
	if n.Shape != "" {
		g.Boxes = append(g.Boxes, n)
	}
	for _, input := range n.inputs {
		bend := n.X - columnGap/2
		curve := fmt.Sprintf("M%d %d C%d %[2]d %[3]d %[4]d %[5]d %[4]d", input.X+boxWidth, input.middle(), bend, n.middle(), n.X-8)
		if n.Shape == "" {
			g.Lanes = append(g.Lanes, fmt.Sprintf("%s H%d", curve, n.X+boxWidth))
		} else {
			g.Edges = append(g.Edges, fmt.Sprintf("%s H%d", curve, n.X))
		}
	}
}

// inColumns also finds the nodes that are only inputs. It drops an edge that
// closes a cycle, which a load that is deployed but not in gen/ can make.
func inColumns(nodes []*node) (columns [][]*node) {
	placed := map[*node]bool{} // false while its inputs are being placed
	var place func(*node)
	place = func(n *node) {
		if _, seen := placed[n]; seen {
			return
		}
		placed[n] = false
		n.inputs = slices.DeleteFunc(n.inputs, func(input *node) bool {
			place(input)
			return !placed[input]
		})
		for _, input := range n.inputs {
			n.column = max(n.column, input.column+1)
		}
		if placed[n] = true; n.column == len(columns) {
			columns = append(columns, nil)
		}
		columns[n.column] = append(columns[n.column], n)
	}
	for _, n := range nodes {
		place(n)
	}
	return columns
}

// withLanes makes every edge join neighbouring columns.
func withLanes(columns [][]*node) [][]*node {
	for _, n := range slices.Concat(columns...) {
		for i, input := range n.inputs {
			for ; input.column+1 < n.column; input = input.lane {
				if input.lane == nil {
					input.lane = &node{inputs: []*node{input}, column: input.column + 1}
					columns[input.column+1] = append(columns[input.column+1], input.lane)
				}
			}
			n.inputs[i] = input
		}
	}
	return columns
}
