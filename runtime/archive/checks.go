package archive

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// reader is a row of penstock.load.
type reader struct {
	Name, Definition string
	ExtractFrom      manifest.Extraction `json:"extract_from"`
	Archives         []string
}

const readersSQL = `
WITH shared AS (SELECT jsonb_array_elements_text($1::jsonb) AS name)
SELECT json_agg(l ORDER BY l.name) FROM penstock.load l
WHERE l.name IN (SELECT load FROM penstock.consumer WHERE source IN (TABLE shared)
                 UNION SELECT load FROM penstock.assumption WHERE kind = 'column' AND object IN (TABLE shared))`

// checkReaders requires a choice of all that reads the table, in gen/ or in the database.
func (a *archive) checkReaders(ctx context.Context) error {
	if a.Kind != Move {
		return nil
	}
	tables, err := shape.Tables(ctx, a.Conn.Conn(), a.job.Kind, a.job.Patterns)
	if err != nil || len(tables) == 0 {
		return err
	}
	shared := append(tables[0].Relatives, a.table)
	var deployed []reader
	if installed, _, err := job.Installed(ctx, a.Session); err != nil {
		return err
	} else if installed {
		if err := a.Decode(ctx, &deployed, readersSQL, shared); err != nil {
			return err
		}
	}
	var unchosen []string
	var findings job.Findings
	for _, l := range a.project.Manifest.Consumers() {
		if !slices.Contains(l.ArchivedBy, a.job.Name) {
			continue
		}
		if l.ExtractFrom == "" {
			unchosen = append(unchosen, l.Name)
		}
		deployed = slices.DeleteFunc(deployed, func(r reader) bool {
			return r.Name == l.Name && (l.ExtractFrom == "" || r.Definition == l.Definition)
		})
	}
	if unchosen != nil {
		findings.Addf("these read %s, and have not chosen extract_from: %s\n"+
			"`penstock extract-from active_and_archive --archived` keeps archived rows in the loads' targets, and `active` lets them go; an outbound job takes `extract_from: active` in its own file",
			a.table, strings.Join(unchosen, ", "))
	}
	for _, r := range deployed {
		if r.ExtractFrom != manifest.Active && !slices.Contains(r.Archives, a.table) {
			findings.Addf("%s, as it is deployed, would lose the archived rows of %s; deploy it with an extract_from, or remove it", r.Name, a.table)
		}
	}
	return findings.Err()
}

// checkReferences returns job.Findings where one of the keys refers to a row that a SELECT gives.
func checkReferences(ctx context.Context, s *session.Session, keys []shape.ForeignKey, rows string) error {
	var findings job.Findings
	for _, key := range keys {
		if err := s.Query(ctx, fmt.Sprintf("SELECT count(*) AS referred, min(ROW(%[1]s)::text) AS example FROM (\n%[2]s\n) AS chosen WHERE (%[1]s) IN (SELECT %[3]s FROM %[4]s)",
			key.Referenced, rows, key.Columns, key.Table)); err != nil {
			return fmt.Errorf("checking %s: %w", key.Object, err)
		}
		if s.Number("referred") > 0 {
			findings.Addf("%s refers to %d of the rows to archive, such as (%s) = %s; archive or delete the rows that refer to them first",
				key.Object, s.Number("referred"), key.Referenced, s.Variables["example"])
		}
	}
	return findings.Err()
}

func (a *archive) incomingKeys(ctx context.Context, s *session.Session) ([]shape.ForeignKey, error) {
	keys, err := shape.ForeignKeys(ctx, s, a.table)
	return slices.DeleteFunc(keys, func(key shape.ForeignKey) bool { return !key.Incoming }), err
}

// checkChosen looks at all the rows to archive, in a transaction that has begun.
func (a *archive) checkChosen(ctx context.Context) error {
	keys, err := a.incomingKeys(ctx, a.Session)
	if err != nil {
		return err
	}
	return checkReferences(ctx, a.Session, keys, a.script.Step("chosen")[0].SQL)
}
