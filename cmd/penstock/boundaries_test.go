package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/penstock-sql/penstock/"

// listed is a package as go list describes it.
type listed struct {
	ImportPath        string
	Standard          bool
	CgoFiles, Imports []string
}

// dependencies returns the packages that match a pattern and all that they need,
// less the standard library.
func dependencies(t *testing.T, pattern string) (packages []listed) {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-json=ImportPath,Standard,CgoFiles,Imports", pattern)
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=1"), os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		if !p.Standard {
			packages = append(packages, p)
		}
	}
	if len(packages) == 0 {
		t.Fatalf("%s matches no package", pattern)
	}
	return packages
}

func within(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", root+"/") })
}

func TestOnlyQueryImportsTheParser(t *testing.T) {
	isParser := func(path string) bool { return within(path, "github.com/pganalyze/pg_query_go") }
	var importers []string
	for _, p := range dependencies(t, module+"...") {
		if !isParser(p.ImportPath) && slices.ContainsFunc(p.Imports, isParser) {
			importers = append(importers, p.ImportPath)
		}
	}
	if !slices.Equal(importers, []string{module + "generator/query"}) {
		t.Errorf("pg_query is imported by %v", importers)
	}
}

func TestRuntimeNeedsNeitherGeneratorNorCgo(t *testing.T) {
	for _, p := range dependencies(t, module+"runtime/...") {
		if within(p.ImportPath, module+"generator", module+"templates") || len(p.CgoFiles) > 0 {
			t.Errorf("runtime depends on %s", p.ImportPath)
		}
	}
}

func TestLoadNeedsOnlyPgx(t *testing.T) {
	allowed := []string{module + "runtime", "golang.org/x"}
	for _, p := range dependencies(t, "github.com/jackc/pgx/v5/pgxpool") {
		allowed = append(allowed, p.ImportPath)
	}
	for _, p := range dependencies(t, module+"runtime/load") {
		if !within(p.ImportPath, allowed...) {
			t.Errorf("runtime/load depends on %s", p.ImportPath)
		}
	}
}
