// Package emit turns plans into the files of gen/.
package emit

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/penstock-sql/penstock/generator/plan"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/schema"
	"github.com/penstock-sql/penstock/templates"
)

// Files returns the content of gen/ by slash path. loads are in dependency order.
func Files(p *project.Project, loads []*plan.Load, jobs []*plan.Job) (files map[string]string, err error) {
	files = map[string]string{manifest.InstallFile: schema.Install()}
	index := manifest.Manifest{
		Format: manifest.Format, Workers: p.Workers, MaxBacklog: p.MaxBacklog, Functions: schema.Version(),
		Loads: []manifest.Load{}, Inputs: p.Inputs, Files: map[string]string{}, Readers: p.Readers(),
	}
	for _, load := range loads {
		index.Loads = append(index.Loads, withFootprint(load))
		for _, script := range []manifest.Script{manifest.Deploy, manifest.Full, manifest.Delta, manifest.Verify, manifest.Debug} {
			err = errors.Join(err, add(files, load.Load.Path(script), string(script), load))
		}
		for environment, roles := range index.Readers {
			err = errors.Join(err, add(files, load.Load.Path(manifest.Grants(environment)), "grants.sql", grants{load, environment, roles}))
		}
	}
	for _, job := range jobs {
		index.Jobs = append(index.Jobs, job.Job)
		err = errors.Join(err, add(files, job.Job.Path(), string(job.Kind)+".sql", job))
		if job.Outbound != nil {
			err = errors.Join(err, add(files, job.Source.Path(manifest.Deploy), string(manifest.Deploy), job.Outbound.Load))
		}
		if job.Migration != nil {
			for _, table := range job.Migration.Tables {
				err = errors.Join(err, add(files, table.Script, "migration_table.sql", table))
			}
		}
	}
	for path, text := range files {
		index.Files[path] = manifest.Hash(manifest.Clean([]byte(text)))
	}
	encoded, unencoded := json.MarshalIndent(index, "", "  ")
	files[manifest.FileName] = string(encoded) + "\n"
	return files, errors.Join(err, unencoded)
}

func withFootprint(load *plan.Load) manifest.Load {
	entry := load.Load
	entry.Footprint = manifest.Footprint{Reads: load.Readable, Mark: load.Mark}
	if load.Source != nil {
		entry.Footprint.Reads = load.Source.Readable
	}
	for _, capture := range load.Captures {
		entry.Footprint.Captures = append(entry.Footprint.Captures, manifest.Capture{Source: capture.Source, Columns: capture.Columns})
	}
	return entry
}

// grants is what one environment gives on one load's target.
type grants struct {
	Load        *plan.Load
	Environment string
	Readers     []string
}

func add[Data any](files map[string]string, path, template string, data Data) error {
	text, err := templates.Render(template+".tmpl", data)
	files[path] = strings.TrimSpace(text) + "\n"
	return err
}
