package load

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// shownRows is how many rows debug.sql shows.
const shownRows = 10

// Trial is what mode sync_debug found. Its Missing rows would be written, and its Extra rows removed.
type Trial struct {
	Verification
	// Before and After hold the first rows that the routines got, and passed on.
	Before []json.RawMessage `json:"before"`
	After  []json.RawMessage `json:"after"`
	Errors []RowFault        `json:"errors"`
}

// RowFault is a row that a routine rejected, or that fails a check.
type RowFault struct {
	Reason string          `json:"reason"`
	Row    json.RawMessage `json:"row"`
}

func (r *runner) debug(ctx context.Context, load *manifest.Load) Request {
	request := Request{
		Name: load.Name, Kind: Full, Mode: r.mode.name, State: Done, StartedAt: time.Now(), Packages: []Package{},
		Trial: &Trial{Verification: Verification{Name: load.Name}, Errors: []RowFault{}},
	}
	if err := r.try(ctx, load, request.Trial); err != nil {
		request.State, request.Error, request.Trial = Failed, session.Describe(err), nil
	}
	request.FinishedAt = time.Now()
	r.observe(Progress{Load: load.Name, Finished: &request})
	return request
}

// try computes a load in temporary tables on this goroutine, and compares it with its target.
func (r *runner) try(ctx context.Context, load *manifest.Load, trial *Trial) (err error) {
	j := &job{runner: r, load: load, Request: Request{Name: load.Name, Kind: Full}}
	if load.Archives != nil && !r.installed {
		return errors.New("an archive's catalog is in schema penstock, which is missing or out of date; run `penstock deploy`")
	}
	if j.script, err = r.project.Script(load.Path(manifest.Debug)); err != nil {
		return err
	}
	writer, err := acquire(ctx, r.pool, load.Name)
	if err != nil {
		return err
	}
	defer writer.Release(ctx)
	reader := writer
	if load.Connection != "" {
		if reader, err = acquire(ctx, r.options.Connections[load.Connection], load.Name); err != nil {
			return err
		}
		defer reader.Release(ctx)
		if err = writer.Run(ctx, j.script, "begin"); err != nil {
			return err
		}
	}
	if err = reader.Run(ctx, j.script, "begin", "read"); err != nil {
		return err
	}
	if err = writer.Query(ctx, "SELECT set_config('penstock.where', $1, true)", r.options.Where); err != nil {
		return err
	}
	if err = writer.Run(ctx, j.script, "prepare"); err != nil {
		return err
	}
	if err = j.readArchives(ctx, writer, false); err != nil {
		return err
	}
	if err = j.tryPackages(ctx, lane{reader: reader, writer: writer}); err != nil {
		return err
	}
	writer.Variables["errors"] = "[]"
	if err = writer.Run(ctx, j.script, "verify", "show"); err != nil {
		return err
	}
	found := writer.Variables
	return errors.Join(trial.read(writer), json.Unmarshal([]byte(found["before"]), &trial.Before),
		json.Unmarshal([]byte(found["after"]), &trial.After), json.Unmarshal([]byte(found["errors"]), &trial.Errors))
}

func (j *job) tryPackages(ctx context.Context, l lane) error {
	moved, err := transferOf(j.script.Step("package"))
	if err != nil {
		return err
	}
	if j.options.Where != "" {
		moved.selection = "SELECT * FROM (\n" + moved.selection + "\n) AS selected WHERE (" + j.options.Where + "\n)"
	}
	number := 0
	return j.readPackages(ctx, l.reader, moved.selection, defaultLimit, func(rows *chunk) error {
		number++
		if rows.Number = number; number == 1 && j.load.Routines != nil {
			if err := l.writer.copyInto(ctx, "pg_temp.selected", rows.Rows[:min(shownRows, len(rows.Rows))]); err != nil {
				return err
			}
		}
		_, err := j.write(ctx, l.writer, rows, moved.table, "pg_temp.rejected")
		return err
	})
}
