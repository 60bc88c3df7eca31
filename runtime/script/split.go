package script

import (
	"regexp"
	"strings"
)

var (
	stepMarker = regexp.MustCompile(`^-- step: ([^.\s]+)(\.|\s*$)`)
	routine    = regexp.MustCompile(`^create (or replace )?(function|procedure) `)
	endOfInput = regexp.MustCompile(`(?m)^\\\.\r?$`)
)

// splitter is the state of one Parse.
type splitter struct {
	text   string
	at     int
	script *Script
	step   string
	// conditions holds the offset of each open \if.
	conditions []int
	open       draft
}

// draft is the statement being read.
type draft struct {
	sql    []byte
	offset int
	// length leaves out trailing space and comments.
	length int
	// head holds the first four words, and previous the latest.
	head, previous      string
	parentheses, blocks int
	readsInput          bool
}

// advance consumes one token.
func (s *splitter) advance() error {
	offset := s.at
	kind, length := scan(s.text[offset:])
	if length < 0 {
		return &Error{offset, "this quote or comment is never closed"}
	}
	s.at += length
	token := s.text[offset:s.at]
	if kind == command {
		s.open.pad(strings.Repeat(" ", length))
		return s.command(token, offset)
	}
	switch {
	case len(s.conditions) > 0:
		s.open.pad(strings.Repeat(" ", length))
	case kind == comment && s.open.length == 0 && (offset == 0 || s.text[offset-1] == '\n'):
		if marker := stepMarker.FindStringSubmatch(token); marker != nil {
			s.step = marker[1]
		}
	case kind == comment || kind == space:
		s.open.pad(token)
	case token == ";" && s.open.parentheses == 0 && s.open.blocks == 0:
		s.finish()
	default:
		s.open.add(kind, token, offset)
	}
	return nil
}

func (s *splitter) command(token string, offset int) error {
	name := strings.Fields(token)[0][1:]
	conditional := len(s.conditions) > 0
	switch {
	case name == "if":
		s.conditions = append(s.conditions, offset)
	case name == "endif" && !conditional:
		return &Error{offset, `\endif has no \if`}
	case name == "endif":
		s.conditions = s.conditions[:len(s.conditions)-1]
	}
	if conditional {
		return nil
	}
	switch name {
	case `\`:
	case "gset", "g", "gx":
		s.finish()
	case "gexec", "gdesc", "crosstabview", "watch", "r", "reset":
		// Leaving it out would join two statements.
		return &Error{offset, `only psql can run \` + name}
	default:
		s.script.commands = append(s.script.commands, Command{name, offset})
	}
	return nil
}

// finish ends the open statement, if there is one.
func (s *splitter) finish() {
	open := s.open
	s.open = draft{}
	if open.length == 0 {
		return
	}
	statement := Statement{SQL: string(open.sql[:open.length]), Offset: open.offset}
	if open.readsInput {
		statement.Input = new(s.takeInput())
	}
	s.script.statements = append(s.script.statements, statement)
	s.script.steps[s.step] = append(s.script.steps[s.step], statement)
}

// takeInput consumes the lines after this one, up to \. or the end.
func (s *splitter) takeInput() string {
	_, input, _ := strings.Cut(s.text[s.at:], "\n")
	s.at = len(s.text)
	if end := endOfInput.FindStringIndex(input); end != nil {
		s.at -= len(input) - end[1]
		return input[:end[0]]
	}
	return input
}

// pad adds text that counts only if more of the statement follows.
func (d *draft) pad(text string) {
	if d.length > 0 {
		d.sql = append(d.sql, text...)
	}
}

func (d *draft) add(kind kind, token string, offset int) {
	if d.length == 0 {
		d.offset = offset
	}
	d.sql = append(d.sql, token...)
	d.length = len(d.sql)
	switch {
	case token == "(":
		d.parentheses++
	case token == ")":
		d.parentheses = max(0, d.parentheses-1)
	case kind == word && d.parentheses == 0:
		d.note(strings.ToLower(token))
	}
}

// note follows the words that decide where a statement ends.
func (d *draft) note(word string) {
	if strings.Count(d.head, " ") < 4 {
		d.head += word + " "
	}
	switch {
	case word == "stdin" && d.previous == "from" && strings.HasPrefix(d.head, "copy "):
		d.readsInput = true
	case word == "atomic" && d.previous == "begin" && routine.MatchString(d.head), word == "case" && d.blocks > 0:
		d.blocks++
	case word == "end" && d.blocks > 0:
		d.blocks--
	}
	d.previous = word
}
