package load

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/routine"
)

// Kind says whether a request moved everything or only what changed.
type Kind string

// The kinds of request.
const (
	Full  Kind = "full"
	Delta Kind = "delta"
)

// State is how far a request got.
type State string

// The states of a request.
const (
	// Queued: it waits for a worker.
	Queued    State = "queued"
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	// Skipped: a load that this one reads did not finish. It is not logged.
	Skipped State = "skipped"
	// Interrupted: the log says running, but the process is gone.
	Interrupted State = "interrupted"
)

// Request is one run of one load.
type Request struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	Mode string `json:"mode"`
	// Reason says why a delta became a full load.
	Reason     string    `json:"reason,omitempty"`
	State      State     `json:"state"`
	Error      string    `json:"error,omitempty"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// Inserted, Updated and Deleted count the rows written to the target.
	Inserted int64     `json:"inserted"`
	Updated  int64     `json:"updated"`
	Deleted  int64     `json:"deleted"`
	Packages []Package `json:"packages"`
	// Transactions is set in the log, under commit: package.
	Transactions *Transactions `json:"transactions,omitempty"`
	// Trial is set in mode sync_debug, whose requests are not logged.
	Trial *Trial `json:"trial,omitempty"`
}

// Transactions counts those that a request staged, by their state now, and lists some or all of them.
type Transactions struct {
	Ready     int64         `json:"ready"`
	Processed int64         `json:"processed"`
	Failed    int64         `json:"failed"`
	Listed    []Transaction `json:"listed"`
}

// Transaction is one value of a semantic group, as text.
type Transaction struct {
	Key     string `json:"key"`
	Package int    `json:"package"`
	State   string `json:"state"`
}

// Package is one part of a request's work.
type Package struct {
	Number int `json:"number"`
	Worker int `json:"worker"`
	// Rows counts the rows that the package computed.
	Rows       int64     `json:"rows"`
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at"`
}

// Progress reports on a request. Observers receive it from several goroutines.
type Progress struct {
	Load string
	// Step is the step of the script that is starting.
	Step string
	// Done of Total packages have finished; Total is 0 until it is known.
	Done, Total int
	// Notice is a message from the server, such as whom a lock is waiting for.
	Notice string
	// Finished is set in a load's last report.
	Finished *Request
}

// Options choose what Run and Deploy do. The zero value runs every load.
type Options struct {
	// Loads are names; NAME+ adds what depends on it, +NAME what it needs.
	Loads []string
	Full  bool
	// Mode is a mode's name or id; empty chooses by the size of the work.
	Mode string
	// Workers bounds the packages that run at once; 0 takes the project's setting.
	Workers int
	Observe func(Progress)
	// Timeout bounds each request, unless it is 0.
	Timeout time.Duration
	// Queued holds, by load, the request that was logged for it beforehand.
	Queued map[string]int64
	// Recruit, if set, hands offers to processes that may Assist.
	Recruit func(context.Context, []Offer) error
	// Environment names the one whose grants a deploy or a full load gives; empty means none.
	Environment string
	// Renames gives Deploy the new name of each renamed load, by its old one.
	Renames map[string]string
	// RoutineVersions identifies the code of each load's routines. Deploy rebuilds a load whose version has changed.
	RoutineVersions map[string]string
	// Unattended refuses a load whose deployed routines are others than these.
	Unattended bool
	// Where is an SQL condition on the rows that mode sync_debug looks at.
	Where string
	// Routines and Connections must have all that the chosen loads name. A load that reads an archive needs Archives.
	Archives    ArchiveReader
	Routines    routine.Steps
	Connections map[string]*pgxpool.Pool
}
