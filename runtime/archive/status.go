package archive

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Summary says where a table's rows are.
type Summary struct {
	// Job and Location are empty where gen/ has no job for the table.
	Job      string `json:"job"`
	Table    string `json:"table"`
	Location string `json:"location"`
	Rows     int64  `json:"rows"`
	Bytes    int64  `json:"bytes"`
	Files    []File `json:"files"`
}

const summariesSQL = `
SELECT json_agg(json_build_object('table', source,
  'files', (SELECT coalesce(json_agg(f ORDER BY written_at, name), '[]') FROM penstock.archive_file f WHERE archive = a.id AND listed)) ORDER BY source)
FROM penstock.archive a`

// Status describes the archives of the database and of gen/. It opens no file.
func Status(ctx context.Context, pool *pgxpool.Pool, p *load.Project) (summaries []Summary, err error) {
	s, err := session.Acquire(ctx, pool, "")
	if err != nil {
		return nil, err
	}
	defer s.Release(ctx)
	if installed, err := hasCatalog(ctx, s); err != nil {
		return nil, err
	} else if installed {
		if err := s.Decode(ctx, &summaries, summariesSQL); err != nil {
			return nil, err
		}
	}
	for i := range summaries {
		summary := &summaries[i]
		for _, file := range summary.Files {
			summary.Rows, summary.Bytes = summary.Rows+file.Rows, summary.Bytes+file.Bytes
		}
	}
	for _, j := range p.Manifest.Jobs {
		if j.Kind != manifest.Archive {
			continue
		}
		at := slices.IndexFunc(summaries, func(s Summary) bool { return s.Table == j.Tables[0].Name })
		if at < 0 {
			at, summaries = len(summaries), append(summaries, Summary{Table: j.Tables[0].Name, Files: []File{}})
		}
		summaries[at].Job, summaries[at].Location = j.Name, j.Archiving.To+"/"+folderOf(&j)
	}
	return summaries, nil
}

func hasCatalog(ctx context.Context, s *session.Session) (bool, error) {
	err := s.Exec(ctx, "SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'penstock' AND tablename = 'archive') AS found")
	return s.Is("found"), err
}
