// Package plain makes text from files and databases safe to print: a control
// character is shown as its escape, so it cannot move the cursor or forge a line.
package plain

import (
	"strconv"
	"strings"
	"unicode"
)

// Line escapes every control character, line feeds too.
func Line(text string) string {
	var line strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	return line.String()
}

// Lines escapes every control character but the line feed.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}
