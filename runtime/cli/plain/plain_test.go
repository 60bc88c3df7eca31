package plain_test

import (
	"testing"

	"github.com/penstock-sql/penstock/runtime/cli/plain"
)

func TestOnlyControlCharactersAreEscaped(t *testing.T) {
	const text = "é 日\\ '\x1b[2J\r\u009b\u202e\xff\n"
	const escaped = `é 日\ '\x1b[2J\r\u009b\u202e` + "\uFFFD"
	if got := plain.Line(text); got != escaped+`\n` {
		t.Errorf("Line gives %q", got)
	}
	if got := plain.Lines(text); got != escaped+"\n" {
		t.Errorf("Lines gives %q", got)
	}
}
