package deployplan

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/penstock-sql/penstock/runtime/load"
)

const (
	politeness = "A lock that blocks reads or writes is taken in tries of 50 ms, and held only for its step."
	dbaHeading = "Privileges are missing. A DBA must run:"
)

var (
	verbs      = map[load.Action]string{load.Created: "create", load.Rebuilt: "rebuild", load.Repaired: "repair", load.Unchanged: "unchanged"}
	lineBreaks = strings.NewReplacer("\n", " ", "\r", " ")
	markup     = regexp.MustCompile("[\\\\`*_|<>\\[\\]&~$@#]")
)

func where(connection string) string {
	if connection == "" {
		return ""
	}
	return " (on connection " + connection + ")"
}

func (l Lock) String() string { return fmt.Sprintf("%s on %s; blocks %s", l.Mode, l.On, l.Blocks) }

func (l *Load) headline() string {
	line := l.Name + ": " + verbs[l.Action]
	if l.Rebuild && l.Action != load.Rebuilt {
		line += " and load"
	}
	if l.Reason != "" {
		line += ", because " + l.Reason
	}
	if !l.Rebuild && l.Action != load.Unchanged {
		line += "; its next run is a full load"
	}
	return line
}

// Script returns the statements that give the missing privileges.
func (p *Plan) Script() string {
	var script strings.Builder
	for _, privilege := range p.Privileges {
		fmt.Fprintf(&script, "%s -- %s%s\n", privilege.SQL, lineBreaks.Replace(privilege.Reason), where(privilege.Connection))
	}
	return script.String()
}

// remarks are the paragraphs that end a plan.
func (p *Plan) remarks() (remarks []string) {
	for _, stray := range p.Strays {
		remarks = append(remarks, stray.Advice())
	}
	for _, obstacle := range p.Obstacles {
		remarks = append(remarks, "The deploy would fail: "+obstacle+".")
	}
	for _, l := range p.Loads {
		if len(l.Steps) > 0 {
			return append(remarks, politeness)
		}
	}
	return remarks
}

// Text renders the plan for a terminal, with or without each step's statements.
func (p *Plan) Text(withSQL bool) string {
	var text strings.Builder
	if len(p.Privileges) > 0 {
		fmt.Fprintf(&text, "%s\n\n%s\n", dbaHeading, p.Script())
	}
	if p.Install != nil {
		fmt.Fprintf(&text, "First %s.\n", p.Install.Does)
	}
	for _, l := range p.Loads {
		fmt.Fprintln(&text, l.headline())
		for _, step := range l.Steps {
			fmt.Fprintf(&text, "  %s%s\n", step.Does, where(step.Connection))
			for _, lock := range step.Locks {
				fmt.Fprintf(&text, "    lock: %s\n", lock)
			}
			if withSQL && len(step.SQL) > 0 {
				fmt.Fprintf(&text, "\n%s;\n\n", strings.Join(step.SQL, ";\n"))
			}
		}
	}
	for _, remark := range p.remarks() {
		fmt.Fprintln(&text, remark)
	}
	return text.String()
}

// Markdown renders the same for a pull request.
func (p *Plan) Markdown(withSQL bool) string {
	var text strings.Builder
	text.WriteString("## Penstock plan\n")
	if len(p.Privileges) > 0 {
		fmt.Fprintf(&text, "\n**%s**\n\n%s", dbaHeading, fenced(p.Script()))
	}
	if p.Install != nil {
		fmt.Fprintf(&text, "\nFirst %s.\n", p.Install.Does)
	}
	var unchanged []string
	for _, l := range p.Loads {
		if len(l.Steps) == 0 {
			unchanged = append(unchanged, escaped(l.Name))
			continue
		}
		fmt.Fprintf(&text, "\n### %s\n\n| Step | Locks |\n|---|---|\n", escaped(l.headline()))
		var sql []string
		for _, step := range l.Steps {
			var locks []string
			for _, lock := range step.Locks {
				locks = append(locks, escaped(lock.String()))
			}
			fmt.Fprintf(&text, "| %s | %s |\n", escaped(step.Does+where(step.Connection)), strings.Join(locks, "<br>"))
			sql = append(sql, step.SQL...)
		}
		if withSQL {
			fmt.Fprintf(&text, "\n<details><summary>SQL</summary>\n\n%s\n</details>\n", fenced(strings.Join(sql, ";\n")+";\n"))
		}
	}
	if unchanged != nil {
		fmt.Fprintf(&text, "\nUnchanged: %s.\n", strings.Join(unchanged, ", "))
	}
	for _, remark := range p.remarks() {
		fmt.Fprintf(&text, "\n%s\n", escaped(remark))
	}
	return text.String()
}

func escaped(text string) string { return markup.ReplaceAllString(lineBreaks.Replace(text), `\$0`) }

// fenced uses a fence that the SQL does not contain.
func fenced(sql string) string {
	fence := "```"
	for strings.Contains(sql, fence) {
		fence += "`"
	}
	return fence + "sql\n" + sql + fence + "\n"
}
