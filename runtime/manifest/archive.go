package manifest

// Archiving is how an archive job keeps its table's rows.
type Archiving struct {
	// To is a folder, from the project's, or an s3:// URL. It may hold a ${VARIABLE}.
	To       string  `json:"to"`
	FileSize int64   `json:"file_size"`
	Read     Reading `json:"read"`
	// Columns are all of the table's, in the order of the job's script.
	Columns []StoredColumn `json:"columns"`
}

// StoredColumn says which type a column's values travel as.
type StoredColumn struct {
	Name      string `json:"name"`
	Stored    string `json:"stored"`
	Generated bool   `json:"generated,omitempty"`
}

// Reading limits how far the readers of an archive get ahead of its loader.
type Reading struct {
	// Workers is 0 where the loader reads each file itself.
	Workers       int `json:"workers"`
	FilesPerGroup int `json:"files_per_group"`
	MaxWaiting    int `json:"max_waiting"`
}

// Extraction says which rows of an archived table a load reads.
type Extraction string

// The extractions.
const (
	Active           Extraction = "active"
	ActiveAndArchive Extraction = "active_and_archive"
	ArchiveAlone     Extraction = "archive"
)

// Archived is what a load reads of one archive.
type Archived struct {
	Job     string   `json:"job"`
	Columns []string `json:"columns"`
	// Required lists those that the load takes to be never NULL.
	Required []string `json:"required,omitempty"`
}
