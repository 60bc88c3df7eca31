package plan

import (
	"errors"
	"slices"

	"github.com/penstock-sql/penstock/generator/derive"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/generator/query"
)

// Judgement sends the rows that were rejected, or that fail a check, to the error stack.
type Judgement struct {
	// Rows is the table to judge; Errors and Rejected are the load's.
	Rows, Errors, Rejected query.Name
	Checks                 []Check
	// Fixed names the columns by which Stale finds the errors that the request replaces.
	Fixed []string
	Stale [][]string
	// InGroup pairs a row with an error of its semantic group.
	InGroup []string
	Hold    bool
	Max     int64
}

// Check is a condition on a row of the target.
type Check struct{ Name, Condition string }

var errorColumns = []query.Column{
	{Name: "penstock_reason", Type: "text"}, {Name: "penstock_row", Type: "jsonb"}, {Name: "penstock_request", Type: "bigint"},
}

func (b *planner) resolveChecks() error {
	if len(b.definition.Checks) == 0 {
		return nil
	}
	rows := &query.Table{Name: b.workTable("checked"), Columns: b.Table.Columns}
	if err := b.session.Declare(rows); err != nil {
		return err
	}
	for _, check := range b.definition.Checks {
		condition, err := b.condition(check, rows.Name)
		if fault := new(query.Error); errors.As(err, &fault) {
			b.faults = append(b.faults, check.Condition.At.Errorf("check %s: %s", check.Name, fault.Message).WithHint(fault.Hint))
		} else if err != nil {
			return err
		}
		b.checks = append(b.checks, Check{check.Name, condition})
	}
	return nil
}

func (b *planner) condition(check project.Check, rows query.Name) (string, error) {
	condition, facts, err := rowCondition(b.session, check.Condition.Value, rows.String()+" AS checked",
		&query.Error{Message: "a check cannot read a table", Hint: "join it in the SELECT, so that its changes are captured"})
	if err != nil {
		return "", err
	}
	if b.Connection == "" {
		b.checkFunctions = append(b.checkFunctions, facts.Immutable...)
	}
	return condition, nil
}

// planErrors lays out the error stack of a load that has checks or a routine.
func (b *planner) planErrors() {
	if len(b.checks)+len(b.routines) == 0 {
		return
	}
	var fixed []query.Column
	for _, column := range b.Table.Columns {
		if slices.Contains(b.Fixed, column.Name) {
			fixed = append(fixed, column)
		}
	}
	b.Errors = &Table{Name: b.workTable("errors"), Columns: slices.Concat(fixed, errorColumns), Published: true, FillFactor: 100}
	b.WorkTables = append(b.WorkTables, *b.Errors)
	judgement := Judgement{Errors: b.Errors.Name, Checks: b.checks, Fixed: namesOf(fixed), Hold: b.definition.Hold, Max: b.definition.MaxErrors}
	if len(b.routines) > 0 {
		b.Rejects = &Table{Name: b.workTable("rejected"), Columns: append(slices.Clone(b.facts.Columns), errorColumns[0]), Unlogged: true}
		b.WorkTables = append(b.WorkTables, *b.Rejects)
		judgement.Rejected, b.Rejected = b.Rejects.Name, b.Rejects.Name.String()
	}
	for _, column := range fixed {
		if slices.Contains(b.Group, column.Name) {
			judgement.InGroup = append(judgement.InGroup, derive.Equal("error", "held", column))
		}
	}
	of := func(rows query.Name, stale [][]string) *Judgement {
		own := judgement
		own.Rows, own.Stale = rows, stale
		return &own
	}
	b.FullJudgement, b.DeltaJudgement = of(b.Fresh.Name, b.FullMerge.Stale), of(b.Stage.Name, b.DeltaMerge.Stale)
	b.TrialJudgement = of(temporary("wanted"), nil)
	b.TrialJudgement.Errors = temporary("errors")
	if b.Rejects != nil {
		b.TrialJudgement.Rejected = temporary("rejected")
	}
}

// planTrial lays out the tables in which debug.sql computes the load.
func (b *planner) planTrial() {
	b.TrialTables = []Table{{Name: temporary("wanted"), Columns: b.Table.Columns}}
	for _, a := range b.Archived {
		b.TrialTables = append(b.TrialTables, Table{Name: a.Trial, Columns: a.Stage.Columns, Indexes: a.Stage.Indexes})
	}
	if b.Errors != nil {
		b.TrialTables = append(b.TrialTables, Table{Name: temporary("errors"), Columns: b.Errors.Columns})
	}
	if b.Rejects != nil {
		b.TrialTables = append(b.TrialTables,
			Table{Name: temporary("rejected"), Columns: b.Rejects.Columns}, Table{Name: temporary("selected"), Columns: b.facts.Columns})
	}
}

func temporary(name string) query.Name { return query.Name{Schema: "pg_temp", Table: name} }
