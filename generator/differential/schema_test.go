package differential

import (
	"fmt"
	"slices"
	"strings"
)

// kind is a family of types whose values can meet in a comparison or a union.
type kind struct {
	types, names, values []string
	// sortable is unset for types with no equality; exact, where equal values can differ in text.
	sortable, exact bool
}

var (
	integer = &kind{
		[]string{"int", "int", "bigint", "smallint", "src.amount"}, []string{"k", "sign", "xid", "unit"},
		[]string{"1", "2", "3", "0", "4", "5"}, true, true,
	}
	text = &kind{
		[]string{"text", "varchar(9)", "text"}, []string{"image", `"Na me"`},
		[]string{"'a'", "'b'", "''", "'A'", `'it''s \'`}, true, true,
	}
	numeric = &kind{
		[]string{"numeric"}, []string{"found", "value"},
		[]string{"1.0", "1.00", "1", "2.5", "-2.500", "3", "0.0", "2", "'NaN'", "'Infinity'", "'-Infinity'"}, true, false,
	}
	boolean = &kind{[]string{"boolean"}, []string{"wanted"}, []string{"true", "false"}, true, true}
	array   = &kind{[]string{"int[]"}, []string{"copies"}, []string{"'{1}'", "'{}'", "'{1,2}'", "'{2,2,NULL}'"}, true, true}
	opaque  = &kind{[]string{"json"}, []string{"version"}, []string{`'{"a":1}'`, `'{"a": 1}'`, "'null'", "'[]'"}, false, false}

	kinds = []*kind{
		text, numeric, text, numeric, boolean, array, opaque,
		{[]string{"src.mood"}, []string{"state"}, []string{"'sad'", "'fine'", "'glad'"}, true, true},
		{[]string{"src.pair"}, []string{"total"}, []string{"'(1,a)'", "'(,)'", "'(1,)'"}, true, true},
		{[]string{"date"}, []string{`"order"`}, []string{"'2020-01-01'", "'infinity'", "'0044-03-15 BC'"}, true, true},
		{[]string{"point"}, []string{"copy"}, []string{"'(0,0)'", "'(1,0.1)'"}, false, false},
		{[]string{"float8"}, []string{"part"}, []string{"0.1", "'0'", "'-0'", "'NaN'"}, true, false},
		{[]string{"interval"}, []string{"old"}, []string{"'1 day'", "'24 hours'", "'1 mon'"}, true, false},
	}
)

func (k *kind) literal(d *dice) string {
	if value := choose(d, k.values...); k == integer || k == boolean {
		return value
	} else {
		return "CAST(" + value + " AS " + k.types[0] + ")"
	}
}

const types = `CREATE SCHEMA src;
CREATE TYPE src.mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE src.pair AS (n int, t text);
CREATE DOMAIN src.amount AS int CHECK (VALUE >= 0)`

type table struct {
	name    string
	columns []column
	// key is empty unless no two rows are equal in it, NULLs included.
	key     []string
	notNull []string
	// parts are the tables that take writes: this one, and any child.
	parts []string
}

// randomSchema returns tables, and the statements that create them.
func randomSchema(d *dice) (tables []*table, ddl []string) {
	ddl = []string{types}
	for _, name := range []string{"src.a", "src.b", "c", `src."D d"`} {
		t := &table{name: name, parts: []string{name}, columns: []column{{name: "id", kind: integer}}}
		for _, name := range some(d, 2, integer.names) {
			t.columns = append(t.columns, column{name: name, kind: integer})
		}
		for _, k := range some(d, 2+d.below(3), kinds) {
			if name := choose(d, k.names...); !slices.Contains(namesOf(t.columns), name) {
				t.columns = append(t.columns, column{name: name, kind: k})
			}
		}
		tables, ddl = append(tables, t), append(ddl, t.create(d, fmt.Sprint("src.part_", len(tables))))
	}
	return tables, ddl
}

func (t *table) create(d *dice, child string) string {
	var constraint, clause, after string
	switch d.below(8) {
	case 0, 1, 2:
		t.key = []string{"id"}
	case 3:
		t.key = namesOf(t.columns[:2])
	case 4:
		constraint = ", UNIQUE (id)"
	case 5:
		t.key, constraint = []string{"id"}, ", UNIQUE NULLS NOT DISTINCT (id)"
	}
	if t.key != nil && constraint == "" {
		t.notNull, constraint = slices.Clone(t.key), ", PRIMARY KEY ("+commas(t.key)+")"
	}
	switch d.below(7) {
	case 5:
		clause = " PARTITION BY LIST (id)"
		after = fmt.Sprintf(";\nCREATE TABLE %[1]s PARTITION OF %[2]s FOR VALUES IN (1, 3, 5);\nCREATE TABLE %[1]s_rest PARTITION OF %[2]s DEFAULT", child, t.name)
	case 6:
		t.key, t.parts = nil, append(t.parts, child)
		after = fmt.Sprintf(";\nCREATE TABLE %s (extra int) INHERITS (%s)", child, t.name)
	}
	if d.oneIn(2) {
		after += fmt.Sprintf(";\nCREATE INDEX ON %s (%s)", t.name, t.columns[1].name)
	}
	definitions := each(t.columns, func(c column) string {
		definition := c.name + " " + choose(d, c.kind.types...)
		if d.oneIn(4) {
			t.notNull, definition = append(t.notNull, c.name), definition+" NOT NULL"
		}
		return definition
	})
	return "CREATE TABLE " + t.name + " (" + commas(definitions) + constraint + ")" + clause + after
}

func commas(list []string) string { return strings.Join(list, ", ") }
