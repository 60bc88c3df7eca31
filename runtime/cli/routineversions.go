package cli

import (
	"encoding/json"
	"os"

	"github.com/penstock-sql/penstock/runtime/load"
)

// RoutineVersionsVariable carries the versions, as JSON, from penstock to the load program that it has just built.
const RoutineVersionsVariable = "PENSTOCK_ROUTINE_VERSIONS"

// routineVersions is empty in a load program that runs on its own.
func (s *Session) routineVersions(project *load.Project) (versions map[string]string, err error) {
	if s.program.RoutineVersions != nil {
		return s.program.RoutineVersions(s.Dir, project.Manifest.Loads)
	}
	if encoded := os.Getenv(RoutineVersionsVariable); encoded != "" {
		err = json.Unmarshal([]byte(encoded), &versions)
	}
	return versions, err
}
