package catalog

import (
	"cmp"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/generator/query"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// Tables describes the tables that a job's patterns match.
func (s *Session) Tables(kind manifest.JobKind, patterns ...manifest.Pattern) ([]shape.Table, error) {
	return shape.Tables(s.ctx, s.tx.Conn(), kind, patterns)
}

// Sizes measures tables, by their names in SQL.
func (s *Session) Sizes(tables []string) (map[string]int64, error) {
	return shape.RowBytes(s.ctx, s.tx.Conn(), tables)
}

// Accepts has PostgreSQL analyse a statement without running it. A fault in it is a *query.Error.
func (s *Session) Accepts(sql string) error {
	err := s.attempt(func() error {
		_, err := s.fields(sql)
		return err
	})
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && isFaultOfText(refusal) {
		return &query.Error{Message: refusal.Message, Hint: cmp.Or(refusal.Hint, refusal.Detail)}
	}
	return err
}
