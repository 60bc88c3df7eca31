package script

import "strings"

type kind int

const (
	space   kind = iota // block comments too
	comment             // from -- to the end of the line
	word
	command // a backslash command and its arguments
	other   // a quoted text, or any one character
)

// scan returns the kind and length of the token that text begins with. The
// length is negative if a quote or comment is never closed.
func scan(text string) (kind, int) {
	switch c := text[0]; {
	case strings.IndexByte(" \t\n\r\f\v", c) >= 0:
		return space, 1
	case strings.HasPrefix(text, "--"):
		return comment, span(text, 0, func(c byte) bool { return c != '\n' && c != '\r' })
	case strings.HasPrefix(text, "/*"):
		return space, blockComment(text)
	case c == '\'' || c == '"':
		return other, quoted(text, 0, false)
	case (c == 'E' || c == 'e') && strings.HasPrefix(text[1:], "'"):
		return other, quoted(text, 1, true)
	case isLetter(c):
		return word, span(text, 0, func(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' })
	case c == '$':
		return other, dollarQuoted(text)
	case c == '\\':
		return command, commandLength(text)
	default:
		return other, 1
	}
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// span returns the end of the run of accepted bytes that begins at from.
func span(text string, from int, accept func(byte) bool) int {
	for from < len(text) && accept(text[from]) {
		from++
	}
	return from
}

// quoted returns the end of the quote that opens at text[open].
func quoted(text string, open int, escapes bool) int {
	for i := open + 1; i < len(text); i++ {
		switch {
		case escapes && text[i] == '\\':
			i++
		case text[i] != text[open]:
		case i+1 < len(text) && text[i+1] == text[open]:
			i++
		default:
			return i + 1
		}
	}
	return -1
}

// dollarQuoted returns 1 where the dollar opens no quote, as in $1.
func dollarQuoted(text string) int {
	end := span(text, 1, func(c byte) bool { return isLetter(c) || isDigit(c) })
	if end == len(text) || text[end] != '$' || isDigit(text[1]) {
		return 1
	}
	tag := text[:end+1]
	body := strings.Index(text[len(tag):], tag)
	if body < 0 {
		return -1
	}
	return body + 2*len(tag)
}

func blockComment(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// commandLength ends a command with its line, or at the next unquoted
// backslash. A double backslash returns to SQL.
func commandLength(text string) int {
	line, _, _ := strings.Cut(text, "\n")
	if strings.HasPrefix(line, `\\`) {
		return 2
	}
	for i := 1; i < len(line); i++ {
		switch line[i] {
		case '\\':
			return i
		case '\'', '"', '`':
			end := quoted(line, i, line[i] == '\'')
			if end < 0 {
				return len(line)
			}
			i = end - 1
		}
	}
	return len(line)
}
