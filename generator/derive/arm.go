package derive

import (
	"maps"
	"slices"

	"github.com/penstock-sql/penstock/generator/query"
)

const maxArms = 16

// step adds a part of a FROM clause to the rows so far. Only an outer step can
// be more than one item.
type step struct {
	from  query.From
	outer bool
	on    []*query.Expr
}

// arm is a FROM clause as a chain of inner and left joins. A full join has two
// arms: its left join, and the right side's rows that match nothing.
type arm struct {
	steps []step
	// pool holds the conditions of the inner joins and of WHERE.
	pool []*query.Expr
	// joins says to which side each full join is narrowed.
	joins map[*query.Join]query.JoinKind
	// absent holds conditions that only the rows of the arm meet.
	absent []string
}

func (a *arm) driver() *query.Item { return a.steps[0].from.Items()[0] }

func (a *arm) plus(b *arm) *arm {
	joins := map[*query.Join]query.JoinKind{}
	maps.Copy(joins, a.joins)
	maps.Copy(joins, b.joins)
	return &arm{slices.Concat(a.steps, b.steps), slices.Concat(a.pool, b.pool), joins, slices.Concat(a.absent, b.absent)}
}

// flatten returns arms whose steps are not yet in order.
func flatten(from query.From, conditions []*query.Expr) []*arm {
	join, isJoin := from.(*query.Join)
	switch {
	case from == nil:
		return []*arm{{pool: conditions}}
	case !isJoin:
		return []*arm{{steps: []step{{from: from}}, pool: conditions}}
	}
	var arms []*arm
	extend := func(kept query.From, added *arm) {
		for _, a := range flatten(kept, conditions) {
			arms = append(arms, a.plus(added))
		}
	}
	left, right := &arm{steps: []step{{join.Right, true, join.On}}}, &arm{steps: []step{{join.Left, true, join.On}}}
	switch join.Kind {
	case query.Inner:
		for _, added := range flatten(join.Right, join.On) {
			extend(join.Left, added)
		}
	case query.Left:
		extend(join.Left, left)
	case query.Right:
		extend(join.Right, right)
	case query.Full:
		left.joins = map[*query.Join]query.JoinKind{join: query.Left}
		right.joins, right.absent = map[*query.Join]query.JoinKind{join: query.Right}, unmatched(join)
		extend(join.Left, left)
		extend(join.Right, right)
	}
	if len(arms) > maxArms {
		unsupported("it has too many full joins")
	}
	return arms
}

// unmatched returns conditions that hold only where a join's left side matched nothing.
func unmatched(join *query.Join) []string {
	for _, condition := range join.On {
		for _, side := range condition.Equal {
			if nullWithItsItems(side) && within(side, join.Left.Items()) {
				return []string{isNull(query.Edits{}.Operand(side), side.Origin())}
			}
		}
	}
	return each(join.Left.Items(), func(item *query.Item) string {
		// A function's whole row may be just its value, which can be NULL.
		if item.Alias == "" || item.Call != nil && item.Ordinality < 0 && len(join.Left.Items()) == 1 {
			unsupported("a full join compares no plain column of its left side")
		}
		return isNull("("+query.Ident(item.Alias)+".*)", nil)
	})
}

func nullWithItsItems(x *query.Expr) bool {
	return x.Column != nil || x.Coalesce != nil && all(x.Coalesce, nullWithItsItems)
}

// within reports whether an expression reads only these items.
func within(x *query.Expr, items []*query.Item) bool {
	return all(x.Cols, func(col query.Col) bool { return slices.Contains(items, col.Item) })
}

func itemsOf(steps []step) (items []*query.Item) {
	for _, s := range steps {
		items = append(items, s.from.Items()...)
	}
	return items
}

// needs lists the items outside a step that it reads.
func (s step) needs() (items []*query.Item) {
	own := s.from.Items()
	var cols []query.Col
	for _, item := range own {
		cols = append(cols, item.Outer()...)
	}
	for _, condition := range slices.Concat(s.on, joinConditions(s.from)) {
		cols = append(cols, condition.Cols...)
	}
	for _, col := range cols {
		if !slices.Contains(own, col.Item) {
			items = append(items, col.Item)
		}
	}
	return items
}

func joinConditions(from query.From) []*query.Expr {
	if join, isJoin := from.(*query.Join); isJoin {
		return slices.Concat(join.On, joinConditions(join.Left), joinConditions(join.Right))
	}
	return nil
}

// ordered puts the steps in an order in which each joins to those before it, if
// it can, and gives each inner step the conditions that it completes. Those with
// subqueries are left out, which only lets more rows through. first may be nil.
func (a *arm) ordered(first *query.Item) *arm {
	result := *a
	result.steps = nil
	waiting := slices.Clone(a.steps)
	pool := keep(a.pool, func(x *query.Expr) bool { return len(x.Sublinks) == 0 })
	for len(waiting) > 0 {
		best, bestRank := 0, -1
		var bestOn []*query.Expr
		for i, s := range waiting {
			own, later := s.from.Items(), itemsOf(slices.Delete(slices.Clone(waiting), i, i+1))
			pending := func(item *query.Item) bool { return slices.Contains(later, item) }
			if slices.ContainsFunc(s.needs(), pending) {
				continue
			}
			on := keep(pool, func(x *query.Expr) bool {
				return !s.outer && !slices.ContainsFunc(x.Cols, func(col query.Col) bool { return pending(col.Item) })
			})
			rank := 0
			switch {
			case own[0] == first:
				rank = 3
			case s.outer && len(result.steps) == 0:
				continue
			case slices.ContainsFunc(on, func(x *query.Expr) bool { return x.Equal != nil && !within(x, own) }):
				rank = 2
			case s.outer || len(s.needs()) > 0:
				rank = 1
			}
			if rank > bestRank {
				best, bestRank, bestOn = i, rank, on
			}
		}
		next := waiting[best]
		if !next.outer {
			next.on, pool = bestOn, keep(pool, func(x *query.Expr) bool { return !slices.Contains(bestOn, x) })
		}
		result.steps, waiting = append(result.steps, next), slices.Delete(waiting, best, best+1)
	}
	return &result
}

// armsOf orders a block's arms from their drivers. An arm's driver is the inner
// item whose row settles the most others: the facts, not their lookups.
func (d *Deriver) armsOf(q *query.Query) []*arm {
	if arms, known := d.arms[q]; known {
		return arms
	}
	d.arms[q] = each(flatten(q.From, q.Where), func(a *arm) *arm {
		var driver *query.Item
		most := -1
		for _, s := range a.steps {
			if s.outer || slices.ContainsFunc(s.needs(), func(item *query.Item) bool { return slices.Contains(q.Items, item) }) {
				continue
			}
			item := s.from.Items()[0]
			k := d.knowing(q, a)
			k.settled[item], k.tentative = true, true
			k.close(a)
			score := 2 * len(k.settled)
			if item.Table != nil && item.Table == d.Polled {
				score += 2 * len(q.Items)
			}
			if item.Call == nil {
				score++
			} else if callsSubquery(item) {
				score = 0
			}
			if score > most {
				driver, most = item, score
			}
		}
		return a.ordered(driver)
	})
	return d.arms[q]
}

// narrowed gives a value that a full join merges as the side that the arm keeps.
func (a *arm) narrowed(x *query.Expr) *query.Expr {
	for _, s := range slices.Backward(a.steps) {
		if len(x.Coalesce) != 2 || !s.outer {
			continue
		}
		for _, condition := range s.on {
			kept, optional := x.Coalesce[0], x.Coalesce[1]
			if !within(optional, s.from.Items()) {
				kept, optional = optional, kept
			}
			if query.HasShape(condition.Equal, kept) && query.HasShape(condition.Equal, optional) && nullWithItsItems(optional) &&
				within(optional, s.from.Items()) && !within(kept, s.from.Items()) && query.Alike(kept.Origin(), optional.Origin()) {
				return a.narrowed(kept)
			}
		}
	}
	return x
}

// onDriver returns an expression of the driver alone that equals x in every row
// of the arm, or nil.
func (a *arm) onDriver(x *query.Expr) *query.Expr {
	driver := []*query.Item{a.driver()}
	equals := []*query.Expr{a.narrowed(x)}
	for i := 0; i < len(equals); i++ {
		if equals[i].PerRow() && within(equals[i], driver) {
			return equals[i]
		}
		for _, condition := range a.pool {
			if sides := condition.Equal; query.HasShape(sides, equals[i]) && sides[0].Origin() != nil && sides[1].Origin() != nil && interchangeable(sides) {
				equals = append(equals, keep(sides, func(side *query.Expr) bool { return !query.HasShape(equals, side) })...)
			}
		}
	}
	return nil
}

func interchangeable(sides []*query.Expr) bool {
	return query.Alike(sides[0].Origin(), sides[1].Origin())
}
