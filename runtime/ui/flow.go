package ui

import (
	"net/url"
	"slices"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

// dataFlow returns a node for each subject, with what it reads as its inputs.
func dataFlow(subjects []*subject, sources []monitor.Source) []*node {
	type table struct{ connection, name string }
	var nodes []*node
	tables, named := map[table]*node{}, map[string]*node{}
	for _, s := range subjects {
		n := subjectNode(s)
		if nodes, named[s.Name] = append(nodes, n), n; s.Job == nil {
			tables[table{name: s.Status.Target}] = n
		}
	}
	for i, s := range subjects {
		connection, names := s.reads()
		for _, name := range names {
			key := table{connection, name}
			if tables[key] == nil {
				tables[key] = tableNode(connection, name, sources)
			}
			nodes[i].inputs = append(nodes[i].inputs, tables[key])
		}
		if s.Load != nil {
			for _, need := range s.Load.Needs {
				nodes[i].addInput(named[need])
			}
			for _, archived := range s.Load.Archives {
				nodes[i].addInput(named[archived.Job])
			}
		}
	}
	return nodes
}

// reads names tables. Those of a migration, which may be hundreds, are counted instead.
func (s *subject) reads() (connection string, tables []string) {
	switch {
	case s.Load != nil:
		return s.Load.Connection, s.Load.Sources
	case s.Job == nil:
		for _, source := range s.Status.Sources {
			tables = append(tables, source.Source)
		}
		for _, polled := range s.Status.Polled {
			tables = append(tables, polled.Source)
		}
		return s.Status.Connection, tables
	case s.Job.Kind == manifest.Migration && len(s.Job.Tables) > 1:
		return s.Job.From, []string{count(int64(len(s.Job.Tables)), "table") + " of " + s.Name}
	}
	for _, table := range s.Job.Tables {
		tables = append(tables, table.Name)
	}
	return s.Job.From, tables
}

func subjectNode(s *subject) *node {
	n := &node{Name: s.Name, Link: s.Link, Shape: "load", Kind: s.Kind, State: s.State, Backlog: s.Backlog}
	if s.Job != nil {
		n.Shape = "job"
	}
	n.Kind += " " + n.Shape
	if alarm := s.Alarm(); alarm != nil {
		n.State = *alarm
	}
	if !s.Fresh.IsZero() {
		n.Freshness = ago(s.Fresh)
	}
	return n
}

func tableNode(connection, name string, sources []monitor.Source) *node {
	n := &node{Name: name, Shape: "table", Kind: "not captured", State: badge{Tone: neutral}}
	if connection != "" {
		n.Kind = "on " + connection
		return n
	}
	at := slices.IndexFunc(sources, func(s monitor.Source) bool { return s.Source == name && s.Method == monitor.Trigger })
	if at < 0 {
		at = slices.IndexFunc(sources, func(s monitor.Source) bool { return s.Source == name })
	}
	if at < 0 {
		return n
	}
	source := sources[at]
	if n.Kind, n.Backlog = string(source.Method)+" capture", source.Images; source.State != monitor.Active {
		n.State = badgeOf(source.State)
	}
	if source.Method == monitor.Trigger {
		n.Link = "/shadows/" + url.PathEscape(name)
	}
	return n
}

// lineage keeps of the nodes the chosen one, all that it reads, and all that reads it.
func lineage(nodes []*node, chosen *node) []*node {
	kept := map[*node]bool{chosen: true}
	for queue := []*node{chosen}; len(queue) > 0; queue = queue[1:] {
		for _, n := range nodes {
			if !kept[n] && slices.Contains(n.inputs, queue[0]) {
				kept[n], queue = true, append(queue, n)
			}
		}
	}
	readers := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !kept[n] || n == chosen })
	for _, n := range readers {
		n.inputs = slices.DeleteFunc(n.inputs, func(input *node) bool { return !kept[input] })
	}
	chosen.Chosen = true
	return append([]*node{chosen}, readers...)
}
