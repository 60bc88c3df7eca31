package project

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Below this size a table moves in a fraction of a second.
const defaultMinSize = 10 << 20

// Migration moves tables from one database to another.
type Migration struct {
	// From and To name connections; To is empty for the main database.
	From, To Setting[string]
	// Tables' schemas are empty where the search path decides.
	Tables         []Setting[manifest.Pattern]
	MinSize        int64
	Modes          []TableMode
	Where, Protect []TableCondition
}

// TableMode is a delta mode that is set by hand.
type TableMode struct {
	Table Setting[Table]
	Mode  manifest.DeltaMode
	// Column is set for a timestamp.
	Column Setting[string]
}

// TableCondition is a condition on one table's rows.
type TableCondition struct {
	Table     Setting[Table]
	Condition Setting[string]
}

func (r *reader) migration(project *Project, content *value, start diag.Position) *Migration {
	job, faults := &Migration{MinSize: defaultMinSize}, len(r.faults)
	connection := func(v *value) Setting[string] {
		name := r.sql(v, "a connection's name")
		r.checkSource(project, name)
		return name
	}
	r.applyMapping(content, settings{
		"kind":   readApart,
		"from":   func(v *value) { job.From = connection(v) },
		"to":     func(v *value) { job.To = connection(v) },
		"tables": func(v *value) { job.Tables = r.patterns(v) },
		"delta": func(v *value) {
			r.applyMapping(v, settings{
				"min_size": func(v *value) { job.MinSize = r.size(v) },
				"tables": func(v *value) {
					r.byTable(v, func(table Setting[Table], v *value) { job.Modes = append(job.Modes, r.deltaMode(table, v)) })
				},
			})
		},
		"where":   func(v *value) { job.Where = r.conditions(v) },
		"protect": func(v *value) { job.Protect = r.conditions(v) },
	})
	switch {
	case len(r.faults) > faults:
	case job.From.Value == "":
		r.refuse(start, "a migration needs the setting from").WithHint("name one of the connections in penstock.yaml")
	case job.From.Value == job.To.Value:
		r.refuse(job.To.At, "from and to name the same connection")
	case job.Tables == nil:
		r.refuse(start, "a migration needs the setting tables").WithHint(`for a whole schema, write tables: ["public.*"]`)
	}
	return job
}

func (r *reader) byTable(v *value, read func(Setting[Table], *value)) {
	r.named(v, "a table's name", func(name Setting[string], v *value) {
		if table, ok := r.table(&value{shape: scalar, text: name.Value, at: name.At}); ok {
			read(Setting[Table]{table, name.At}, v)
		}
	})
}

func (r *reader) conditions(v *value) (conditions []TableCondition) {
	r.byTable(v, func(table Setting[Table], v *value) {
		conditions = append(conditions, TableCondition{table, r.sql(v, aCondition)})
	})
	return conditions
}

func (r *reader) deltaMode(table Setting[Table], v *value) TableMode {
	if len(v.entries) == 1 && isTimestamp(v.entries[0].key) {
		return TableMode{table, manifest.ByTimestamp, r.sql(v.entries[0].value, "the name of a timestamp column")}
	}
	mode := manifest.DeltaMode(strings.ToLower(v.text))
	if !slices.Contains([]manifest.DeltaMode{manifest.ByTrigger, manifest.ByScan, manifest.NoDelta}, mode) {
		r.refuse(v.at, "expected trigger, scan, {timestamp: COLUMN} or none")
	}
	return TableMode{Table: table, Mode: mode}
}

var sizeText = regexp.MustCompile(`^(\d{1,15}(?:\.\d+)?) *(?:([kmgt])i?)?b?$`)

// size reads a number of bytes as PostgreSQL does, in multiples of 1024.
func (r *reader) size(v *value) int64 {
	match := sizeText.FindStringSubmatch(strings.ToLower(v.text))
	if match == nil {
		r.refuse(v.at, "expected a size, such as 100MB")
		return 0
	}
	number, _ := strconv.ParseFloat(match[1], 64) // the pattern has checked it
	if match[2] != "" {
		number *= math.Pow(1024, float64(1+strings.Index("kmgt", match[2])))
	}
	return int64(min(number, 1<<60))
}

var patternPart = regexp.MustCompile(`^\s*(?:"((?:[^"\x00]|"")+)"|((?:[\w$*]|[^\x00-\x7F])+))\s*(\.|$)`)

// patterns reads names in which * stands for any text, outside quotes.
func (r *reader) patterns(v *value) (patterns []Setting[manifest.Pattern]) {
	for _, item := range r.items(v) {
		parts := r.nameParts(item, "a table's name, in which * may stand for any text", 2, patternPart, func(quoted, bare string) string {
			return "^" + regexp.QuoteMeta(quoted) + strings.ReplaceAll(regexp.QuoteMeta(bare), `\*`, ".*") + "$"
		})
		switch len(parts) {
		case 1:
			patterns = append(patterns, Setting[manifest.Pattern]{manifest.Pattern{Table: parts[0]}, item.at})
		case 2:
			patterns = append(patterns, Setting[manifest.Pattern]{manifest.Pattern{Schema: parts[0], Table: parts[1]}, item.at})
		}
	}
	return patterns
}
