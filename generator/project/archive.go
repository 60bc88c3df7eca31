package project

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Rows stay locked while their file is written, so a file is small enough to take seconds.
const defaultFileSize, leastFileSize, mostFileSize = 32 << 20, 1 << 10, 1 << 30

var defaultReading = manifest.Reading{Workers: 4, FilesPerGroup: 4, MaxWaiting: 2}

// Archive moves the rows that meet Where and are older than Age into files.
type Archive struct {
	Table Setting[Table]
	// AgeColumn and Age are set together.
	Where, AgeColumn, Age Setting[string]
	manifest.Archiving
}

// Extractions lists the values of extract_from.
var Extractions = []manifest.Extraction{manifest.Active, manifest.ActiveAndArchive, manifest.ArchiveAlone}

func (r *reader) extraction(v *value) Setting[manifest.Extraction] {
	v.text = strings.ReplaceAll(v.text, "-", "_")
	return Setting[manifest.Extraction]{choice(r, v, Extractions...), v.at}
}

// reading overrides the limits that are given.
func (r *reader) reading(limits *manifest.Reading) func(*value) {
	limit := func(field *int, least int64) func(*value) {
		return func(v *value) {
			number, _ := r.number(v, least, maxWorkers)
			*field = int(number)
		}
	}
	return func(v *value) {
		r.applyMapping(v, settings{
			"workers": limit(&limits.Workers, 0), "files_per_group": limit(&limits.FilesPerGroup, 1), "max_waiting": limit(&limits.MaxWaiting, 0),
		})
	}
}

// PostgreSQL would take a bare number for seconds, and m for minutes.
var vagueAge = regexp.MustCompile(`(?i)^[\d.\s]+$|\d\s*m\b`)

func (r *reader) archive(project *Project, content *value, start diag.Position) *Archive {
	job, faults := &Archive{Archiving: manifest.Archiving{FileSize: defaultFileSize, Read: project.Reading}}, len(r.faults)
	r.applyMapping(content, settings{
		"kind": readApart, "schedule": readApart,
		"table": func(v *value) {
			table, _ := r.table(v)
			job.Table = Setting[Table]{table, v.at}
		},
		"where": func(v *value) { job.Where = r.sql(v, aCondition) },
		"older_than": func(v *value) {
			r.applyMapping(v, settings{
				"column": func(v *value) { job.AgeColumn = r.sql(v, "a column's name") },
				"age":    func(v *value) { job.Age = r.sql(v, "an age, such as 24 months") },
			})
			if len(r.faults) == faults && (job.AgeColumn.Value == "" || job.Age.Value == "") {
				r.refuse(v.at, "older_than needs a column and an age").WithHint("write {column: paid_at, age: 24 months}")
			} else if vagueAge.MatchString(job.Age.Value) {
				r.refuse(job.Age.At, "this age needs its unit spelled out").WithHint("write 24 months, or 90 days")
			}
		},
		"to": func(v *value) { job.To = r.location(v) },
		"file_size": func(v *value) {
			before := len(r.faults)
			if job.FileSize = r.size(v); len(r.faults) == before && (job.FileSize < leastFileSize || job.FileSize > mostFileSize) {
				r.refuse(v.at, "expected a size from 1kB to 1GB")
			}
		},
		"read": r.reading(&job.Read),
	})
	switch {
	case len(r.faults) > faults:
	case job.Table.Value.Name == "":
		r.refuse(start, "an archive job needs the setting table")
	case job.Where.Value == "" && job.Age.Value == "":
		r.refuse(start, "an archive job needs where or older_than")
	case job.To == "":
		r.refuse(start, "an archive job needs the setting to").WithHint("name a folder, or s3://BUCKET/PREFIX")
	}
	return job
}

var bucketURL = regexp.MustCompile(`(?i)^s3://[^/@:?#\s]+(/[^@?#]*)?$`)

func (r *reader) location(v *value) string {
	text, _ := r.text(v, `a folder or an s3:// URL; put "${VARIABLE}" in quotes`)
	at, first := v.at, strings.ToLower(strings.Split(path.Clean(text), "/")[0])
	switch {
	case strings.Contains(text, "://") && !bucketURL.MatchString(text):
		at.Source = ""
		r.refuse(at, "expected a folder or s3://BUCKET/PREFIX").WithHint("credentials, endpoint and region come from the AWS_ variables")
	case first == "~":
		r.refuse(at, "~ is not expanded").WithHint(`write "${HOME}/…"`)
	case slices.Contains([]string{"gen", ".penstock"}, first):
		r.refuse(at, "Penstock deletes files in %s/", first).WithHint("choose another folder")
	}
	return text
}
