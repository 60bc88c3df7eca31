// Package script splits a psql script into statements and named steps, so that
// Go can run the very text that psql would.
//
// A line "-- step: NAME. Any text" begins a step, if it starts at column 0 and
// between statements. \gset and \g end a statement as a semicolon does. Other
// backslash commands, and all from \if to its \endif, are for psql alone.
// Variables such as :name are not replaced, and standard_conforming_strings is
// taken to be on.
package script

import "fmt"

// Statement is one statement, without its terminator or the comments before it.
type Statement struct {
	SQL string
	// Offset is where SQL begins, in bytes: SQL[i] is the script's byte Offset+i.
	Offset int
	// Input holds the lines that follow a COPY FROM STDIN. It is nil for any other statement.
	Input *string
}

// Command is a backslash command that was left out.
type Command struct {
	// Name has no backslash.
	Name   string
	Offset int
}

// Script is a parsed script.
type Script struct {
	statements []Statement
	steps      map[string][]Statement
	commands   []Command
}

// Statements returns all statements in order, those before the first step too.
func (s *Script) Statements() []Statement { return s.statements }

// Step returns the statements of a step, or nil. Steps of one name are joined,
// and the name "" stands for what precedes the first step.
func (s *Script) Step(name string) []Statement { return s.steps[name] }

// Commands returns the backslash commands that were left out. An \if stands for
// its whole block.
func (s *Script) Commands() []Command { return s.commands }

// Error is a fault that keeps a script from being split.
type Error struct {
	// Offset counts bytes.
	Offset  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s at byte %d", e.Message, e.Offset) }

// Parse splits a script. As in psql, the last statement needs no semicolon.
// An error is an [*Error].
func Parse(text string) (*Script, error) {
	s := splitter{text: text, script: &Script{steps: map[string][]Statement{}}}
	for s.at < len(text) {
		if err := s.advance(); err != nil {
			return nil, err
		}
	}
	if len(s.conditions) > 0 {
		return nil, &Error{s.conditions[0], `\if has no \endif`}
	}
	s.finish()
	return s.script, nil
}
