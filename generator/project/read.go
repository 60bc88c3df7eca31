package project

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Read reads the project in dir. It reports every fault that it can find, and
// still returns the loads that could be read, so that the faults in their SQL
// can join the same report. The Project is never nil.
func Read(dir string) (*Project, diag.List) {
	var r reader
	project := &Project{
		Dir:        dir,
		Schema:     "mart",
		TimeZone:   Setting[string]{"UTC", diag.Start("penstock.yaml")},
		SearchPath: []string{"public"},
		Reading:    defaultReading,
		Inputs:     map[string]string{},
	}
	definitions := r.find(dir)
	var queries []definition
	var jobs []func()
	// Both maps are keyed by lower-case stem; a file that is not text is nil.
	sql, settings := map[string]*diag.File{}, map[string]*diag.File{}
	for _, found := range r.withoutRivals(definitions) {
		file := r.open(found)
		if file != nil {
			project.Inputs[file.Path] = manifest.Hash(file.Text)
			if !r.isText(file) {
				file = nil
			}
		}
		switch found.role {
		case projectSettings:
			faults := len(r.faults)
			r.apply(file, r.projectSettings(project))
			hideAddresses(file, r.faults[faults:])
		case sourceSchema:
			project.SchemaFile = file
		case otherSchema, tableSizes:
			defer r.addConnectionFile(project, found, file)
		case loadQuery:
			queries = append(queries, found)
			sql[strings.ToLower(found.stem())] = file
		case loadSettings:
			settings[strings.ToLower(found.stem())] = file
		case job:
			jobs = append(jobs, func() { r.addJob(project, found, file) })
		}
	}
	for _, query := range queries {
		stem := strings.ToLower(query.stem())
		r.addLoad(project, query, sql[stem], settings[stem])
	}
	for _, add := range jobs {
		add()
	}
	r.refuseOrphans(definitions)
	if len(queries)+len(jobs) == 0 && len(r.faults) == 0 {
		r.refuse(diag.Start("loads"), "the project has no loads").
			WithHint("put a SELECT in loads/NAME.sql, or start with `penstock init`")
	}
	slices.SortFunc(project.Loads, func(a, b *Load) int { return cmp.Compare(a.Name, b.Name) })
	return project, r.faults
}

// withoutRivals keeps the first of the files that claim the same thing. Letter
// case is ignored, because gen/ must check out on systems that ignore it.
func (r *reader) withoutRivals(definitions []definition) []definition {
	type claim struct {
		role role
		name string
	}
	first := map[claim]string{}
	var kept []definition
	for _, found := range definitions {
		name := strings.ToLower(found.stem())
		if found.role == loadQuery || found.role == job {
			name = path.Base(name)
		}
		rival, taken := first[claim{found.role, name}]
		switch {
		case !taken:
			first[claim{found.role, name}] = found.path
			kept = append(kept, found)
		case found.role == loadQuery:
			r.refuse(diag.Start(found.path), "this load has the same name as %s", rival).
				WithHint("rename one; neither folder nor letter case tells loads apart")
		default:
			r.refuse(diag.Start(found.path), "this file has the same purpose as %s", rival).WithHint("keep one of them")
		}
	}
	return kept
}

// addLoad checks the settings even of a load that cannot be added.
func (r *reader) addLoad(project *Project, query definition, sql, settings *diag.File) {
	load := &Load{Name: path.Base(query.stem()), SQL: sql, MaxErrors: defaultMaxErrors}
	start := diag.Start(query.path)
	load.Target = Setting[Table]{Table{project.Schema, load.Name}, start}
	load.Strategy.At = start
	known := r.loadSettings(load)
	known["schedule"] = func(v *value) { load.Schedule = r.schedule(project, v) }
	r.apply(settings, known)
	if !r.isLoadName(load.Name, start) || !r.checkSource(project, load.Source) || sql == nil {
		return
	}
	for _, other := range project.Loads {
		if other.Target.Value == load.Target.Value {
			// Point at a target that was written out, rather than at a default.
			blamed, rival := load, other
			if load.Target.At == start {
				blamed, rival = other, load
			}
			r.refuse(blamed.Target.At, "load %s has the same target as load %s", blamed.Name, rival.Name)
			return
		}
	}
	project.Loads = append(project.Loads, load)
}

// refuseOrphans reports settings that would otherwise apply to nothing.
func (r *reader) refuseOrphans(definitions []definition) {
	var names []string
	queries := map[string]definition{}
	stems := map[string]bool{}
	for _, found := range definitions {
		if found.role == loadQuery {
			name := path.Base(found.stem())
			names, queries[name] = append(names, name), found
			stems[strings.ToLower(found.stem())] = true
		}
	}
	for _, found := range definitions {
		if found.role != loadSettings || stems[strings.ToLower(found.stem())] {
			continue
		}
		fault := r.refuse(diag.Start(found.path), "these settings have no load: there is no %s.sql", found.stem())
		if nearest := diag.Nearest(path.Base(found.stem()), names); nearest != "" {
			fault.Hint = "did you mean " + queries[nearest].stem() + ".yaml?"
		}
	}
}
