package gocode

import (
	"slices"

	"github.com/dave/jennifer/jen"
)

// The packages that generated code uses.
const (
	runtimePath = "github.com/penstock-sql/penstock/runtime"
	routinePath = runtimePath + "/routine"
	adaptPath   = routinePath + "/adapt"
	codecPath   = routinePath + "/codec"
	cliPath     = runtimePath + "/cli"
	apdPath     = "github.com/cockroachdb/apd/v3"
)

// mapping is a type's name in Go, and that of its codec.
type mapping struct{ path, name, codec string }

var (
	text   = mapping{"", "string", "Text"}
	opaque = mapping{routinePath, "Opaque", "Opaque"}

	builtins = map[string]mapping{
		"bool": {"", "bool", "Bool"}, "char": {"", "byte", "Char"}, "oid": {"", "uint32", "OID"},
		"int2": {"", "int16", "Int2"}, "int4": {"", "int32", "Int4"}, "int8": {"", "int64", "Int8"},
		"float4": {"", "float32", "Float4"}, "float8": {"", "float64", "Float8"}, "numeric": {apdPath, "Decimal", "Numeric"},
		"varchar": text, "bpchar": text, "name": text,
		"bytea": {"", "[]byte", "Bytea"}, "uuid": {routinePath, "UUID", "UUID"},
		"json": {"encoding/json", "RawMessage", "JSON"}, "jsonb": {"encoding/json", "RawMessage", "JSONB"},
		"date": {"time", "Time", "Date"}, "timestamp": {"time", "Time", "Timestamp"}, "timestamptz": {"time", "Time", "Timestamptz"},
		"time": {"time", "Duration", "Time"}, "timetz": {routinePath, "TimeTZ", "TimeTZ"}, "interval": {routinePath, "Interval", "Interval"},
	}
)

// enum is a string type of package gen.
type enum struct {
	Type
	identifier string
}

// types maps PostgreSQL's types to Go's, and collects the enums among them.
type types struct {
	// taken holds the identifiers of package gen.
	taken scope
	enums []*enum
}

// of returns the Go type of a value that is not NULL, and its codec.
func (ts *types) of(t Type) (value, codec *jen.Statement) {
	m, known := builtins[t.Name]
	switch {
	case t.Element != nil:
		value, codec = ts.of(*t.Element)
		return jen.Qual(routinePath, "Array").Types(value), jen.Qual(codecPath, "Array").Call(codec, jen.Lit(int(t.Element.OID)))
	case t.Enum:
		name := ts.enum(t).identifier
		return jen.Id(name), jen.Qual(codecPath, "Enum").Types(jen.Id(name)).Call()
	case t.Text:
		m = text
	case !known || t.OID == 0:
		m = opaque
	}
	if codec = jen.Qual(codecPath, m.codec); m.path == "" {
		return jen.Id(m.name), codec
	}
	return jen.Qual(m.path, m.name), codec
}

// field returns the Go type of a column, and the codec of its values.
func (ts *types) field(f Field) (goType, codec *jen.Statement) {
	if goType, codec = ts.of(f.Type); !f.NotNull {
		goType = jen.Qual("database/sql", "Null").Types(goType)
	}
	return goType, codec
}

// enum gives types of one name in two databases one Go type, with the labels of both.
func (ts *types) enum(t Type) *enum {
	i := slices.IndexFunc(ts.enums, func(e *enum) bool { return e.Schema == t.Schema && e.Name == t.Name })
	if i < 0 {
		i, ts.enums = len(ts.enums), append(ts.enums, &enum{t, ts.taken.claim(Identifier(t.Name))})
	}
	found := ts.enums[i]
	for _, label := range t.Labels {
		if !slices.Contains(found.Labels, label) {
			found.Labels = append(slices.Clip(found.Labels), label)
		}
	}
	return found
}

func (ts *types) declareEnums(file *jen.File) {
	for _, e := range ts.enums {
		file.Commentf("%s is the enum %s.%s.", e.identifier, printable(e.Schema), printable(e.Name))
		file.Type().Id(e.identifier).String()
		file.Commentf("The labels of %s.", e.identifier)
		file.Const().DefsFunc(func(g *jen.Group) {
			for _, label := range e.Labels {
				g.Id(ts.taken.claim(e.identifier + camelCase(label))).Id(e.identifier).Op("=").Lit(label)
			}
		})
	}
}
