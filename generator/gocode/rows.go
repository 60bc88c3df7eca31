package gocode

import (
	"github.com/dave/jennifer/jen"

	"github.com/penstock-sql/penstock/runtime/manifest"
)

// lines is a list with an item a line.
var lines = jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}

// declareRoutine writes a routine's row types, and the function that adapts it.
func (ts *types) declareRoutine(file *jen.File, r Routine) {
	row, output := r.rowType(), r.outputType()
	if r.Kind == manifest.Send {
		file.Commentf("%s is a row that %s sends.", row, r.Function)
		file.Type().Id(row).Struct(ts.structFields(r.Fields)...)
		declareStep(file, r, jen.Qual(adaptPath, "Send").Call(jen.Id("f"), ts.adaptedFields(row, r.Fields)))
		return
	}
	file.Commentf("%s is a row that the %s routine %s gets.", row, r.Kind, r.Function)
	file.Type().Id(row).Struct(append(ts.structFields(r.Fields), jen.Line(), jen.Qual(routinePath, "Verdict"))...)

	input := jen.Qual(adaptPath, "Input").Types(jen.Id(row)).Custom(lines,
		jen.Id("Verdict").Op(":").Add(accessor(row, "Verdict", jen.Qual(routinePath, "Verdict"))),
		jen.Id("Fields").Op(":").Add(ts.adaptedFields(row, r.Fields)),
	)
	step := jen.Qual(adaptPath, "InPlace").Call(jen.Id("f"), input)
	if r.Kind == manifest.Expert {
		file.Commentf("%s is a row that %s makes.", output, r.Function)
		file.Type().Id(output).Struct(ts.structFields(r.Output)...)
		step = jen.Qual(adaptPath, "Expert").Call(jen.Id("f"), input, ts.adaptedFields(output, r.Output))
	}
	declareStep(file, r, step)
}

func declareStep(file *jen.File, r Routine, step *jen.Statement) {
	file.Commentf("%s makes %s ready for the runtime.", r.stepFunction(), r.Function)
	file.Func().Id(r.stepFunction()).Params(jen.Id("f").Func().Add(signature(r, jen.Id))).Qual(routinePath, "Step").Block(jen.Return(step))
}

// signature returns a routine's parameters and result. gen names a type of package gen.
func signature(r Routine, gen func(string) *jen.Statement) *jen.Statement {
	return jen.ParamsFunc(func(g *jen.Group) {
		g.Id("ctx").Qual("context", "Context")
		given := "Package"
		if r.Kind == manifest.Send {
			given = "Delivery"
		}
		g.Id("p").Op("*").Qual(routinePath, given).Types(gen(r.rowType()))
		if r.Kind == manifest.Expert {
			g.Id("out").Qual(routinePath, "Output").Types(gen(r.outputType()))
		}
	}).Error()
}

func (ts *types) structFields(fields []Field) (declared []jen.Code) {
	for i, name := range fieldNames(fields) {
		goType, _ := ts.field(fields[i])
		about := printable(fields[i].Column.Type)
		if !fields[i].Written {
			about += ", read only"
		}
		declared = append(declared, jen.Id(name).Add(goType).Comment("// "+about))
	}
	return declared
}

func (ts *types) adaptedFields(row string, fields []Field) *jen.Statement {
	return jen.Index().Qual(adaptPath, "Field").Types(jen.Id(row)).CustomFunc(lines, func(g *jen.Group) {
		for i, name := range fieldNames(fields) {
			field, constructor := fields[i], "Nullable"
			if field.NotNull {
				constructor = "NotNull"
			}
			goType, codec := ts.field(field)
			g.Qual(adaptPath, constructor).Call(jen.Lit(field.Name), access(field), codec, accessor(row, name, goType))
		}
	})
}

func access(field Field) *jen.Statement {
	read, written := jen.Qual(adaptPath, "Read"), jen.Qual(adaptPath, "Written")
	switch {
	case field.Read && field.Written:
		return read.Op("|").Add(written)
	case field.Written:
		return written
	}
	return read
}

func accessor(row, field string, goType jen.Code) *jen.Statement {
	return jen.Func().Params(jen.Id("r").Op("*").Id(row)).Op("*").Add(goType).Values(jen.Return(jen.Op("&").Id("r").Dot(field)))
}
