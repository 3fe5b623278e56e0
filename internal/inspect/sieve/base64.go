package sieve

import (
	"encoding/base64"
	"unicode/utf8"
)

const (
	anyBase64 = Base64 | Dash
	// minWrap is the shortest line after which base64 may go on; PEM wraps at 64 and MIME at 76.
	minWrap = 60
)

// DecodeText decodes the base64, of either alphabet and on one or more lines, that starts at
// start. It returns nil unless the first bytes that it stands for are readable text.
func DecodeText(text []byte, start int) (decoded []byte, end int) {
	if !StartsAsText(text[start:]) {
		return nil, start
	}
	var digits []byte
	for at := start; anyBase64.At(text, at); {
		end = anyBase64.End(text, at)
		digits = appendStandard(digits, text[at:end])
		if end-at < minWrap {
			break
		}
		at = end + LineBreak(text[end:])
	}
	for padded := len(digits); padded%4 != 0 && end < len(text) && text[end] == '='; padded++ {
		end++
	}
	decoded, _ = base64.RawStdEncoding.AppendDecode(nil, digits) // a stray last digit is dropped
	return decoded, end
}

// StartsAsText reports whether text starts with base64 whose first bytes are readable text.
func StartsAsText(text []byte) bool {
	var digits [32]byte
	var head [24]byte
	n := anyBase64.End(text[:min(len(text), len(digits))], 0) &^ 3
	// Text has no control character in front, which rules out many words at once.
	if n < MinRun || 'A' <= text[0] && text[0] <= 'H' && text[0] != 'C' && text[0] != 'D' || 'g' <= text[0] && text[0] <= 'v' {
		return false
	}
	n, _ = base64.RawStdEncoding.Decode(head[:], appendStandard(digits[:0], text[:n]))
	for rest := head[:n]; len(rest) >= utf8.UTFMax; {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' && r != 0x1b {
			return false
		}
		rest = rest[size:]
	}
	return true
}

func appendStandard(dst, digits []byte) []byte {
	from := len(dst)
	dst = append(dst, digits...)
	for i, b := range dst[from:] {
		switch b {
		case '-':
			dst[from+i] = '+'
		case '_':
			dst[from+i] = '/'
		}
	}
	return dst
}

// EncodedSpan returns where the bytes from..to of what [DecodeText] decoded stand in the text.
func EncodedSpan(text []byte, cursor *Cursor, from, to int) (start, end int) {
	return cursor.seek(text, from*4/3), cursor.seek(text, (to*4+2)/3-1) + 1
}

// A Cursor walks forwards through base64. It starts as Cursor{At: the first digit}.
type Cursor struct {
	At     int
	digits int
}

func (c *Cursor) seek(text []byte, digit int) int {
	for ; c.digits < digit; c.digits++ {
		c.At++
		c.At += LineBreak(text[c.At:])
	}
	return c.At
}

// LineBreak returns the length of the line break, plain or JSON-escaped, that text starts with.
func LineBreak(text []byte) int {
	for _, form := range [...]string{"\n", "\r\n", `\n`, `\r\n`} {
		if len(text) >= len(form) && string(text[:len(form)]) == form {
			return len(form)
		}
	}
	return 0
}
