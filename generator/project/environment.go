package project

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Environment is a main database that --env can choose.
type Environment struct {
	// address may hold a password, so it is never printed.
	address string
	// Readers are the roles that get SELECT on every target.
	Readers []string
}

func (r *reader) environments(v *value) map[string]*Environment {
	environments := map[string]*Environment{}
	r.named(v, "an environment's name", func(name Setting[string], v *value) {
		if !connectionName.MatchString(name.Value) {
			r.refuse(name.At, "an environment's name is made of lower-case letters, digits and _")
			return
		}
		environment, faults := &Environment{}, len(r.faults)
		r.applyMapping(v, settings{
			"database": func(v *value) { environment.address, _ = r.text(v, `a URL, or "${VARIABLE}" in quotes`) },
			"grants": func(v *value) {
				r.applyMapping(v, settings{"select": func(v *value) { environment.Readers = r.roles(v) }})
			},
		})
		if environment.address != "" {
			environments[name.Value] = environment
		} else if len(r.faults) == faults {
			r.refuse(name.At, "environment %s needs a database", name.Value).WithHint(`add database: "${VARIABLE}"`)
		}
	})
	return environments
}

func (r *reader) roles(v *value) (roles []string) {
	for _, item := range r.items(v) {
		if parts := r.sqlName(item, "a role's name", 1); parts != nil && !slices.Contains(roles, parts[0]) {
			roles = append(roles, parts[0])
		}
	}
	return roles
}

// Readers returns the roles of each environment that has grants.
func (p *Project) Readers() map[string][]string {
	readers := map[string][]string{}
	for name, environment := range p.Environments {
		if environment.Readers != nil {
			readers[name] = environment.Readers
		}
	}
	return readers
}

// EnvironmentAddress returns the URL of an environment of the project in dir.
func EnvironmentAddress(dir, name string) (string, error) {
	project, faults := Read(dir)
	if environment := project.Environments[name]; environment != nil {
		return manifest.Expand(environment.address)
	} else if faults != nil {
		return "", faults.Err()
	}
	hint := diag.DidYouMean(name, slices.Sorted(maps.Keys(project.Environments)))
	return "", errors.New("penstock.yaml has no such environment; " + cmp.Or(hint, "add it under environments"))
}
