package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// Migration moves Tables.
type Migration struct {
	Consumer    string
	Tables      []*MovedTable
	Timestamped bool
}

// tableChoice is a table and what the definition says of it.
type tableChoice struct {
	*shape.Table
	mode           project.TableMode
	where, protect string
}

func (b *jobPlanner) planMigration(definition *project.Migration) {
	b.Kind, b.From, b.To = manifest.Migration, definition.From.Value, definition.To.Value
	b.Migration = &Migration{Consumer: b.Consumer()}
	choices := b.matchTables(definition)
	if b.faults != nil || b.failure != nil {
		return
	}
	for _, mode := range definition.Modes {
		if choice := b.choice(choices, mode.Table); choice != nil {
			if choice.mode.Mode != "" {
				b.refuse(mode.Table.At, "", "duplicate key: %s already has a mode", nameOf(choice.Table))
			}
			choice.mode = mode
		}
	}
	b.assignConditions(choices, definition.Where, func(c *tableChoice) *string { return &c.where })
	b.assignConditions(choices, definition.Protect, func(c *tableChoice) *string { return &c.protect })
	sizes := b.sizes(definition, choices)
	var definitions []string
	for _, choice := range choices {
		size, measured := sizes[nameOf(choice.Table).String()]
		reason := b.chooseMode(choice, !measured || size >= definition.MinSize, measured)
		table := b.planTable(choice, reason)
		b.Migration.Tables, b.Tables = append(b.Migration.Tables, table), append(b.Tables, table.JobTable)
		b.Migration.Timestamped = b.Migration.Timestamped || table.Mode == manifest.ByTimestamp
		definitions = append(definitions, table.Definition)
	}
	b.Definition = manifest.Hash(strings.Join(definitions, " "))
}

func (b *jobPlanner) matchTables(definition *project.Migration) (choices []*tableChoice) {
	for _, pattern := range definition.Tables {
		schemas := []string{pattern.Value.Schema}
		if pattern.Value.Schema == "" {
			schemas = nil
			for _, schema := range b.project.SearchPath {
				schemas = append(schemas, shape.Only(schema, "").Schema)
			}
		}
		for _, schema := range schemas {
			b.Patterns = append(b.Patterns, manifest.Pattern{Schema: schema, Table: pattern.Value.Table})
		}
	}
	tables, err := b.session.Tables(manifest.Migration, b.Patterns...)
	if !b.passes(definition.From.At, err) {
		return nil
	}
	for _, pattern := range definition.Tables {
		schema, name := regexp.MustCompile("(?s)"+pattern.Value.Schema), regexp.MustCompile("(?s)"+pattern.Value.Table)
		if !slices.ContainsFunc(tables, func(t shape.Table) bool { return schema.MatchString(t.Schema) && name.MatchString(t.Name) }) {
			b.refuse(pattern.At, "a partition moves with its parent, and a view with its whole schema", "this matches no table of %s", b.From)
		}
	}
	for i := range tables {
		if rowsOf(&tables[i]).Stored == nil {
			b.refuse(definition.Tables[0].At, "name the other tables", "%s has no stored column", nameOf(&tables[i]))
		}
		choices = append(choices, &tableChoice{Table: &tables[i]})
	}
	return choices
}

func (b *jobPlanner) choice(choices []*tableChoice, name project.Setting[project.Table]) *tableChoice {
	for _, schema := range b.schemasOf(name.Value.Schema) {
		if at := slices.IndexFunc(choices, func(c *tableChoice) bool { return c.Schema == schema && c.Name == name.Value.Name }); at >= 0 {
			return choices[at]
		}
	}
	b.refuse(name.At, "a partition takes its parent's settings", "%s is not among this migration's tables", query.Name{Schema: name.Value.Schema, Table: name.Value.Name})
	return nil
}

func (b *jobPlanner) assignConditions(choices []*tableChoice, conditions []project.TableCondition, field func(*tableChoice) *string) {
	for _, given := range conditions {
		choice := b.choice(choices, given.Table)
		if choice == nil {
			continue
		}
		if *field(choice) != "" {
			b.refuse(given.Table.At, "join the two with AND or OR", "duplicate key: %s already has a condition", nameOf(choice.Table))
		}
		condition, _, err := rowCondition(b.session, given.Condition.Value, nameOf(choice.Table).String()+" AS "+query.Ident(choice.Name),
			&query.Error{Message: "this condition cannot read a table", Hint: "a row could enter the scope unseen; use the table's own columns"})
		if b.passes(given.Condition.At, err) {
			*field(choice) = condition
		}
	}
}

// sizes measures the live source, unless the project describes it in files.
func (b *jobPlanner) sizes(definition *project.Migration, choices []*tableChoice) map[string]int64 {
	if connection := b.project.Connections[b.From]; connection.SchemaFile != nil {
		if connection.Sizes == nil && definition.MinSize > 0 {
			_, path := project.ConnectionPaths(b.From)
			b.Warnings = append(b.Warnings, "there is no "+path+", so every table counts as large; `penstock pull` writes it")
		}
		return connection.Sizes
	}
	var names []string
	for _, choice := range choices {
		names = append(names, nameOf(choice.Table).String())
	}
	sizes, err := b.session.Sizes(names)
	b.passes(definition.From.At, err)
	return sizes
}

// chooseMode settles a table's delta mode, and returns the reason.
func (b *jobPlanner) chooseMode(choice *tableChoice, large, measured bool) string {
	mode, keyless := &choice.mode, len(choice.Keys) == 0
	// The triggers of such a table also log its children's rows, and only a key tells them apart.
	untraceable := keyless && choice.Parent
	switch {
	case mode.Mode == "" && large && untraceable:
		mode.Mode = manifest.NoDelta
		return "it has children and no key"
	case mode.Mode == "" && !large:
		mode.Mode = manifest.NoDelta
		return "it is smaller than min_size"
	case mode.Mode == "":
		if mode.Mode = manifest.ByTrigger; !measured {
			return "its size is unknown"
		}
		return "it is at least min_size"
	case mode.Mode == manifest.ByTrigger && untraceable:
		b.refuse(mode.Table.At, "give it a primary key, or mode none", "%s has children and no key, so a trigger cannot follow it", nameOf(choice.Table))
	case keyless && (mode.Mode == manifest.ByScan || mode.Mode == manifest.ByTimestamp):
		b.refuse(mode.Table.At, "give it a primary key, or mode trigger", "%s has no key, which mode %s needs", nameOf(choice.Table), mode.Mode)
	case mode.Mode == manifest.ByTimestamp:
		if column := b.column(choice.Table, mode.Column); column != nil {
			if mode.Column.Value = column.Name; !strings.HasPrefix(column.Type, "timestamp") || strings.HasSuffix(column.Type, "]") {
				b.refuse(mode.Column.At, "", "column %s is of type %s, not a timestamp", column.Name, column.Type)
			}
		}
	}
	return "the job says so"
}
