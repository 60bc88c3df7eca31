package cli

import (
	"context"
	"fmt"

	"github.com/penstock-sql/penstock/runtime/load"
)

type verifyCommand struct {
	Selection selection `embed:""`
}

func (verifyCommand) Help() string {
	return Example("Shows rows that differ, and whether changes are pending. The exit status is 1 unless every target equals its SELECT.",
		"penstock run && penstock verify sales_fact")
}

func (c *verifyCommand) Run(ctx context.Context, s *Session) error {
	var options load.Options
	project, pool, err := c.Selection.prepare(ctx, s, &options)
	if err != nil {
		return err
	}
	verifications, err := load.Verify(ctx, pool, project, options)
	unequal := 0
	for i := range verifications {
		verification := &verifications[i]
		verification.Differences = Listed(verification.Differences)
		s.printVerification(verification)
		if !verification.Equal {
			unequal++
		}
	}
	s.Report("loads", Listed(verifications))
	if err == nil && unequal > 0 {
		err = fmt.Errorf("%d of %s did not verify", unequal, Count(len(verifications), "load"))
	}
	return err
}

func (s *Session) printVerification(v *load.Verification) {
	pending := ""
	if v.Pending {
		pending = "; changes are pending"
	}
	switch {
	case v.Error != "":
		s.Warnf("%s: %s", v.Name, v.Error)
	case v.Equal:
		s.Printf("%s: equal, %s%s", v.Name, Count(v.Rows, "row"), pending)
	default:
		s.Printf("%s: differs, %s missing and %s extra%s", v.Name, Count(v.Missing, "row"), number(v.Extra), pending)
	}
	s.PrintDifferences(v.Differences)
}

// PrintDifferences prints a line for each row that one side lacks.
func (s *Session) PrintDifferences(differences []load.Difference) {
	for _, difference := range differences {
		times := ""
		if difference.Count > 1 {
			times = ", " + Count(difference.Count, "time")
		}
		s.Printf("  %-7s  %s%s", difference.Side, difference.Row, times)
	}
}
