// Package routines holds the web shop's steps that SQL cannot express well.
package routines

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/penstock-sql/penstock/examples/webshop/gen"
	"github.com/penstock-sql/penstock/runtime/routine"
)

var moods = map[string]int32{"great": 2, "quick": 1, "leaks": -1, "broken": -2}

// Reviews scores the words of each review, and rejects impossible ratings.
func Reviews(_ context.Context, p *routine.Package[gen.ReviewsRow]) error {
	for row := range p.Rows() {
		if row.Stars < 1 || row.Stars > 5 {
			row.Reject(fmt.Sprintf("%d stars", row.Stars))
		} else if row.Body.Valid {
			row.Mood = routine.Some(mood(row.Body.V))
		}
	}
	return nil
}

func mood(text string) (sum int32) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		sum += moods[word]
	}
	return sum
}
