package project

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/penstock-sql/penstock/generator/diag"
)

// The limits of one YAML file. An alias counts for all the values that it repeats.
const (
	maxNesting = 16
	maxValues  = 10_000
)

// document turns one YAML file into values.
type document struct {
	*reader
	file    *diag.File
	anchors map[string]*value
	values  int
}

// parse returns the file's content: nil if it is empty, or after a fault in its syntax.
func (r *reader) parse(file *diag.File) *value {
	d := &document{reader: r, file: file, anchors: map[string]*value{}}
	tokens := lexer.Tokenize(indentWithSpaces(file.Text))
	if deep := firstTooDeep(tokens); deep != nil {
		r.refuse(d.at(deep), "settings are nested more than %d deep", maxNesting)
		return nil
	}
	// Duplicate keys are found later, so that one does not hide other faults.
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		d.refuseSyntax(err)
		return nil
	}
	var content *value
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType || doc.Body.Type() == ast.NullType {
			continue
		}
		if content != nil {
			r.refuse(d.at(doc.Body.GetToken()), "the file holds a second YAML document").WithHint("remove the --- above it")
			break
		}
		content = d.convert(doc.Body)
	}
	if d.values > maxValues {
		r.refuse(diag.Start(file.Path), "the file holds more than %d values, counting what its aliases repeat", maxValues)
		return nil
	}
	return content
}

func (d *document) refuseSyntax(err error) {
	at, message := diag.Start(d.file.Path), err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, message = d.at(syntax.GetToken()), syntax.GetMessage()
	}
	fault := d.refuse(at, "invalid YAML: %s", message)
	switch {
	case strings.Contains(at.Source, `".`):
		fault.Hint = quotingHint
	case strings.Contains(at.Source, "\t"):
		fault.Hint = "indent with tabs or with spaces, not both"
	}
}

func (d *document) at(t *token.Token) diag.Position {
	if t == nil {
		return diag.Start(d.file.Path)
	}
	return d.file.AtLine(t.Position.Line, t.Position.Column)
}

// convert keeps a scalar's text, so that a column named no or 007 stays so named.
func (d *document) convert(node ast.Node) *value {
	d.values++
	v := &value{at: d.at(node.GetToken())}
	before := d.values
	switch node := node.(type) {
	case *ast.NullNode:
		if node.GetToken().Type == token.NullType { // written out, rather than left empty
			v.text = "null"
		}
	case *ast.LiteralNode:
		v.shape, v.text = scalar, strings.TrimSpace(node.Value.Value)
	case *ast.AnchorNode:
		v = d.convert(node.Value)
		d.anchors[node.Name.GetToken().Value] = v
	case *ast.AliasNode:
		anchored, found := d.anchors[node.Value.GetToken().Value]
		if !found {
			d.refuse(v.at, "no anchor &%s comes before this alias", node.Value.GetToken().Value)
			break
		}
		d.values += min(anchored.size, maxValues)
		return anchored
	case *ast.SequenceNode:
		v.shape = list
		for _, item := range node.Values {
			v.items = append(v.items, d.convert(item))
		}
	case *ast.MappingNode:
		v.shape = mapping
		for _, pair := range node.Values {
			v.entries = append(v.entries, entry{d.convert(pair.Key), d.convert(pair.Value)})
		}
	case *ast.TagNode, *ast.MappingKeyNode:
		d.refuse(v.at, "YAML's %s has no meaning in settings", node.GetToken().Value).WithHint("remove it, or quote the value")
	default:
		v.shape, v.text = scalar, node.GetToken().Value
	}
	v.size = d.values - before
	return v
}

var leadingTabs = regexp.MustCompile(`(?m)^\t+`)

// indentWithSpaces admits a file indented by tabs alone, whose nesting is
// unambiguous. One space stands for each, which keeps the columns.
func indentWithSpaces(text string) string {
	for line := range strings.Lines(text) {
		if content := strings.TrimSpace(line); line[0] == ' ' && content != "" && content[0] != '#' {
			return text
		}
	}
	return leadingTabs.ReplaceAllStringFunc(text, func(tabs string) string { return strings.Repeat(" ", len(tabs)) })
}

// firstTooDeep runs before the parser, whose memory grows with the square of the nesting.
func firstTooDeep(tokens token.Tokens) *token.Token {
	brackets := 0
	var indents []int
	for _, t := range tokens {
		switch {
		case t.Type == token.SequenceStartType, t.Type == token.MappingStartType:
			brackets++
		case t.Type == token.SequenceEndType, t.Type == token.MappingEndType:
			brackets = max(brackets-1, 0)
		case brackets == 0 && (t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType || t.NextType() == token.MappingValueType):
			for len(indents) > 0 && indents[len(indents)-1] >= t.Position.Column {
				indents = indents[:len(indents)-1]
			}
			indents = append(indents, t.Position.Column)
		}
		if brackets+len(indents) > maxNesting {
			return t
		}
	}
	return nil
}
