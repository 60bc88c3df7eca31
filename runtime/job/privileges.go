package job

import (
	"context"
	_ "embed"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

//go:embed privileges.sql
var privilegesSQL string

// Lacks names each GRANT that the role needs to work on those of the tables that exist.
func Lacks(ctx context.Context, s *session.Session, tables []manifest.JobTable) (findings Findings, err error) {
	err = s.Decode(ctx, &findings, privilegesSQL, tables)
	return findings, err
}

// Fits returns Findings unless the role may change a job's tables, and they are those
// that it was generated for: rows that are copied would lose a new column.
func Fits(ctx context.Context, s *session.Session, job *manifest.Job) error {
	findings, err := Lacks(ctx, s, job.Tables)
	if err != nil {
		return err
	}
	differences, err := shape.Differences(ctx, s.Conn.Conn(), job)
	if err != nil {
		return err
	}
	for _, difference := range differences {
		findings.Addf("%s; run `penstock generate` (after `penstock pull`, if there is a schema.sql)", difference)
	}
	return findings.Err()
}
