package differential

import (
	"math/rand/v2"
	"slices"
)

// dice makes choices and records them. Choice 0 is always the simplest, so that
// a shorter tape of smaller numbers replays as a simpler case.
type dice struct {
	// random is nil in a replay, where the choices after the tape's end are 0.
	random *rand.Rand
	tape   []int
	used   int
}

func seeded(seed, stream uint64) *dice { return &dice{random: rand.New(rand.NewPCG(seed, stream))} }

func (d *dice) below(n int) int {
	if d.random != nil {
		d.tape = append(d.tape, d.random.IntN(n))
	}
	if d.used++; d.used > len(d.tape) {
		return 0
	}
	return d.tape[d.used-1] % n
}

func (d *dice) oneIn(n int) bool { return d.below(n) == n-1 }

func choose[T any](d *dice, list ...T) T { return list[d.below(len(list))] }

// some returns n of the list's elements, or all if it has fewer.
func some[T any](d *dice, n int, list []T) (chosen []T) {
	for list = slices.Clone(list); len(chosen) < n && len(list) > 0; {
		i := d.below(len(list))
		chosen = append(chosen, list[i])
		list = slices.Delete(list, i, i+1)
	}
	return chosen
}

func keep[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !wanted(element) })
}

func each[From, To any](list []From, convert func(From) To) (converted []To) {
	for _, element := range list {
		converted = append(converted, convert(element))
	}
	return converted
}
