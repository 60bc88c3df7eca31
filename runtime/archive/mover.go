package archive

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

// mover is one worker.
type mover struct {
	*archive
	s      *session.Session
	worker int
	passed func()
	// careful is set once a row was in use.
	careful bool
}

func (m *mover) moveAll(ctx context.Context, chunks []chunk) error {
	for len(chunks) > 0 {
		left, err := m.moveFile(ctx, chunks)
		switch {
		case err == nil:
			chunks = left
		case errors.Is(err, errInUse):
			m.s.Rollback(ctx)
			m.careful = true
		default:
			return err
		}
	}
	return nil
}

var errInUse = errors.New("a row is in use")

// moveFile moves chunks until one file is full, and returns the rest.
func (m *mover) moveFile(ctx context.Context, chunks []chunk) ([]chunk, error) {
	a, s := m.archive, m.s
	started := time.Now()
	d, err := a.enter(ctx, s, a.job.Archiving.Columns, "")
	if err != nil {
		return nil, err
	}
	defer d.spool.Close()
	err = a.transaction(ctx, s, shape.Delete, func() error {
		var leaves []leaf
		keys, err := a.incomingKeys(ctx, s)
		if err := errors.Join(err, s.Decode(ctx, &leaves, leavesSQL, a.table)); err != nil {
			return err
		}
		// A key that takes no action refuses the DELETE by itself.
		keys = slices.DeleteFunc(keys, func(key shape.ForeignKey) bool { return !key.Acts })
		for size := int64(0); len(chunks) > 0 && (size < a.job.Archiving.FileSize || d.Rows == 0); chunks = chunks[1:] {
			// A partition may have been detached since the survey.
			if slices.ContainsFunc(leaves, func(l leaf) bool { return l.Name == chunks[0].leaf }) {
				err = m.moveChunk(ctx, chunks[0], keys, d)
			}
			if m.passed(); err == nil {
				size, err = d.Size()
			}
			if err != nil {
				return err
			}
		}
		if d.Rows == 0 {
			return nil
		}
		return a.list(ctx, s, d, started)
	})
	if err == nil && d.Rows > 0 {
		a.count(load.Package{Worker: m.worker, Rows: d.Rows, StartedAt: started, FinishedAt: time.Now()})
	}
	return chunks, err
}

func (m *mover) moveChunk(ctx context.Context, c chunk, keys []shape.ForeignKey, d *draft) error {
	a, s := m.archive, m.s
	if !m.careful && len(keys) == 0 {
		take := a.script.Step("take")
		if err := errors.Join(c.begin(ctx, s), s.Exec(ctx, take[0].SQL)); err != nil {
			return err
		}
		if err := d.copy(ctx, s, c.fill(take[1])); session.State(err) == "55P03" {
			return errInUse
		} else if err != nil {
			return err
		}
		return s.Exec(ctx, take[2].SQL)
	}
	if found, err := a.finds(ctx, s, c, "claim"); !found {
		return err
	}
	err := checkReferences(ctx, s, keys, a.on(c, "claimed"))
	if findings, found := errors.AsType[job.Findings](err); found {
		return errors.New(strings.Join(findings, "\n")) // earlier files stay
	} else if err != nil {
		return err
	}
	return d.copy(ctx, s, a.on(c, "move"))
}
