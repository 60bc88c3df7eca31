package catalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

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
		columns, err = s.describe(localized)
		return err
	})
	if err == nil {
		s.described[sql] = columns
	}
	return columns, err
}

// describe also takes anonymous rows, which a subquery can have and a view cannot.
func (s *Session) describe(sql string) ([]query.Column, error) {
	fields, err := s.fields(sql)
	if err != nil {
		return nil, err
	}
	isRecord := func(f pgconn.FieldDescription) bool {
		return f.DataTypeOID == pgtype.RecordOID || f.DataTypeOID == pgtype.RecordArrayOID
	}
	if slices.ContainsFunc(fields, isRecord) {
		list := numbered(len(fields))
		for i, field := range fields {
			if isRecord(field) {
				list[i] = "NULL"
			}
		}
		sql = fmt.Sprintf("SELECT %s FROM (%s) AS described (%s)", strings.Join(list, ", "), sql, strings.Join(numbered(len(fields)), ", "))
	}
	_, columns, err := s.viewOf("penstock_described", sql, fields)
	if err != nil {
		return nil, err
	}
	for i, field := range fields {
		if isRecord(field) {
			columns[i] = query.Column{Name: field.Name, Type: "record", Opaque: true}
		}
	}
	return columns, s.exec("DROP VIEW pg_temp.penstock_described")
}

func (s *Session) fields(sql string) ([]pgconn.FieldDescription, error) {
	prepared, err := s.tx.Conn().PgConn().Prepare(s.ctx, "", sql, nil)
	if err != nil {
		return nil, err
	}
	return prepared.Fields, nil
}

func numbered(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = "column_" + strconv.Itoa(i+1)
	}
	return names
}

func (s *Session) createView(name, sql string) (oid uint32, columns []query.Column, err error) {
	fields, err := s.fields(sql)
	if err != nil {
		return 0, nil, err
	}
	return s.viewOf(name, sql, fields)
}

// viewOf takes results whose columns share a name, which a view's cannot.
func (s *Session) viewOf(name, sql string, fields []pgconn.FieldDescription) (oid uint32, columns []query.Column, err error) {
	var list string
	if len(fields) > 0 {
		list = "(" + strings.Join(numbered(len(fields)), ", ") + ")"
	}
	if err = s.exec(fmt.Sprintf("CREATE TEMP VIEW %s %s AS %s", name, list, sql)); err != nil {
		return 0, nil, err
	}
	if err = s.tx.QueryRow(s.ctx, "SELECT $1::text::regclass::oid", "pg_temp."+name).Scan(&oid); err != nil {
		return 0, nil, err
	}
	columns, err = s.columns(oid)
	for i := range columns {
		columns[i].Name = fields[i].Name
	}
	return oid, columns, err
}

func (s *Session) columns(relation uint32) ([]query.Column, error) {
	rows, _ := s.tx.Query(s.ctx, columnsSQL, relation)
	return pgx.CollectRows(rows, pgx.RowToStructByName[query.Column])
}
