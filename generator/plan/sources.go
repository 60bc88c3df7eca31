package plan

import (
	"regexp"
	"slices"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/templates"
)

// shadowsOwn matches the names that an image lengthens, to keep clear of its own sign.
var shadowsOwn = regexp.MustCompile(`^sign_*$`)

func (b *planner) planSources() {
	// Triggers that log no column still tell a compare load when to stay idle.
	gated := !b.IsView() && b.Delta == nil && b.poll == nil && b.untraceable() == nil
	for _, relation := range b.facts.Relations {
		name := relation.Name.String()
		isTable := relation.Kind == catalog.Plain || relation.Kind == catalog.Partitioned || relation.Kind == catalog.Unlogged
		if relation.Kind != catalog.View {
			b.Sources = append(b.Sources, name)
		} else {
			b.Views = append(b.Views, name)
		}
		// Locking a view locks its tables, with its owner's rights.
		if relation.Direct || isTable && b.Delta != nil {
			if b.Readable = append(b.Readable, name); isTable || relation.Kind == catalog.View {
				b.Locks = append(b.Locks, name)
			}
		}
		if relation.Tree && (gated || b.Delta != nil) {
			b.Trees = append(b.Trees, name)
		}
		if isTable && gated {
			b.capture(relation.Table, nil)
		}
	}
	if b.Delta == nil {
		return
	}
	for _, changes := range b.Delta.Changes {
		netting := Netting{Changes: changes, Load: b.Name, Archived: changes.Source.Parts != nil, Names: namesOf(changes.Columns)}
		netting.Shadow = b.capture(changes.Source, netting.Names)
		netting.ShadowColumns = imageFields(netting.Names)
		b.Nettings = append(b.Nettings, netting)
	}
}

func (b *planner) capture(table *query.Table, columns []string) (shadow string) {
	shadow = shadowOf(table.Name)
	b.Captures = append(b.Captures, Capture{b.Name, table.Name.String(), shadow, columns, table.Tree})
	return shadow
}

func shadowOf(source query.Name) string {
	return templates.ObjectName(source.Schema, source.Table, "shadow")
}

// imageFields returns the fields of an image that hold these columns.
func imageFields(columns []string) []string {
	fields := slices.Clone(columns)
	for i, name := range columns {
		if shadowsOwn.MatchString(name) {
			fields[i] += "_"
		}
	}
	return fields
}
