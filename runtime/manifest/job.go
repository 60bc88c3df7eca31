package manifest

import (
	"slices"
	"time"
)

// JobKind says what a job does.
type JobKind string

// The kinds of job.
const (
	Migration JobKind = "migration"
	Rewrite   JobKind = "rewrite"
	Outbound  JobKind = "outbound"
	Archive   JobKind = "archive"
)

// Job is one compiled job.
type Job struct {
	Name string  `json:"name"`
	Kind JobKind `json:"kind"`
	// Schedule is as in Load.
	Schedule string `json:"schedule,omitempty"`
	// From and To name connections; empty means the main database.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Patterns chose the Tables. No other table may match them.
	Patterns []Pattern  `json:"patterns,omitempty"`
	Tables   []JobTable `json:"tables,omitempty"`
	// Method, Converts and Fresh are a rewrite's. Fresh is the table that may take the place of its own.
	Fresh    string `json:"fresh,omitempty"`
	Method   Method `json:"method,omitempty"`
	Converts bool   `json:"converts,omitempty"`
	// Source is how an outbound job follows its table, and Sink where the entries go.
	Source    *Load      `json:"source,omitempty"`
	Sink      *Sink      `json:"sink,omitempty"`
	Archiving *Archiving `json:"archive,omitempty"`
	// Definition changes when what the job does to rows does.
	Definition string `json:"definition"`
}

// Path returns the slash path of the job's own script from gen/.
func (j *Job) Path() string { return j.Name + "/" + string(j.Kind) + ".sql" }

// Consumer returns the job's name among the loads of its source, none of which has a slash.
func (j *Job) Consumer() string { return "jobs/" + j.Name }

// Pattern holds regular expressions for a table's schema and name.
type Pattern struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

// AnyName is the expression that * stands for.
const AnyName = "^.*$"

// JobTable is a table as a job's SQL takes it to be.
type JobTable struct {
	// Name is qualified, and quoted where SQL needs it.
	Name   string `json:"name"`
	Schema string `json:"schema"`
	Table  string `json:"table"`
	// Columns holds each column's name and type.
	Columns []string `json:"columns"`
	Key     []string `json:"key,omitempty"`
	// The rest is a migration's. Script is a slash path from gen/.
	Mode    DeltaMode `json:"mode,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Script  string    `json:"script,omitempty"`
	Where   string    `json:"where,omitempty"`
	Protect string    `json:"protect,omitempty"`
	// Definition changes when the table must be copied again.
	Definition string `json:"definition,omitempty"`
}

// DeltaMode is how a migration finds a table's changes.
type DeltaMode string

// The delta modes.
const (
	ByTrigger   DeltaMode = "trigger"
	ByScan      DeltaMode = "scan"
	ByTimestamp DeltaMode = "timestamp"
	// NoDelta moves the table in the downtime.
	NoDelta DeltaMode = "none"
)

// Method is how a rewrite changes its table.
type Method string

// The methods.
const (
	Auto       Method = "auto"
	DropInsert Method = "drop_insert"
	// Plain is DELETE or UPDATE.
	Plain Method = "plain"
)

// Sink has one of Files, URL and Function.
type Sink struct {
	// Files is a folder, from the project's. It, URL and Headers may hold a ${VARIABLE}.
	Files   string            `json:"files,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Timeout bounds one try of a package, which gets Retries more.
	Timeout time.Duration `json:"timeout,omitempty"`
	Retries int           `json:"retries,omitempty"`
	Format  Encoding      `json:"format,omitempty"`
	// Function is a routine, which gets rows of the Columns.
	Function string   `json:"function,omitempty"`
	Columns  []string `json:"columns,omitempty"`
}

// Encoding is the format of a package, and its file's extension.
type Encoding string

// The encodings.
const (
	JSONLines Encoding = "jsonl"
	CSV       Encoding = "csv"
)

// Consumers lists all that is deployed as a load, each after what it reads.
func (m *Manifest) Consumers() []Load {
	consumers := slices.Clone(m.Loads)
	for _, job := range m.Jobs {
		if job.Source != nil {
			consumers = append(consumers, *job.Source)
		}
	}
	return consumers
}
