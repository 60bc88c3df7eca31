package gomodule

import (
	"context"
	_ "embed"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	source "github.com/penstock-sql/penstock/runtime"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

const (
	penstock = "github.com/penstock-sql/penstock"
	// runtimeDir is the slash path of the runtime's source from go.mod.
	runtimeDir = "./.penstock/module"
	stampFile  = "stamp"
)

// The go.mod and go.sum of the runtime alone. This package's test renews them.
var (
	//go:embed runtime.mod
	runtimeMod string
	//go:embed runtime.sum
	runtimeSum string
)

// runtimeFiles returns the module that stands for this one, by slash path.
func runtimeFiles() (map[string]string, error) {
	files := map[string]string{"go.mod": runtimeMod, "go.sum": runtimeSum}
	err := fs.WalkDir(source.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.IsDir() && (entry.Name() == "testdata" || name == "pgtest"):
			return fs.SkipDir
		case err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go"):
			return err
		}
		text, err := source.Files.ReadFile(name)
		files["runtime/"+name] = string(text)
		return err
	})
	return files, err
}

// Unpack puts the runtime's source where go.mod looks for it, unless it is there.
func (m *Module) Unpack(ctx context.Context) error {
	if !m.borrowed {
		return nil
	}
	files, err := runtimeFiles()
	if err != nil {
		return err
	}
	whole, _ := json.Marshal(files) // strings cannot fail
	dir, stamp := filepath.Join(m.root, runtimeDir), manifest.Hash(string(whole))
	return locked(ctx, dir, func() error {
		if present, err := os.ReadFile(filepath.Join(dir, stampFile)); err == nil && string(present) == stamp {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := writeAll(dir, files); err != nil {
			return err
		}
		return writeAll(dir, map[string]string{stampFile: stamp})
	})
}

// locked runs work while no other process works on path, whose folder git is told to ignore.
func locked(ctx context.Context, path string, work func() error) error {
	if err := writeAll(filepath.Dir(path), map[string]string{".gitignore": "*\n"}); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

func writeAll(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}
