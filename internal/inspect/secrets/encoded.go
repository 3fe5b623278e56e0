package secrets

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

// inner searches a decoded part of the text.
func (s *Search) inner(decoded []byte) []Match {
	inner := Search{text: decoded, depth: s.depth + 1}
	matches := inner.alone()
	s.sawMask = s.sawMask || inner.sawMask
	return matches
}

// encoded finds secrets inside base64. A match covers the digits that spell the secret.
func (s *Search) encoded(start, end int) {
	if s.depth == maxDepth || start < s.encodedEnd {
		return
	}
	start = afterEscape(s.text, start)
	decoded, decodedEnd := sieve.DecodeText(s.text, start)
	if slash := bytes.LastIndexByte(s.text[start:end], '/'); decoded == nil && slash >= 0 {
		start += slash + 1 // the last part of a URL's path
		decoded, decodedEnd = sieve.DecodeText(s.text, start)
	}
	if decoded == nil {
		return
	}
	s.encodedEnd = decodedEnd
	cursor := sieve.Cursor{At: start}
	for _, m := range s.inner(decoded) {
		from, to := sieve.EncodedSpan(s.text, &cursor, m.Start, m.End)
		if len(bytes.TrimSpace(decoded[m.End:])) == 0 {
			to = decodedEnd
		}
		s.add(from, to, m.Kind)
	}
}

// escape adds the surroundings of a JSON escape to the stretch that is searched again.
func (s *Search) escape(at int) {
	const reach = 1024
	if at+reach/2 < s.escapedTo {
		return
	}
	if at-reach > s.escapedTo {
		s.unescaped()
		s.escapedFrom = sieve.Token.Start(s.text, at-reach)
	}
	s.escapedTo = sieve.Token.End(s.text, min(len(s.text), at+reach))
}

// unescaped finds secrets that JSON escapes have broken up.
func (s *Search) unescaped() {
	if s.depth == maxDepth || s.escapedTo == 0 {
		return
	}
	text := s.text[:s.escapedTo]
	at, decodedAt := s.escapedFrom, 0
	seek := func(target int) int {
		for ; decodedAt < target; decodedAt++ {
			_, size := unescapeByte(text[at:])
			at += size
		}
		return at
	}
	if decoded := unescape(text[at:]); len(decoded) < len(text)-at {
		for _, m := range s.inner(decoded) {
			s.add(seek(m.Start), seek(m.End), m.Kind)
		}
	}
}

// unescape undoes one layer of JSON escapes of ASCII characters.
func unescape(text []byte) []byte {
	decoded := make([]byte, 0, len(text))
	for {
		plain := bytes.IndexByte(text, '\\')
		if plain < 0 {
			return append(decoded, text...)
		}
		b, size := unescapeByte(text[plain:])
		decoded, text = append(append(decoded, text[:plain]...), b), text[plain+size:]
	}
}

func unescapeByte(text []byte) (b byte, size int) {
	if text[0] != '\\' || len(text) < 2 {
		return text[0], 1
	}
	if i := strings.IndexByte(`"\/nrt`, text[1]); i >= 0 {
		return "\"\\/\n\r\t"[i], 2
	}
	if len(text) >= 6 && text[1] == 'u' && sieve.Hex.All(text[2:6]) {
		if code, _ := strconv.ParseUint(string(text[2:6]), 16, 16); code < 0x80 {
			return byte(code), 6
		}
	}
	return text[0], 1
}

// afterEscape skips the tail of an escape that a word at i would otherwise seem to start with:
// the n of \n, the 3D of %3D, or the 32m of a terminal colour.
func afterEscape(text []byte, i int) int {
	if i == 0 || i+2 >= len(text) {
		return i
	}
	switch text[i-1] {
	case '\\':
		if strings.IndexByte("nrt", text[i]) >= 0 {
			return i + 1
		}
	case '%':
		if sieve.Hex.All(text[i : i+2]) {
			return i + 2
		}
	case '[', ';':
		if end := sieve.Digit.End(text, i); end > i && end < len(text) && text[end] == 'm' {
			return end + 1
		}
	}
	return i
}
