package secrets

import (
	"bytes"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

type prefix struct {
	text   string
	format *format
}

// prefixIndex holds the prefixes by a hash of their first two bytes.
var prefixIndex = sync.OnceValue(func() *[256][]prefix {
	var index [256][]prefix
	for i := range formats {
		for text := range strings.FieldsSeq(formats[i].prefixes) {
			slot := prefixSlot(text[0], text[1])
			index[slot] = append(index[slot], prefix{text, &formats[i]})
		}
	}
	return &index
})

func prefixSlot(first, second byte) byte { return first*29 + second }

// tokens finds the providers' formats in a run. A token starts a run or follows punctuation.
func (s *Search) tokens(start, end int) {
	start = afterEscape(s.text, start)
	if end-start < sieve.MinRun || s.unprefixed(start, end) {
		return
	}
	index := prefixIndex()
	for at := start; at+sieve.MinRun <= end; at = sieve.Alnum.End(s.text, at) + 1 {
		if bytes.HasPrefix(s.text[at:], []byte("eyJ")) {
			if after, ok := s.jwt(at); ok {
				at = after
				continue
			}
		}
		for _, p := range index[prefixSlot(s.text[at], s.text[at+1])] {
			if !bytes.HasPrefix(s.text[at:end], []byte(p.text)) {
				continue
			}
			// Inside other base64, a short prefix turns up by chance.
			if at > start && p.format.common && len(p.text) < 5 && sieve.Alnum.All([]byte(p.text)) {
				continue
			}
			if after, ok := s.token(at, p); ok {
				at = after
				break
			}
		}
	}
}

// sampleLength is how much of a long body decides whether it is a token.
const sampleLength = 160

func (s *Search) token(at int, p prefix) (end int, ok bool) {
	f, from := p.format, at+len(p.text)
	end = trimDots(s.text, f.body.End(s.text[:min(len(s.text), from+sampleLength)], from))
	body := s.text[from:max(from, end)]
	switch {
	case len(body) < f.min, f.max > 0 && (len(body) > f.max || sieve.Alnum.At(s.text, end)), isFiller(body):
		return 0, false
	case f.common && !looksRandom(body), sieve.Dash.Count(body) > 1 && sieve.Digit.Count(body) < 4 && isWords(body):
		return 0, false
	case f.kind == "meta-token" && (sieve.PlusSlash.At(s.text, end) || bytes.Contains(body, []byte("AAAA"))):
		return 0, false
	}
	if f.max == 0 {
		end = trimDots(s.text, f.body.End(s.text, end))
	}
	if f.body&sieve.PlusSlash != 0 || f.kind == "atlassian-token" {
		end = afterPadding(s.text, end, f.body)
	}
	if strings.HasSuffix(p.text, "/") {
		at = from
	}
	s.add(at, end, f.kind)
	return end, true
}

// cutToken finds a GitHub token that is too short to make a run, or is glued to a word before it.
// No ordinary name has this prefix.
func (s *Search) cutToken(start int) {
	const shortest = 12
	from := start + len("ghp_")
	end := alnum.End(s.text, from)
	if body := s.text[from:end]; s.text[start] == 'g' && len(body) >= shortest && sieve.Digit.Count(body) > 0 && !isFiller(body) {
		s.add(start, end, "github-token")
	}
}

func afterPadding(text []byte, end int, body sieve.Class) int {
	for end < len(text) && text[end] == '=' {
		end = body.End(text, end+1)
	}
	return end
}

func trimDots(text []byte, end int) int {
	for end > 0 && text[end-1] == '.' {
		end--
	}
	return end
}

// jwt finds a signed or encrypted token. It reports true once the header needs no second look.
func (s *Search) jwt(start int) (end int, done bool) {
	end = word.End(s.text, start)
	header, parts, last := end, 1, 0
	for parts < 5 && end+1 < len(s.text) && s.text[end] == '.' && (word.Has(s.text[end+1]) || parts == 1 && s.text[end+1] == '.') {
		next := word.End(s.text, end+1)
		parts, last, end = parts+1, next-end-1, next
	}
	if parts < 3 || last < 10 || header-start < 15 || isFiller(s.text[end-last:end]) {
		return header, header-start > sampleLength && !bytes.HasPrefix(s.text[start:], []byte("eyJrIjoi")) // Grafana's keys start alike
	}
	s.add(start, end, JWT)
	return end, true
}

// unprefixed finds the formats whose mark is not at their start.
func (s *Search) unprefixed(start, end int) bool {
	end = trimDots(s.text, end)
	if end-start < 34 {
		return false
	}
	run, kind := s.text[start:end], ""
	switch n := len(run); {
	case start > 8 && s.text[start-1] == ':' && bytes.HasPrefix(run, []byte("AA")) && start-sieve.Digit.Start(s.text, start-1) > 8:
		if end = word.End(s.text, start); end-start >= 34 && end-start <= 36 {
			start, kind = sieve.Digit.Start(s.text, start-1), "telegram-token"
		}
	case n <= 37 && bytes.HasPrefix(run[32:], []byte("-us")) && hex.All(run[:32]) && sieve.Digit.At(run, 35):
		kind = "mailchimp-key"
	case n <= 41 && string(run[4:6]) == "Q~" && sieve.Digit.Has(run[3]):
		kind = "azure-client-secret"
	case n > 70 && string(run[14:23]) == ".atlasv1.":
		kind = "terraform-token"
	case n == 84 && string(run[52:58]) == "JQQJ99":
		kind = "azure-key"
	case isDiscordToken(run):
		kind = "discord-token"
	}
	if kind == "" || isFiller(run) {
		return false
	}
	s.add(start, end, kind)
	return true
}

func isDiscordToken(run []byte) bool {
	if len(run) < 59 || len(run) > 76 || run[0] < 'M' || run[0] > 'O' {
		return false
	}
	id := word.End(run, 0)
	return id >= 24 && id <= 28 && run[id] == '.' && word.End(run, id+1) == id+7 && run[id+7] == '.' &&
		word.All(run[id+8:]) && looksRandom(run[id+8:])
}
