package rawjson

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendCanonical appends a form of v for hashing: members sorted, no white space, one spelling
// for each string. Numbers keep their digits, so two order numbers above 2^53 never share a digest.
func (v Value) AppendCanonical(dst []byte) []byte {
	switch v.Kind() {
	case String:
		var scratch []byte
		text := v.TextBytes(&scratch)
		if scratch == nil || bytes.ContainsRune(text, utf8.RuneError) { // decoding would merge broken characters
			return append(dst, v.Raw()...)
		}
		return AppendQuote(dst, text)
	case Array:
		dst = append(dst, '[')
		for element := range v.Elements() {
			dst = append(element.AppendCanonical(dst), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	case Object:
		return v.appendSortedObject(dst)
	}
	return append(dst, v.Raw()...)
}

func (v Value) appendSortedObject(dst []byte) []byte {
	type member struct {
		text        string
		name, value Value
	}
	var members []member
	for name, value := range v.Members() {
		members = append(members, member{name.Text(), name, value})
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.text, b.text) })
	dst = append(dst, '{')
	for _, m := range members {
		dst = append(m.name.AppendCanonical(dst), ':')
		dst = append(m.value.AppendCanonical(dst), ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}')
}

// JCS returns the RFC 8785 form that outside standards sign. It rounds numbers to doubles.
func (v Value) JCS() ([]byte, error) {
	canonical := jsontext.Value(bytes.Clone(v.Raw()))
	err := canonical.Canonicalize()
	return canonical, err
}
