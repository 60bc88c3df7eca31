package derive

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-sql/penstock/generator/query"
)

// totals is a grouped block whose aggregates can be added and subtracted.
type totals struct {
	block *query.Query
	// holder is the item that reads the block, unless that is the load itself.
	holder *query.Item
	// outs gives, for each group, an output of the load that shows it, or -1.
	groups   []*query.Expr
	outs     []int
	measures []*measure
	// transaction is nil unless the load commits by package.
	transaction []*query.Expr
	// calls holds each aggregate's measure, which is nil for count(*).
	calls map[*query.Aggregate]*measure
}

// measure is a value that is summed. Rows are summed apart by its class, which
// keeps what subtraction could not undo: NULL, a numeric's scale, NaN and infinity.
type measure struct {
	sql func(query.Edits) string
	// identity is equal for measures of the same value.
	identity string
	sumType  string
	// class is a format that takes the value, or is empty where all values are of one.
	class           string
	name, className string
}

const (
	nullClass    = "CASE WHEN %s IS NOT NULL THEN true END"
	numericClass = "coalesce(scale(%[1]s)::real, %[1]s::real)"
)

// findSums returns the block whose totals the load shows. If there is none, it
// may say why a grouped block is not one.
func (d *Deriver) findSums() (found *totals, whyNot string) {
	t := &totals{block: d.Model.Root, calls: map[*query.Aggregate]*measure{}}
	shown := upTo(len(d.Columns))
	for plain(t.block) && len(t.block.Items) == 1 && t.block.Items[0].Query != nil && len(sublinks(t.block.Exprs)) == 0 {
		shown = each(shown, func(out int) int {
			if out < 0 || t.block.Outputs[out].Column == nil {
				return -1
			}
			return t.block.Outputs[out].Column.Index
		})
		t.holder, t.block = t.block.Items[0], t.block.Items[0].Query
	}
	q := t.block
	if !q.Grouped || q.From == nil {
		return nil, ""
	}
	if whyNot = d.obstacleToSums(q); whyNot != "" {
		return nil, whyNot
	}
	for _, x := range slices.Concat(q.GroupBy, q.Dependents()) {
		if !query.HasShape(t.groups, x) {
			t.groups = append(t.groups, x)
			t.outs = append(t.outs, slices.IndexFunc(shown, func(out int) bool { return out >= 0 && q.Outputs[out].Shape == x.Shape }))
		}
	}
	for _, x := range results(q) {
		for _, call := range x.Aggregates {
			if whyNot = d.addMeasure(t, call); whyNot != "" {
				return nil, whyNot
			}
		}
	}
	if !all(d.describe(query.Edits{}.Rows(q, query.Edits{}.List(t.groups))), func(c query.Column) bool { return c.Comparable }) {
		return nil, "it shows a column that cannot be compared"
	}
	return t, ""
}

func results(q *query.Query) []*query.Expr {
	if q.Having == nil {
		return q.Outputs
	}
	return append(slices.Clip(q.Outputs), q.Having)
}

func (d *Deriver) obstacleToSums(q *query.Query) (obstacle string) {
	switch {
	case q.GroupingSets:
		return "it has grouping sets"
	case len(partitions(q)) > 1:
		return "it has a window, DISTINCT or LIMIT over its groups"
	case hasSubqueryOverGroups(q):
		return "it runs a subquery for each group"
	}
	// What is subtracted must be what was added, whatever the plan.
	visit(q, func(inner *query.Query) {
		if inner != q && (inner.Limited || inner.DistinctOn != nil || inner.Windows != nil || len(d.unordered(inner)) > 0) {
			obstacle = "it sums a subquery whose result can depend on the order of rows"
		}
	})
	return obstacle
}

func (d *Deriver) addMeasure(t *totals, call *query.Aggregate) (whyNot string) {
	switch {
	case !call.Builtin || !slices.Contains([]string{"count", "sum", "avg"}, call.Name):
		return call.Name + "() cannot be subtracted"
	case call.Distinct:
		return call.Name + "(DISTINCT …) cannot be subtracted"
	case len(call.Args) == 0 && call.Filter == nil:
		t.calls[call] = nil
		return ""
	}
	value, otherwise := func(query.Edits) string { return "1" }, " ELSE 0"
	m := &measure{sumType: "bigint"}
	if call.Name == "count" && len(call.Args) > 0 {
		value = func(e query.Edits) string { return "num_nonnulls(" + e.Expr(call.Args[0]) + ")" }
	} else if call.Name != "count" {
		value, otherwise = func(e query.Edits) string { return e.Expr(call.Args[0]) }, ""
		if call.Filter != nil || !d.neverNull(t.block, call.Args[0]) {
			m.class = nullClass
		}
		// The sum's type sees through domains.
		summed := d.describe(query.Edits{}.Rows(t.block, "sum("+value(query.Edits{})+"), min("+value(query.Edits{})+")"))
		switch m.sumType = summed[0].Type; {
		case m.sumType != "bigint" && m.sumType != "numeric":
			return fmt.Sprintf("%s() of %s cannot be subtracted exactly; numeric can", call.Name, summed[1].Type)
		case strings.HasPrefix(summed[1].Type, "numeric"):
			m.class = numericClass
		}
	}
	m.sql = value
	if call.Filter != nil {
		m.sql = func(e query.Edits) string {
			return "CASE WHEN " + e.Expr(call.Filter) + " THEN " + value(e) + otherwise + " END"
		}
	}
	m.identity = m.sql(query.Edits{})
	if i := slices.IndexFunc(t.measures, func(other *measure) bool { return other.identity == m.identity && other.class == m.class }); i >= 0 {
		m = t.measures[i]
	} else {
		t.measures = append(t.measures, m)
	}
	t.calls[call] = m
	return ""
}

// final computes an aggregate from rows of partial sums.
func (m *measure) final(call *query.Aggregate, rows string) string {
	if m == nil {
		return "coalesce(sum(" + rows + "), 0)::bigint"
	}
	sum, count := "sum("+m.name+")", "sum("+rows+")"
	if m.class == numericClass {
		sum = fmt.Sprintf("sum(CASE WHEN abs(%[2]s) < 'Infinity' THEN %[1]s ELSE %[2]s::numeric END)", m.name, m.className)
	}
	if m.class != "" {
		count += " FILTER (WHERE " + m.className + " IS NOT NULL)"
	}
	switch {
	case call.Name == "count":
		return "coalesce(" + sum + ", 0)::bigint"
	case call.Name == "avg":
		return "(" + sum + " / " + count + ")"
	case m.sumType == "bigint":
		return sum + "::bigint"
	}
	return sum
}
