package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

// encode writes a package in the job's format.
func (o *outbound) encode(ctx context.Context, s *session.Session, to io.Writer) error {
	statements := o.script.Step("entries")
	if o.job.Sink.Format == manifest.JSONLines {
		return writeJSONLines(ctx, s, statements[0].SQL, to)
	}
	for _, statement := range statements {
		if err := s.CopyOut(ctx, statement.SQL, to); err != nil {
			return err
		}
	}
	return nil
}

type fileSink struct {
	*outbound
	dir string
}

func (o *outbound) fileSink() (sink, error) {
	dir, err := manifest.Expand(o.job.Sink.Files)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(o.Dir, dir)
	}
	return fileSink{o, dir}, err
}

// pendingFile is whole, under a hidden name. A run that was killed overwrites its own.
type pendingFile struct{ hidden, path string }

func (f fileSink) ready(ctx context.Context, s *session.Session, p parcel) (readied, error) {
	// Names sort in the order of sending. The token keeps a new database from reusing one.
	name := fmt.Sprintf("%s-%010d-%07d-%.8s%s.%s", f.job.Name, p.Request, p.number, p.Token, p.remnant(), f.job.Sink.Format)
	pending := pendingFile{filepath.Join(f.dir, "."+name+".tmp"), filepath.Join(f.dir, name)}
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return nil, err
	}
	file, err := os.Create(pending.hidden)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(f.encode(ctx, s, file), file.Sync(), file.Close()); err != nil {
		pending.discard()
		return nil, err
	}
	return pending, nil
}

func (p pendingFile) send(context.Context) error { return job.Rename(p.hidden, p.path) }

func (p pendingFile) discard() { _ = os.Remove(p.hidden) } // it is gone once sent
