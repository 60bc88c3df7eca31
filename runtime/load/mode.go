package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// placement says how a request's work is cut, and where the parts run.
type placement int

const (
	// bySize is parallel for a large full load, and otherwise whole or serial.
	bySize placement = iota
	whole
	serial
	parallel
	// skipping moves the pointer and no rows; holding moves neither.
	skipping
	holding
)

type mode struct {
	name, id  string
	placement placement
}

var (
	modes = []mode{
		{"script_sync", "J", whole}, {"script", "D", serial}, {"script_par", "E", parallel},
		{"no_data", "9", skipping}, {"no_data_no_i", "I", holding},
	}
	unbuiltModes = strings.Fields("mix_sync k mix_ser_all f mix_par h sync 8 serial 0 par_all 3 par_source s sync_debug 4 1 2 a 7 g 5 6")
)

func (m mode) suits(load *manifest.Load) bool {
	return m.placement != skipping || load.Strategy == manifest.Rows
}

func listModes(suits func(mode) bool) string {
	var names []string
	for _, m := range modes {
		if suits(m) {
			names = append(names, m.name+" ("+m.id+")")
		}
	}
	return strings.Join(names, ", ")
}

// chooseMode finds the mode that the options name, and checks that each load can take it.
func chooseMode(o Options, loads []*manifest.Load) (mode, error) {
	wanted := strings.ToLower(strings.TrimSpace(o.Mode))
	if wanted == "" {
		return mode{}, nil
	}
	i := slices.IndexFunc(modes, func(m mode) bool { return m.name == wanted || strings.EqualFold(m.id, wanted) })
	if i < 0 {
		fault := "is unknown"
		if slices.Contains(unbuiltModes, wanted) {
			fault = "is not built yet"
		}
		return mode{}, &UsageError{fmt.Sprintf("mode %q %s; the modes are %s", o.Mode, fault, listModes(func(mode) bool { return true }))}
	}
	if o.Full && modes[i].placement >= skipping {
		return mode{}, &UsageError{fmt.Sprintf("mode %s moves no rows, so it cannot make a full load", modes[i].name)}
	}
	for _, load := range loads {
		if !modes[i].suits(load) {
			return mode{}, &UsageError{fmt.Sprintf("%s has strategy %s and cannot take mode %s; it can take %s",
				load.Name, load.Strategy, modes[i].name, listModes(func(m mode) bool { return m.suits(load) }))}
		}
	}
	return modes[i], nil
}

func nameOf(p placement) string {
	return modes[slices.IndexFunc(modes, func(m mode) bool { return m.placement == max(p, whole) })].name
}
