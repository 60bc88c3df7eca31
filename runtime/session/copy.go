package session

import (
	"bufio"
	"context"
	"io"

	"golang.org/x/sync/errgroup"
)

// CopyOut runs a COPY TO STDOUT.
func (s *Session) CopyOut(ctx context.Context, sql string, to io.Writer) error {
	buffered := bufio.NewWriterSize(to, 64<<10) // the server sends a row at a time
	if _, err := s.Conn.Conn().PgConn().CopyTo(ctx, buffered, sql); err != nil {
		return err
	}
	return buffered.Flush()
}

// CopyIn runs a COPY FROM STDIN.
func (s *Session) CopyIn(ctx context.Context, sql string, from io.Reader) (rows int64, err error) {
	tag, err := s.Conn.Conn().PgConn().CopyFrom(ctx, from, sql)
	return tag.RowsAffected(), err
}

// Relay streams this session's COPY TO STDOUT into another's COPY FROM STDIN, without decoding it.
func (s *Session) Relay(ctx context.Context, out string, to *Session, in string) (rows int64, err error) {
	return to.Feed(ctx, in, func(ctx context.Context, data io.Writer) error { return s.CopyOut(ctx, out, data) })
}

// Feed runs a COPY FROM STDIN on what write gives meanwhile. The error is that of the side which failed first.
func (s *Session) Feed(ctx context.Context, in string, write func(context.Context, io.Writer) error) (rows int64, err error) {
	reader, writer := io.Pipe()
	group, ended := errgroup.WithContext(ctx)
	// The pipe is broken only once the group has the cause.
	defer context.AfterFunc(ended, func() { _ = reader.CloseWithError(context.Cause(ended)) })()
	group.Go(func() error {
		if err := write(ended, writer); err != nil {
			return err
		}
		return writer.Close()
	})
	group.Go(func() (err error) {
		rows, err = s.CopyIn(ctx, in, reader)
		return err
	})
	err = group.Wait()
	return rows, err
}
