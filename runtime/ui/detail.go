package ui

import (
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/runtime/archive"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/migrate"
)

// detail is the page of one load or job.
type detail struct {
	*subject
	Lineage  *graph
	Phases   []phase
	Archives []archive.Summary
	Scripts  []string
	Log      *requestLog
}

type phase struct {
	Name            migrate.Phase
	Passed, Current bool
}

func (v *visit) detail() (*detail, error) {
	name := v.asked.PathValue("name")
	v.Title, v.Section = name, "overview"
	subjects, nodes, err := v.flow()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(subjects, func(s *subject) bool { return s.Name == name })
	if at < 0 {
		return nil, notFound(fmt.Sprintf("No load or job is named %q.", name))
	}
	d := &detail{subject: subjects[at], Lineage: layOut(lineage(nodes, nodes[at])), Scripts: v.scripts(name + "/")}
	if d.Migration != nil {
		d.Phases = phases(d.Migration.Phase)
	}
	if d.Job != nil && d.Job.Kind == manifest.Archive {
		if d.Archives, err = archive.Status(v.ctx, v.Pool, v.project); err != nil {
			return nil, err
		}
		d.Archives = slices.DeleteFunc(d.Archives, func(a archive.Summary) bool { return a.Job != name })
	}
	d.Log, err = v.requestLog(d.loggedOn, name)
	return d, err
}

func phases(current migrate.Phase) (shown []phase) {
	order := []migrate.Phase{migrate.NotStarted, migrate.Copying, migrate.Following, migrate.Switched, migrate.Done}
	for i, name := range order {
		shown = append(shown, phase{Name: name, Passed: i < slices.Index(order, current), Current: name == current})
	}
	return shown
}

func (v *visit) archives() ([]archive.Summary, error) {
	v.Title, v.Section = "Archives", "archives"
	return archive.Status(v.ctx, v.Pool, v.project)
}
