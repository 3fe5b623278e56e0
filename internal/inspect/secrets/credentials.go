package secrets

import (
	"bytes"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

// authorization finds the credentials of an Authorization header, or after its scheme alone.
func (s *Search) authorization(hit sieve.Hit) {
	if s.text[hit.End-1] == ' ' {
		s.credentials(hit.Start, false)
	} else if at, _ := valueAfter(s.text, hit.Start, hit.End); at > 0 {
		s.credentials(at+quoteLength(s.text[at:]), true)
	}
}

// credentials reads "Scheme value" or a bare value. Outside a header it asks for more evidence.
func (s *Search) credentials(at int, inHeader bool) {
	scheme := s.text[at:word.End(s.text[:min(len(s.text), at+16)], at)]
	start := at
	if sieve.HasPrefix(s.text[at+len(scheme):], " ") {
		start = skipBlanks(s.text, at+len(scheme))
	}
	end := trimDots(s.text, afterPadding(s.text, sieve.Token.End(s.text, start), 0))
	if end-start < 8 {
		return
	}
	value, found := s.text[start:min(end, start+sampleLength)], false
	switch {
	case start > at && sieve.HasPrefix(scheme, "basic"):
		found = isUserAndPassword(value)
	case start > at && inHeader:
		found = isKey(value, key, quoted) || sieve.Digit.Count(value) > 1 && len(value) >= 10
	default:
		found = len(value) >= 20 && looksRandom(value)
	}
	if found && !isFiller(value) {
		s.add(start, end, Authorization)
	}
}

func isUserAndPassword(digits []byte) bool {
	var buffer [sampleLength]byte
	n, err := base64.RawStdEncoding.Decode(buffer[:], bytes.TrimRight(digits, "="))
	user, secret, found := bytes.Cut(buffer[:n], []byte(":"))
	if err != nil || !found || !utf8.Valid(buffer[:n]) || bytes.ContainsFunc(buffer[:n], func(r rune) bool { return r < ' ' }) {
		return false
	}
	return isLoginPassword(user, secret) || len(user) >= 16
}

// isLoginPassword judges a value whose place already says that it is a password.
func isLoginPassword(user, value []byte) bool {
	if len(value) < 4 || isFiller(value) || isReference(value) || bytes.EqualFold(user, value) && sieve.Digit.Count(value) == 0 {
		return false
	}
	if (sieve.Letter | sieve.Dash).All(value) && !looksRandom(value) {
		return len(value) >= 6 && sieve.Lower.Count(value) > 0 && (!namesItself(value) || sieve.HasPrefix(value, "super")) && string(value) != "postgres" && string(value) != "x-oauth-basic"
	}
	return len(value) >= minPassword || sieve.Letter.Count(value) > 0
}

// urlPassword finds the password in scheme://user:password@host, given the end of the slashes.
func (s *Search) urlPassword(start int) {
	colon, lastAt := -1, -1
	for i := start; i < min(len(s.text), start+512) && s.text[i] > ' ' && strings.IndexByte("/\"'`<>\\", s.text[i]) < 0; i++ {
		switch b := s.text[i]; {
		case b == ':' && colon < 0:
			colon = i
		case b == '@':
			lastAt = i
		case (b == '?' || b == '#' || b == ',') && (colon < 0 || lastAt > colon || sieve.Digit.All(s.text[colon+1:i])):
			i = len(s.text) // the host, or its port, has ended
		}
	}
	if colon >= 0 && lastAt > colon && s.text[start] != '[' && isLoginPassword(s.text[start:colon], s.text[colon+1:lastAt]) {
		s.add(colon+1, lastAt, URLPassword)
	}
}

// urlSignature finds the signature that makes a storage link a credential.
func (s *Search) urlSignature(start int) {
	if !sieve.Contains(s.text[max(0, start-200):start], "sv=20") { // Azure's shared access signatures state their version
		return
	}
	end := start
	for end < len(s.text) && (sieve.Base64.Has(s.text[end]) || s.text[end] == '%' || s.text[end] == '=') {
		end++
	}
	if end-start >= 40 && !isFiller(s.text[start:end]) {
		s.add(start, end, "azure-sas-signature")
	}
}

// commandPassword finds `-u user:password`, `-p password` or MySQL's `-ppassword` in the rest of a line.
func (s *Search) commandPassword(from int, flags ...string) {
	line := s.text[:min(len(s.text), from+300)]
	for at := max(from-1, s.commandEnd); at < len(line) && strings.IndexByte("\n|;&", line[at]) < 0; at++ {
		s.commandEnd = at
		for _, flag := range flags {
			if line[at] != ' ' || !bytes.HasPrefix(line[at:], []byte(flag)) {
				continue
			}
			start, end, _ := valueAt(line, at+len(flag), literal)
			var user []byte
			if strings.Contains(flag, "u") {
				user, _, _ = bytes.Cut(line[start:end], []byte(":"))
				start = min(end, start+len(user)+1)
			}
			if value := line[start:end]; sieve.Letter.Count(value) > 0 && isLoginPassword(user, value) {
				s.add(start, end, Assigned)
			}
		}
	}
}

// keyBlock finds the body of a PEM, OpenSSH or PGP private key, given the words "PRIVATE KEY".
func (s *Search) keyBlock(hit sieve.Hit) {
	at := hit.End
	if sieve.HasPrefix(s.text[at:], " block") {
		at += len(" block")
	}
	if !sieve.HasPrefix(bytes.TrimPrefix(s.text[at:], []byte(" ")), "----") || !sieve.Contains(s.text[max(0, hit.Start-24):hit.Start], "-begin ", "- begin ") {
		return
	}
	for at < len(s.text) && (s.text[at] == '-' || s.text[at] == ' ') {
		at++
	}
	s.keyBody(at)
}

// keyBody finds the lines of base64 that follow a key's heading. They may be indented, numbered,
// quoted or escaped, come after headers such as Proc-Type, and be cut off before the closing line.
func (s *Search) keyBody(at int) {
	if at < s.blockEnd {
		return
	}
	const longLine, maxHeaders, maxGap = 32, 256, 48
	start, end, limit := -1, 0, at+maxHeaders
	for at < min(limit, len(s.text)) && !sieve.HasPrefix(s.text[at:], "----") {
		if !sieve.Base64.Has(s.text[at]) {
			at++
			continue
		}
		from := afterEscape(s.text, at)
		at = afterPadding(s.text, sieve.Base64.End(s.text, from), sieve.Base64)
		line := s.text[from:at]
		if sieve.HasPrefix(s.text[from:], "private-mac") {
			break
		}
		switch {
		case len(line) >= longLine && (start >= 0 || !hex.All(line) && !isFiller(line)), start < 0 && len(line) >= 16 && closesKey(s.text[at:]) && !isFiller(line):
			if start < 0 {
				start = from
			}
			end, limit = at, at+maxGap
		case start >= 0 && len(line) > 0 && (closesKey(s.text[at:]) || line[len(line)-1] == '='):
			end = at
		}
	}
	s.blockEnd = at
	if start >= 0 {
		s.add(start, end, PrivateKey)
	}
}

// closesKey reports whether only punctuation and line numbers stand before a key's closing line.
func closesKey(text []byte) bool {
	for i := 0; i < min(len(text), 32); i++ {
		switch {
		case sieve.HasPrefix(text[i:], "-end "), sieve.HasPrefix(text[i:], "- end "), sieve.HasPrefix(text[i:], "private-mac"):
			return true
		case text[i] == '\\' && sieve.Letter.At(text, i+1):
			i++
		case sieve.Letter.Has(text[i]):
			return false
		}
	}
	return len(text) == 0
}
