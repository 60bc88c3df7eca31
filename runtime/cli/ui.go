package cli

import (
	"context"
	"net"
	"os"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/ui"
)

const tokenVariable = "PENSTOCK_UI_TOKEN"

type uiCommand struct {
	Listen    string   `default:"127.0.0.1:7070" placeholder:"HOST:PORT" help:"Where to serve. Any address but loopback needs a token. Default: 127.0.0.1:7070."`
	AllowHost []string `placeholder:"NAME" help:"A host name by which browsers or a proxy reach it. This needs a token too."`
}

func (uiCommand) Help() string {
	return Example("Serves until it is interrupted, and changes nothing. The token is "+tokenVariable+", or else a random one that is printed.",
		"penstock ui",
		"penstock ui --listen :7070 --allow-host etl.example.com")
}

func (c *uiCommand) Run(ctx context.Context, s *Session) error {
	address, access, err := c.access(s)
	if err != nil {
		return err
	}
	installation, err := s.installation(ctx)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	url := ui.URL(listener.Addr().(*net.TCPAddr).AddrPort())
	s.Report("url", url)
	s.Warnf("Serving %s until Ctrl-C.", url)
	if access.Generated {
		s.Printf("Sign in with any user name and this password: %s", access.Token)
	}
	return ui.Serve(ctx, listener, access.Guard(ui.Handler(installation)))
}

// access judges the address that the host resolves to, which is the one that is bound.
func (c *uiCommand) access(s *Session) (*net.TCPAddr, *ui.Access, error) {
	host, _, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return nil, nil, Usagef("--listen takes HOST:PORT, such as 127.0.0.1:7070")
	}
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return nil, nil, Usagef("--listen: %v", err)
	}
	access, err := ui.NewAccess(ui.Exposure{Bound: address.AddrPort().Addr(), Host: host, OtherHosts: c.AllowHost}, os.Getenv(tokenVariable))
	switch {
	case err != nil:
		return nil, nil, Usagef("%v", err)
	case access.Generated && s.JSON:
		return nil, nil, Usagef("--json cannot print a token; set %s", tokenVariable)
	}
	return address, access, nil
}

func (s *Session) installation(ctx context.Context) (*ui.Installation, error) {
	if err := s.RequireDir(); err != nil {
		return nil, err
	}
	pool, err := s.open(ctx, nil, load.Options{})
	if err != nil {
		return nil, err
	}
	var sources sync.Mutex // pages are served side by side
	return &ui.Installation{
		Pool: pool, Gen: s.generated(), CheckFresh: s.checkFresh, Notes: notes, Mask: maskPasswords,
		Connection: func(name string) (*pgxpool.Pool, error) {
			sources.Lock()
			defer sources.Unlock()
			return s.source(ctx, name, &load.Project{}, load.Options{})
		},
	}, nil
}
