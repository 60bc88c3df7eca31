package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

const schemaFile = "schema.sql"

// localAddress starts the project's private server, or joins it.
func (s *Session) localAddress(ctx context.Context) (string, error) {
	if s.server == nil {
		if err := s.RequireDir(); err != nil {
			return "", err
		}
		localpg.UnsetVariables()
		server, err := localpg.Project(ctx, s.Dir, s.seed)
		if err != nil {
			return "", err
		}
		s.server = server
	}
	return s.server.URL(localpg.Database, localpg.Superuser), nil
}

// seed loads schema.sql, if there is one, into a new private server.
func (s *Session) seed(ctx context.Context, conn *pgx.Conn) error {
	content, err := os.ReadFile(filepath.Join(s.Dir, schemaFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text := manifest.Clean(content)
	err = localpg.LoadSchema(ctx, conn, text)
	if fault, ok := errors.AsType[*localpg.SchemaError](err); ok {
		lines := strings.Split(text[:fault.Offset], "\n")
		return Usagef("%s:%d:%d: %s", schemaFile, len(lines), utf8.RuneCountInString(lines[len(lines)-1])+1, fault.Message)
	}
	return err
}
