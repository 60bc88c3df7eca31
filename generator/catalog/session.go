// Package catalog asks PostgreSQL for types, keys and volatility. All of it
// happens in one transaction that is rolled back, so nothing is left behind.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/query"
)

// Session answers for one load. Tables that do not exist yet, other loads'
// targets and the load's work tables, have temporary stand-ins.
type Session struct {
	// ctx is kept because the query package calls back without one.
	ctx      context.Context
	tx       pgx.Tx
	standIns map[query.Name]query.Name
	declared map[query.Name]*query.Table
	// relations holds what the load's SELECT reads, by each name that finds it.
	relations map[query.Name]*Relation
	functions map[string]query.Function
	described map[string][]query.Column
}

// Begin starts a session under a project's search path and time zone.
func Begin(ctx context.Context, conn *pgx.Conn, searchPath []string, timeZone string) (*Session, error) {
	tx, err := conn.Begin(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{
		ctx: ctx, tx: tx, standIns: map[query.Name]query.Name{}, declared: map[query.Name]*query.Table{},
		relations: map[query.Name]*Relation{}, functions: map[string]query.Function{}, described: map[string][]query.Column{},
	}
	_, err = tx.Exec(ctx, `SELECT set_config('search_path', $1, true), set_config('TimeZone', $2, true),
		set_config('DateStyle', 'ISO, MDY', true), set_config('IntervalStyle', 'postgres', true),
		set_config('extra_float_digits', '3', true), set_config('standard_conforming_strings', 'on', true),
		set_config('quote_all_identifiers', 'off', true), set_config('jit', 'off', true),
		set_config('plan_cache_mode', 'force_generic_plan', true)`,
		query.Idents(append(slices.Clip(searchPath), "pg_temp")), timeZone)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close undoes all that the session did.
func (s *Session) Close() error { return s.tx.Rollback(s.ctx) }

// attempt runs work so that its failure does not end the session.
func (s *Session) attempt(work func() error) error {
	return pgx.BeginFunc(s.ctx, s.tx, func(pgx.Tx) error { return work() })
}

// exec takes exactly one statement, whatever the text holds.
func (s *Session) exec(sql string) error {
	return s.tx.Conn().PgConn().ExecParams(s.ctx, sql, nil, nil, nil, nil).Read().Err
}

// Declare makes a table known that the database may not have yet.
func (s *Session) Declare(table *query.Table) error {
	// The same name keeps references such as sales.id working.
	standIn := query.Name{Schema: "pg_temp", Table: table.Name.Table}
	if _, taken := s.declared[standIn]; taken || table.Name.Schema == "penstock" {
		standIn.Table = "penstock_stand_in_" + strconv.Itoa(len(s.declared))
	}
	s.standIns[table.Name], s.declared[standIn] = standIn, table
	if table.View != "" {
		return s.declareView(standIn, table.View)
	}
	definitions := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		definitions[i] = column.Definition()
	}
	return s.attempt(func() error {
		return s.exec(fmt.Sprintf("CREATE TABLE %s (%s)", standIn, strings.Join(definitions, ", ")))
	})
}

func (s *Session) declareView(standIn query.Name, text string) error {
	statement, fault := query.Parse(text)
	if fault != nil {
		return fault
	}
	sql, _ := s.localize(statement)
	return s.attempt(func() error { return s.exec(fmt.Sprintf("CREATE VIEW %s AS %s", standIn, sql)) })
}

// Alias makes an unqualified name mean a declared table.
func (s *Session) Alias(name, declared query.Name) { s.standIns[name] = s.standIns[declared] }

// Exists reports whether the database has a relation of that name.
func (s *Session) Exists(name query.Name) (exists bool, err error) {
	err = s.attempt(func() error {
		return s.tx.QueryRow(s.ctx, "SELECT to_regclass($1) IS NOT NULL", name.String()).Scan(&exists)
	})
	return exists, err
}

// Holds reports whether a condition on constants is true.
func (s *Session) Holds(condition string) (holds bool) {
	err := s.attempt(func() error {
		return s.tx.QueryRow(s.ctx, "SELECT ("+condition+") IS TRUE", pgx.QueryExecModeExec).Scan(&holds)
	})
	return err == nil && holds
}

// localize points a statement at the stand-ins. origin maps an offset in the
// result to one in the statement.
func (s *Session) localize(statement *query.Statement) (sql string, origin func(int) int) {
	type shift struct{ at, by int }
	var (
		out    strings.Builder
		shifts []shift
		done   int
	)
	text := statement.Probe()
	for _, mention := range statement.Mentions() {
		if standIn, found := s.standIns[mention.Name]; found {
			out.WriteString(text[done:mention.Start] + standIn.String())
			done = mention.End
			shifts = append(shifts, shift{out.Len(), done - out.Len()})
		}
	}
	return out.String() + text[done:], func(offset int) int {
		for _, shift := range slices.Backward(shifts) {
			if offset >= shift.at {
				return offset + shift.by
			}
		}
		return offset
	}
}
