package query

import (
	"fmt"
	"math"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// fields calls visit for each value that a node holds, in a fixed order.
func fields(node proto.Message, visit func(protoreflect.FieldDescriptor, protoreflect.Value)) {
	message := node.ProtoReflect()
	each := func(field protoreflect.FieldDescriptor) {
		switch {
		case field == nil || !message.Has(field):
		case field.IsList():
			list := message.Get(field).List()
			for i := range list.Len() {
				visit(field, list.Get(i))
			}
		default:
			visit(field, message.Get(field))
		}
	}
	descriptor := message.Descriptor()
	if _, wrapper := node.(*pg.Node); wrapper {
		each(message.WhichOneof(descriptor.Oneofs().Get(0)))
		return
	}
	for i := range descriptor.Fields().Len() {
		each(descriptor.Fields().Get(i))
	}
}

// walk visits a node and, for as long as visit returns true, what it holds.
func walk(node proto.Message, visit func(proto.Message) bool) {
	if !visit(node) {
		return
	}
	fields(node, func(field protoreflect.FieldDescriptor, value protoreflect.Value) {
		if field.Message() != nil {
			walk(value.Message().Interface(), visit)
		}
	})
}

// locations returns the least and the greatest offset that a tree records.
func locations(node proto.Message) (first, last int, found bool) {
	first, last = math.MaxInt, -1
	walk(node, func(m proto.Message) bool {
		if located, ok := m.(interface{ GetLocation() int32 }); ok && located.GetLocation() > 0 {
			first, last = min(first, int(located.GetLocation())), max(last, int(located.GetLocation()))
		}
		return true
	})
	return first, last, last >= 0
}

// shape spells a tree without its locations, so that equal expressions have
// equal shapes. rename, if given, says what stands for a column.
func shape(node proto.Message, rename func(*pg.ColumnRef) string) string {
	var out strings.Builder
	var spell func(proto.Message)
	spell = func(m proto.Message) {
		if wrapper, ok := m.(*pg.Node); ok && rename != nil && wrapper.GetColumnRef() != nil {
			out.WriteString(rename(wrapper.GetColumnRef()))
			return
		}
		out.WriteByte('(')
		fields(m, func(field protoreflect.FieldDescriptor, value protoreflect.Value) {
			switch {
			case field.Message() != nil:
				fmt.Fprint(&out, field.Number())
				spell(value.Message().Interface())
			case field.Name() != "location":
				fmt.Fprintf(&out, "%d%q", field.Number(), value.String())
			}
		})
		out.WriteByte(')')
	}
	spell(node)
	return out.String()
}

// extent finds an expression's text. The tree records only where some of its
// tokens start, so extent tries ever longer texts until one parses to that tree.
func (s *source) extent(node *pg.Node) (span, bool) {
	low, high, found := locations(node)
	if !found {
		return span{}, false
	}
	const tries = 24 // more than the longest tail of keywords and brackets
	want, first, last := shape(node, nil), s.tokenAt(low), s.tokenAt(high)
	for i := first; i < len(s.tokens) && i <= last+tries; i++ {
		switch t := s.tokens[i]; t.kind {
		case openParen:
			last = max(last, t.partner)
		case closeParen:
			first = min(first, t.partner)
		}
		if i < last {
			continue
		}
		candidate := s.span(first, i)
		parsed, err := pg.Parse("SELECT " + candidate.text())
		if err != nil {
			continue
		}
		targets := parsed.GetStmts()[0].GetStmt().GetSelectStmt().GetTargetList()
		if len(targets) == 1 && shape(targets[0].GetResTarget().GetVal(), nil) == want {
			return candidate, true
		}
	}
	return span{}, false
}

func names(nodes []*pg.Node) []string {
	list := make([]string, len(nodes))
	for i, node := range nodes {
		list[i] = node.GetString_().GetSval()
	}
	return list
}

func lastName(nodes []*pg.Node) string {
	if len(nodes) == 0 {
		return ""
	}
	return nodes[len(nodes)-1].GetString_().GetSval()
}
