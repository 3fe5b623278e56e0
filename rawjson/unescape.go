package rawjson

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// unescape decodes the inside of a string that [Parse] has checked. Not having to check it again
// lets it move eight bytes at a time, and every large result passes through here to be scanned.
// Half a surrogate pair reads as U+FFFD.
func unescape(dst, text []byte) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := len(dst)
	dst = slices.Grow(dst, len(text))[:n+len(text)] // no escape is shorter than what it stands for
	for i := 0; i < len(text); {
		if i+8 <= len(text) {
			word := binary.LittleEndian.Uint64(text[i:])
			binary.LittleEndian.PutUint64(dst[n:], word)
			word ^= ones * '\\'
			backslashes := (word - ones) &^ word & highs
			if backslashes == 0 {
				i, n = i+8, n+8
				continue
			}
			plain := bits.TrailingZeros64(backslashes) / 8
			i, n = i+plain, n+plain
		}
		switch {
		case text[i] != '\\':
			dst[n], i, n = text[i], i+1, n+1
		case text[i+1] != 'u':
			dst[n], i, n = escapes[text[i+1]], i+2, n+1
		default:
			r, used := escapedRune(text[i:])
			i, n = i+used, n+utf8.EncodeRune(dst[n:], r)
		}
	}
	return dst[:n]
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func escapedRune(text []byte) (r rune, used int) {
	const size = len(`\u0000`)
	r = codeUnit(text)
	if utf16.IsSurrogate(r) && len(text) >= 2*size && text[size] == '\\' && text[size+1] == 'u' {
		if pair := utf16.DecodeRune(r, codeUnit(text[size:])); pair != utf8.RuneError {
			return pair, 2 * size
		}
	}
	return r, size
}

func codeUnit(escape []byte) rune {
	var unit [2]byte
	_, _ = hex.Decode(unit[:], escape[2:6])
	return rune(binary.BigEndian.Uint16(unit[:]))
}
