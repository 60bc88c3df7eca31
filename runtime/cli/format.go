package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/runtime/load"
)

// number groups digits in threes.
func number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count returns a number with its noun, such as "1 load" or "2 loads".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(int64(n)) + " " + noun
}

func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

func elapsed(start, end time.Time) string {
	if start.IsZero() || end.IsZero() {
		return "-"
	}
	took := end.Sub(start)
	if took >= time.Second {
		return took.Round(100 * time.Millisecond).String()
	}
	return took.Round(time.Millisecond).String()
}

func computedRows(request *load.Request) int64 {
	var rows int64
	for _, p := range request.Packages {
		rows += p.Rows
	}
	return rows
}

// oneLine joins the lines of a logged error.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
