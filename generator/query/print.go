package query

import (
	"slices"
	"strings"
)

// Edits say how to print parts of a model. The zero value prints the original,
// with its tables qualified and its CTEs in line, so that it can stand anywhere.
type Edits struct {
	// Verbatim keeps names and WITH clauses as they are.
	Verbatim bool
	// Tables, if set, gives what to read in place of each table, also under views.
	Tables func(*Table) string
	// Items gives what to read in place of an item: a name, or a query in parentheses.
	Items map[*Item]string
	// Branches gives a query to put in place of a set operation's branch.
	Branches map[*Query]string
	// Lists gives a query to put in place of a subquery in an expression.
	Lists map[*Query]string
	// Where gives conditions to add to a block.
	Where map[*Query][]string
	// Joins narrows full joins to one side.
	Joins map[*Join]JoinKind
	// Hoisted items go by their Unique names, as in a FROM clause built by Item.
	Hoisted map[*Item]bool
}

// hole is a stretch of text and what to print there.
type hole struct {
	span span
	text string
}

// fill prints a span. Holes outside it, or within an earlier hole, do not count.
func fill(whole span, holes []hole) string {
	slices.SortStableFunc(holes, func(a, b hole) int { return a.span.start - b.span.start })
	var out strings.Builder
	text, done := whole.source.text, whole.start
	for _, h := range holes {
		if !whole.contains(h.span) || h.span.start < done {
			continue
		}
		out.WriteString(text[done:h.span.start])
		if strings.Contains(h.text, "\n") && h.text != h.span.text() {
			line := text[strings.LastIndexByte(text[:h.span.start], '\n')+1:]
			h.text = Indent(h.text, line[:len(line)-len(strings.TrimLeft(line, " \t"))])
		}
		out.WriteString(h.text)
		done = h.span.end
	}
	return out.String() + text[done:whole.end]
}

// Query prints a query.
func (e Edits) Query(q *Query) string { return fill(q.span, e.holes(q)) }

// Rows prints a SELECT of the given list over a block's FROM and WHERE clauses.
func (e Edits) Rows(q *Query, list string) string {
	sql := "SELECT " + list
	if q.From != nil {
		sql += "\nFROM " + fill(q.from, e.itemHoles(q))
	}
	conditions := e.Where[q]
	if len(q.Where) > 0 {
		conditions = slices.Concat([]string{e.where(q)}, conditions)
	}
	if len(conditions) > 0 {
		sql += "\nWHERE " + And(conditions)
	}
	return sql
}

func (e Edits) where(q *Query) string {
	text := fill(q.where, e.exprHoles(q.Where...))
	if q.whereIsOr {
		return "(" + text + ")"
	}
	return text
}

func (e Edits) holes(q *Query) (holes []hole) {
	if !e.Verbatim && !q.with.empty() {
		holes = append(holes, hole{q.with, ""})
	}
	switch added := andEach(e.Where[q]); {
	case added == "":
	case q.where.empty():
		holes = append(holes, hole{q.afterFrom, "\nWHERE " + And(e.Where[q])})
	case q.whereIsOr:
		holes = append(holes, hole{span{q.where.source, q.where.start, q.where.start}, "("},
			hole{span{q.where.source, q.where.end, q.where.end}, ")" + added})
	default:
		holes = append(holes, hole{span{q.where.source, q.where.end, q.where.end}, added})
	}
	for _, branch := range q.Branches {
		if text, replaced := e.Branches[branch]; replaced {
			holes = append(holes, hole{branch.span, text})
		} else {
			holes = append(holes, e.holes(branch)...)
		}
	}
	// A subquery has no primary key from which other columns would follow.
	for _, column := range q.Dependents() {
		if item := column.Column.Item; e.Items[item] != "" || e.Tables != nil || item.Table.Parts != nil {
			if origin := column.Origin(); origin != nil && !origin.Comparable {
				unsupported("a grouped subquery reads %s, a %s that cannot be grouped by; join it outside", Ident(origin.Name), origin.Type)
			}
			holes = append(holes, hole{q.afterGroup, ", " + e.Expr(ColumnExpr(*column.Column))})
		}
	}
	return append(holes, e.itemHoles(q)...)
}

func (e Edits) itemHoles(q *Query) []hole {
	holes := e.exprHoles(q.Exprs...)
	for _, join := range q.joins {
		if kind, narrowed := e.Joins[join]; narrowed {
			holes = append(holes, hole{join.keyword, string(kind)})
		}
	}
	for _, item := range q.Items {
		_, replaced := e.Items[item]
		switch {
		case item.Call != nil, item.named && e.Verbatim && !replaced:
		case !item.named && !replaced:
			holes = append(holes, e.holes(item.Query)...)
		case item.Table != nil && !replaced && e.Tables == nil && item.Table.Parts == nil, item.aliased, item.Alias == "":
			holes = append(holes, hole{item.span, e.source(item)})
		default:
			holes = append(holes, hole{item.span, e.source(item) + " AS " + Ident(item.Alias)})
		}
	}
	return holes
}

// source prints what an item reads, without its alias.
func (e Edits) source(item *Item) string {
	text, replaced := e.Items[item]
	switch {
	case replaced:
	case item.Call != nil:
		if text = e.Expr(item.Call); item.Ordinality >= 0 {
			text += " WITH ORDINALITY"
		}
	case item.Query != nil:
		e.Verbatim = false
		text = Subquery(e.Query(item.Query))
	case e.Tables != nil:
		text = e.Tables(item.Table)
	default:
		text = item.Table.Source()
	}
	if len(item.cteColumns) > 0 {
		return "(SELECT * FROM " + text + " AS renamed (" + Idents(item.cteColumns) + "))"
	}
	return text
}

// Item prints an item under its Unique name.
func (e Edits) Item(item *Item) string {
	text := e.source(item) + " AS " + Ident(item.Unique)
	switch {
	case !item.definitions.empty():
		text += " (" + item.definitions.text() + ")"
	case item.renamed != nil:
		text += " (" + Idents(item.renamed) + ")"
	}
	if len(item.Outer()) > 0 {
		return "LATERAL " + text
	}
	return text
}

// Idents prints a list of names.
func Idents(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Ident(name)
	}
	return strings.Join(quoted, ", ")
}

// And prints conditions, each on a line of its own.
func And(conditions []string) string { return conditions[0] + andEach(conditions[1:]) }

func andEach(conditions []string) string {
	var text strings.Builder
	for _, condition := range conditions {
		text.WriteString("\n  AND " + Indent(condition, "  "))
	}
	return text.String()
}
