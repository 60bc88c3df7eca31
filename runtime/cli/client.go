package cli

import (
	"context"
	"os"
	"os/exec"
	"slices"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

// Client is one of PostgreSQL's programs, set up for one database.
type Client struct {
	path      string
	args, env []string
}

// Client finds a program such as psql or pg_dump, for a connection or, if that is
// empty, the main database. The password reaches it through its environment, since
// any user can read a command line.
func (s *Session) Client(ctx context.Context, connection, name string) (_ *Client, err error) {
	var address string
	if connection == "" {
		address, err = s.address(ctx)
	} else {
		address, err = s.connectionAddress(connection)
	}
	if err != nil {
		return nil, err
	}
	config, err := parseDatabase(address)
	if err != nil {
		return nil, err
	}
	client := &Client{env: os.Environ()}
	if client.path, err = localpg.Binary(name); err != nil {
		return nil, err
	}
	if address != "" {
		client.args = []string{"--dbname=" + withoutPasswords(address)}
	}
	if password := config.ConnConfig.Password; password != "" {
		client.env = append(client.env, "PGPASSWORD="+password)
	}
	return client, nil
}

// Command returns a call of the program with further arguments.
func (c *Client) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.path, slices.Concat(c.args, args)...)
	command.Env = c.env
	return command
}
