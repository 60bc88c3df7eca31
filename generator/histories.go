package generator

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/penstock-sql/penstock/generator/plan"
	"github.com/penstock-sql/penstock/generator/project"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// generatedHistories returns, by load, the targets that gen/ has as histories. It may
// pass over a gen/ that it cannot read, since a deploy asks the database the same.
func generatedHistories(p *project.Project) map[string]string {
	gen := os.DirFS(filepath.Join(p.Dir, "gen"))
	var earlier manifest.Manifest
	if text, err := fs.ReadFile(gen, manifest.FileName); err != nil || json.Unmarshal(text, &earlier) != nil {
		return nil
	}
	histories := map[string]string{}
	for _, load := range earlier.Loads {
		if _, err := fs.Stat(gen, load.Path(manifest.Deploy)); err == nil && load.TargetKind == manifest.HistoryTarget {
			histories[load.Name] = load.Target
		}
	}
	return histories
}

// checkHistoryKept refuses to make another kind of target of a history.
func (c *compiler) checkHistoryKept(load *project.Load, planned *plan.Load) {
	if c.histories[load.Name] == planned.Target && planned.History == nil {
		c.faults = append(c.faults, load.Target.At.Errorf("%s keeps history, which this load would erase without setting history", planned.Target).
			WithHint("restore the setting, or choose another target; to give the history up, run penstock remove --drop-targets on this load and delete gen/"+load.Name))
	}
}
