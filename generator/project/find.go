package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/penstock-sql/penstock/generator/diag"
)

// maxFolderDepth also ends a loop of symbolic links.
const maxFolderDepth = 16

// role is what a file means to a project.
type role int

const (
	projectSettings role = iota
	sourceSchema
	otherSchema
	tableSizes
	loadQuery
	loadSettings
	job
)

// definition is a file that gen/ is made from.
type definition struct {
	role role
	// path is the slash path from the project. Its accents are composed, so that
	// it is the same on file systems that store them apart.
	path   string
	onDisk string
}

// stem is the path without its extension.
func (d definition) stem() string { return strings.TrimSuffix(d.path, path.Ext(d.path)) }

// reader gathers the faults of one pass over a project.
type reader struct{ faults diag.List }

// refuse records a fault, and returns it to be given a hint.
func (r *reader) refuse(at diag.Position, format string, args ...any) *diag.Error {
	fault := at.Errorf(format, args...)
	r.faults = append(r.faults, fault)
	return fault
}

func (r *reader) refuseUnreadable(path string, err error) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	r.refuse(diag.Start(path), "cannot be read: %v", err)
}

// find lists the definitions in dir, whatever the letter case of their extensions.
func (r *reader) find(dir string) []definition {
	var found []definition
	for _, file := range r.list(definition{path: ".", onDisk: dir}) {
		switch strings.ToLower(file.path) {
		case "penstock.yaml", "penstock.yml":
			file.role = projectSettings
			found = append(found, file)
		case SchemaPath:
			file.role = sourceSchema
			found = append(found, file)
		case "penstock.yaml.txt", "penstock.yml.txt", SchemaPath + ".txt":
			r.refuseExtension(file)
		case "loads":
			files, _ := r.walk(file, 0)
			found = append(found, r.loadFiles(files)...)
		case "jobs":
			files, _ := r.walk(file, 0)
			for _, file := range r.loadFiles(files) {
				if file.role == loadQuery {
					r.refuse(diag.Start(file.path), "a job is a YAML file").WithHint("move a SELECT to loads/")
					continue
				}
				file.role = job
				found = append(found, file)
			}
		default:
			if match := connectionFile.FindStringSubmatch(strings.ToLower(file.path)); match != nil {
				if file.role = otherSchema; match[1] == "" {
					file.role = tableSizes
				}
				found = append(found, file)
			}
		}
	}
	return found
}

// loadFiles picks the definitions from the files under loads/ or jobs/, which may hold notes too.
func (r *reader) loadFiles(files []definition) []definition {
	var found []definition
	for _, file := range files {
		switch strings.ToLower(path.Ext(file.path)) {
		case ".sql":
			file.role = loadQuery
			found = append(found, file)
		case ".yaml", ".yml":
			file.role = loadSettings
			found = append(found, file)
		case ".pgsql", ".psql":
			r.refuseExtension(file)
		case ".txt":
			switch strings.ToLower(path.Ext(file.stem())) {
			case ".sql", ".yaml", ".yml":
				r.refuseExtension(file)
			}
		}
	}
	return found
}

func (r *reader) refuseExtension(file definition) {
	r.refuse(diag.Start(file.path), "a file ending in %s is not read as a definition", path.Ext(file.path)).
		WithHint("rename it to end in .sql or .yaml, or move it away")
}

// walk returns the files at or under entry, and false if it went too deep to go on.
func (r *reader) walk(entry definition, depth int) ([]definition, bool) {
	if info, err := os.Stat(entry.onDisk); err != nil || !info.IsDir() {
		return []definition{entry}, true
	}
	if depth > maxFolderDepth {
		r.refuse(diag.Start(entry.path), "folders are nested more than %d deep", maxFolderDepth).
			WithHint("look for a symbolic link that leads back to its own folder")
		return nil, false
	}
	var files []definition
	for _, child := range r.list(entry) {
		below, ok := r.walk(child, depth+1)
		if !ok {
			return nil, false
		}
		files = append(files, below...)
	}
	return files, true
}

// list returns a folder's entries, less what editors and file managers leave behind.
func (r *reader) list(folder definition) []definition {
	entries, err := os.ReadDir(folder.onDisk)
	if err != nil {
		r.refuseUnreadable(folder.path, err)
	}
	var children []definition
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "~") {
			continue
		}
		children = append(children, definition{
			path:   path.Join(folder.path, norm.NFC.String(name)),
			onDisk: filepath.Join(folder.onDisk, name),
		})
	}
	return children
}
