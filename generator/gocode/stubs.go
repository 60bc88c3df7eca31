package gocode

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// RoutinesDir is the folder, and the package, of a project's routines.
const RoutinesDir = "routines"

// Stubs returns new files for the routines/ of the project in dir, by name. They
// hold the routines that it lacks, each of which passes its rows through.
func Stubs(dir, project string, loads []Load) (map[string]string, error) {
	present, err := readRoutines(filepath.Join(dir, RoutinesDir))
	if err != nil {
		return nil, err
	}
	files := map[string]*jen.File{}
	taken := func(name string) bool { return files[name] != nil || present.files[name] }
	for _, load := range loads {
		missing := slices.DeleteFunc(slices.Clone(load.Routines), func(r Routine) bool { return present.declares(r.Function) })
		if len(missing) == 0 {
			continue
		}
		file := newFile(RoutinesDir)
		file.ImportName(project+"/gen", "gen")
		for _, r := range missing {
			declareStub(file, load, r, func(name string) *jen.Statement { return jen.Qual(project+"/gen", name) })
		}
		name := fileName(load.Name, func(string) bool { return false })
		if taken(name) {
			name = fileName(load.Name+"_"+string(missing[0].Kind), taken)
		}
		files[name] = file
	}
	return render(files)
}

func declareStub(file *jen.File, load Load, r Routine, gen func(string) *jen.Statement) {
	loop := jen.For(jen.Id("row").Op(":=").Range().Id("p").Dot("Rows").Call()).Block(
		jen.Id("_").Op("=").Id("row").Comment("Set its fields, or call row.Skip() or row.Reject(reason)."))
	if r.Kind == manifest.Expert {
		loop = jen.For(jen.Id("group").Op(":=").Range().Id("p").Dot("Groups").Call()).Block(
			jen.For(jen.List(jen.Id("_"), jen.Id("row")).Op(":=").Range().Id("group")).Block(
				jen.Id("out").Dot("Add").Call(gen(r.outputType()).Custom(lines, copies(r)...))))
	}
	if r.Kind == manifest.Send {
		file.Commentf("%s is the %s routine of %s. A package is sent again until it returns nil.", r.Function, r.Kind, printable(load.Path))
		file.Func().Id(r.Function).Add(signature(r, gen)).Block(
			jen.For(jen.List(jen.Id("_"), jen.Id("change")).Op(":=").Range().Id("p").Dot("Changes")).Block(
				jen.Id("_").Op("=").Id("change").Comment("Send change.Old and change.New, under the idempotency key p.Key.")),
			jen.Return(jen.Nil()))
		return
	}
	file.Commentf("%s is the %s routine of %s.", r.Function, r.Kind, printable(load.Path))
	file.Func().Id(r.Function).Add(signature(r, gen)).Block(loop, jen.Return(jen.Nil()))
}

// copies sets each field of an expert's output that its input has too.
func copies(r Routine) (fields []jen.Code) {
	inputs := fieldNames(r.Fields)
	for i, name := range fieldNames(r.Output) {
		out := r.Output[i]
		in := slices.IndexFunc(r.Fields, func(f Field) bool { return f.Name == out.Name && sameInGo(f.Type, out.Type) })
		if in < 0 {
			continue
		}
		value := jen.Id("row").Dot(inputs[in])
		if r.Fields[in].NotNull && !out.NotNull {
			value = jen.Qual(routinePath, "Some").Call(value)
		}
		fields = append(fields, jen.Id(name).Op(":").Add(value))
	}
	return fields
}

func sameInGo(a, b Type) bool {
	if a.Element != nil && b.Element != nil {
		return sameInGo(*a.Element, *b.Element)
	}
	return a.Schema == b.Schema && a.Name == b.Name
}

// routinesFolder is what the user has written.
type routinesFolder struct {
	// files holds names in lower case, which some file systems ignore.
	files, declared scope
	// unparsed is the text of files with syntax errors, which may declare whatever they mention.
	unparsed string
}

func (f routinesFolder) declares(function string) bool {
	return f.declared[function] || strings.Contains(f.unparsed, function)
}

func readRoutines(dir string) (routinesFolder, error) {
	folder := routinesFolder{files: scope{}, declared: scope{}}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return folder, err
	}
	for _, entry := range entries {
		name := entry.Name()
		folder.files[strings.ToLower(name)] = true
		if entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(name[:1], "._") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return folder, err
		}
		if file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution); err != nil {
			folder.unparsed += string(text)
		} else {
			folder.addDeclarations(file)
		}
	}
	return folder, nil
}

// addDeclarations counts variables too: a routine may be one.
func (f routinesFolder) addDeclarations(file *ast.File) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if node.Recv == nil {
				f.declared[node.Name.Name] = true
			}
		case *ast.ValueSpec:
			for _, name := range node.Names {
				f.declared[name.Name] = true
			}
		}
		return false
	})
}
