package acs

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/rawjson"
)

// ErrInexactNumber refuses a number that the canonical form would round: two different
// arguments would then share one signature.
var ErrInexactNumber = errors.New("a whole number beyond 2^53, or one beyond a double's range, cannot be signed: send it as a string")

// Canonical returns the RFC 8785 form of a document. It refuses repeated names and broken Unicode.
func Canonical(document []byte) ([]byte, error) {
	v, err := rawjson.ParseStrict(document)
	if err != nil {
		return nil, err
	}
	w := newWriter(rawjson.Value{}, false)
	defer w.release()
	w.value(v)
	return bytes.Clone(w.out), w.err
}

// exact reports whether a number can be signed. One with an exponent is taken to mean a double.
func exact(number rawjson.Value) bool {
	raw := number.Raw()
	f, err := strconv.ParseFloat(string(raw), 64)
	return err == nil && (math.Abs(f) < 1<<53 || bytes.ContainsAny(raw, "eE"))
}

// A writer makes the canonical form from a document's index. Every step is canonicalised three
// times, which [rawjson.Value.JCS] would do by parsing it anew, and without leaving a member out.
type writer struct {
	out     []byte
	members []member
	omit    rawjson.Value
	exact   bool
	err     error
}

type member struct {
	text        []byte
	name, value rawjson.Value
}

var writers = sync.Pool{New: func() any { return new(writer) }}

func newWriter(omit rawjson.Value, exact bool) *writer {
	w := writers.Get().(*writer)
	w.omit, w.exact = omit, exact
	return w
}

func (w *writer) release() {
	if cap(w.out) <= 64<<10 {
		*w = writer{out: w.out[:0], members: w.members[:0]}
		writers.Put(w)
	}
}

func (w *writer) value(v rawjson.Value) {
	switch raw := v.Raw(); v.Kind() {
	case rawjson.Object:
		w.object(v)
	case rawjson.Array:
		w.out = append(w.out, '[')
		for element := range v.Elements() {
			w.value(element)
			w.out = append(w.out, ',')
		}
		w.close(']')
	case rawjson.Number:
		w.number(v)
	default:
		if bytes.IndexByte(raw, '\\') < 0 {
			w.out = append(w.out, raw...)
		} else {
			w.out = rawjson.AppendQuote(w.out, v.TextBytes(new([]byte)))
		}
	}
}

func (w *writer) close(bracket byte) {
	w.out = append(bytes.TrimSuffix(w.out, []byte(",")), bracket)
}

func (w *writer) object(v rawjson.Value) {
	start := len(w.members)
	for name, value := range v.Members() {
		if value != w.omit {
			var scratch []byte
			w.members = append(w.members, member{name.TextBytes(&scratch), name, value})
		}
	}
	end := len(w.members)
	slices.SortFunc(w.members[start:], func(a, b member) int { return compareUTF16(a.text, b.text) })
	w.out = append(w.out, '{')
	for i := start; i < end; i++ {
		w.value(w.members[i].name)
		w.out = append(w.out, ':')
		w.value(w.members[i].value)
		w.out = append(w.out, ',')
	}
	w.close('}')
	clear(w.members[start:])
	w.members = w.members[:start]
}

// compareUTF16 differs from the order of bytes only between characters from U+E000 on.
func compareUTF16(a, b []byte) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] >= 0xEE && b[i] >= 0xEE:
			return slices.Compare(utf16.Encode(bytes.Runes(a[i:])), utf16.Encode(bytes.Runes(b[i:])))
		default:
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}

func (w *writer) number(v rawjson.Value) {
	raw := v.Raw()
	if len(raw) < 16 && !bytes.ContainsAny(raw, "-.eE") {
		w.out = append(w.out, raw...)
		return
	}
	f, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || w.exact && !exact(v) {
		w.err = ErrInexactNumber
	}
	if f == 0 {
		f = 0 // not minus zero
	}
	w.out = jsontext.AppendFloat(w.out, f, 64)
}

// Unsignable returns the edits that a value needs before it can be signed: an inexact number
// becomes a string, and broken Unicode U+FFFD.
func Unsignable(v rawjson.Value) (edits []rawjson.Edit) {
	switch v.Kind() {
	case rawjson.Number:
		if !exact(v) {
			edits = append(edits, rawjson.Replace(v, rawjson.AppendQuote(nil, v.Raw())))
		}
	case rawjson.String:
		if !jsontext.Value(v.Raw()).IsValid() {
			edits = append(edits, rawjson.Replace(v, rawjson.AppendQuote(nil, v.Text())))
		}
	}
	for name, value := range v.Members() {
		edits = append(append(edits, Unsignable(name)...), Unsignable(value)...)
	}
	for element := range v.Elements() {
		edits = append(edits, Unsignable(element)...)
	}
	return edits
}
