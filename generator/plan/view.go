package plan

import (
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// IsView reports whether the load has materialize: view.
func (l *Load) IsView() bool { return l.TargetKind == manifest.ViewTarget }

// planView plans a load that stores nothing, and so captures nothing.
func (b *planner) planView() (_ *Load, err error) {
	for _, unstable := range b.facts.Unstable {
		if unstable.Literal {
			b.faults = append(b.faults, b.definition.View.At.Errorf("a view would keep the value that %s has when it is deployed", unstable.What).
				WithHint("write now() or current_date in the SELECT"))
			return nil, b.faults
		}
	}
	b.TargetKind, b.Strategy, b.Reason = manifest.ViewTarget, manifest.Direct, "it is a view, which its readers compute"
	b.Key, b.Lock, b.Fresh.Name = []string{}, b.workTable("lock"), b.workTable("fresh")
	b.planSources()
	b.planTrial()
	b.assume()
	b.Definition, err = b.hash()
	b.divide()
	return b.Load, err
}
