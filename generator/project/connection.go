package project

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

var (
	// A connection's name is also part of a file's name and of a variable's.
	connectionName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`)
	connectionFile = regexp.MustCompile(`^(?:schema\.([a-z0-9_]+)\.sql|sizes\.([a-z0-9_]+)\.json)$`)
	secret         = regexp.MustCompile(`(?i)://.*@|password`)
)

// Connection is a database besides the main one.
type Connection struct {
	// address may hold a password, so it is never printed.
	address string
	// SchemaFile is nil without schema.NAME.sql.
	SchemaFile *diag.File
	// Sizes holds the bytes of each table, by its name in SQL. It is nil without sizes.NAME.json.
	Sizes map[string]int64
}

// ConnectionPaths returns the files in which pull describes a connection.
func ConnectionPaths(name string) (schema, sizes string) {
	return "schema." + name + ".sql", "sizes." + name + ".json"
}

// Address returns the connection's URL with each ${VARIABLE} filled in.
func (c *Connection) Address() (string, error) { return manifest.Expand(c.address) }

func (r *reader) connections(v *value) map[string]*Connection {
	connections := map[string]*Connection{}
	r.named(v, "a connection's name", func(name Setting[string], v *value) {
		if !connectionName.MatchString(name.Value) {
			r.refuse(name.At, "a connection's name is made of lower-case letters, digits and _")
		} else if address, ok := r.text(v, `a URL, or "${VARIABLE}" in quotes`); ok {
			connections[name.Value] = &Connection{address: address}
		}
	})
	return connections
}

// hideAddresses keeps faults from quoting a file that may hold a password. A
// mistake can put part of one anywhere: in a line, or in what is taken for a name.
func hideAddresses(file *diag.File, faults diag.List) {
	if file == nil || !secret.MatchString(file.Text) {
		return
	}
	for _, fault := range faults {
		if secret.MatchString(fault.Position.Source) {
			fault.Message, fault.Hint = "this line cannot be read", `put a URL in quotes; in a job, one with a secret must be written as "${VARIABLE}"`
		}
		fault.Position.Source = ""
	}
}

func (r *reader) addConnectionFile(project *Project, found definition, file *diag.File) {
	match := connectionFile.FindStringSubmatch(strings.ToLower(found.path))
	switch connection := project.Connections[match[1]+match[2]]; {
	case connection == nil || file == nil:
	case found.role == otherSchema:
		connection.SchemaFile = file
	case json.Unmarshal([]byte(file.Text), &connection.Sizes) != nil:
		r.refuse(diag.Start(file.Path), "expected a JSON object of each table's bytes").WithHint("run `penstock pull`")
	}
}

func (r *reader) checkSource(project *Project, source Setting[string]) bool {
	known := source.Value == "" || project.Connections[source.Value] != nil
	if !known {
		hint := diag.DidYouMean(source.Value, slices.Sorted(maps.Keys(project.Connections)))
		if hint == "" {
			hint = "add it to penstock.yaml, under connections"
		}
		r.refuse(source.At, "no connection is named %s", source.Value).WithHint(hint)
	}
	return known
}

// Addresses returns a function that gives the URL of a connection of the project in dir.
func Addresses(dir string) func(name string) (string, error) {
	return func(name string) (string, error) {
		project, _ := Read(dir)
		if connection := project.Connections[name]; connection != nil {
			return connection.Address()
		}
		return "", fmt.Errorf("penstock.yaml has no connection named %s", name)
	}
}

// ReadConnections names the connections that loads and jobs read, each with whether a migration does.
func (p *Project) ReadConnections() map[string]bool {
	read := map[string]bool{}
	for _, load := range p.Loads {
		if load.Source.Value != "" {
			read[load.Source.Value] = false
		}
	}
	for _, job := range p.Jobs {
		if job.Migration != nil {
			read[job.Migration.From.Value] = true
		}
	}
	return read
}
