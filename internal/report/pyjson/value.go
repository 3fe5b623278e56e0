package pyjson

import (
	"fmt"
	"iter"
	"math/big"
	"slices"
	"strings"
	"unicode"

	"github.com/toolgate/toolgate/rawjson"
)

// IsNone reports whether v is absent or null.
func IsNone(v rawjson.Value) bool { return !v.Exists() || v.Kind() == rawjson.Null }

// Truthy reports whether v is anything but absent, null, false, zero or empty.
func Truthy(v rawjson.Value) bool {
	switch v.Kind() {
	case rawjson.Number:
		return Float(v) != 0
	case rawjson.String:
		return !v.Is("")
	}
	return v.IsTrue() || v.Len() > 0
}

// TypeName returns the name of v's Python type.
func TypeName(v rawjson.Value) string {
	switch v.Kind() {
	case rawjson.Bool:
		return "bool"
	case rawjson.Number:
		if IsInteger(v) {
			return "int"
		}
		return "float"
	case rawjson.String:
		return "str"
	case rawjson.Array:
		return "list"
	case rawjson.Object:
		return "dict"
	}
	return "NoneType"
}

// Text returns what Python's str makes of v.
func Text(v rawjson.Value) string {
	if v.Kind() == rawjson.String {
		return v.Text()
	}
	return repr(v)
}

func repr(v rawjson.Value) string {
	var parts []string
	switch v.Kind() {
	case rawjson.Bool:
		if v.IsTrue() {
			return "True"
		}
		return "False"
	case rawjson.Number:
		return strings.Replace(number(v), "Infinity", "inf", 1)
	case rawjson.String:
		return Quote(v.Text())
	case rawjson.Array:
		for element := range v.Elements() {
			parts = append(parts, repr(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case rawjson.Object:
		for name, member := range v.Members() {
			parts = append(parts, repr(name)+": "+repr(member))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "None"
}

// Quote returns a string as Python's repr writes it.
func Quote(text string) string {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	var out strings.Builder
	for _, r := range text {
		switch short := strings.IndexRune("\t\n\r", r); {
		case r == quote || r == '\\':
			out.WriteString(`\` + string(r))
		case short >= 0:
			out.WriteString(`\` + "tnr"[short:short+1])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&out, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return string(quote) + out.String() + string(quote)
}

// Equal is Python's ==, under which 1, 1.0 and true are the same.
func Equal(a, b rawjson.Value) bool {
	numeric := func(v rawjson.Value) bool { return v.Kind() == rawjson.Number || v.Kind() == rawjson.Bool }
	switch {
	case numeric(a) && numeric(b):
		return Compare(a, b) == 0
	case IsNone(a) || IsNone(b):
		return IsNone(a) && IsNone(b)
	case a.Kind() != b.Kind():
		return false
	case a.Kind() == rawjson.Array:
		return slices.EqualFunc(slices.Collect(a.Elements()), slices.Collect(b.Elements()), Equal)
	case a.Kind() == rawjson.Object:
		return slices.EqualFunc(Sorted(a), Sorted(b), func(x, y Member) bool { return x.Name == y.Name && Equal(x.Value, y.Value) })
	}
	return a.Text() == b.Text()
}

// Compare orders two numbers exactly, however many digits an integer has.
func Compare(a, b rawjson.Value) int { return exact(a).Cmp(exact(b)) }

func exact(v rawjson.Value) *big.Float {
	if v.IsTrue() {
		return big.NewFloat(1)
	}
	if integer, ok := new(big.Int).SetString(v.String(), 10); ok {
		return new(big.Float).SetInt(integer)
	}
	return big.NewFloat(Float(v))
}

// Children yields an array's elements, or the values of an object's members.
func Children(v rawjson.Value) iter.Seq[rawjson.Value] {
	if v.Kind() != rawjson.Object {
		return v.Elements()
	}
	return func(yield func(rawjson.Value) bool) {
		for _, member := range v.Members() {
			if !yield(member) {
				return
			}
		}
	}
}
