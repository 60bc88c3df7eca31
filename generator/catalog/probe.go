package catalog

import (
	"cmp"
	_ "embed"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/generator/query"
)

//go:embed reads.sql
var readsSQL string

// Facts is what PostgreSQL knows of a SELECT.
type Facts struct {
	Columns []query.Column
	// Relations are in order of name.
	Relations []*Relation
	// Immutable lists, by signature, the user's functions on whose word we rely.
	Immutable []string
	// Unstable lists what can change the result while no table changes.
	Unstable []Instability
}

// Probe has PostgreSQL check the load's SELECT. A fault in it is a *query.Error.
func (s *Session) Probe(statement *query.Statement) (*Facts, error) {
	sql, origin := s.localize(statement)
	facts := &Facts{}
	var view uint32
	err := s.attempt(func() (err error) {
		if err = s.exec("DROP VIEW IF EXISTS pg_temp.penstock_probe"); err != nil {
			return err
		}
		view, facts.Columns, err = s.createView("penstock_probe", sql)
		return err
	})
	if refusal := new(pgconn.PgError); errors.As(err, &refusal) && isFaultOfText(refusal) {
		offset := 0
		if refusal.Position > 0 {
			offset = origin(query.ByteOffset(sql, int(refusal.Position)))
		}
		return nil, &query.Error{Offset: offset, Message: refusal.Message, Hint: cmp.Or(refusal.Hint, refusal.Detail)}
	}
	if err != nil {
		return nil, err
	}

	type read struct {
		OID    uint32
		Direct bool
		Used   []string
		Tree   string
	}
	rows, _ := s.tx.Query(s.ctx, readsSQL, view)
	reads, err := pgx.CollectRows(rows, pgx.RowToStructByPos[read])
	if err != nil {
		return nil, err
	}
	var trees strings.Builder
	for _, read := range reads {
		trees.WriteString(read.Tree)
		if read.OID == view {
			continue
		}
		relation, err := s.relation(read.OID)
		if err != nil {
			return nil, err
		}
		relation.Direct, relation.Used = read.Direct, read.Used
		facts.Relations = append(facts.Relations, relation)
	}
	slices.SortFunc(facts.Relations, func(a, b *Relation) int { return strings.Compare(a.Name.String(), b.Name.String()) })
	if err := s.findFunctions(facts, trees.String()); err != nil {
		return nil, err
	}
	return facts, s.findClockLiterals(facts, statement, view)
}

// isFaultOfText tells an error in the SELECT from one of the connection or the role.
func isFaultOfText(refusal *pgconn.PgError) bool {
	return refusal.Code != "42501" && slices.Contains([]string{"0A", "22", "3F", "42", "54"}, refusal.Code[:2])
}
