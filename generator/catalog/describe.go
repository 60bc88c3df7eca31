package catalog

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/query"
)

//go:embed columns.sql
var columnsSQL string

// Describe returns the columns of a SELECT, or why PostgreSQL refuses it.
func (s *Session) Describe(sql string) ([]query.Column, error) {
	if columns, known := s.described[sql]; known {
		return columns, nil
	}
	statement, fault := query.Parse(sql)
	if fault != nil {
		return nil, fault
	}
	localized, _ := s.localize(statement)
	var columns []query.Column
	err := s.attempt(func() (err error) {
		if _, columns, err = s.createView("penstock_described", localized); err != nil {
			return err
		}
		return s.exec("DROP VIEW pg_temp.penstock_described")
	})
	if err == nil {
		s.described[sql] = columns
	}
	return columns, err
}

// createView takes results whose columns share a name, which a view's cannot.
func (s *Session) createView(name, sql string) (oid uint32, columns []query.Column, err error) {
	prepared, err := s.tx.Conn().PgConn().Prepare(s.ctx, "", sql, nil)
	if err != nil {
		return 0, nil, err
	}
	var list string
	if len(prepared.Fields) > 0 {
		numbered := make([]string, len(prepared.Fields))
		for i := range numbered {
			numbered[i] = "column_" + strconv.Itoa(i+1)
		}
		list = "(" + strings.Join(numbered, ", ") + ")"
	}
	if err = s.exec(fmt.Sprintf("CREATE TEMP VIEW %s %s AS %s", name, list, sql)); err != nil {
		return 0, nil, err
	}
	if err = s.tx.QueryRow(s.ctx, "SELECT $1::text::regclass::oid", "pg_temp."+name).Scan(&oid); err != nil {
		return 0, nil, err
	}
	columns, err = s.columns(oid)
	for i := range columns {
		columns[i].Name = prepared.Fields[i].Name
	}
	return oid, columns, err
}

func (s *Session) columns(relation uint32) ([]query.Column, error) {
	rows, _ := s.tx.Query(s.ctx, columnsSQL, relation)
	return pgx.CollectRows(rows, pgx.RowToStructByName[query.Column])
}
