package archive

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

type counted struct{ open *atomic.Int64 }

func (c counted) Close() error {
	c.open.Add(-1)
	return nil
}

// In a bubble, Wait returns once every goroutine has done all that it may.
func TestTheThreeLimitsHold(t *testing.T) {
	for _, c := range []struct {
		limits manifest.Reading
		// fetching is how many files are fetched at once, and ahead how many while the loader is on its first.
		fetching, ahead int64
	}{
		{manifest.Reading{Workers: 3, FilesPerGroup: 2, MaxWaiting: 100}, 3, 60},
		// The loader's group, max_waiting more, and the one that began while no more were waiting.
		{manifest.Reading{Workers: 1, FilesPerGroup: 5, MaxWaiting: 0}, 1, 2 * 5},
		{manifest.Reading{Workers: 1, FilesPerGroup: 5, MaxWaiting: 3}, 1, 5 * 5},
		{manifest.Reading{Workers: 1, FilesPerGroup: 2, MaxWaiting: 3}, 1, 5 * 2},
		{manifest.Reading{Workers: 0, FilesPerGroup: 5, MaxWaiting: 100}, 1, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var begun, open, loaded atomic.Int64
			mayFetch, mayLoad, done := make(chan struct{}), make(chan struct{}), make(chan error)
			go func() {
				done <- inGroups(t.Context(), make([]File, 60), c.limits, func(context.Context, File) (io.Closer, error) {
					begun.Add(1)
					<-mayFetch
					open.Add(1)
					return counted{&open}, nil
				}, func(File, io.Closer) error {
					<-mayLoad
					loaded.Add(1)
					return nil
				})
			}()
			synctest.Wait()
			fetching := begun.Load()
			close(mayFetch)
			synctest.Wait()
			ahead := begun.Load()
			close(mayLoad)
			if err := <-done; err != nil || fetching != c.fetching || ahead != c.ahead || loaded.Load() != 60 || open.Load() != 0 {
				t.Errorf("%+v: %d at once, %d ahead, %d loaded, %d left open: %v", c.limits, fetching, ahead, loaded.Load(), open.Load(), err)
			}
		})
	}
}

func TestAFailureEndsTheReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var open atomic.Int64
		failure := errors.New("full")
		err := inGroups(t.Context(), make([]File, 60), manifest.Reading{Workers: 3, FilesPerGroup: 2}, func(context.Context, File) (io.Closer, error) {
			open.Add(1)
			return counted{&open}, nil
		}, func(File, io.Closer) error { return failure })
		if !errors.Is(err, failure) || open.Load() != 0 {
			t.Errorf("%v left %d files open", err, open.Load())
		}
	})
}
