package shape

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/session"
)

var (
	//go:embed foreign_keys.sql
	foreignKeysSQL string
	//go:embed hooks.sql
	hooksSQL string
	//go:embed indexes.sql
	indexesSQL string
)

// Detour takes something out of the way of a job's writes, and puts it back as it
// was. Its SQL holds under the search path that it was asked for under.
type Detour struct {
	Object string
	// Exclusive is set where Lift keeps readers out.
	Exclusive bool
	Lift      string
	Restore   []string
	// Events holds the writes that a hook acts on.
	Events Event
}

// Event is a kind of write, as a bit of pg_trigger.tgtype.
type Event int

// The events that an archive causes.
const (
	Insert Event = 4
	Delete Event = 8
)

// Hooks lists the triggers, rules and row security that would act on writes to a
// table. Penstock's own capture is among them only if asked for.
func Hooks(ctx context.Context, s *session.Session, table string, withCapture bool) (hooks []Detour, err error) {
	err = s.Decode(ctx, &hooks, hooksSQL, table, withCapture)
	return hooks, err
}

// ForcesRowSecurity reports whether this is the hook that hides rows from a table's owner.
func (d Detour) ForcesRowSecurity() bool { return strings.HasPrefix(d.Object, "forced row security") }

// Index is the detour of an index. Its Restore begins with the statement that builds it.
type Index struct {
	Detour
	// Constraint is the oid of the key that it serves, which the next statement adds, or 0.
	Constraint uint32
}

// Indexes lists those of the tables' indexes that can be dropped and built again
// without loss, once no foreign key refers to the tables.
func Indexes(ctx context.Context, s *session.Session, tables ...string) (indexes []Index, err error) {
	err = s.Decode(ctx, &indexes, indexesSQL, tables)
	return indexes, err
}

// Statements returns those that lift the detours, and those that restore them, last first.
func Statements(detours []Detour) (lifts, restores []string) {
	for _, detour := range detours {
		lifts, restores = append(lifts, detour.Lift), slices.Concat(detour.Restore, restores)
	}
	return lifts, restores
}

// Around does work with the detours lifted, in the session's transaction.
func Around(ctx context.Context, s *session.Session, detours []Detour, work func() error) error {
	lifts, restores := Statements(detours)
	if err := s.Exec(ctx, lifts...); err != nil {
		return err
	}
	if err := work(); err != nil || restores == nil {
		return err
	}
	// A table with checks outstanding cannot be altered.
	return s.Exec(ctx, append([]string{"SET CONSTRAINTS ALL IMMEDIATE"}, restores...)...)
}

// ForeignKey is a foreign key, with the statements that handle it.
type ForeignKey struct {
	OID                       uint32
	Object, Table, References string
	// Columns lists those of Table, and Referenced those of References, as SQL.
	Columns, Referenced string
	// Outgoing and Incoming are as seen from the tables that were asked about.
	Outgoing, Incoming bool
	// Acts is set unless it is NO ACTION; Partitioned, where Table is.
	Acts, Valid, Partitioned bool
	// Grant is what the role lacks to alter Table, if anything.
	Grant                        string
	Drop, Add, Validate, Comment string
}

// ForeignKeys lists the foreign keys from and to those of the tables that exist.
func ForeignKeys(ctx context.Context, s *session.Session, tables ...string) (keys []ForeignKey, err error) {
	err = s.Decode(ctx, &keys, foreignKeysSQL, tables)
	return keys, err
}
