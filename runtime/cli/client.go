package cli

import (
	"context"
	"os"
	"os/exec"
	"slices"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

// Client is one of PostgreSQL's programs, set up for the chosen database.
type Client struct {
	path      string
	args, env []string
}

// Client finds a program such as psql or pg_dump. The password reaches it
// through its environment, since any user can read a command line.
func (s *Session) Client(ctx context.Context, name string) (*Client, error) {
	address, err := s.address(ctx)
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
