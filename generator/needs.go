package generator

import (
	"context"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
)

// need is a place where a load names another's target.
type need struct {
	load    *project.Load
	mention query.Mention
}

func targetOf(load *project.Load) query.Name {
	return query.Name{Schema: load.Target.Value.Schema, Table: load.Target.Value.Name}
}

// namedTargets finds the targets that a SELECT names, as the search path would
// once they all exist.
func (c *compiler) namedTargets(ctx context.Context, load *project.Load) (needs []need, err error) {
	if load.Source.Value != "" {
		return nil, nil
	}
	err = c.inSession(ctx, "", func(session *catalog.Session) error {
		for _, mention := range c.statements[load.Name].Mentions() {
			schemas := []string{mention.Name.Schema}
			if mention.Name.Schema == "" {
				schemas = c.project.SearchPath
			}
			for i, schema := range schemas {
				name := query.Name{Schema: schema, Table: mention.Name.Table}
				if at := slices.IndexFunc(c.project.Loads, func(other *project.Load) bool { return targetOf(other) == name }); at >= 0 {
					needs = append(needs, need{c.project.Loads[at], mention})
					break
				}
				if i == len(schemas)-1 {
					break
				}
				if exists, err := session.Exists(name); err != nil {
					return err
				} else if exists {
					break
				}
			}
		}
		return nil
	})
	return needs, err
}

// planNeeds reports whether all that a load needs could be planned.
func (c *compiler) planNeeds(ctx context.Context, load *project.Load, needs []need) (ready bool, err error) {
	ready = true
	for _, need := range needs {
		if start := slices.Index(c.path, need.load.Name); start >= 0 {
			cycle := strings.Join(append(slices.Clone(c.path[start:]), need.load.Name), " → ")
			c.faults = append(c.faults, load.SQL.At(need.mention.Start).Errorf("loads read each other in a cycle: %s", cycle))
			ready = false
			continue
		}
		planned, err := c.plan(ctx, need.load)
		if err != nil {
			return false, err
		}
		ready = ready && planned != nil
	}
	return ready, nil
}

// declare makes the needed targets known as they will be, whatever the database has now.
func (c *compiler) declare(session *catalog.Session, needs []need) error {
	for _, need := range needs {
		if session.Table(targetOf(need.load)) == nil {
			// A view's stand-in reads those of its own sources.
			if need.load.View.Value {
				if err := c.declare(session, c.named[need.load.Name]); err != nil {
					return err
				}
			}
			if err := session.Declare(c.plans[need.load.Name].AsSource()); err != nil {
				return err
			}
		}
		session.Alias(need.mention.Name, targetOf(need.load))
	}
	return nil
}
