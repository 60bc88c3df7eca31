package cli

import (
	"cmp"

	"github.com/penstock-sql/penstock/runtime/load"
)

type modesCommand struct {
	Loads []string `arg:"" optional:"" name:"load" help:"Default: all."`
}

func (modesCommand) Help() string {
	return Example("Needs no database. Every mode that moves rows gives the same table.", "penstock modes sales_fact")
}

type loadModes struct {
	Name   string      `json:"name"`
	Engine load.Engine `json:"engine"`
	Reason string      `json:"reason"`
	Modes  []load.Mode `json:"modes"`
}

func (c *modesCommand) Run(s *Session) error {
	project, err := s.project()
	if err != nil {
		return err
	}
	loads, err := project.Select(c.Loads)
	if err != nil {
		return err
	}
	var report []loadModes
	for _, l := range loads {
		all, engine, why := load.Modes(l)
		listed := loadModes{Name: l.Name, Engine: engine, Reason: why}
		rows := [][]string{{"MODE", "ID", "ENGINE", "SCHEDULE", "DEFAULT FOR"}}
		for _, mode := range all {
			if mode.Refusal == "" {
				listed.Modes = append(listed.Modes, mode)
				rows = append(rows, []string{mode.Name, mode.ID, string(mode.Engine), mode.Schedule, cmp.Or(mode.Default, "-")})
			}
		}
		report = append(report, listed)
		s.Printf("%s: the default engine is %s, because %s", l.Name, engine, why)
		s.Table(rows)
	}
	s.Report("loads", Listed(report))
	return nil
}

func (s *Session) printTrial(trial *load.Trial) {
	s.Printf("%s: sync_debug would add %s and remove %s; nothing was written", trial.Name, Count(trial.Missing, "row"), number(trial.Extra))
	for _, row := range trial.Before {
		s.Printf("  before   %s", row)
	}
	for _, row := range trial.After {
		s.Printf("  after    %s", row)
	}
	for _, fault := range trial.Errors {
		s.Printf("  error    %s: %s", fault.Reason, fault.Row)
	}
	for _, difference := range trial.Differences {
		s.Printf("  %-7s  %s", map[string]string{"missing": "add", "extra": "remove"}[difference.Side], difference.Row)
	}
}
