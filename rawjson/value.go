package rawjson

import (
	"bytes"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Value is one value of a parsed document. It is immutable and cheap to copy.
// The zero Value is absent; every method accepts it, so look-ups can be chained.
type Value struct {
	doc *document
	at  int32
}

// Kind is the JSON type of a [Value].
type Kind byte

// The kinds of value.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// From encodes a Go value, with map keys sorted.
func From(v any) (Value, error) {
	data, err := json.Marshal(v, json.Deterministic(true), lenient)
	if err != nil {
		return Value{}, err
	}
	return Parse(data)
}

// AppendQuote appends text as a JSON string, escaping only what JSON requires.
func AppendQuote[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // broken Unicode is written as U+FFFD
	return dst
}

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if v.doc == nil {
		return Absent
	}
	switch v.doc.data[v.node().start] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	}
	return Number
}

func (v Value) node() node { return v.doc.nodes[v.at] }

// Exists reports whether there is a value, even null.
func (v Value) Exists() bool { return v.doc != nil }

// IsZero reports whether the value is absent. The omitzero tag consults it.
func (v Value) IsZero() bool { return v.doc == nil }

// IsTrue reports whether the value is the literal true.
func (v Value) IsTrue() bool { return string(v.Raw()) == "true" }

// Raw returns the value's bytes as they were written. They must not be changed.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	n := v.node()
	return v.doc.data[n.start:n.end:n.end]
}

// String returns the value as it was written. For a JSON string's content, see [Value.Text].
func (v Value) String() string { return string(v.Raw()) }

// Text returns the content of a string, and "" for any other kind.
func (v Value) Text() string {
	var scratch []byte
	return string(v.TextBytes(&scratch))
}

// TextBytes is [Value.Text] without a copy. A string with escapes is decoded into scratch,
// so the result is valid until scratch is used again.
func (v Value) TextBytes(scratch *[]byte) []byte {
	if v.Kind() != String {
		return nil
	}
	raw := v.Raw()
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	*scratch = unescape((*scratch)[:0], raw[1:len(raw)-1])
	return *scratch
}

// Is reports whether the value is a string with exactly this content.
func (v Value) Is(text string) bool {
	var scratch []byte
	return v.Kind() == String && string(v.TextBytes(&scratch)) == text
}

// Int returns the value as an integer, if it is written as one.
func (v Value) Int() (int64, bool) {
	n, err := strconv.ParseInt(string(v.Raw()), 10, 64)
	return n, err == nil
}

// Get follows member names, matched exactly. It returns an absent Value where one is missing.
func (v Value) Get(names ...string) Value {
	for _, name := range names {
		_, v = v.member(name)
	}
	return v
}

func (v Value) member(wanted string) (name, value Value) {
	for name, value := range v.Members() {
		if name.Is(wanted) {
			return name, value
		}
	}
	return Value{}, Value{}
}

// At follows a JSON Pointer (RFC 6901).
func (v Value) At(pointer string) Value {
	if !jsontext.Pointer(pointer).IsValid() {
		return Value{}
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && v.Kind() == Array {
			v = v.Index(i)
		} else {
			v = v.Get(token)
		}
	}
	return v
}

// Index returns an array's i-th element.
func (v Value) Index(i int) Value {
	for element := range v.Elements() {
		if i == 0 {
			return element
		}
		i--
	}
	return Value{}
}

// Len returns the number of an array's elements or an object's members.
func (v Value) Len() (n int) {
	for range v.Elements() {
		n++
	}
	for range v.Members() {
		n++
	}
	return n
}

// Members yields an object's names, which are strings, and their values, in the order written.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if v.Kind() != Object {
			return
		}
		for i, end := v.at+1, v.node().next; i < end; i = v.doc.nodes[i+1].next {
			if !yield(Value{v.doc, i}, Value{v.doc, i + 1}) {
				return
			}
		}
	}
}

// Elements yields an array's elements.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind() != Array {
			return
		}
		for i, end := v.at+1, v.node().next; i < end; i = v.doc.nodes[i].next {
			if !yield(Value{v.doc, i}) {
				return
			}
		}
	}
}

// Strings yields every string at or below v, member names included, in the order written.
// With a member's value comes that member's name; otherwise the name is absent.
func (v Value) Strings() iter.Seq2[Value, Value] {
	return func(yield func(name, text Value) bool) {
		if v.doc == nil {
			return
		}
		for i, end := v.at, v.node().next; i < end; i++ {
			text := Value{v.doc, i}
			if text.Kind() == String && !yield(text.name(), text) {
				return
			}
		}
	}
}

// name returns the name of the member whose value v is.
func (v Value) name() Value {
	before := v.node().start - 1
	for before >= 0 && v.doc.data[before] <= ' ' {
		before--
	}
	if before < 0 || v.doc.data[before] != ':' {
		return Value{}
	}
	return Value{v.doc, v.at - 1}
}

// PointerTo returns the JSON Pointer from v to a value below it. A name stands for its member.
func (v Value) PointerTo(inner Value) string {
	var pointer strings.Builder
	for v.at < inner.at {
		token, child := v.childHolding(inner)
		if !child.Exists() {
			break
		}
		pointer.WriteString(string(jsontext.Pointer("").AppendToken(token)))
		v = child
	}
	return pointer.String()
}

func (v Value) childHolding(inner Value) (token string, child Value) {
	for name, value := range v.Members() {
		if inner.at < value.node().next {
			return name.Text(), value
		}
	}
	i := 0
	for element := range v.Elements() {
		if inner.at < element.node().next {
			return strconv.Itoa(i), element
		}
		i++
	}
	return "", Value{}
}

// Clone returns the value in a document of its own, so that it can outlive a reused buffer.
func (v Value) Clone() Value {
	clone, _ := Parse(bytes.Clone(v.Raw())) // only an absent value fails, and stays absent
	return clone
}

// Decode unmarshals the value into a Go value. Member names match exactly.
func (v Value) Decode(into any) error { return json.Unmarshal(v.Raw(), into, lenient) }

// MarshalJSON returns the value as written, or null if it is absent.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.doc == nil {
		return []byte("null"), nil
	}
	return v.Raw(), nil
}

// UnmarshalJSON parses a copy of data.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = Parse(bytes.Clone(data))
	return err
}
