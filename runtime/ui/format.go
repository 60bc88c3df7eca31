package ui

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/penstock-sql/penstock/runtime/load"
)

const nothing = "–"

var formats = template.FuncMap{
	"number": humanize.Comma, "size": size, "moment": moment, "ago": ago, "elapsed": elapsed,
	"badge": badgeOf[load.State], "word": badgeOf[string], "segment": url.PathEscape, "scriptLink": scriptLink, "computed": computedRows,
	"phrases": phrases,
}

// tone is a class of the style sheet.
type tone string

const (
	good    tone = "good"
	busy    tone = "busy"
	warning tone = "warning"
	bad     tone = "bad"
	neutral tone = "neutral"
)

// tones has the states of loads, requests, sources and migrations.
var tones = map[string]tone{
	"current": good, "done": good, "active": good, "processed": good,
	"pending": busy, "queued": busy, "running": busy, "copying": busy, "following": busy, "switched": busy,
	"changed": warning, "needs_rebuild": warning, "not_in_gen": warning, "skipped": warning, "paused": warning, "cancelled": warning, "held": warning,
	"failed": bad, "interrupted": bad, "broken": bad, "stopped": bad,
}

// badge is a state as it is shown.
type badge struct {
	Text string
	Tone tone
}

// badgeOf shows a state that it does not know by its name, in no colour.
func badgeOf[State ~string](state State) badge {
	b := badge{Text: strings.ReplaceAll(string(state), "_", " "), Tone: neutral}
	if known, found := tones[string(state)]; found {
		b.Tone = known
	}
	return b
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }

func moment(t time.Time) string {
	if t.IsZero() {
		return nothing
	}
	return t.Local().Format(time.DateTime)
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case t.IsZero():
		return nothing
	case age < time.Second:
		return "just now"
	case age < time.Minute:
		return fmt.Sprintf("%d s ago", int(age.Seconds()))
	case age < 2*time.Hour:
		return fmt.Sprintf("%d min ago", int(age.Minutes()))
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", int(age.Hours()))
	default:
		return fmt.Sprintf("%d days ago", int(age.Hours()/24))
	}
}

func elapsed(start, end time.Time) string {
	if start.IsZero() || end.IsZero() {
		return nothing
	}
	return duration(end.Sub(start))
}

func duration(d time.Duration) string {
	switch {
	case d < 999*time.Millisecond:
		return fmt.Sprintf("%.3g ms", d.Round(100*time.Microsecond).Seconds()*1000)
	case d < 2*time.Minute:
		return fmt.Sprintf("%.3g s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.3g min", d.Minutes())
	default:
		return fmt.Sprintf("%.1f h", d.Hours())
	}
}

// phrase is a part of a message. Code stood between backquotes.
type phrase struct {
	Text string
	Code bool
}

func phrases(message string) (parts []phrase) {
	if strings.Count(message, "`")%2 == 1 {
		return []phrase{{Text: message}}
	}
	for i, text := range strings.Split(message, "`") {
		parts = append(parts, phrase{Text: text, Code: i%2 == 1})
	}
	return parts
}

func computedRows(request load.Request) (rows int64) {
	for _, p := range request.Packages {
		rows += p.Rows
	}
	return rows
}
