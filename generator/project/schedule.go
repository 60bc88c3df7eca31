package project

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// schedule reads a cron expression, which goes by the project's time zone unless it names another.
func (r *reader) schedule(project *Project, v *value) string {
	text, ok := r.text(v, `a cron expression in quotes, such as "*/5 * * * *"`)
	if text = strings.Join(strings.Fields(text), " "); !ok {
		return ""
	}
	if !strings.Contains(text, "TZ=") {
		text = "CRON_TZ=" + project.TimeZone.Value + " " + text
	}
	if !strings.Contains(text, " ") {
		r.refuse(v.at, "this schedule has only a time zone")
	} else if times, err := cron.ParseStandard(text); err != nil {
		r.refuse(v.at, "this is not a cron expression: %v", err).WithHint(`write minute, hour, day, month and weekday, such as "0 3 * * *"`)
	} else if times.Next(time.Now()).IsZero() {
		r.refuse(v.at, "this schedule never comes round")
	}
	return text
}
