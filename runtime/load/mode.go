package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Engine says where a mode computes rows.
type Engine string

// The engines. Mixed and Stream both pass rows through Go; only Stream takes an
// expert routine or another database.
const (
	Script Engine = "script"
	Mixed  Engine = "mixed"
	Stream Engine = "stream"
	// None moves no rows.
	None Engine = "none"
)

// placement says how a request's work is cut, and where the parts run.
type placement string

const (
	// bySize is parallel for a large full load, and otherwise dialog or serial.
	bySize   placement = ""
	dialog   placement = "dialog"
	serial   placement = "serial"
	parallel placement = "parallel"
	// oneReader is parallel, with packages cut as rows arrive.
	oneReader placement = "parallel, one reader"
	debugging placement = "dialog, writes nothing"
	skipping  placement = "sets the pointer"
	holding   placement = "leaves the pointer"
)

type mode struct {
	name, id  string
	engine    Engine
	placement placement
}

var (
	modes = []mode{
		{"script_sync", "J", Script, dialog}, {"script", "D", Script, serial}, {"script_par", "E", Script, parallel},
		{"mix_sync", "K", Mixed, dialog}, {"mix_ser_all", "F", Mixed, serial}, {"mix_par", "H", Mixed, parallel},
		{"sync", "8", Stream, dialog}, {"serial", "0", Stream, serial}, {"par_all", "3", Stream, parallel},
		{"par_source", "S", Stream, oneReader}, {"sync_debug", "4", Stream, debugging},
		{"no_data", "9", None, skipping}, {"no_data_no_i", "I", None, holding},
	}
	// Obsolete ids run their successor, or name it.
	successors = map[string]string{"1": "3", "2": "3", "a": "3", "7": "0", "g": "h"}
	replaced   = map[string]string{
		"5": "real time, is obsolete; its successor is `penstock watch`",
		"6": "direct access, is obsolete; its successor is `materialize: view`",
	}
)

// engineOf returns the engine that a load takes by default, and why.
func engineOf(load *manifest.Load) (Engine, string) {
	switch {
	case load.Connection != "":
		return Stream, "it reads another database"
	case slices.ContainsFunc(load.Routines, func(r manifest.Routine) bool { return r.Kind == manifest.Expert }):
		return Stream, "it has an expert routine"
	case load.Routines != nil:
		return Mixed, "it has a Go routine"
	}
	return Script, "it is all SQL"
}

// refusal says why a load cannot take the mode, or returns "".
func (m mode) refusal(load *manifest.Load) string {
	needed, why := engineOf(load)
	switch {
	case m.engine == None && load.ExtractFrom == manifest.ArchiveAlone:
		return "it reads only an archive, and always runs in full"
	case m.placement == skipping && load.Strategy != manifest.Rows:
		return "its strategy is " + string(load.Strategy)
	case m.placement == oneReader && load.Group != nil:
		return "it has a semantic group"
	case load.Packaged && (m.engine == Mixed || m.engine == Stream && m.placement != debugging):
		return "it commits by package, inside the database"
	case m.engine == Script && needed != Script, m.engine == Mixed && needed == Stream:
		return why
	}
	return ""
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
func chooseMode(o Options, loads []*manifest.Load) (chosen mode, err error) {
	refuse := func(format string, args ...any) (mode, error) {
		return mode{}, &UsageError{fmt.Sprintf(format, args...)}
	}
	wanted := strings.ToLower(strings.TrimSpace(o.Mode))
	if successor, obsolete := successors[wanted]; obsolete {
		wanted = successor
	}
	switch i := slices.IndexFunc(modes, func(m mode) bool { return m.name == wanted || strings.EqualFold(m.id, wanted) }); {
	case i >= 0:
		chosen = modes[i]
	case replaced[wanted] != "":
		return refuse("mode %s, %s", wanted, replaced[wanted])
	case wanted != "":
		return refuse("mode %q is unknown; the modes are %s", o.Mode, listModes(func(mode) bool { return true }))
	}
	if o.Where != "" && chosen.placement != debugging {
		return refuse("--where is only for mode sync_debug")
	}
	if o.Full && chosen.engine == None {
		return refuse("mode %s moves no rows, so it cannot make a full load", chosen.name)
	}
	for _, load := range loads {
		if why := chosen.refusal(load); why != "" {
			return refuse("%s cannot take mode %s, because %s; it can take %s",
				load.Name, chosen.name, why, listModes(func(m mode) bool { return m.refusal(load) == "" }))
		}
	}
	return chosen, nil
}

// forLoad gives the default mode the load's engine. A view has no rows to place, whatever the mode.
func (m mode) forLoad(load *manifest.Load) mode {
	if load.TargetKind == manifest.ViewTarget {
		return modes[0]
	}
	if m.placement == bySize {
		m.engine, _ = engineOf(load)
		m.name = m.placed(dialog)
	}
	return m
}

// placed names the mode that has this one's engine and that placement.
func (m mode) placed(p placement) string {
	return modes[slices.IndexFunc(modes, func(other mode) bool { return other.engine == m.engine && other.placement == p })].name
}

// Mode describes a processing mode for one load.
type Mode struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Engine   Engine `json:"engine"`
	Schedule string `json:"schedule"`
	// Default says when the load takes it unasked; Refusal, why it cannot.
	Default string `json:"default,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// Modes lists every mode for a load, and says why its engine is the default.
func Modes(load *manifest.Load) (list []Mode, engine Engine, why string) {
	defaults := map[placement]string{
		dialog: "work that makes one package", serial: "more packages, in a delta or with one worker", parallel: "a large full load",
	}
	engine, why = engineOf(load)
	for _, m := range modes {
		described := Mode{Name: m.name, ID: m.id, Engine: m.engine, Schedule: string(m.placement), Refusal: m.refusal(load)}
		if m.engine == engine {
			described.Default = defaults[m.placement]
		}
		list = append(list, described)
	}
	return list, engine, why
}
