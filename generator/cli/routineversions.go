package cli

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/gocode"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// declarations holds the tokens of package routines by the name that they declare.
// A method counts as part of its type.
type declarations map[string][]string

// routineVersions hashes, for each load, its routines and all in their package that they
// name. Comments, spacing and other loads' routines leave a version as it is.
func routineVersions(dir string, loads []manifest.Load) (map[string]string, error) {
	versions, declared := map[string]string{}, declarations{}
	loads = slices.DeleteFunc(slices.Clone(loads), func(load manifest.Load) bool { return load.Routines == nil })
	folder := filepath.Join(dir, gocode.RoutinesDir)
	files, err := os.ReadDir(folder)
	if len(loads) == 0 || os.IsNotExist(err) {
		return versions, nil
	} else if err != nil {
		return nil, err
	}
	for _, file := range files {
		if name := file.Name(); filepath.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !strings.ContainsAny(name[:1], "._") {
			if err := declared.read(filepath.Join(folder, name)); err != nil {
				return nil, err
			}
		}
	}
	for _, load := range loads {
		reached := map[string]bool{}
		declared.reach("init", reached)
		for _, routine := range load.Routines {
			declared.reach(routine.Function, reached)
		}
		var tokens []string
		for _, name := range slices.Sorted(maps.Keys(reached)) {
			tokens = append(tokens, declared[name]...)
		}
		versions[load.Name] = manifest.Hash(strings.Join(tokens, " "))
	}
	return versions, nil
}

func (d declarations) reach(name string, reached map[string]bool) {
	if d[name] == nil || reached[name] {
		return
	}
	reached[name] = true
	for _, word := range d[name] {
		d.reach(word, reached)
	}
}

func (d declarations) read(path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	text := func(node ast.Node) []string {
		return goTokens(source[node.Pos()-file.FileStart : node.End()-file.FileStart])
	}
	for _, declaration := range file.Decls {
		for _, name := range declaredNames(declaration) {
			d[name] = append(d[name], text(declaration)...)
		}
	}
	return nil
}

func declaredNames(declaration ast.Decl) (names []string) {
	switch declaration := declaration.(type) {
	case *ast.FuncDecl:
		if declaration.Recv == nil || len(declaration.Recv.List) == 0 {
			return []string{declaration.Name.Name}
		}
		for node := range ast.Preorder(declaration.Recv.List[0].Type) {
			if receiver, ok := node.(*ast.Ident); ok {
				return []string{receiver.Name}
			}
		}
	case *ast.GenDecl:
		for _, spec := range declaration.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name.Name)
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					names = append(names, name.Name)
				}
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "_" })
}

// goTokens leaves out comments, and the separators that come and go with line breaks.
func goTokens(source []byte) (tokens []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		switch {
		case kind == token.SEMICOLON, kind == token.COMMA:
		case kind.IsLiteral():
			tokens = append(tokens, text)
		default:
			tokens = append(tokens, kind.String())
		}
	}
	return tokens
}
