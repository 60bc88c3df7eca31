package manifest

// Footprint is what deploying a load touches, for a plan to name its locks and privileges.
type Footprint struct {
	// Reads and Captures are in the database that the SELECT runs on. Captures are in the order of deploy.sql.
	Reads    []string  `json:"reads,omitempty"`
	Captures []Capture `json:"captures,omitempty"`
	// Mark is the comment with which the target is made.
	Mark string `json:"mark"`
}

// Capture is a source that gets triggers, and the columns that one load needs of it.
type Capture struct {
	Source  string   `json:"source"`
	Columns []string `json:"columns,omitempty"`
}
