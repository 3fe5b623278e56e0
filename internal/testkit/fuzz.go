package testkit

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/rawjson"
)

// Fuzz runs check on the seeds, and on mutants made of their own words or JSON values. Go's
// fuzzer changes bytes, and so rarely gets past a parser; a plain `go test` tries mutants too.
func Fuzz(f *testing.F, seeds []string, check func(t *testing.T, text string)) {
	words := regexp.MustCompile(`(?s)\w+|.`)
	all := pieces{values: strings.Fields(`null true 0 -1 1.5 1e999 99999999999999999999 "" "\u0000" "\ud800" [] {} [null] [[]] {"":{}}`)}
	for i, seed := range seeds {
		f.Add(seed, uint64(i))
		all.words = append(all.words, words.FindAllString(seed, -1)...)
		if document, err := rawjson.Parse([]byte(seed)); err == nil {
			for _, v := range within(document) {
				all.values = append(all.values, v.String())
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string, variation uint64) {
		random, mutant := rand.New(rand.NewPCG(variation, 0)), text
		defer func() { t.Logf("on %q", mutant) }()
		for i := 0; i < 16 && !t.Failed(); i++ {
			if i%4 == 1 {
				mutant = text
			}
			if document, err := rawjson.Parse([]byte(mutant)); i > 0 && err == nil && random.IntN(8) > 0 {
				mutant = all.swapValue(random, document)
			} else if i > 0 {
				mutant = all.swapWords(random, words.FindAllString(mutant, -1))
			}
			check(t, mutant)
		}
	})
}

type pieces struct{ words, values []string }

func within(v rawjson.Value) []rawjson.Value {
	found := []rawjson.Value{v}
	for element := range v.Elements() {
		found = append(found, within(element)...)
	}
	for _, member := range v.Members() {
		found = append(found, within(member)...)
	}
	return found
}

func (p pieces) swapValue(random *rand.Rand, document rawjson.Value) string {
	values := within(document)
	i := random.IntN(len(values))
	// The odd values come first, and get half of the turns.
	edit := rawjson.Replace(values[i], []byte(p.values[random.IntN([]int{15, len(p.values)}[random.IntN(2)])]))
	if i > 0 && random.IntN(4) == 0 {
		edit = rawjson.Remove(values[i])
	}
	return string(document.Apply(nil, edit))
}

func (p pieces) swapWords(random *rand.Rand, words []string) string {
	from, source := random.IntN(len(words)+1), random.IntN(len(p.words))
	to := min(len(words), from+[]int{0, 0, 1, 1, 2, 3, len(words)}[random.IntN(7)])
	added := p.words[source:min(len(p.words), source+[]int{0, 0, 1, 1, 2, 5, 12}[random.IntN(7)])]
	return strings.Join(slices.Concat(words[:from], added, words[to:]), "")
}
