package derive

import (
	"fmt"
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

// Direct is the clauses of an UPDATE of "target" from "part".
type Direct struct{ Set, Where []string }

// useTargetAsState sets Recall and Direct, where the target shows all there is to
// know of a group whose rows are of one class.
func (d *Deriver) useTargetAsState(t *totals, n sumsNames, delta *Delta) {
	q, sums := t.block, delta.Sums
	shown := map[*measure]string{}
	for out, x := range q.Outputs {
		if x.IsAggregate() && x.Aggregates[0].Name != "avg" && t.holder == nil {
			shown[t.calls[x.Aggregates[0]]] = "target." + query.Ident(d.Columns[out].Name)
		}
	}
	measures := append([]*measure{nil}, t.measures...)
	if q.Having != nil || d.Filtered || len(t.groups) == 0 || len(sums.Unit) < len(t.groups) || !all(sums.Unit, func(c query.Column) bool { return c.Exact }) ||
		!all(measures, func(m *measure) bool { return shown[m] != "" }) {
		return
	}
	classed := keep(t.measures, func(m *measure) bool { return m.class != "" })
	list := slices.Concat(
		each(n.groups, func(group string) string { return "target." + group }),
		each(classed, func(m *measure) string { return fmt.Sprintf(m.class, shown[m]) }),
		each(measures, func(m *measure) string { return shown[m] }))
	notInState := "NOT " + exists(sums.State.String()+" AS state", each(sums.Unit, func(c query.Column) string { return Equal("state", "target", c) })...)
	sums.Recall = unionAll(each(delta.Stale, func(pass []string) string {
		return selectFrom(commas(list), d.Target.String()+" AS target", append(slices.Clip(pass), notInState)...)
	}))

	count := "(" + shown[nil] + " + part." + n.rows + ")"
	where := each(n.groups, func(group string) string { return "target." + group + " = part." + group })
	for _, m := range classed {
		where = append(where, fmt.Sprintf(m.class, shown[m])+" IS NOT DISTINCT FROM part."+m.className)
		if m.class == numericClass {
			where = append(where, "(abs(part."+m.className+") < 'Infinity') IS NOT FALSE")
		}
	}
	sums.Direct = &Direct{d.added(t, n, shown, count), append(where, count+" > 0", notInState)}
}

// added assigns each output that has an aggregate its value once the part is added.
func (d *Deriver) added(t *totals, n sumsNames, shown map[*measure]string, count string) (assignments []string) {
	texts := map[string]string{}
	for i, x := range t.groups {
		texts[x.Shape] = "target." + n.groups[i]
	}
	for call, m := range t.calls {
		switch {
		case m == nil:
			texts[call.Shape] = count
		case call.Name == "avg":
			texts[call.Shape] = "((" + shown[m] + " + part." + m.name + ")::numeric / " + count + ")"
		default:
			texts[call.Shape] = "(" + shown[m] + " + part." + m.name + ")"
		}
	}
	for out, x := range t.block.Outputs {
		if len(x.Aggregates) > 0 {
			sql, _ := x.Substitute(texts)
			assignments = append(assignments, query.Ident(d.Columns[out].Name)+" = "+sql)
		}
	}
	return assignments
}
