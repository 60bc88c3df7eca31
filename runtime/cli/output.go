package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-sql/penstock/runtime/cli/plain"
	"github.com/penstock-sql/penstock/runtime/load"
)

// Exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// Usagef returns an error that ends the command with status 2.
func Usagef(format string, args ...any) error {
	return &load.UsageError{Message: fmt.Sprintf(format, args...)}
}

// Faults is an error that lists faults in definitions. It ends the command with
// status 2, is printed as it is, and becomes "errors" under --json.
type Faults interface {
	error
	json.Marshaler
}

// exitStatus ends the command with the status of a program that has spoken for itself.
type exitStatus int

func (status exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(status)) }

// Report sets a member of the object that --json prints.
func (s *Session) Report(name string, value any) { s.report[name] = value }

// Printf prints one line of the result, unless JSON is wanted.
func (s *Session) Printf(format string, args ...any) {
	if !s.JSON {
		fmt.Println(plain.Line(fmt.Sprintf(format, args...)))
	}
}

// PrintText prints lines whose tabs matter, such as a diff, unless JSON is wanted.
func (s *Session) PrintText(text string) {
	if s.JSON {
		return
	}
	for piece := range strings.SplitAfterSeq(text, "\t") {
		content := strings.TrimSuffix(piece, "\t")
		fmt.Print(plain.Lines(content), piece[len(content):])
	}
}

// Warnf prints to standard error, with any further lines indented.
func (s *Session) Warnf(format string, args ...any) {
	fmt.Fprintln(os.Stderr, indented(fmt.Sprintf(format, args...)))
}

func indented(text string) string {
	return strings.ReplaceAll(plain.Lines(strings.ReplaceAll(text, "\n\t", "\n")), "\n", "\n  ")
}

// Table prints rows in columns, unless JSON is wanted.
func (s *Session) Table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = plain.Line(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t")) // a Builder cannot fail
	}
	_ = columns.Flush()
	for line := range strings.Lines(text.String()) {
		s.Printf("%s", strings.TrimRight(line, " \n"))
	}
}

// finish reports err, prints the JSON, and returns the exit status.
func (s *Session) finish(err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	status := exitDone
	if faults, ok := errors.AsType[Faults](err); ok {
		status = exitUsage
		fmt.Fprintln(os.Stderr, err)
		s.Report("error", err.Error())
		s.Report("errors", faults)
	} else if err != nil {
		status = exitFailed
		message := explain(err)
		if _, ok := errors.AsType[*load.UsageError](err); ok {
			// It may quote an argument, and that may be a misplaced URL.
			status, message = exitUsage, maskPasswords(message)
		}
		s.Warnf("penstock: %s", message)
		s.Report("error", message)
	}
	if s.JSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(s.report); err != nil {
			s.Warnf("penstock: %v", err)
			return exitFailed
		}
	}
	return status
}

// explain adds the server's detail and hint, which pgx leaves out of its messages.
func explain(err error) string {
	message := err.Error()
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, more := range []string{server.Detail, server.Hint} {
			if !strings.Contains(message, more) {
				message += "\n" + more
			}
		}
	}
	return message
}

// Listed keeps an empty list from becoming null in JSON.
func Listed[List ~[]T, T any](list List) List {
	if list == nil {
		return List{}
	}
	return list
}
