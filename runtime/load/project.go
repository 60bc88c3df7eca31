// Package load runs what the generator wrote. A service can import it:
//
//	project, err := load.Open(os.DirFS("gen"))
//	load.Configure(poolConfig, project, options)
//	requests, err := load.Run(ctx, pool, project, options)
//
// A request runs the steps of a load's script, the same that psql would. This
// package only chooses the connection for each, and never asks for the strategy.
package load

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
)

// defaultWorkers takes this machine's cores for the server's, within bounds that
// suit a server elsewhere. Workers beyond the cores only slow each other.
var defaultWorkers = max(2, min(4, runtime.NumCPU()))

// Project is an opened gen/ folder.
type Project struct {
	Manifest manifest.Manifest
	files    map[string]string
}

// Open reads a gen/ folder, and refuses one that differs from what was generated.
func Open(gen fs.FS) (*Project, error) {
	refuse := func(path, fault string) error {
		return &UsageError{fmt.Sprintf("gen/%s %s; run `penstock generate`", path, fault)}
	}
	read := func(path string) (string, error) {
		content, err := fs.ReadFile(gen, path)
		if errors.Is(err, fs.ErrNotExist) {
			err = refuse(path, "is missing")
		}
		return manifest.Clean(content), err
	}
	index, err := read(manifest.FileName)
	if err != nil {
		return nil, err
	}
	p := &Project{files: map[string]string{}}
	if err := json.Unmarshal([]byte(index), &p.Manifest); err != nil {
		return nil, refuse(manifest.FileName, "is damaged")
	}
	if p.Manifest.Format != manifest.Format {
		return nil, refuse(manifest.FileName, "was written by another version of Penstock")
	}
	for _, path := range slices.Sorted(maps.Keys(p.Manifest.Files)) {
		if p.files[path], err = read(path); err != nil {
			return nil, err
		}
		if manifest.Hash(p.files[path]) != p.Manifest.Files[path] {
			return nil, refuse(path, "has been edited")
		}
	}
	return p, nil
}

// WithoutLoads returns the project with only its jobs.
func (p *Project) WithoutLoads() *Project {
	bare := *p
	bare.Manifest.Loads = nil
	return &bare
}

// Script parses a file of gen/.
func (p *Project) Script(path string) (*script.Script, error) {
	text, found := p.files[path]
	if !found {
		return nil, fmt.Errorf("gen/%s is not in the manifest; run `penstock generate`", path)
	}
	return script.Parse(text)
}

// Workers returns how many packages may run at once.
func (p *Project) Workers(o Options) int { return p.workersOr(o, defaultWorkers) }

func (p *Project) workersOr(o Options, unset int) int {
	return cmp.Or(o.Workers, p.Manifest.Workers, unset)
}

// Configure fits a pool to a run: enough connections, the server's notices, and
// cancellation that reaches the server. Run also works with any other pool.
func Configure(config *pgxpool.Config, p *Project, o Options) {
	// A parallel request holds its lock on a connection of its own.
	config.MaxConns = int32(2 * p.Workers(o)) //nolint:gosec // Workers are far below 2³⁰.
	if slices.ContainsFunc(p.Manifest.Loads, func(load manifest.Load) bool { return load.Archives != nil }) {
		config.MaxConns += config.MaxConns / 2 // and loads archived rows on another
	}
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	// pgx would read a stream of rows 8 kB at a time.
	config.ConnConfig.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, 128<<10), w)
	}
	config.ConnConfig.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: 5 * time.Second}
	}
	config.ConnConfig.OnNotice = func(conn *pgconn.PgConn, notice *pgconn.Notice) {
		if o.Observe != nil && notice.Routine == "exec_stmt_raise" {
			o.Observe(Progress{Load: session.User(conn), Notice: notice.Message})
		}
	}
}
