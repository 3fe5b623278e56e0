// Package pyjson treats JSON and YAML as Python does. PIC and AiNIR are Python programs, and
// their hashes are over Python's spelling of a value, which is neither RFC 8785 nor Go's.
package pyjson

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/toolgate/toolgate/rawjson"
)

// Canonical returns v with sorted keys and no white space. An absent value is null.
func Canonical(v rawjson.Value) []byte { return appendValue(nil, v, appendUTF8) }

// CanonicalASCII is [Canonical] with everything outside printable ASCII escaped.
func CanonicalASCII(v rawjson.Value) []byte { return appendValue(nil, v, appendASCII) }

// Digest returns "sha256:" and the hash of data in hex.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// A Member is one member of an object.
type Member struct {
	Name       string
	Key, Value rawjson.Value
}

// Sorted returns an object's members in the order of their names.
func Sorted(object rawjson.Value) (members []Member) {
	for key, value := range object.Members() {
		members = append(members, Member{key.Text(), key, value})
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return members
}

func appendValue(dst []byte, v rawjson.Value, appendString func([]byte, rawjson.Value) []byte) []byte {
	switch v.Kind() {
	case rawjson.Absent:
		return append(dst, "null"...)
	case rawjson.String:
		return appendString(dst, v)
	case rawjson.Number:
		return append(dst, number(v)...)
	case rawjson.Array:
		dst = append(dst, '[')
		for element := range v.Elements() {
			dst = append(appendValue(dst, element, appendString), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	case rawjson.Object:
		dst = append(dst, '{')
		for _, m := range Sorted(v) {
			dst = append(appendString(dst, m.Key), ':')
			dst = append(appendValue(dst, m.Value, appendString), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	}
	return append(dst, v.Raw()...)
}

func appendUTF8(dst []byte, s rawjson.Value) []byte {
	var scratch []byte
	return rawjson.AppendQuote(dst, s.TextBytes(&scratch))
}

// appendASCII works on the string as written, since decoding would lose a lone surrogate.
func appendASCII(dst []byte, s rawjson.Value) []byte {
	for raw := s.Raw(); len(raw) > 0; {
		r, size := utf8.DecodeRune(raw)
		switch {
		case r == '\\' && raw[1] == 'u':
			unit, _ := strconv.ParseUint(string(raw[2:6]), 16, 16)
			dst, size = appendUnit(dst, rune(unit)), 6
		case r == '\\' && raw[1] == '/':
		case r == '\\':
			dst, size = append(dst, raw[:2]...), 2
		case r < 0x7f:
			dst = append(dst, raw[0])
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = appendUnit(dst, rune(unit))
			}
		}
		raw = raw[size:]
	}
	return dst
}

func appendUnit(dst []byte, unit rune) []byte {
	if unit >= 0x7f {
		return fmt.Appendf(dst, `\u%04x`, unit)
	}
	quoted := rawjson.AppendQuote(nil, string(unit))
	return append(dst, quoted[1:len(quoted)-1]...)
}

// IsInteger reports whether v is a number written without a fraction or an exponent.
func IsInteger(v rawjson.Value) bool {
	return v.Kind() == rawjson.Number && !bytes.ContainsAny(v.Raw(), ".eE")
}

// Float returns a number's nearest double, which is infinite if the number is too large.
func Float(v rawjson.Value) float64 {
	f, _ := strconv.ParseFloat(v.String(), 64)
	return f
}

func number(v rawjson.Value) string {
	if IsInteger(v) {
		if v.String() == "-0" {
			return "0"
		}
		return v.String()
	}
	f := Float(v)
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case f != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
