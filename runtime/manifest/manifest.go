// Package manifest describes a gen/ folder. It is the one contract between the
// generator, which writes it, and the runtime, which reads it.
package manifest

// Files at the top of gen/.
const (
	FileName    = "manifest.json"
	InstallFile = "penstock.sql"
)

// Format rises whenever a runtime could misread an older or newer gen/.
const Format = 1

// Manifest is the content of gen/manifest.json.
type Manifest struct {
	Format int `json:"format"`
	// Workers is the project's default; 0 leaves the choice to the runtime.
	Workers int `json:"workers,omitempty"`
	// MaxBacklog is in bytes; 0 leaves the choice to the runtime.
	MaxBacklog int64 `json:"max_backlog,omitempty"`
	// Functions identifies the SQL functions that InstallFile creates.
	Functions string `json:"functions"`
	// Loads lists each load after those that it reads.
	Loads []Load `json:"loads"`
	Jobs  []Job  `json:"jobs,omitempty"`
	// Readers holds the roles that may read the targets, by environment.
	Readers map[string][]string `json:"readers,omitempty"`
	// Inputs holds the Hash of each definition, by slash path from the project.
	Inputs map[string]string `json:"inputs"`
	// Files holds the Hash of each generated file, by slash path from gen/.
	Files map[string]string `json:"files"`
}

// Load is one compiled SELECT.
type Load struct {
	Name string `json:"name"`
	// Target is qualified, and quoted where SQL needs it, as are Sources.
	Target   string   `json:"target"`
	Key      []string `json:"key"`
	Strategy Strategy `json:"strategy"`
	Reason   string   `json:"reason"`
	Sources  []string `json:"sources"`
	// TargetKind is empty for a plain table.
	TargetKind TargetKind `json:"target_kind,omitempty"`
	// Needs names the loads whose targets this one reads.
	Needs []string `json:"needs"`
	// PackageSize is nil where the runtime chooses; 0 means one package.
	PackageSize *int64 `json:"package_size,omitempty"`
	// Schedule is a cron expression, with its time zone.
	Schedule string `json:"schedule,omitempty"`
	// Packaged is set by commit: package.
	Packaged bool `json:"packaged,omitempty"`
	// Connection names the database that the SELECT runs on; empty means the main one.
	Connection string `json:"connection,omitempty"`
	// Group holds the columns of the semantic group.
	Group []string `json:"semantic_group,omitempty"`
	// Routines run in order. The first gets rows of the columns in Selected.
	Routines []Routine `json:"routines,omitempty"`
	Selected []string  `json:"selected,omitempty"`
	// Fixed holds the columns by which a delta finds a row, which no routine may change.
	Fixed []string `json:"fixed,omitempty"`
	// Rejected is the table that takes the rows that a routine rejects.
	Rejected string `json:"rejected,omitempty"`
	// ArchivedBy names the jobs that archive a table that it reads.
	ArchivedBy []string `json:"archived_by,omitempty"`
	// ExtractFrom is empty until it is chosen. Archives are read by steps archive_1, archive_2 and so on.
	ExtractFrom Extraction `json:"extract_from,omitempty"`
	Archives    []Archived `json:"archives,omitempty"`
	Footprint   Footprint  `json:"footprint,omitzero"`
	// Definition changes when the load must be deployed again, and only then.
	Definition string `json:"definition"`
}

// TargetKind says what a target is, if not a plain table.
type TargetKind string

// The kinds of target, as penstock.target_kind names them.
const (
	ViewTarget        TargetKind = "view"
	PartitionedTarget TargetKind = "partitioned table"
	// HistoryTarget also has valid_from and valid_to. Its current rows are those whose valid_to is NULL.
	HistoryTarget TargetKind = "history"
)

// Routine is a step in Go.
type Routine struct {
	Kind RoutineKind `json:"kind"`
	// Function is its name in package routines.
	Function string `json:"function"`
	// Columns are those of the rows that it passes on.
	Columns []string `json:"columns"`
}

// RoutineKind says what a routine may do.
type RoutineKind string

// The kinds of routine.
const (
	// Start sees whole groups first, and may drop rows.
	Start RoutineKind = "start"
	// End sets columns, and may drop rows.
	End RoutineKind = "end"
	// Expert turns a group into any number of rows.
	Expert RoutineKind = "expert"
	// Send takes the packages of an outbound job.
	Send RoutineKind = "outbound"
)

// Strategy is how a load's delta finds its work.
type Strategy string

// The strategies, cheapest first.
const (
	Rows    Strategy = "rows"
	Sums    Strategy = "sums"
	Groups  Strategy = "groups"
	Compare Strategy = "compare"
	// Direct is that of a view, which has no work.
	Direct Strategy = "direct"
)

// Script is one of the files in a load's folder.
type Script string

// The scripts that every load has.
const (
	Deploy Script = "deploy.sql"
	Full   Script = "full.sql"
	Delta  Script = "delta.sql"
	Verify Script = "verify.sql"
	Debug  Script = "debug.sql"
)

// Path returns the slash path of the load's script from gen/.
func (l *Load) Path(script Script) string { return l.Name + "/" + string(script) }

// Grants names the script that a load has for each environment with grants.
func Grants(environment string) Script { return Script("grants." + environment + ".sql") }
