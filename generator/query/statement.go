package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pganalyze/pg_query_go/v5/parser"
	"google.golang.org/protobuf/proto"
)

// Limits on a SELECT, far above real use.
const (
	maxNesting = 200
	maxTokens  = 50_000
)

// Error is a fault in a user's text, at a byte offset.
type Error struct {
	Offset        int
	Message, Hint string
}

func (e *Error) Error() string { return e.Message }

// Statement is one SELECT.
type Statement struct {
	source *source
	// tree is nil if the grammar does not know the syntax, which a newer server may.
	tree *pg.SelectStmt
}

// Parse refuses what cannot be a load, and leaves syntax errors for the server
// to find. Offsets into text hold for Statement.Probe.
func Parse(text string) (*Statement, *Error) {
	src, depth, err := scan(text)
	if err != nil {
		return nil, syntaxError(text, err)
	}
	if fault := checkTokens(src, depth); fault != nil {
		return nil, fault
	}
	// A semicolon may be followed by comments; one that stands before the
	// SELECT is as harmless.
	blanked := []byte(text)
	src.tokens = slices.DeleteFunc(src.tokens, func(t token) bool {
		if t.kind == semicolon {
			blanked[t.start] = ' '
		}
		return t.kind == semicolon
	})
	src.text = string(blanked[:src.tokens[len(src.tokens)-1].end])

	parsed, err := pg.Parse(src.text)
	if err != nil {
		return &Statement{source: src}, nil //nolint:nilerr // The server judges the syntax.
	}
	statement := &Statement{src, parsed.GetStmts()[0].GetStmt().GetSelectStmt()}
	return statement, statement.checkReadOnly()
}

func syntaxError(text string, err error) *Error {
	fault := &Error{Message: err.Error()}
	if located := new(parser.Error); errors.As(err, &located) {
		fault.Offset = ByteOffset(text, located.Cursorpos)
		fault.Message, _, _ = strings.Cut(located.Message, " at or near ")
	}
	return fault
}

// ByteOffset converts PostgreSQL's position, which counts characters from 1.
func ByteOffset(text string, position int) int {
	for offset := range text {
		if position--; position <= 0 {
			return offset
		}
	}
	return len(text)
}

func checkTokens(src *source, depth int) *Error {
	first := slices.IndexFunc(src.tokens, func(t token) bool { return t.kind != semicolon })
	switch {
	case first < 0:
		return &Error{Message: "this file holds no SELECT"}
	case len(src.tokens) > maxTokens:
		return &Error{Message: fmt.Sprintf("this SELECT has more than %d tokens", maxTokens), Hint: "split it into several loads"}
	case depth > maxNesting:
		return &Error{Message: fmt.Sprintf("parentheses nest more than %d deep", maxNesting)}
	}
	open := 0
	for i := first; i < len(src.tokens); i++ {
		t := src.tokens[i]
		switch rest := src.text[t.start:]; {
		case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "{%"), strings.HasPrefix(rest, "{#"):
			return &Error{t.start, "Jinja templates are not supported", "write plain SQL; to read another load, name its target"}
		case rest[0] == '\\':
			return &Error{t.start, "a psql command is not part of a SELECT", ""}
		case t.kind == pg.Token_PARAM:
			return &Error{t.start, "a load takes no parameters", ""}
		case i > first && t.kind != semicolon && src.kind(i-1) == semicolon:
			return &Error{t.start, "a second statement starts here", "a load is one SELECT"}
		case t.kind == openParen:
			open++
		case t.kind == closeParen:
			if open--; open < 0 {
				return &Error{t.start, `syntax error at or near ")"`, "nothing opens this parenthesis"}
			}
		}
	}
	switch t := src.tokens[first]; t.kind {
	case pg.Token_SELECT, pg.Token_WITH, pg.Token_VALUES, pg.Token_TABLE, openParen:
		return nil
	case pg.Token_CREATE:
		return &Error{t.start, "a load is a bare SELECT", "remove CREATE … AS; Penstock creates the table"}
	case pg.Token_INSERT, pg.Token_UPDATE, pg.Token_DELETE_P, pg.Token_MERGE, pg.Token_TRUNCATE, pg.Token_DROP, pg.Token_ALTER:
		return &Error{t.start, "this statement writes", "a load is one SELECT"}
	default:
		return &Error{t.start, fmt.Sprintf("syntax error at or near %q", src.text[t.start:t.end]), "a load is one SELECT"}
	}
}

func (s *Statement) checkReadOnly() (fault *Error) {
	if s.tree == nil {
		return &Error{s.source.tokens[0].start, "this statement writes", "a load is one SELECT"}
	}
	walk(s.tree, func(m proto.Message) bool {
		switch node := m.(type) {
		case *pg.CommonTableExpr:
			if node.GetCtequery().GetSelectStmt() == nil {
				fault = &Error{int(node.GetLocation()), "this WITH query writes", "a load only reads"}
			}
		case *pg.IntoClause:
			fault = &Error{int(node.GetRel().GetLocation()), "SELECT INTO writes", "remove INTO; Penstock creates the table"}
		case *pg.LockingClause:
			at := slices.IndexFunc(s.source.tokens, func(t token) bool { return t.kind == pg.Token_FOR })
			fault = &Error{s.source.tokens[at].start, "locking rows writes to them", "remove the FOR clause; a load reads one snapshot"}
		}
		return fault == nil
	})
	return fault
}

// Parsed reports whether the grammar knows the statement's syntax.
func (s *Statement) Parsed() bool { return s.tree != nil }

// Start returns the offset of the statement's first word.
func (s *Statement) Start() int { return s.source.tokens[0].start }

// Probe returns the SELECT with each character where the user put it.
func (s *Statement) Probe() string { return s.source.text }

// Tidy returns the statement as it goes into scripts: without outer space, and
// with no colon that psql could take for the start of a variable.
func (s *Statement) Tidy() (*Statement, *Error) {
	var text strings.Builder
	done := 0
	for i, t := range s.source.tokens[1:] {
		if before := s.source.tokens[i]; before.kind == colon && before.end == t.start && s.source.text[t.start] != ']' &&
			t.kind != pg.Token_ICONST {
			text.WriteString(s.source.text[done:t.start] + " ")
			done = t.start
		}
	}
	return Parse(strings.TrimSpace(text.String() + s.source.text[done:]))
}

// Tokens spells the SELECT without comments, spacing or the case of keywords.
func (s *Statement) Tokens() []string {
	words := make([]string, len(s.source.tokens))
	for i, t := range s.source.tokens {
		if words[i] = s.source.text[t.start:t.end]; plainName.MatchString(strings.ToLower(words[i])) {
			words[i] = strings.ToLower(words[i])
		}
	}
	return words
}
