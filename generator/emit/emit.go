// Package emit turns plans into the files of gen/.
package emit

import (
	"encoding/json"
	"strings"

	"github.com/penstock-sql/penstock/generator/plan"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/schema"
	"github.com/penstock-sql/penstock/templates"
)

// Files returns the content of gen/ by slash path. loads are in dependency order.
func Files(p *project.Project, loads []*plan.Load) (map[string]string, error) {
	files := map[string]string{manifest.InstallFile: schema.Install()}
	index := manifest.Manifest{
		Format: manifest.Format, Workers: p.Workers, Functions: schema.Version(),
		Loads: []manifest.Load{}, Inputs: p.Inputs, Files: map[string]string{},
	}
	for _, load := range loads {
		index.Loads = append(index.Loads, load.Load)
		for _, script := range []manifest.Script{manifest.Deploy, manifest.Full, manifest.Delta, manifest.Verify, manifest.Debug} {
			text, err := templates.Render(string(script)+".tmpl", load)
			if err != nil {
				return nil, err
			}
			files[load.Load.Path(script)] = strings.TrimSpace(text) + "\n"
		}
	}
	for path, text := range files {
		index.Files[path] = manifest.Hash(manifest.Clean([]byte(text)))
	}
	encoded, err := json.MarshalIndent(index, "", "  ")
	files[manifest.FileName] = string(encoded) + "\n"
	return files, err
}
