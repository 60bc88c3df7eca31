package differential

import (
	"fmt"
	"slices"
)

const (
	writers = 3
	rounds  = 4
	// byPsql stands for a mode: the round runs each delta.sql in psql.
	byPsql = "psql"
)

// step is a statement on one of the writers' connections, or a run of all loads.
type step struct {
	writer int
	sql    string
	mode   string
}

// history is all that happens to a database.
type history struct {
	ddl   []string
	steps []step
	// archived names the tables that have some rows in an archive during each run.
	archived []string
}

// randomHistory fills the tables, loads them, and then has rounds of writes.
// Writer 0 commits each statement; the others' transactions may span rounds.
func randomHistory(d *dice, tables []*table, ddl []string) history {
	h := history{ddl: ddl}
	for _, t := range tables {
		for range choose(d, 8, 10, 12, 8, 10, 12, 8, 10, 6, 6, 3, 0) {
			h.steps = append(h.steps, step{sql: t.insert(d)})
		}
	}
	h.steps = append(h.steps, step{mode: choose(d, "script_sync", "script", "script_sync", "script_par")})
	var open, saved [writers]bool
	for round := 1; round <= rounds; round++ {
		for range choose(d, 3, 5, 8, 14) {
			w := d.below(writers)
			do := func(sql string) { h.steps = append(h.steps, step{writer: w, sql: sql}) }
			if w > 0 && !open[w] {
				do("BEGIN")
				open[w], saved[w] = true, false
			}
			for _, sql := range choose(d, tables...).write(d) {
				do(sql)
			}
			switch ending := d.below(12); {
			case w == 0:
			case ending < 5:
				do(choose(d, "COMMIT", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"))
				open[w] = false
			case ending < 8 && saved[w]:
				do("ROLLBACK TO mark")
			case ending < 8:
				do("SAVEPOINT mark")
				saved[w] = true
			}
		}
		if round == rounds {
			for w := range writers {
				h.steps = append(h.steps, step{writer: w, sql: "COMMIT"})
			}
			if d.oneIn(12) {
				h.steps = append(h.steps, step{sql: "TRUNCATE " + choose(d, tables...).name})
			}
		}
		mode := choose(d, "script_sync", "script", "script_sync", "script", "script_par")
		if d.oneIn(20) {
			mode = byPsql
		}
		h.steps = append(h.steps, step{mode: mode})
	}
	return h
}

func (t *table) value(d *dice, c column) string {
	switch {
	case !slices.Contains(t.notNull, c.name) && d.oneIn(6):
		return "NULL"
	case c.name == "id":
		return fmt.Sprint(d.below(9))
	}
	return choose(d, c.kind.values...)
}

func (t *table) insert(d *dice) string {
	values := "(" + commas(each(t.columns, func(c column) string { return t.value(d, c) })) + ")"
	if d.oneIn(4) {
		values += ", " + values
	}
	return fmt.Sprintf("INSERT INTO %s VALUES %s ON CONFLICT DO NOTHING", choose(d, t.parts...), values)
}

// write returns statements that change a few rows.
func (t *table) write(d *dice) []string {
	oneRow := fmt.Sprintf("(tableoid, ctid) = (SELECT tableoid, ctid FROM %s r ORDER BY md5(r::text || %d) LIMIT 1)", t.name, d.below(100))
	where := choose(d, oneRow, oneRow, oneRow, t.columns[1].name+" = "+integer.literal(d))
	update := func(c column) []string {
		return []string{fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", t.name, c.name, t.value(d, c), where)}
	}
	switch d.below(11) {
	case 0, 1, 2:
		return []string{t.insert(d)}
	case 3, 4:
		return []string{"DELETE FROM " + t.name + " WHERE " + where}
	case 5:
		return update(t.columns[0])
	case 6:
		return []string{fmt.Sprintf("WITH gone AS (DELETE FROM %[1]s WHERE %[2]s RETURNING *) INSERT INTO %[1]s SELECT * FROM gone", t.name, where)}
	case 7:
		return []string{fmt.Sprintf("INSERT INTO %[1]s SELECT * FROM %[1]s WHERE %[2]s ON CONFLICT DO NOTHING", t.name, where), t.insert(d)}
	}
	return update(choose(d, t.columns[1:]...))
}
