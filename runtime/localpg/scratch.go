package localpg

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"
)

// Options adjust a scratch server.
type Options struct {
	// Settings are server settings. They are PostgreSQL's defaults, except that
	// fsync is off.
	Settings map[string]string
}

// Scratch starts an empty server. It is deleted by [Server.Stop], or when this
// process ends. The context bounds only the start.
func Scratch(ctx context.Context, options Options) (*Server, error) {
	reader, lease, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	l, err := newLaunch()
	if err != nil {
		return nil, errors.Join(err, lease.Close())
	}
	l.create, l.lease = true, reader
	l.dataDir, l.logPath = filepath.Join(l.socketDir, "data"), filepath.Join(l.socketDir, "server.log")
	l.settings = map[string]string{"fsync": "off"}
	maps.Copy(l.settings, options.Settings)

	started, ended, err := l.start(ctx)
	server := &Server{started, sync.OnceValue(func() error {
		err := lease.Close()
		<-ended
		return err
	})}
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return server, nil
}
