package diag

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/penstock-sql/penstock/runtime/cli/plain"
)

// excerptReach is how many characters are shown on each side of the caret.
const excerptReach = 100

// Error is one fault in a definition.
type Error struct {
	Position Position
	Message  string
	// Hint says what to do.
	Hint string
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(hint string) *Error {
	e.Hint = hint
	return e
}

// Error returns the position and message, then the source line and its caret.
func (e *Error) Error() string {
	text := plain.Lines(e.Message)
	if e.Position.Path != "" {
		text = plain.Line(e.Position.String()) + ": " + text
	}
	hint := plain.Lines(e.Hint)
	if e.Position.Source == "" {
		return strings.TrimRight(text+"\n     "+hint, " \n")
	}
	before, after := e.Position.excerpt()
	number := fmt.Sprintf("%4d", e.Position.Line)
	return strings.TrimRight(fmt.Sprintf("%s\n%s | %s%s\n%*s | %*s^ %s",
		text, number, before, after, len(number), "", runewidth.StringWidth(before), "", hint), " ")
}

// excerpt returns the printable line on each side of the position.
func (p Position) excerpt() (before, after string) {
	source := []rune(p.Source)
	caret := max(0, min(p.Column-1, len(source)))
	start, end := max(0, caret-excerptReach), min(len(source), caret+excerptReach)
	before, after = string(source[start:caret]), string(source[caret:end])
	if start > 0 {
		before = "…" + before
	}
	if end < len(source) {
		after += "…"
	}
	tabs := strings.NewReplacer("\t", "    ")
	return plain.Line(tabs.Replace(before)), plain.Line(tabs.Replace(after))
}

// MarshalJSON writes {"file", "line", "column", "message", "hint"}.
func (e *Error) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		File    string `json:"file,omitempty"`
		Line    int    `json:"line,omitempty"`
		Column  int    `json:"column,omitempty"`
		Message string `json:"message"`
		Hint    string `json:"hint,omitempty"`
	}{e.Position.Path, e.Position.Line, e.Position.Column, e.Message, e.Hint})
}

// List is every fault that one run found.
type List []*Error

// Err returns nil for an empty list, and otherwise the list in order of position.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l.sorted()
}

// Error returns the faults in order of position.
func (l List) Error() string {
	texts := make([]string, 0, len(l))
	for _, fault := range l.sorted() {
		texts = append(texts, fault.Error())
	}
	return strings.Join(texts, "\n")
}

// MarshalJSON writes the faults in order of position.
func (l List) MarshalJSON() ([]byte, error) { return json.Marshal([]*Error(l.sorted())) }

// sorted also drops repeats, which arise when two stages meet the same fault.
func (l List) sorted() List {
	sorted := append(List{}, l...)
	slices.SortStableFunc(sorted, func(a, b *Error) int {
		return cmp.Or(
			cmp.Compare(a.Position.Path, b.Position.Path),
			cmp.Compare(a.Position.Line, b.Position.Line),
			cmp.Compare(a.Position.Column, b.Position.Column),
			cmp.Compare(a.Message, b.Message),
		)
	})
	return slices.CompactFunc(sorted, func(a, b *Error) bool { return *a == *b })
}
