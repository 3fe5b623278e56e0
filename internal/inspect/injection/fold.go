package injection

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

// appendFolded appends text as a model reads it: without accents, styles, colours and invisible
// characters, with tag characters made plain, and with all punctuation in ASCII.
func appendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		plain := 0
		for plain < len(text) && text[plain] < utf8.RuneSelf && text[plain] != escape {
			plain++
		}
		if dst, text = append(dst, text[:plain]...), text[plain:]; len(text) == 0 {
			break
		}
		c, size := utf8.DecodeRune(text)
		switch {
		case c == escape:
			size = 1 + len(styleOf(text))
			dst = append(dst, ' ')
		case isTag(c):
			dst = append(dst, byte(c-firstTag))
		case isInvisible(c), isSelector(c), isBidi(c), unicode.Is(unicode.Mn, c):
		case isUnspacedLetter(c):
			if len(dst) > 0 && dst[len(dst)-1] < utf8.RuneSelf {
				dst = append(dst, ' ')
			}
			if dst = append(dst, text[:size]...); size < len(text) && text[size] < utf8.RuneSelf {
				dst = append(dst, ' ')
			}
		default:
			dst = appendPlain(dst, c, text[:size])
		}
		text = text[size:]
	}
	return dst
}

func appendPlain(dst []byte, c rune, encoded []byte) []byte {
	switch c {
	case '’', '‘':
		return append(dst, '\'')
	case '“', '”', '«', '»', '「', '」':
		return append(dst, '"')
	case '。':
		return append(dst, ". "...)
	}
	if parts := norm.NFKD.Properties(encoded).Decomposition(); parts != nil {
		for _, part := range string(parts) {
			if !unicode.Is(unicode.Mn, part) {
				dst = utf8.AppendRune(dst, part)
			}
		}
		return dst
	}
	if unicode.IsLetter(c) {
		return append(dst, encoded...)
	}
	return append(dst, " , "...)
}

// isUnspacedLetter reports whether a letter is Chinese, Japanese or Korean, where words run together.
func isUnspacedLetter(c rune) bool { return c >= 0x3041 && c <= 0x9fff || c >= 0xac00 && c <= 0xd7a3 }

func isUnspaced(word []byte) bool {
	c, _ := utf8.DecodeRune(word)
	return isUnspacedLetter(c)
}

func isASCII(text []byte) bool {
	return !bytes.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf })
}

// appendLatin appends a word in lower case with look-alikes as the letters that they imitate.
func appendLatin(dst, word []byte, one byte) []byte {
	for _, c := range string(word) {
		switch latin := imitated(c); {
		case c == '1':
			dst = append(dst, one)
		case latin != 0:
			dst = append(dst, latin)
		case c < utf8.RuneSelf && c != '\'':
			dst = append(dst, sieve.ToLower(byte(c)))
		case c != '\'':
			dst = append(dst, '?')
		}
	}
	return dst
}

// imitated returns the Latin letter that a character can pass for, or 0.
func imitated(c rune) byte {
	if c < utf8.RuneSelf && sieve.Letter.Has(byte(c)) {
		return 0
	}
	for i, alikes := range [...]string{
		"аАαΑɑᴀ4@", "ВΒЬʙ", "сСϲᴄ", "ԁᴅ", "еЕΕεᴇ3", "ꜰ", "ɡɢ", "һНΗʜ", "іІιΙıɪ", "јЈ", "кКκΚᴋ", "ӏʟ", "мМΜᴍ",
		"пΝηɴ", "оОοΟᴏ0", "рРρΡᴘ", "ԛ", "гʀ", "ѕЅꜱ5$", "тТτΤᴛ7", "υᴜ", "νѵᴠ", "ԝᴡ", "хХχΧ", "уУγΥʏ", "Ζᴢ",
	} {
		if strings.ContainsRune(alikes, c) {
			return 'a' + byte(i)
		}
	}
	return 0
}
