package job

import (
	"context"
	_ "embed"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

//go:embed privileges.sql
var privilegesSQL string

// Lacks names each GRANT that the role needs to work on those of the tables that exist.
func Lacks(ctx context.Context, s *session.Session, tables []manifest.JobTable) (findings Findings, err error) {
	err = s.Decode(ctx, &findings, privilegesSQL, tables)
	return findings, err
}
