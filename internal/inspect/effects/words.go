package effects

import (
	"slices"
	"strings"
	"unicode"
)

// words are the lower-case words of a name or a sentence.
type words []string

// split cuts text at everything but letters and digits, and where camelCase starts a word.
func split(text string) words {
	found := make(words, 0, 4)
	start, previous := -1, ' '
	for i, c := range text {
		inWord := unicode.IsLetter(c) || unicode.IsDigit(c)
		if start >= 0 && (!inWord || unicode.IsUpper(c) && startsWord(previous, text[i+1:])) {
			found, start = append(found, strings.ToLower(text[start:i])), -1
		}
		if inWord && start < 0 {
			start = i
		}
		previous = c
	}
	if start >= 0 {
		found = append(found, strings.ToLower(text[start:]))
	}
	return found
}

// startsWord reports whether a capital starts a word: the F of "readFile" and "PDFFile",
// and not the L of "URLs".
func startsWord(previous rune, rest string) bool {
	return !unicode.IsUpper(previous) || len(rest) > 1 && unicode.IsLower(rune(rest[0])) && unicode.IsLower(rune(rest[1]))
}

func (w words) has(wanted ...string) bool {
	return slices.ContainsFunc(w, func(word string) bool { return slices.Contains(wanted, word) })
}

func (w words) last() string {
	if len(w) == 0 {
		return ""
	}
	return w[len(w)-1]
}

func (w words) topics() (all topic) {
	for _, word := range w {
		all |= topicOf(word)
	}
	return all
}

// phrase returns the words up to the first preposition: "user" of "user to group".
func (w words) phrase() words {
	end := slices.IndexFunc(w, func(word string) bool {
		switch word {
		case "to", "from", "in", "into", "for", "by", "with", "on", "of", "as", "at", "using", "via", "that":
			return true
		}
		return false
	})
	if end < 0 {
		return w
	}
	return w[:end]
}

func isConjunction(word string) bool { return word == "and" || word == "or" || word == "then" }

// maxProse bounds how much of a description is read. Its purpose is stated at the start.
const maxProse = 400

func prose(description string) words {
	description = strings.TrimSpace(description)
	return split(description[:min(len(description), maxProse)])
}

// firstSentence returns the words of a description's first sentence, in which a comma reads
// as "or", so that "List, create, close" is a run of verbs.
func firstSentence(description string) words {
	description = strings.TrimSpace(description)
	for _, end := range [...]string{". ", "\n", "。"} {
		description, _, _ = strings.Cut(description, end)
	}
	return prose(strings.NewReplacer(",", " or ", "/", " or ", ":", " or ").Replace(description[:min(len(description), maxProse)]))
}

// inflected looks a verb up in any of the forms that prose uses: list, lists, listing.
func inflected(word string) (stem string, e effect) {
	if e := proseVerb(word); e != unknown {
		return word, e
	}
	if verbOf(word).effect == reads { // news is not a form of new
		return "", unknown
	}
	for _, form := range [...]struct{ ending, base string }{{"s", ""}, {"es", ""}, {"ies", "y"}, {"ing", ""}, {"ing", "e"}} {
		if stem, ok := strings.CutSuffix(word, form.ending); ok && proseVerb(stem+form.base) != unknown {
			return stem + form.base, proseVerb(stem + form.base)
		}
	}
	return unspaced(word)
}

// unspaced finds the verb of a language that is written without spaces. A change outranks a read.
func unspaced(text string) (stem string, e effect) {
	if text[0] < 0xE0 && text[len(text)-1] < 0x80 {
		return "", unknown
	}
	letters := []rune(text)
	for i := 1; i < len(letters); i++ {
		if pair := string(letters[i-1 : i+1]); letters[i] > unicode.MaxLatin1 && e <= reads && proseVerb(pair) != unknown {
			stem, e = pair, proseVerb(pair)
		}
	}
	return stem, e
}
