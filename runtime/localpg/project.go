package localpg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// ProjectData is the directory, within a project, that holds its server.
// Deleting it starts the server afresh.
const ProjectData = ".penstock/local"

// Project starts a project's own server, or joins the commands that are using it.
// The server ends when the last of them stops it or dies, and its data stays.
//
// The first call ever runs seed, if not nil, as [Superuser] in [Database]. Unless
// that succeeds, the next call begins again from nothing.
func Project(ctx context.Context, projectDir string, seed func(context.Context, *pgx.Conn) error) (*Server, error) {
	home, err := openHome(projectDir)
	if err != nil {
		return nil, err
	}
	gate, err := lock(ctx, home.gate, nil)
	if err != nil {
		return nil, err
	}
	defer gate.Close()

	if server := home.join(); server != nil {
		return server, nil
	}
	_, err = os.Stat(home.seeded)
	if errors.Is(err, fs.ErrNotExist) {
		return home.create(ctx, seed)
	}
	if err != nil {
		return nil, err
	}
	found, share, err := home.start(ctx, false)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\nto discard its data and begin again, delete %s", err, home.dir)
	}
	if err != nil {
		return nil, err
	}
	return home.server(found, share), nil
}

// home holds the paths of a project's server.
type home struct {
	dir, data, log string
	gate           string // locked while a command joins, starts or leaves
	running        string // locked while any process of the server lives
	seeded         string // exists once the data is complete
	lease          sharedLease
}

func openHome(projectDir string) (home, error) {
	if _, err := os.Stat(projectDir); err != nil {
		return home{}, err
	}
	dir, err := filepath.Abs(filepath.Join(projectDir, ProjectData))
	if err != nil {
		return home{}, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return home{}, err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	return home{
		dir: dir, data: in("data"), log: in("server.log"), gate: in("gate.lock"),
		running: in("running.lock"), seeded: in("seeded"), lease: sharedLease(in("lease")),
	}, os.WriteFile(in(".gitignore"), []byte("*\n"), 0o600)
}

// join returns the server that other commands are using, or nil.
func (h home) join() *Server {
	found, err := readPostmaster(h.data)
	if err != nil || !found.ready || !h.lease.held() {
		return nil
	}
	share, err := h.lease.join()
	if err != nil {
		return nil
	}
	return h.server(found, share)
}

func (h home) create(ctx context.Context, seed func(context.Context, *pgx.Conn) error) (*Server, error) {
	found, share, err := h.start(ctx, true)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(h.data))
	}
	server := h.server(found, share)
	if err := h.seed(ctx, server, seed); err != nil {
		return nil, errors.Join(err, h.release(share), os.RemoveAll(h.data))
	}
	return server, nil
}

func (h home) seed(ctx context.Context, server *Server, seed func(context.Context, *pgx.Conn) error) error {
	if seed != nil {
		conn, err := server.Connect(ctx)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		if err := seed(ctx, conn); err != nil {
			return err
		}
	}
	// A mark lost to a power cut would have the next command discard the data.
	mark, err := os.Create(h.seeded)
	if err != nil {
		return err
	}
	return errors.Join(mark.Sync(), mark.Close())
}

// start starts the server, and returns the first share of its lease.
func (h home) start(ctx context.Context, create bool) (postmaster, *os.File, error) {
	running, err := h.shutDown(ctx)
	if err != nil {
		return postmaster{}, nil, err
	}
	defer running.Close()
	stale := pidFile(h.data) // after a crash, its pid may be another program's
	if create {
		stale = h.data
	}
	if err := os.RemoveAll(stale); err != nil {
		return postmaster{}, nil, err
	}
	reader, share, err := h.lease.create()
	if err != nil {
		return postmaster{}, nil, err
	}
	defer reader.Close()
	l, err := newLaunch()
	if err != nil {
		return postmaster{}, nil, errors.Join(err, share.Close())
	}
	l.dataDir, l.logPath, l.lease, l.running = h.data, h.log, reader, running
	l.create, l.durable = create, true
	found, ended, err := l.start(ctx)
	if err != nil {
		err = errors.Join(err, share.Close())
		<-ended
		return postmaster{}, nil, err
	}
	return found, share, nil
}

func (h home) server(found postmaster, share *os.File) *Server {
	return &Server{found, sync.OnceValue(func() error {
		gate, err := lock(context.Background(), h.gate, nil)
		if errors.Is(err, fs.ErrNotExist) { // the project has been deleted
			return share.Close()
		}
		if err != nil {
			return errors.Join(err, share.Close())
		}
		defer gate.Close()
		return h.release(share)
	})}
}

// release gives up a share and, if it was the last, waits for the server to end.
func (h home) release(share *os.File) error {
	if err := share.Close(); err != nil || h.lease.held() {
		return err
	}
	running, err := h.shutDown(context.Background())
	if err != nil {
		return err
	}
	// A pipe left in the project would hang programs that read every file.
	return errors.Join(os.RemoveAll(string(h.lease)), running.Close())
}

// shutDown waits until no process of the server is left, and returns the lock
// that proves it. It signals the server in case the supervisor has been killed.
func (h home) shutDown(ctx context.Context) (*os.File, error) {
	return lock(ctx, h.running, func() {
		if found, err := readPostmaster(h.data); err == nil && found.ready {
			_ = syscall.Kill(found.pid, syscall.SIGINT) // it may have just ended
		}
	})
}
