// Package suggest guesses what a mistyped word was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint returns `did you mean "x"?` for a choice close to word, and otherwise lists the choices.
func Hint[S ~string](word string, choices []S) string {
	best, distance := "", len(word)/3+2
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(names[i])); d < distance {
			best, distance = names[i], d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "the choices are " + strings.Join(names, ", ")
}
