package query

import (
	"slices"
	"sort"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

const (
	openParen  = pg.Token_ASCII_40
	closeParen = pg.Token_ASCII_41
	dot        = pg.Token_ASCII_46
	colon      = pg.Token_ASCII_58
	semicolon  = pg.Token_ASCII_59
)

type token struct {
	kind       pg.Token
	start, end int
	// partner is the index of the matching parenthesis.
	partner int
}

func tokensOf(text string, scanned *pg.ScanResult) []token {
	tokens := make([]token, len(scanned.GetTokens()))
	for i, t := range scanned.GetTokens() {
		tokens[i] = token{kind: t.GetToken(), start: int(t.GetStart()), end: int(t.GetEnd())}
	}
	// The scanner's end is unreliable for U&'…' and U&"…".
	for i, t := range tokens {
		if t.kind == pg.Token_USCONST || t.kind == pg.Token_UIDENT {
			next := len(text)
			if i+1 < len(tokens) {
				next = tokens[i+1].start
			}
			tokens[i].end = len(strings.TrimRight(text[:next], " \t\n\r\f"))
		}
	}
	return tokens
}

// source is a text and its tokens, less the comments.
type source struct {
	text   string
	tokens []token
}

// scan also returns how deeply the text's parentheses nest.
func scan(text string) (src *source, depth int, err error) {
	scanned, err := pg.Scan(text)
	if err != nil {
		return nil, 0, err
	}
	tokens := slices.DeleteFunc(tokensOf(text, scanned), func(t token) bool {
		return t.kind == pg.Token_SQL_COMMENT || t.kind == pg.Token_C_COMMENT
	})
	var open []int
	for i, t := range tokens {
		switch {
		case t.kind == openParen:
			open = append(open, i)
			depth = max(depth, len(open))
		case t.kind == closeParen && len(open) > 0:
			last := open[len(open)-1]
			tokens[i].partner, tokens[last].partner = last, i
			open = open[:len(open)-1]
		}
	}
	return &source{text, tokens}, depth, nil
}

// tokenAt returns the index of the token that starts at or after offset.
func (s *source) tokenAt(offset int) int {
	return sort.Search(len(s.tokens), func(i int) bool { return s.tokens[i].start >= offset })
}

func (s *source) kind(i int) pg.Token {
	if i < 0 || i >= len(s.tokens) {
		return pg.Token_NUL
	}
	return s.tokens[i].kind
}

// span covers the tokens from first to last, both included.
func (s *source) span(first, last int) span {
	return span{s, s.tokens[first].start, s.tokens[last].end}
}

// dotted covers a name of so many parts.
func (s *source) dotted(location int32, parts int) span {
	first := s.tokenAt(int(location))
	return s.span(first, first+2*(parts-1))
}

// keyword returns the token's kind, unless it is only a column's name or label.
func (s *source) keyword(i int) pg.Token {
	if before := s.kind(i - 1); before == dot || before == pg.Token_AS {
		return pg.Token_IDENT
	}
	return s.kind(i)
}

// enclosing returns the innermost parenthesis around the tokens from first to last.
func (s *source) enclosing(first, last int) (open int, found bool) {
	for i := first - 1; i >= 0; i-- {
		if s.kind(i) == openParen && s.tokens[i].partner > last {
			return i, true
		}
	}
	return 0, false
}

// span is a stretch of a source's text.
type span struct {
	source     *source
	start, end int
}

func (s span) text() string { return s.source.text[s.start:s.end] }

func (s span) empty() bool { return s.start == s.end }

func (s span) contains(inner span) bool {
	return s.source == inner.source && s.start <= inner.start && inner.end <= s.end
}
