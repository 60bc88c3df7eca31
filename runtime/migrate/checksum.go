package migrate

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/session"
)

// mismatch is the error of rows that differ between the two databases.
type mismatch struct{ source, target int64 }

func (e *mismatch) Error() string {
	return fmt.Sprintf("the checksums differ, over %d rows in the source and %d in the target", e.source, e.target)
}

// sameChecksum runs a step in both databases at once, and compares. The target
// first does its own work, if it has any.
func sameChecksum(ctx context.Context, t *table, source, target *session.Session, step string, first func() error) error {
	var group errgroup.Group
	group.Go(func() error { return source.Run(ctx, t.script, "source_"+step) })
	group.Go(func() error {
		if first != nil {
			if err := first(); err != nil {
				return err
			}
		}
		return target.Run(ctx, t.script, "target_"+step)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if source.Number("rows") != target.Number("rows") || source.Variables["checksum"] != target.Variables["checksum"] {
		return &mismatch{source.Number("rows"), target.Number("rows")}
	}
	return nil
}

// compare reports every table that differs from the snapshot, and has the next delta copy it again.
func (sn *snapshot) compare(ctx context.Context, tables []*table) error {
	differing := make([]error, len(tables))
	if err := sn.each(ctx, "checksum", len(tables), func(ctx context.Context, l lane, i int) error {
		t := tables[i]
		return t.blame(sn.write(ctx, func(s *session.Session) error {
			err := sameChecksum(ctx, t, l.reader, s, "checksum", nil)
			if _, differs := errors.AsType[*mismatch](err); differs {
				differing[i] = fmt.Errorf("%s: %w; the next delta copies it again", t.Name, err)
				return sn.update(ctx, s, t, "pointer = NULL, staged = NULL, checked_at = NULL")
			} else if err != nil {
				return err
			}
			return sn.update(ctx, s, t, "checked_at = now(), rows = $3", s.Variables["rows"])
		}))
	}); err != nil {
		return err
	}
	return errors.Join(differing...)
}
