package project

import (
	"path"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/diag"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// Job is a file under jobs/. Exactly one of its kinds is set.
type Job struct {
	Name, Path, Schedule string
	Migration            *Migration
	Rewrite              *Rewrite
	Outbound             *Outbound
	Archive              *Archive
}

// Rewrite deletes or converts the rows of one table.
type Rewrite struct {
	Table Setting[Table]
	// Where chooses the rows to convert; DeleteWhere is set where Convert is not.
	DeleteWhere, Where Setting[string]
	Convert            []Conversion
	Method             manifest.Method
}

// Conversion gives a column a new value.
type Conversion struct{ Column, Expression Setting[string] }

func (r *reader) addJob(project *Project, found definition, file *diag.File) {
	job := &Job{Name: path.Base(found.stem()), Path: found.path}
	start, faults := diag.Start(found.path), len(r.faults)
	if file == nil || !r.isLoadName(job.Name, start) {
		return
	}
	if slices.ContainsFunc(project.Loads, func(load *Load) bool { return strings.EqualFold(load.Name, job.Name) }) {
		r.refuse(start, "this job has the same name as a load").WithHint("rename one; they would share a folder in gen/")
	}
	defer func() { hideAddresses(file, r.faults[faults:]) }()
	content := r.parse(file)
	if len(r.faults) > faults {
		return
	}
	switch kind := r.jobKind(content, start); kind {
	case manifest.Migration:
		job.Migration = r.migration(project, content, start)
	case manifest.Rewrite:
		job.Rewrite = r.rewrite(content, start)
	case manifest.Outbound:
		job.Outbound = r.outbound(content, start)
	case manifest.Archive:
		job.Archive = r.archive(project, content, start)
	}
	if at := slices.IndexFunc(content.all(), func(e entry) bool { return e.key.text == "schedule" && e.value.shape != null }); at >= 0 && len(r.faults) == faults {
		v := content.entries[at].value
		if job.Schedule = r.schedule(project, v); job.Rewrite != nil && job.Rewrite.Convert != nil {
			r.refuse(v.at, "a conversion runs once, so it takes no schedule")
		}
	}
	if len(r.faults) == faults {
		project.Jobs = append(project.Jobs, job)
	}
}

func (r *reader) jobKind(content *value, start diag.Position) manifest.JobKind {
	at := -1
	if content != nil {
		at = slices.IndexFunc(content.entries, func(e entry) bool { return e.key.text == "kind" })
	}
	if at < 0 {
		r.refuse(start, "this job has no kind").WithHint("write `kind:` and one of migration, rewrite, archive and outbound")
		return ""
	}
	return choice(r, content.entries[at].value, manifest.Migration, manifest.Rewrite, manifest.Archive, manifest.Outbound)
}

func (v *value) all() []entry {
	if v == nil {
		return nil
	}
	return v.entries
}

// readApart stands for a setting that all kinds of job share.
func readApart(*value) {}

func (r *reader) sql(v *value, what string) Setting[string] {
	text, _ := r.text(v, what)
	return Setting[string]{text, v.at}
}

const aCondition = "a condition, such as tenant = 1"

func (r *reader) rewrite(content *value, start diag.Position) *Rewrite {
	job, faults := &Rewrite{Method: manifest.Auto}, len(r.faults)
	r.applyMapping(content, settings{
		"kind": readApart, "schedule": readApart,
		"table": func(v *value) {
			table, _ := r.table(v)
			job.Table = Setting[Table]{table, v.at}
		},
		"delete_where": func(v *value) { job.DeleteWhere = r.sql(v, aCondition) },
		"where":        func(v *value) { job.Where = r.sql(v, aCondition) },
		"convert": func(v *value) {
			r.named(v, "a column's name", func(column Setting[string], v *value) {
				if v.shape == null && v.text != "" {
					v = &value{shape: scalar, text: "NULL", at: v.at}
				}
				job.Convert = append(job.Convert, Conversion{column, r.sql(v, "an expression, such as tenant + 100")})
			})
		},
		"method": func(v *value) {
			v.text = strings.ReplaceAll(v.text, "-", "_")
			if job.Method = choice(r, v, manifest.Auto, manifest.DropInsert, manifest.Plain, "delete", "update"); job.Method == "delete" || job.Method == "update" {
				job.Method = manifest.Plain
			}
		},
	})
	switch deletes := job.DeleteWhere.Value != ""; {
	case len(r.faults) > faults:
	case job.Table.Value.Name == "":
		r.refuse(start, "a rewrite needs the setting table")
	case !deletes && job.Convert == nil:
		r.refuse(start, "a rewrite needs delete_where or convert")
	case deletes && job.Convert != nil:
		r.refuse(job.DeleteWhere.At, "a rewrite takes delete_where or convert, not both").WithHint("make two jobs of it")
	case deletes && job.Where.Value != "":
		r.refuse(job.Where.At, "where belongs to convert").WithHint("add this condition to delete_where")
	}
	return job
}
