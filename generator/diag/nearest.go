package diag

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that name most likely misspells, whatever its
// letter case, or "" if none is close. The first of equally near ones wins.
func Nearest(name string, candidates []string) string {
	length := utf8.RuneCountInString(name)
	nearest, limit := "", max(2, length/3)
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance <= limit && distance < min(length, utf8.RuneCountInString(candidate)) {
			nearest, limit = candidate, distance-1
		}
	}
	return nearest
}

// DidYouMean returns a hint that offers the Nearest candidate, or "".
func DidYouMean(name string, candidates []string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return ""
}
