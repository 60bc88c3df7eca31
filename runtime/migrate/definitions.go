package migrate

import (
	"context"
	_ "embed"
	"maps"
	"slices"

	"github.com/penstock-sql/penstock/runtime/dump"
	"github.com/penstock-sql/penstock/runtime/session"
)

//go:embed definitions.sql
var definitionsSQL string

// definition is a result of definitions.sql. Text is empty where it cannot be compared.
type definition struct{ Text, Table, Make, Validate string }

// definitions reads those of some objects. Views are compared only within one major version.
func definitions(ctx context.Context, s *session.Session, objects []dump.Object, major int) (found map[string]definition, err error) {
	err = s.Decode(ctx, &found, definitionsSQL, append([]dump.Object{}, objects...), major)
	return found, err
}

// compareDefinitions returns the steps that add the defaults and checks that the
// target's own tables lack, and names what it defines in another way.
func (source *sourceSchema) compareDefinitions(ctx context.Context, s *session.Session, target inventory) (steps []step, differing []string, err error) {
	theirs, err := definitions(ctx, s, target.Objects, source.Major)
	tables := slices.Collect(maps.Values(target.Tables))
	for _, name := range slices.Sorted(maps.Keys(source.definitions)) {
		wanted := source.definitions[name]
		switch found, exists := theirs[name]; {
		case exists && found.Text != "" && found.Text != wanted.Text:
			differing = append(differing, name)
		case !exists && wanted.Make != "" && slices.Contains(tables, wanted.Table):
			if steps = append(steps, step{Stage: switching, Object: name, Statements: []string{wanted.Make}}); wanted.Validate != "" {
				steps = append(steps, step{Stage: validating, Object: name, Statements: []string{wanted.Validate}})
			}
		}
	}
	return steps, differing, err
}
