package archive

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
	"github.com/penstock-sql/penstock/runtime/shape"
)

const (
	// One statement deletes no more than this many bytes of the table.
	chunkBytes = 8 << 20
	// A worker with fewer chunks would only leave a small file.
	leastChunks = 4
)

// chunk is a range of pages. A file ends between two.
type chunk struct {
	leaf       string
	first, end int64
}

type leaf struct {
	Name         string
	Pages, Bytes int64
}

const leavesSQL = `
SELECT json_agg(json_build_object('name', format('%s.%I', relnamespace::regnamespace, relname),
  'pages', pg_relation_size(oid) / current_setting('block_size')::integer, 'bytes', pg_table_size(oid)) ORDER BY oid)
FROM to_regclass($1::jsonb #>> '{}') root JOIN pg_class ON oid = ANY (root::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(root)))
WHERE relkind = 'r'`

// on returns a step's statement for the chunk's partition.
func (a *archive) on(c chunk, step string) string { return c.fill(a.script.Step(step)[0]) }

func (c chunk) fill(statement script.Statement) string {
	return strings.Replace(statement.SQL, ":leaf", c.leaf, 1)
}

func (c chunk) begin(ctx context.Context, s *session.Session) error {
	return s.Call(ctx, "begin_package(0, 0, %d, %d)", c.first, c.end)
}

// finds runs a step on a chunk, and reports whether it found a row.
func (a *archive) finds(ctx context.Context, s *session.Session, c chunk, step string) (bool, error) {
	if err := c.begin(ctx, s); err != nil {
		return false, err
	}
	err := s.Exec(ctx, a.on(c, step))
	return err == nil && s.Is("found"), err
}

// survey checks the foreign keys, and lists the chunks that hold rows to archive. It leaves its transaction open.
func (a *archive) survey(ctx context.Context) (chunks []chunk, err error) {
	a.observe(load.Progress{Step: "survey"})
	var leaves []leaf
	if err := errors.Join(a.checkChosen(ctx), a.Decode(ctx, &leaves, leavesSQL, a.table)); err != nil {
		return nil, err
	}
	for _, l := range leaves {
		pages := max(1, int64(float64(min(chunkBytes, a.job.Archiving.FileSize/2))*float64(l.Pages)/float64(max(l.Bytes, 1))))
		for c := (chunk{l.Name, 0, pages}); c.first < l.Pages; c.first, c.end = c.end, c.end+pages {
			if found, err := a.finds(ctx, a.Session, c, "survey"); err != nil {
				return nil, err
			} else if found {
				chunks = append(chunks, c)
			}
		}
	}
	return chunks, nil
}

// move gives each worker chunks that follow each other, so that files have narrow ranges.
func (a *archive) move(ctx context.Context) error {
	if err := a.Run(ctx, a.script, "begin"); err != nil {
		return err
	}
	var chunks []chunk
	hooks, _, err := a.hooks(ctx, a.Session, shape.Delete)
	if err == nil {
		err = a.seeingAll(ctx, hooks, func() (err error) {
			chunks, err = a.survey(ctx)
			return err
		})
	}
	if a.Rollback(ctx); err != nil || chunks == nil {
		return err
	}
	workers := max(1, min(a.Workers, len(chunks)/leastChunks, int(a.pool.Stat().MaxConns())-1))
	if len(hooks) > 0 {
		workers = 1 // their locks would exclude each other
	} else if workers > 1 {
		a.request.Mode = "parallel"
	}
	var done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() (err error) {
			s := a.Session
			if worker > 0 {
				if s, err = session.Acquire(ctx, a.pool, a.job.Name); err != nil {
					return err
				}
				defer s.Release(ctx)
			}
			m := mover{archive: a, s: s, worker: worker + 1, passed: func() {
				a.observe(load.Progress{Step: "package", Done: min(int(done.Add(1)), len(chunks)), Total: len(chunks)})
			}}
			return m.moveAll(ctx, chunks[len(chunks)*worker/workers:len(chunks)*(worker+1)/workers])
		})
	}
	return group.Wait()
}

// seeingAll looks at the table with no row hidden by a policy.
func (a *archive) seeingAll(ctx context.Context, hooks []shape.Detour, look func() error) error {
	hooks = slices.DeleteFunc(slices.Clone(hooks), func(hook shape.Detour) bool { return !hook.ForcesRowSecurity() })
	if len(hooks) > 0 {
		if err := job.LockTables(ctx, a.Session, job.NoReaders, a.table); err != nil {
			return err
		}
	}
	return shape.Around(ctx, a.Session, hooks, look)
}
