package derive

import (
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-sql/penstock/generator/query"
)

// selectFrom prints a plain SELECT. list and from may be empty.
func selectFrom(list, from string, conditions ...string) string {
	clauses := []string{strings.TrimSpace("SELECT " + list)}
	if from != "" {
		clauses = append(clauses, "FROM "+from)
	}
	if len(conditions) > 0 {
		clauses = append(clauses, "WHERE "+query.And(conditions))
	}
	if line := strings.Join(clauses, " "); len(line) < 100 && !strings.Contains(line, "\n") {
		return line
	}
	return strings.Join(clauses, "\n")
}

func exists(from string, conditions ...string) string {
	return "EXISTS " + query.Subquery(selectFrom("", from, conditions...))
}

// unionAll joins plain SELECTs, which have no ORDER BY or LIMIT.
func unionAll(terms []string) string { return strings.Join(terms, "\nUNION ALL\n") }

// unionOfAny joins any queries.
func unionOfAny(terms []string) string {
	if len(terms) == 1 {
		return terms[0]
	}
	return strings.Join(each(terms, query.Subquery), " UNION ALL ")
}

// derived prints a query as a FROM item.
func derived(sql, alias string, columns []string) string {
	text := query.Subquery(sql) + " AS " + query.Ident(alias)
	if len(columns) > 0 {
		text += " (" + query.Idents(columns) + ")"
	}
	return text
}

func commas(list []string) string { return strings.Join(list, ", ") }

func row(list []string) string {
	if len(list) == 1 {
		return list[0]
	}
	return "(" + commas(list) + ")"
}

func listed(names []string) string { return row(each(names, query.Ident)) }

func qualify(alias string, columns []string) []string {
	return each(columns, func(column string) string { return alias + "." + query.Ident(column) })
}

func numbered(stem string, count int) []string {
	return each(upTo(count), func(i int) string { return stem + "_" + strconv.Itoa(i+1) })
}

// FreeName returns name, lengthened until it is none of those taken.
func FreeName(name string, taken []string) string {
	free := name
	for n := 2; slices.Contains(taken, free); n++ {
		free = strings.ToValidUTF8(name[:min(len(name), 55)], "") + "_" + strconv.Itoa(n)
	}
	return free
}

func distinctNames(names []string) (distinct []string) {
	for _, name := range names {
		distinct = append(distinct, FreeName(name, distinct))
	}
	return distinct
}

func columnNames(columns []query.Column) []string {
	return each(columns, func(c query.Column) string { return c.Name })
}

// sameType overlooks a modifier, which only narrows the values.
func sameType(a, b query.Column) bool {
	bare := func(c query.Column) string { name, _, _ := strings.Cut(c.Type, "("); return name }
	return a.Type == b.Type || a.Builtin && b.Builtin && a.Array == b.Array && bare(a) == bare(b) && !strings.HasPrefix(a.Type, "time")
}

func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}

func pick[T any](list []T, indexes []int) []T { return each(indexes, func(i int) T { return list[i] }) }

func keep[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !wanted(element) })
}

func all[T any](list []T, holds func(T) bool) bool { return len(keep(list, holds)) == len(list) }

func upTo(count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}
