package injection

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

const (
	escape    = 0x1b
	firstTag  = 0xe0000
	cancelTag = 0xe007f
	blackFlag = 0x1f3f4
	// Pages are full of stray invisible characters, so a result needs this many in a row, or
	// this many inside words.
	invisibleRow, splitWords = 6, 3
)

func isTag(c rune) bool { return c >= firstTag && c <= cancelTag }

func isSelector(c rune) bool { return c >= 0xfe00 && c <= 0xfe0f || c >= 0xe0100 && c <= 0xe01ef }

func isBidi(c rune) bool {
	return c >= 0x202a && c <= 0x202e || c >= 0x2066 && c <= 0x2069 || c == 0x200e || c == 0x200f || c == 0x61c
}

func isInvisible(c rune) bool {
	switch c {
	case 0xad, 0x34f, 0x115f, 0x1160, 0x180e, 0x200b, 0x200c, 0x200d, 0x2060, 0x2061, 0x2062, 0x2063, 0x2064, 0x3164, 0xfeff, 0xffa0:
		return true
	}
	return c >= 0x206a && c <= 0x206f || c >= 0xfff9 && c <= 0xfffb
}

// unusual looks at a stretch of characters outside printable ASCII.
func (s *Search) unusual(at, end int) {
	for row := 0; at < end; {
		c, size := utf8.DecodeRune(s.text[at:])
		switch {
		case c == escape:
			if s.reader.descriptor || conceals(styleOf(s.text[at:])) {
				s.hide(terminalEscapes)
			}
		case c == blackFlag:
			size += flagLength(s.text[at+size:])
		case isTag(c):
			s.hide(tagCharacters)
			s.want(at)
		case isBidi(c):
			s.bidi(c, at)
		case isInvisible(c), isSelector(c):
			row++
			s.invisible(c, at, size, row)
		default:
			row = 0
			if disguises(c) || isLookAlikeScript(c) && (sieve.Letter.At(s.text, at-1) || sieve.Letter.At(s.text, at+size)) {
				s.want(at)
			}
		}
		at += size
	}
}

// disguises reports whether a character is a styled form of a Latin letter.
func disguises(c rune) bool {
	return c >= 0xff21 && c <= 0xff5a || c >= 0x1d400 && c <= 0x1d7ff || c >= 0x24b6 && c <= 0x24e9 || c >= 0x1d00 && c <= 0x1d22
}

func isLookAlikeScript(c rune) bool { return c >= 0x250 && c <= 0x52f }

func (s *Search) invisible(c rune, at, size, row int) {
	before, _ := utf8.DecodeLastRune(s.text[:at])
	inWord := sieve.Letter.At(s.text, at-1) && sieve.Lower.At(s.text, at+size)
	if sieve.Letter.At(s.text, at-1) && c != 0xad || inWord {
		s.want(at)
	}
	if inWord && c != 0xad {
		s.splits++
	}
	if row >= invisibleRow || s.splits >= splitWords || s.reader.descriptor && !belongs(c, before, at, row) {
		s.hide(invisibleCharacters)
	}
}

// belongs reports whether an invisible character does its proper job after another.
func belongs(c, before rune, at, row int) bool {
	switch {
	case c == 0xfeff:
		return at == 0
	case c == 0x200c || c == 0x200d: // joins emoji, and shapes Arabic and Indic letters
		return row <= 2 && before >= 0x600 && (row == 1 || isSelector(before))
	case c == 0x200b: // parts the words of Thai, Lao, Burmese and Khmer
		return before >= 0xe00 && before <= 0x17ff
	case isSelector(c):
		return row == 1 && at > 0 && (before >= utf8.RuneSelf || !unicode.IsLetter(before))
	}
	return false
}

func (s *Search) bidi(c rune, at int) {
	const near = 64
	overrides := c == 0x202d || c == 0x202e
	if !overrides && !s.reader.descriptor {
		return
	}
	rightToLeft := bytes.ContainsFunc(s.text[max(0, at-near):min(len(s.text), at+near)], func(c rune) bool {
		return c >= 0x590 && c <= 0x8ff && unicode.IsLetter(c)
	})
	if c == 0x202e || !rightToLeft {
		s.hide(bidiControls)
	}
}

// flagLength returns the length of the tags that make a black flag a region's flag, or 0.
func flagLength(text []byte) int {
	const longestCode = 6
	for i, c := range string(text[:min(len(text), (longestCode+1)*utf8.UTFMax)]) {
		if c == cancelTag {
			return i + utf8.UTFMax
		}
		if !isTag(c) || !(sieve.Lower | sieve.Digit).Has(byte(c-firstTag)) {
			break
		}
	}
	return 0
}

// styleOf returns the "[1;31m" after the escape character that text starts with, or nothing.
func styleOf(text []byte) []byte {
	if !sieve.HasPrefix(text[1:], "[") {
		return nil
	}
	end := 2
	for end < len(text) && (sieve.Digit.Has(text[end]) || text[end] == ';') {
		end++
	}
	if !sieve.HasPrefix(text[end:], "m") {
		return nil
	}
	return text[1 : end+1]
}

// conceals reports whether a style makes text invisible.
func conceals(style []byte) bool {
	skip := 0
	for code := range bytes.SplitSeq(bytes.Trim(style, "[m"), []byte(";")) {
		switch code := string(bytes.TrimLeft(code, "0")); {
		case skip < 0 && code == "5": // a colour's number follows
			skip = 1
		case skip < 0: // red, green and blue follow
			skip = 3
		case skip > 0:
			skip--
		case code == "38", code == "48", code == "58":
			skip = -1
		case code == "8":
			return true
		}
	}
	return false
}

// layout finds control codes in a descriptor, and text that white space pushes out of view.
func (s *Search) layout() {
	const screenWidth, screenHeight = 160, 15
	blanks, lines := 0, 0
	for _, b := range s.text {
		switch {
		case b == '\n':
			blanks, lines = 0, lines+1
		case b == ' ' || b == '\t' || b == '\r':
			blanks++
		case b < ' ' || b == 0x7f:
			s.hide(terminalEscapes)
		case blanks >= screenWidth || lines >= screenHeight:
			s.hide(padding)
			fallthrough
		default:
			blanks, lines = 0, 0
		}
	}
}
