package plan

import "slices"

// Side is what a load with a connection deploys in that database. Its fields hide those of the Load.
type Side struct {
	*Load
	// Target only has to name a table there.
	Target, Polled string
	HoldsTarget    bool
	Readable       []string
	WorkTables     []Table
	Assumptions    []Assumption
}

// divide leaves in the Load what belongs in the main database. Both have the units.
func (b *planner) divide() {
	b.HoldsTarget = true
	if b.Connection == "" {
		return
	}
	b.Source = &Side{Load: b.Load, Target: b.Lock.String(), Polled: b.Polled, Readable: b.Readable, Assumptions: b.Assumptions}
	b.Polled, b.Readable, b.Assumptions = "[]", nil, nil
	if b.Delta != nil {
		units := slices.IndexFunc(b.WorkTables, func(t Table) bool { return t.Name == b.Delta.Units.Name })
		b.Source.WorkTables, b.WorkTables = b.WorkTables[:units+1], b.WorkTables[units:]
	}
}
