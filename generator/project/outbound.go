package project

import (
	"cmp"
	"go/token"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Outbound sends a table's changes.
type Outbound struct {
	From                  Setting[Table]
	Key                   []Setting[string]
	PackageSize, KeepDays int64
	Sink                  Setting[manifest.Sink]
	ExtractFrom           Setting[manifest.Extraction]
}

func (r *reader) outbound(content *value, start diag.Position) *Outbound {
	job, faults := &Outbound{PackageSize: 10_000, KeepDays: 7}, len(r.faults)
	r.applyMapping(content, settings{
		"kind": readApart, "schedule": readApart,
		"from": func(v *value) {
			table, _ := r.table(v)
			job.From = Setting[Table]{table, v.at}
		},
		"key":          func(v *value) { job.Key = r.columns(v) },
		"package_size": func(v *value) { job.PackageSize, _ = r.number(v, 0, math.MaxInt32) },
		"keep_days":    func(v *value) { job.KeepDays, _ = r.number(v, 0, 36_500) },
		"extract_from": func(v *value) {
			if job.ExtractFrom = r.extraction(v); job.ExtractFrom.Value != "" && job.ExtractFrom.Value != manifest.Active {
				r.refuse(v.at, "an outbound job cannot read an archive").WithHint("send the target of a load that does")
			}
		},
		"send": func(v *value) { job.Sink = Setting[manifest.Sink]{r.sink(v), v.at} },
	})
	switch {
	case len(r.faults) > faults:
	case job.From.Value.Name == "":
		r.refuse(start, "an outbound job needs the setting from").WithHint("name a table")
	case job.Sink.At.Path == "":
		r.refuse(start, "an outbound job needs the setting send").WithHint("write send: {files: ./out}, {http: URL} or {routine: Name}")
	}
	return job
}

func (r *reader) sink(v *value) (sink manifest.Sink) {
	sink.Format, sink.Timeout, sink.Retries = manifest.JSONLines, 30*time.Second, 8
	faults := len(r.faults)
	r.applyMapping(v, settings{
		"files":   func(v *value) { sink.Files, _ = r.text(v, "a folder") },
		"format":  func(v *value) { sink.Format = choice(r, v, manifest.JSONLines, manifest.CSV) },
		"http":    func(v *value) { sink.URL = r.endpoint(v) },
		"headers": func(v *value) { sink.Headers = r.headers(v) },
		"timeout": func(v *value) {
			var err error
			if sink.Timeout, err = time.ParseDuration(v.text); err != nil || sink.Timeout <= 0 {
				r.refuse(v.at, "expected a duration, such as 30s")
			}
		},
		"retries": func(v *value) {
			retries, _ := r.number(v, 0, 1000)
			sink.Retries = int(retries)
		},
		"routine": func(v *value) {
			if sink.Function = v.text; !token.IsIdentifier(v.text) || !token.IsExported(v.text) {
				r.refuse(v.at, "expected the name of a Go function, beginning with a capital")
			}
		},
	})
	var takes *regexp.Regexp
	switch {
	case len(r.faults) > faults:
		return sink
	case sink.Files != "":
		takes, sink.Timeout, sink.Retries = regexp.MustCompile(`^(files|format)$`), 0, 0
	case sink.URL != "":
		takes = regexp.MustCompile(`^(http|format|headers|timeout|retries)$`)
	case sink.Function != "":
		takes, sink = regexp.MustCompile(`^routine$`), manifest.Sink{Function: sink.Function}
	default:
		r.refuse(v.at, "send needs one of files, http and routine")
		return sink
	}
	for _, e := range v.entries {
		if !takes.MatchString(e.key.text) {
			r.refuse(e.key.at, "%s does not go with the rest of send", e.key.text).WithHint("a job has one sink")
		}
	}
	return sink
}

var (
	secretName = regexp.MustCompile(`(?i)auth|cookie|key|token|secret|passw|sig|credential`)
	headerName = regexp.MustCompile(`^[\w!#$%&'*+.^|~-]+$`)
)

// keepsSecret refuses a secret that would be copied into gen/, without showing it.
func (r *reader) keepsSecret(v *value, secret string) {
	if secret != "" && !manifest.Variable.MatchString(secret) {
		at := v.at
		at.Source = ""
		r.refuse(at, "this looks like a secret, which would be copied into gen/").WithHint(`take it from the environment, as "${VARIABLE}"`)
	}
}

func (r *reader) endpoint(v *value) string {
	text, ok := r.text(v, `a URL, or "${VARIABLE}" in quotes`)
	if !ok {
		return text
	}
	const filled = "40004" // fits anywhere in a URL, even as its port
	sample := manifest.Variable.ReplaceAllString(text, filled)
	if strings.HasPrefix(text, "${") && !strings.Contains(text, "://") {
		sample = "http://host/" + sample
	} else if strings.HasPrefix(sample, filled+"://") {
		sample = "http" + strings.TrimPrefix(sample, filled)
	}
	address, err := url.Parse(sample)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		r.refuse(v.at, "expected a URL that begins with http:// or https://")
		return text
	}
	// A name with no password is a token.
	password, _ := address.User.Password()
	secrets := []string{cmp.Or(password, address.User.Username())}
	for name, values := range address.Query() {
		if secretName.MatchString(name) {
			secrets = append(secrets, values...)
		}
	}
	if at := slices.IndexFunc(secrets, func(secret string) bool { return secret != "" && !strings.Contains(secret, filled) }); at >= 0 {
		r.keepsSecret(v, secrets[at])
	}
	return text
}

func (r *reader) headers(v *value) map[string]string {
	headers := map[string]string{}
	r.named(v, "a header's name", func(name Setting[string], v *value) {
		if headers[name.Value], _ = r.text(v, `a value, such as "Bearer ${TOKEN}"`); !headerName.MatchString(name.Value) {
			r.refuse(name.At, "this is not the name of a header")
		} else if secretName.MatchString(name.Value) {
			r.keepsSecret(v, v.text)
		}
	})
	return headers
}
