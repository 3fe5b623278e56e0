package sieve_test

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

func TestScanAgreesWithAPlainSearch(t *testing.T) {
	cues := []string{"token", "private key", `_key"`}
	pieces := []string{"token", "ToKen", "tok", "PRIVATE KEY", `_key"`, " ", "\n", "a", "abcdefg", "0123456789/", "=", ":", "é", "語"}
	patterns := map[int]*regexp.Regexp{sieve.Run: regexp.MustCompile(`[\w+/.~-]{20,}`), sieve.Unusual: regexp.MustCompile(`[^\x00-\x7f]+`)}
	for i, cue := range cues {
		patterns[i] = regexp.MustCompile("(?i)" + cue)
	}
	s, rng := sieve.New(cues), rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text strings.Builder
		for range rng.IntN(30) {
			text.WriteString(pieces[rng.IntN(len(pieces))])
		}
		got, want := map[sieve.Hit]int{}, map[sieve.Hit]int{}
		s.Scan([]byte(text.String()), func(hit sieve.Hit) { got[hit]++ })
		for cue, pattern := range patterns {
			for _, at := range pattern.FindAllStringIndex(text.String(), -1) {
				want[sieve.Hit{Cue: cue, Start: at[0], End: at[1]}]++
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", text.String(), got, want)
		}
	}
}
