package secrets

import (
	"bytes"
	"strings"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

// isFiller reports whether a value only shows where a secret would go.
func isFiller(value []byte) bool {
	// A short word could turn up in a long random value by chance, but hardly in one case.
	for _, mark := range [...]string{"****", "...", "…", "••", "0000000000000000"} {
		if bytes.Contains(value, []byte(mark)) {
			return true
		}
	}
	for _, mark := range [...]string{"xxxxxx", "XXXXXX", "your_", "your-", "YOUR_", "YOUR-", "_here", "-here", "_HERE"} {
		if bytes.Contains(value, []byte(mark)) {
			return !hasRandomPart(value, mark, 24)
		}
	}
	for _, mark := range [...]string{"placeholder", "redacted", "changeme", "change_me", "change-me", "replaceme", "replace_me", "replace-me"} {
		if sieve.Contains(value, mark) {
			return !hasRandomPart(value, mark, 16)
		}
	}
	return sieve.Contains(value, "example") && (isAWSExample(value) || !hasRandomPart(value, "example", 9))
}

// hasRandomPart reports whether enough generated text is left of a value without a word.
func hasRandomPart(value []byte, without string, enough int) bool {
	rest := make([]byte, 0, sampleLength)
	for at := 0; at < min(len(value), sampleLength); at++ {
		if end := at + len(without); end <= len(value) && strings.EqualFold(string(value[at:end]), without) {
			at = end - 1
		} else {
			rest = append(rest, value[at])
		}
	}
	return sieve.Alnum.Count(rest) >= enough && looksRandom(rest)
}

// isAWSExample recognises the keys in AWS's manuals, which keep a real key's length.
func isAWSExample(value []byte) bool {
	switch len(value) {
	case 16, 20, 40:
		return bytes.HasSuffix(bytes.TrimSuffix(value, []byte("KEY")), []byte("EXAMPLE"))
	}
	return bytes.HasPrefix(value, []byte("AQoEXAMPLE"))
}

// looksRandom reports whether a value changes between digits, capitals and small letters as
// often as generated text does. Names change only between words.
func looksRandom(value []byte) bool {
	changes, chars := 0, 0
	for i, b := range value {
		if !sieve.Alnum.Has(b) {
			continue
		}
		chars++
		if i > 0 && (sieve.Digit.Has(b) && sieve.Letter.Has(value[i-1]) || sieve.Letter.Has(b) && sieve.Digit.Has(value[i-1]) ||
			sieve.Upper.Has(b) && sieve.Lower.Has(value[i-1])) {
			changes++
		}
	}
	return changes*12 >= chars && chars > 0 && !isWords(value)
}

// isWords reports whether a value reads as a name made of words, such as newAccessToken2.
func isWords(value []byte) bool {
	inWords, vowels, words := 0, 0, 0
	for at := 0; at < len(value); {
		end := wordEnd(value, at)
		if n := countVowels(value[at:end]); end-at >= 3 && end-at <= 14 && n > 0 && !hex.All(value[at:end]) && isPronounceable(value[at:end]) {
			inWords, vowels, words = inWords+end-at, vowels+n, words+1
		}
		at = max(end, at+1)
	}
	return words > 0 && inWords*5 >= sieve.Alnum.Count(value)*4 && vowels*4 >= inWords && inWords >= words*4
}

// wordEnd returns the end of the word, Word or WORD that starts at i.
func wordEnd(text []byte, i int) int {
	capitals := sieve.Upper.End(text, i)
	if capitals-i < 2 {
		return sieve.Lower.End(text, capitals)
	}
	if sieve.Lower.At(text, capitals) {
		return capitals - 1
	}
	return capitals
}

// isPronounceable rules out long rows of consonants, and the letter pairs that words lack.
func isPronounceable(word []byte) bool {
	row := 0
	for i, b := range word {
		if row++; countVowels(word[i:i+1]) > 0 {
			row = 0
		}
		if row > 4 || row > 1 && strings.IndexByte("jqvz", word[i-1]|0x20) >= 0 || row > 1 && b|0x20 == 'x' {
			return false
		}
	}
	return true
}

func countVowels(text []byte) (n int) {
	for _, b := range text {
		switch b | 0x20 {
		case 'a', 'e', 'i', 'o', 'u', 'y':
			n++
		}
	}
	return n
}

// isReference reports whether a value names a secret that is kept elsewhere.
func isReference(value []byte) bool {
	first, last := value[0], value[len(value)-1]
	switch {
	case first == '$' && len(value) > 1 && isVariable(value[1:]),
		first == '<' && bytes.ContainsRune(value, '>'), first == '{' && last == '}', first == '[' && last == ']',
		first == '(' && last == ')', first == '%' && (last == '%' || last == 's' || last == 'v'), first == '_' && last == '_',
		first == '@' && last == '@', first == '/' && !looksRandom(value), first == '^' && last == '$':
		return true
	}
	for _, start := range [...]string{"./", "../", "~/", "env:", "env.", "file:", "arn:", "vault:", "enc[", "enc(", `c:\`, "sha256", "sha512", "sha1", "pbkdf2", "$2a$", "$2b$", "$2y$", "$argon", "$6$", "$5$", "pk_", "projects/"} {
		if sieve.HasPrefix(value, start) {
			return true
		}
	}
	return sieve.Contains(value, "${", "$(", "{{", "#{", "%(", "://")
}

// isVariable reports whether what follows a dollar sign is a variable's name, not a password's rest.
func isVariable(name []byte) bool {
	return (word|sieve.Dot).All(name) && (!looksRandom(name) || sieve.Lower.Count(name) == 0) || bytes.ContainsAny(name, ":[") || bytes.Contains(name, []byte("->"))
}

func isUUID(value []byte) bool {
	return len(value) == 36 && (hex | sieve.Dash).All(value) && value[8] == '-' && value[13] == '-' && value[23] == '-'
}

// namesItself reports whether a value speaks of secrets instead of being one.
func namesItself(value []byte) bool {
	// Going word by word passes over the kEy that a random value holds by chance.
	for at := 0; at < len(value); {
		end := wordEnd(value, at)
		if sieve.Contains(value[at:end], "pass", "pwd", "secret", "token", "key", "credential", "your", "dummy", "sample", "test", "fake",
			"default", "required", "optional", "string", "undefined", "hidden", "masked") {
			return true
		}
		at = max(end, at+1)
	}
	return false
}
