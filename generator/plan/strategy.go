package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/templates"
)

var uncapturable = map[catalog.Kind]string{
	catalog.Materialized: "a materialized view, which cannot carry a trigger",
	catalog.Foreign:      "a foreign table, which changes behind a trigger's back",
	catalog.Unlogged:     "unlogged, so a crash can empty it without a trace",
	"S":                  "a sequence, which cannot carry a trigger",
}

// chooseStrategy takes the cheapest strategy that is exact, and checks the user's assertion.
func (b *planner) chooseStrategy() {
	model, obstacle := b.statement.Analyze(b.session)
	if err := b.readArchives(model, obstacle); err != nil {
		b.faults = append(b.faults, b.definition.ExtractFrom.At.Errorf("this SELECT cannot read an archive: %v", err).
			WithHint("read the archive in a plainer load, and that load's target in this one"))
		return
	}
	b.Strategy, b.Split = manifest.Compare, derive.Split{SQL: b.Select}
	if obstacle == nil {
		b.deriver = derive.New(b.toDerive(model, nil))
		b.Warnings = append(b.Warnings, b.deriver.Warnings()...)
	}
	polled := b.polledTables()
	if cause := b.untraceable(); cause != nil {
		obstacle = cause
	} else if len(polled) > 0 && b.Archived != nil {
		obstacle = fmt.Errorf("%s has no triggers, and a load that reads an archive needs them", polled[0].Name)
	} else if len(polled) > 1 {
		obstacle = fmt.Errorf("%s and %s have no triggers, and only a driving table can do without", polled[0].Name, polled[1].Name)
	}
	if obstacle == nil && b.Connection != "" && b.poll != nil && b.poll.Method == string(project.Scan) {
		obstacle = errors.New("a scan finds deleted rows by the target's keys, which are in another database")
	}
	asserted := b.definition.Strategy
	if asserted.Value == manifest.Compare {
		obstacle = errors.New("its settings ask for that")
	}
	if obstacle == nil {
		obstacle = b.deriveDelta(model, polled)
	}
	if obstacle != nil {
		b.Reason = obstacle.Error()
	}
	if b.ExtractFrom == manifest.ArchiveAlone && b.deriver != nil && b.group == nil && len(b.facts.Unstable) == 0 {
		if split := b.deriver.Split(); split.Driver != nil {
			b.Split = split
		}
	}
	b.settleKey()
	if asserted.Value != "" && asserted.Value != b.Strategy {
		b.faults = append(b.faults, asserted.At.Errorf("the strategy is %s, not %s: %s", b.Strategy, asserted.Value, b.Reason))
	}
}

func (b *planner) toDerive(model *query.Model, polled *query.Table) derive.Load {
	load := derive.Load{
		Model: model, Columns: b.findable(), Target: b.Table.Name, Group: b.group, Transaction: b.transaction, Filtered: b.checks != nil || b.definition.History != nil, Polled: polled,
		WorkTable: b.workTable, Prober: b.session,
	}
	switch {
	case b.routines != nil:
		load.NotSums = "a routine needs its rows"
	case b.Connection != "":
		load.NotSums = "its totals would be in another database"
	case b.group != nil:
		load.NotSums = "it has a semantic group"
	}
	if !b.isExpert() && !slices.ContainsFunc(b.key, func(out int) bool { return out >= len(load.Columns) || !load.Columns[out].Comparable }) {
		load.Key = b.key
	}
	return load
}

// untraceable says why the result can change with no write to a table that has triggers.
func (b *planner) untraceable() error {
	if b.ExtractFrom == manifest.ArchiveAlone {
		return errors.New("it reads only archived rows, so it always runs in full")
	}
	if len(b.facts.Unstable) > 0 {
		unstable := b.facts.Unstable[0]
		if unstable.UserFunction {
			return fmt.Errorf("%s is not marked IMMUTABLE, so it may read tables or the clock; if it does not, mark it", unstable.What)
		}
		return fmt.Errorf("%s can change while no table does", unstable.What)
	}
	for _, relation := range b.facts.Relations {
		if cause, found := uncapturable[relation.Kind]; found {
			return fmt.Errorf("%s is %s", relation.Name, cause)
		}
	}
	return nil
}

func (b *planner) deriveDelta(model *query.Model, polled []*query.Table) error {
	deriver := derive.New(b.toDerive(model, append(polled, nil)[0]))
	var unrendered error
	delta, err := deriver.Delta(func(key, outputs []string) []string {
		var sql string
		b.poll.Key, b.poll.Outputs = key, outputs
		if b.definition.Hold && b.Connection == "" && len(b.checks)+len(b.routines) > 0 {
			b.poll.Errors = b.workTable("errors").String()
		}
		sql, unrendered = templates.Render("poll."+b.poll.Method, b.poll)
		return []string{sql}
	})
	if err = errors.Join(err, unrendered); err != nil {
		return err
	}
	if b.poll != nil {
		encoded, err := json.Marshal([]*Poll{b.poll})
		if err != nil {
			return err
		}
		b.Polled, b.Timestamped = string(encoded), b.poll.Column != ""
	}
	b.deriver, b.Delta, b.Sums, b.Strategy, b.Reason = deriver, delta, delta.Sums, delta.Strategy, delta.Reason
	if b.Sums != nil {
		b.Split = b.Sums.Full
	} else if split := deriver.Split(); split.Driver != nil && b.group == nil {
		b.Split = split
	}
	// Where rows pass through Go, one reader cuts them between groups instead.
	if b.group != nil && b.routines == nil && b.Connection == "" && b.PackageSize != nil && *b.PackageSize > 0 {
		b.FullByUnits, b.Split.SQL = true, delta.Recompute
	}
	return nil
}

// settleKey infers a key unless one is declared, and notes which outputs are never NULL.
func (b *planner) settleKey() {
	if b.deriver != nil && !b.DeclaredKey && !b.isExpert() {
		// A SELECT whose key cannot be proven is merged without one.
		b.key, _ = b.deriver.InferKey()
	}
	b.Key = namesAt(b.Table.Columns, b.key)
	for out, column := range b.facts.Columns {
		inKey := !b.DeclaredKey && slices.Contains(b.key, out)
		if inKey || slices.Contains(b.group, out) || b.Delta != nil && slices.Contains(b.Delta.Unit, out) {
			b.Fixed = append(b.Fixed, column.Name)
		}
		if inKey || slices.Contains(b.key, out) && b.routines == nil {
			b.Table.Columns[out].NotNull = b.deriver != nil && b.deriver.NotNull(out)
		}
	}
}

// polledTables returns the sources that may not have triggers.
func (b *planner) polledTables() (polled []*query.Table) {
	for _, capture := range b.definition.Capture {
		table := b.capturedTable(capture.Table)
		if table == nil || capture.Method == project.Trigger {
			continue
		}
		b.poll = &Poll{Source: table.Name.String(), Method: string(capture.Method), Load: b.Name, Table: table.Name, Target: b.Table.Name, Versioned: b.definition.History != nil}
		polled = append(polled, table)
		if capture.Method != project.Timestamp {
			continue
		}
		if index := b.findColumn(table.Columns, capture.Column, table.Name.String()); index >= 0 {
			column := table.Columns[index]
			if b.poll.Column = column.Name; !strings.HasPrefix(column.Type, "timestamp") {
				b.faults = append(b.faults, capture.Column.At.Errorf("column %s is a %s, not a timestamp", column.Name, column.Type))
			}
		}
	}
	return polled
}

func (b *planner) capturedTable(setting project.Setting[project.Table]) *query.Table {
	name, tables := query.Name{Schema: setting.Value.Schema, Table: setting.Value.Name}, b.baseTables()
	table := b.session.Table(name)
	switch {
	case name.Table != "":
	case len(tables) == 1:
		return tables[0].Table
	case b.deriver != nil && b.deriver.Driver() != nil:
		return b.deriver.Driver()
	default:
		b.faults = append(b.faults, setting.At.Errorf("no one table drives this load").WithHint("name the table: capture: {schema.table: scan}"))
		return nil
	}
	if !slices.ContainsFunc(tables, func(r *catalog.Relation) bool { return r.Table == table }) {
		b.faults = append(b.faults, setting.At.Errorf("this load reads no table %s", name))
		return nil
	}
	return table
}

// baseTables lists what the load reads, with views seen through.
func (b *planner) baseTables() []*catalog.Relation {
	return slices.DeleteFunc(slices.Clone(b.facts.Relations), func(r *catalog.Relation) bool { return r.Kind == catalog.View })
}
