package archive

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// group is the files that one reader fetches.
type group[Fetched io.Closer] struct {
	files   []File
	fetched []Fetched
	err     error
}

func (g *group[Fetched]) close() {
	for _, fetched := range g.fetched {
		_ = fetched.Close() // it was only read
	}
}

// inGroups has readers fetch files within the limits, while this goroutine loads them as their groups finish.
func inGroups[Fetched io.Closer](
	ctx context.Context, files []File, limits manifest.Reading,
	fetch func(context.Context, File) (Fetched, error), load func(File, Fetched) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	read := func(files []File) *group[Fetched] {
		g := &group[Fetched]{files: files}
		for _, file := range files {
			fetched, err := fetch(ctx, file)
			if g.err = errors.Join(err, ctx.Err()); err == nil {
				g.fetched = append(g.fetched, fetched)
			}
			if g.err != nil {
				break
			}
		}
		return g
	}
	size := 1
	if limits.Workers > 0 {
		// Smaller groups give every reader something to do.
		size = max(1, min(limits.FilesPerGroup, len(files)/limits.Workers))
	}
	q := &queue[Fetched]{unread: slices.Collect(slices.Chunk(files, size)), maxWaiting: limits.MaxWaiting}
	q.changed.L = &q.mutex
	groups := len(q.unread)
	var readers sync.WaitGroup
	for range min(limits.Workers, groups) {
		readers.Go(func() {
			for files := q.start(); files != nil; files = q.start() {
				q.finish(read(files))
			}
		})
	}
	defer func() {
		cancel()
		q.update(func() { q.unread = nil })
		readers.Wait()
		for _, g := range q.waiting {
			g.close()
		}
	}()
	for range groups {
		if limits.Workers == 0 {
			q.finish(read(q.start()))
		}
		g := q.take()
		for i := 0; i < len(g.files) && g.err == nil; i++ {
			g.err = load(g.files[i], g.fetched[i])
		}
		if g.close(); g.err != nil {
			return g.err
		}
	}
	return nil
}

// queue stands between the readers and the loader.
type queue[Fetched io.Closer] struct {
	mutex      sync.Mutex
	changed    sync.Cond
	unread     [][]File
	waiting    []*group[Fetched]
	maxWaiting int
}

// await makes a change once it may.
func (q *queue[Fetched]) await(may func() bool, change func()) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for !may() {
		q.changed.Wait()
	}
	change()
	q.changed.Broadcast()
}

func (q *queue[Fetched]) update(change func()) { q.await(func() bool { return true }, change) }

// start returns nil when no group is left.
func (q *queue[Fetched]) start() (files []File) {
	q.await(func() bool { return len(q.waiting) <= q.maxWaiting || len(q.unread) == 0 }, func() {
		if len(q.unread) > 0 {
			files, q.unread = q.unread[0], q.unread[1:]
		}
	})
	return files
}

func (q *queue[Fetched]) finish(g *group[Fetched]) {
	q.update(func() { q.waiting = append(q.waiting, g) })
}

func (q *queue[Fetched]) take() (g *group[Fetched]) {
	q.await(func() bool { return len(q.waiting) > 0 }, func() { g, q.waiting = q.waiting[0], q.waiting[1:] })
	return g
}
