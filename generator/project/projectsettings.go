package project

const maxWorkers = 1024

// projectSettings reads penstock.yaml into project.
func (r *reader) projectSettings(project *Project) settings {
	return settings{
		"schema": func(v *value) {
			if schema, ok := r.schema(v); ok && r.holdsTargets(schema, v.at) {
				project.Schema = schema
			}
		},
		"timezone": func(v *value) {
			if zone, ok := r.text(v, "a time zone, such as Europe/Berlin"); ok {
				project.TimeZone = Setting[string]{zone, v.at}
			}
		},
		"max_backlog": func(v *value) {
			faults := len(r.faults)
			if project.MaxBacklog = r.size(v); project.MaxBacklog == 0 && len(r.faults) == faults {
				r.refuse(v.at, "expected a size above 0, such as 5GB")
			}
		},
		"search_path": func(v *value) { project.SearchPath = r.searchPath(v) },
		"workers": func(v *value) {
			workers, _ := r.number(v, 1, maxWorkers)
			project.Workers = int(workers)
		},
		"connections":  func(v *value) { project.Connections = r.connections(v) },
		"archive":      func(v *value) { r.applyMapping(v, settings{"read": r.reading(&project.Reading)}) },
		"environments": func(v *value) { project.Environments = r.environments(v) },
	}
}

func (r *reader) searchPath(v *value) []string {
	path := []string{}
	for _, item := range r.items(v) {
		if item.text == "$user" || item.text == `"$user"` {
			r.refuse(item.at, "$user would give each role a different result").WithHint("name the schema")
		} else if schema, ok := r.schema(item); ok {
			path = append(path, schema)
		}
	}
	return path
}
