// Package ui is the web monitor. It renders on the server, runs no script,
// fetches nothing and writes nothing. Each page reads gen/ and the database anew.
package ui

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

// Installation is a project and its databases. Its functions are called from several goroutines.
type Installation struct {
	Pool *pgxpool.Pool
	Gen  fs.FS
	// Connection returns the pool of a named connection.
	Connection func(name string) (*pgxpool.Pool, error)
	// CheckFresh says why gen/ is stale, if it is.
	CheckFresh func(*load.Project) error
	// Notes explains a load's state.
	Notes func(*monitor.Load) []string
	// Mask hides the passwords in an error or a location.
	Mask func(string) string
}

// Handler serves the pages to anyone; see [Access.Guard].
func Handler(in *Installation) http.Handler {
	s := &site{Installation: in, templates: parseTemplates(in.Mask)}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page(s, "overview", (*visit).overview))
	mux.Handle("GET /loads/{name}", page(s, "detail", (*visit).detail))
	mux.Handle("GET /jobs/{name}", page(s, "detail", (*visit).detail))
	mux.Handle("GET /requests", page(s, "requests", (*visit).requests))
	mux.Handle("GET /requests/{id}", page(s, "request", (*visit).request))
	mux.Handle("GET /errors", page(s, "errors", (*visit).errorStack))
	mux.Handle("GET /shadows", page(s, "shadows", (*visit).shadows))
	mux.Handle("GET /shadows/{source}", page(s, "shadow", (*visit).shadow))
	mux.Handle("GET /archives", page(s, "archives", (*visit).archives))
	mux.Handle("GET /sql", page(s, "scripts", (*visit).scriptIndex))
	mux.Handle("GET /sql/{path...}", page(s, "script", (*visit).script))
	mux.Handle("GET /", page(s, "problem", func(*visit) (string, error) { return "", notFound("There is no such page.") }))
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pages, "pages/style.css") })
	return mux
}

// Serve returns once ctx ends, which also cancels the pages in progress.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      2 * pageTimeout,
		IdleTimeout:       time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve reports a failing listener
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// URL returns where a browser on this machine finds a listener.
func URL(bound netip.AddrPort) string {
	address := bound.Addr().Unmap()
	if address.IsUnspecified() {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return "http://" + netip.AddrPortFrom(address, bound.Port()).String() + "/"
}
