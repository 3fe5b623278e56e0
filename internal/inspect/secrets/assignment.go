package secrets

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

// A setting is how a value is written, which says how likely it is to be literal.
type setting byte

const (
	code    setting = iota // bare, where a variable could stand: `password = x`, `password: x`
	quoted                 // in quotes or between tags
	literal                // bare, where only text can stand: `PASSWORD=x`, `--password x`
)

const (
	minPassword = 6
	maxValue    = 8 << 10
)

// assignment finds a value that is given to a name around the hit.
func (s *Search) assignment(hit sieve.Hit) {
	inside := hit.Start + 1
	if inside < s.nameEnd || inside < s.valueEnd {
		return
	}
	end := word.End(s.text, inside)
	s.nameEnd = end
	if sieve.HasPrefix(s.text[hit.Start:], "identified by") {
		if at := skipBlanks(s.text, hit.End); !sieve.HasPrefix(s.text[at:], "`") { // which is prose
			s.value([]byte("password"), password, at, code)
		}
		return
	}
	start := afterEscape(s.text, word.Start(s.text, inside))
	if start >= end {
		return
	}
	if at, how := valueAfter(s.text, start, end); at > 0 {
		if p := promiseOf(s.text[start:end]); p != nothing && p != header {
			s.value(s.text[start:end], p, at, how)
		}
	}
}

// valueAfter returns where the value of the name at start..end begins, or 0 if it is given none.
func valueAfter(text []byte, start, end int) (at int, how setting) {
	name := text[start:end]
	closed := end + quoteLength(text[end:])
	if closed > end && closed < len(text) && text[closed] == ']' {
		closed++
	}
	at = skipBlanks(text, closed)
	if at+1 >= len(text) {
		return 0, code
	}
	before := text[max(0, start-64):start]
	switch rest := text[at:]; {
	case sieve.HasPrefix(rest, "=>"), sieve.HasPrefix(rest, ":="):
		return skipBlanks(text, at+2), code
	case rest[0] == '=' && rest[1] != '=':
		if at > end || rest[1] == ' ' {
			return skipBlanks(text, at+1), code
		}
		if sieve.Lower.Count(name) == 0 && !sieve.HasSuffix(before, "(") || name[0] == '-' || len(before) > 0 && strings.IndexByte(";?&", before[len(before)-1]) >= 0 {
			return at + 1, literal
		}
		return at + 1, code
	case rest[0] == ',' && closed > end && isFirstArgument(before, name):
		if at = skipBlanks(text, at+1); quoteLength(text[at:]) > 0 {
			return at, code
		}
	case rest[0] == ':' && rest[1] != ':':
		if at == end && sieve.HasSuffix(before, ":") && sieve.Contains(before, "arn:") {
			return 0, code
		}
		if at > closed && sieve.Contains(before, "? ") { // a ? "password" : "text"
			return 0, code
		}
		return afterType(text, skipBlanks(text, at+1)), code
	case rest[0] == '>' && sieve.HasSuffix(before, "<") && sieve.Contains(rest[:min(len(rest), sampleLength)], "</"):
		return at + 1, literal
	case at > end && closed == end && name[0] == '-' && rest[0] != '-':
		return at, code
	case sieve.HasPrefix(rest, "is ") && at > end:
		return statedValue(text, at+len("is ")), code
	case at > end && closed == end && isBareKeyword(before, name, rest):
		return at, code
	case sieve.Contains(before[max(0, len(before)-12):], "name", "key"):
		return pairedValue(text, closed), code
	}
	return 0, code
}

// isBareKeyword reports whether a name takes its value after a blank: in .netrc, SQL or a Dockerfile.
func isBareKeyword(before, name, rest []byte) bool {
	switch string(name) {
	case "password":
		return sieve.Contains(before, "login ", "machine ")
	case "PASSWORD":
		return rest[0] == '\''
	case "requirepass", "aws_secret_access_key":
		return true
	}
	return bytes.HasSuffix(before, []byte("ENV ")) || sieve.HasSuffix(before, "setx ")
}

// isFirstArgument reports whether a name opens a call that sets it: define("DB_PASSWORD", "x").
func isFirstArgument(before, name []byte) bool {
	call := bytes.TrimRight(before, `"'\ `)
	if !sieve.HasSuffix(call, "(") {
		return false
	}
	function := call[sieve.Letter.Start(call, len(call)-1) : len(call)-1]
	return sieve.Contains(function, "set", "define", "put", "header", "getenv") || sieve.Lower.Count(name) == 0 && sieve.HasSuffix(function, "get")
}

// statedValue returns where x begins in "the password is x", or 0 if x could be a plain word.
func statedValue(text []byte, at int) int {
	start, end, _ := valueAt(text[:min(len(text), at+sampleLength)], at, code)
	if value := text[start:end]; sieve.Digit.Count(value) == 0 || len(value) < 8 || sieve.Upper.Count(value) == 0 && sieve.Dash.Count(value) > 0 && !looksRandom(value) {
		return 0
	}
	return at
}

// afterType skips the type in `password: str = "..."`.
func afterType(text []byte, at int) int {
	if end := sieve.Letter.End(text, at); end > at && sieve.HasPrefix(text[end:], " = ") {
		return end + len(" = ")
	}
	return at
}

// pairedValue returns where x begins in `name: PASSWORD, value: x`, or 0.
func pairedValue(text []byte, at int) int {
	for limit := min(len(text), at+64); at < limit; at++ {
		if text[at] == '\\' && at+1 < limit {
			at++
		} else if strings.IndexByte(" \t\r\n,\"", text[at]) < 0 {
			break
		}
	}
	if !sieve.HasPrefix(text[at:], "value") {
		return 0
	}
	at += len("value")
	if at += quoteLength(text[at:]); at < len(text) && (text[at] == ':' || text[at] == '=') {
		return skipBlanks(text, at+1)
	}
	return 0
}

func (s *Search) value(name []byte, p promise, at int, how setting) {
	start, end, how := valueAt(s.text, at, how)
	if end-start > sampleLength {
		s.valueEnd = end - sampleLength
	}
	if value := s.text[start:end]; keepsPromise(name, value, p, how) && (how != code || !isExpression(s.text, start, end)) {
		s.add(start, end, kindOfNamed(name, value))
		s.valueEnd = end
	}
}

// valueAt returns the quoted or bare value that starts at a place.
func valueAt(text []byte, at int, how setting) (start, end int, _ setting) {
	text = text[:min(len(text), at+maxValue)]
	if n := quoteLength(text[at:]); n > 0 && bytes.HasPrefix(text[at+n:], text[at:at+n]) && bytes.HasPrefix(text[at+2*n:], text[at:at+n]) {
		at += 2 * n // Python's triple quotes
	}
	if n := quoteLength(text[at:]); n > 0 {
		return at + n, closingQuote(text, at+n, text[at+n-1], n-1), quoted
	}
	separator := byte(' ')
	if name := word.Start(text, max(0, at-1)); name > 0 && strings.IndexByte("?&#", text[name-1]) >= 0 {
		separator = '&'
	}
	for end = at; end < len(text) && text[end] > ' ' && text[end] != separator && strings.IndexByte("\"'`\\", text[end]) < 0; end++ {
		if sieve.HasPrefix(text[end:], "</") || (text[end] == ',' || text[end] == ';') && (how == code || endsSetting(text[end+1:])) {
			break
		}
	}
	for end > at && strings.IndexByte(".:)}]", text[end-1]) >= 0 && !bytes.ContainsAny(text[at:min(end, at+sampleLength)], "({[") {
		end--
	}
	return at, end, how
}

// endsSetting reports whether the comma or semicolon before rest parts two settings, and is not
// part of a password.
func endsSetting(rest []byte) bool {
	if len(rest) == 0 || rest[0] <= ' ' || strings.IndexByte(`"'\`, rest[0]) >= 0 {
		return true
	}
	rest = rest[:min(len(rest), maxName)]
	end := word.End(rest, 0)
	for end < len(rest) && rest[end] == ' ' && sieve.Upper.Has(rest[0]) { // Initial Catalog=
		end = word.End(rest, end+1)
	}
	return end < len(rest) && rest[end] == '='
}

// quoteLength returns the length of the quote that text starts with, with any backslashes before it.
func quoteLength(text []byte) int {
	for i, b := range text[:min(len(text), 8)] {
		if b == '"' || b == '\'' || b == '`' {
			return i + 1
		}
		if b != '\\' {
			break
		}
	}
	return 0
}

// closingQuote returns the end of a quoted value whose opening quote had that many backslashes.
// A value that is not closed on its line is empty.
func closingQuote(text []byte, start int, quote byte, escapes int) int {
	backslashes := 0
	for i := start; i < len(text) && text[i] != '\n'; i++ {
		switch {
		case text[i] == '\\':
			backslashes++
			continue
		case text[i] == quote && backslashes%(2*escapes+2) == escapes:
			return i - escapes
		case text[i] == quote && backslashes < escapes:
			return start
		}
		backslashes = 0
	}
	return start
}

func skipBlanks(text []byte, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\t') {
		at++
	}
	return at
}

// isExpression reports whether a bare value is a variable, a call or the like.
func isExpression(text []byte, start, end int) bool {
	value := bytes.TrimLeft(text[start:end], "&*!@+-:")
	name := word.End(value, 0)
	if len(value) == 0 || strings.IndexByte("([{<", value[0]) >= 0 {
		return true
	}
	if name+1 < len(value) && value[name] == '.' && (bytes.ContainsAny(value, "([") || namesItself(value[name:]) || isWords(value[name:])) {
		return true
	}
	if name < len(value) && strings.IndexByte("([{<.?:|/", value[name]) >= 0 && !sieve.Digit.Has(value[0]) {
		return len(value) < 16 && sieve.Digit.Count(value) == 0 || !looksRandom(value) || sieve.Digit.Count(value[:name]) == 0 && value[name] != '/'
	}
	if name == len(value) && sieve.Lower.Has(value[0]) && sieve.Upper.Count(value) > 0 && sieve.Letter.At(value, name-1) && namesItself(value) {
		return true // testP256PrivateKey
	}
	inList := end < len(text) && strings.IndexByte(",);", text[end]) >= 0
	return name == len(value) && (inList || namesItself(value) && bytes.IndexByte(value, '-') < 0 && sieve.Digit.Count(value) < 2) && (len(value) < 12 || !looksRandom(value))
}

// keepsPromise reports whether a value is what its name promises.
func keepsPromise(name, value []byte, p promise, how setting) bool {
	if len(value) < minPassword || !utf8.Valid(value) {
		return false
	}
	if p == seedPhrase {
		return isSeedPhrase(value)
	}
	sample := value[:min(len(value), sampleLength)]
	if p == password && !isPassword(sample, how) || p != password && (!isKey(sample, p, how) || bytes.HasPrefix(value, name) && sieve.Digit.All(value[len(name):])) {
		return false
	}
	return !isFiller(sample) && !isReference(value)
}

// isSeedPhrase reports whether a value has the 12 to 24 short words of BIP 39.
func isSeedPhrase(value []byte) bool {
	count := 0
	for w := range bytes.SplitSeq(value, []byte(" ")) {
		if count++; len(w) < 3 || len(w) > 8 || !sieve.Lower.All(w) {
			return false
		}
	}
	return count >= 12 && count <= 24 && count%3 == 0 && !bytes.HasPrefix(value, []byte("test test"))
}

func isKey(value []byte, p promise, how setting) bool {
	digits := sieve.Digit.Count(value)
	switch {
	case bytes.ContainsAny(value, " \t\n\\(<") || sieve.Letter.Count(value) == 0 || sieve.HasPrefix(value, "0x") && len(value) <= 42:
		return false
	case p == maybeKey:
		return len(value) >= 20 && looksRandom(value) && (!isUUID(value) || how == literal)
	case len(value) >= 16 && looksRandom(value):
		return true
	}
	return len(value) >= 12 && digits >= 3 && !isWords(value) && (how != code || !namesItself(value))
}

func isPassword(value []byte, how setting) bool {
	letters, digits := sieve.Letter.Count(value), sieve.Digit.Count(value)
	switch {
	case bytes.ContainsAny(value, " \t\n"):
		return how == quoted && isPassphrase(value)
	case bytes.ContainsFunc(value, func(r rune) bool { return r >= 0x2e80 }): // a label in Chinese, Japanese or Korean
		return false
	case bytes.HasPrefix(value, []byte(`\u`)), how == code && bytes.HasPrefix(value, []byte("0x")) && len(value) <= 18:
		return false
	case letters == 0:
		return how != code && digits == len(value) && len(value) >= 8
	case digits > 0:
		return !word.All(value) || sieve.Lower.Count(value) > 0 || bytes.IndexByte(value, '_') <= 0 // not a NAME_1
	case bytes.ContainsAny(value[1:], "!@#$%^&*+=") && letters >= 5:
		return !bytes.ContainsAny(value, `\[(`)
	case len(value) >= 12 && looksRandom(value):
		return true
	case namesItself(value):
		return how == literal && len(value) >= 11 && sieve.Letter.All(value) && !sieve.Contains(value, "your")
	case how == literal:
		return len(value) >= 8 && sieve.Lower.Count(value) > 0
	}
	return (sieve.Lower | sieve.Dash).All(value) && bytes.IndexByte(value, '_') < 0 && (len(value) >= 16 || how == quoted && sieve.Lower.All(value) && len(value) >= 9)
}

// isPassphrase tells "correct horse battery staple" from a label or a message.
func isPassphrase(value []byte) bool {
	mixed := sieve.Digit.Count(value) > 0 && bytes.ContainsAny(value, "!@#$&*")
	if !mixed && bytes.Count(value, []byte(" ")) < 3 || !sieve.Lower.Has(value[0]) || namesItself(value) || bytes.ContainsAny(value, ".,:%\n+") {
		return false
	}
	for w := range bytes.FieldsSeq(value) {
		switch string(w) {
		case "a", "an", "the", "is", "be", "to", "of", "for", "not", "must", "and", "or", "in", "de", "la", "too", "can", "do":
			return false
		}
	}
	return true
}
