// Package schema holds Penstock's own tables and functions.
//
// Tables come from numbered migrations, which are never edited once released.
// Functions hold no data, so they are simply replaced when their text changes.
package schema

import (
	"embed"
	"io/fs"
	"path"
	"strings"
	"sync"
	"text/template"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

//go:embed install.sql.tmpl migrations functions
var files embed.FS

type migration struct {
	Number    int
	Name, SQL string
}

// Install returns the script that brings a database's penstock schema up to
// date. It is safe to run again, and from several sessions at once.
func Install() string {
	var migrations []migration
	for i, name := range sqlFiles("migrations") {
		migrations = append(migrations, migration{i + 1, path.Base(name), read(name)})
	}
	var script strings.Builder
	must(template.Must(template.ParseFS(files, "install.sql.tmpl")).Execute(&script, struct {
		Migrations         []migration
		Functions, Version string
	}{migrations, functions(), Version()}))
	return script.String()
}

// Version identifies the tables and functions that Install leaves.
func Version() string {
	return manifest.Hash(strings.Join(sqlFiles("migrations"), " ") + functions())
}

var functions = sync.OnceValue(func() string {
	var texts []string
	for _, name := range sqlFiles("functions") {
		texts = append(texts, read(name))
	}
	return strings.Join(texts, "\n\n")
})

func sqlFiles(dir string) (names []string) {
	must(fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func read(name string) string {
	content, err := files.ReadFile(name)
	must(err)
	return strings.TrimSpace(manifest.Clean(content))
}

// must is for embedded files, which fail only in a broken build.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
