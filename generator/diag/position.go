// Package diag reports faults in a project's definitions. Each says where it
// is, what is wrong and, where that is known, what to do:
//
//	loads/sales_fact.sql:7:12: column p.categry does not exist
//	   7 |        p.categry,
//	     |        ^ did you mean p.category?
package diag

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// File is a definition as it was read.
type File struct {
	// Path is the slash path from the project.
	Path string
	// Text has passed through manifest.Clean.
	Text string
}

// Position is a place in a File. The zero value is nowhere.
type Position struct {
	Path string
	// Line and Column count from 1, and Column counts characters.
	Line, Column int
	// Source is the text of the line.
	Source string
}

// At returns the position of a byte offset. An offset outside the text means
// the nearer end of it, and one inside a character means that character.
func (f *File) At(offset int) Position {
	offset = max(0, min(offset, len(strings.TrimRight(f.Text, "\n"))))
	for back := 1; back < utf8.UTFMax && back <= offset; back++ {
		if _, size := utf8.DecodeRuneInString(f.Text[offset-back:]); size > back {
			offset -= back
			break
		}
	}
	start := strings.LastIndexByte(f.Text[:offset], '\n') + 1
	source, _, _ := strings.Cut(f.Text[start:], "\n")
	return Position{
		Path:   f.Path,
		Line:   strings.Count(f.Text[:start], "\n") + 1,
		Column: utf8.RuneCountInString(f.Text[start:offset]) + 1,
		Source: source,
	}
}

// AtLine returns the position of a line and column, both counted from 1.
func (f *File) AtLine(line, column int) Position {
	position := Position{Path: f.Path, Column: max(column, 1)}
	for source := range strings.SplitSeq(f.Text, "\n") {
		position.Line++
		position.Source = source
		if position.Line >= line {
			break
		}
	}
	return position
}

// Start returns the position for a fault of a whole file, whose text is not shown.
func Start(path string) Position { return Position{Path: path, Line: 1, Column: 1} }

// String returns file:line:col.
func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.Path, p.Line, p.Column) }

// Errorf returns a fault at p.
func (p Position) Errorf(format string, args ...any) *Error {
	return &Error{Position: p, Message: fmt.Sprintf(format, args...)}
}
