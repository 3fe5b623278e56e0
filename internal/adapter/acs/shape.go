package acs

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/toolgate/toolgate/rawjson"
)

// A shape checks one value against what the standard requires of it.
type shape func(rawjson.Value) *flaw

// A flaw says what a value must be. It quotes no value, and so no secret.
type flaw struct {
	value rawjson.Value
	must  string
}

func (f *flaw) in(root rawjson.Value) string {
	return strings.TrimSpace(cut(root.PointerTo(f.value)) + " must " + f.must)
}

func such(must string, holds func(rawjson.Value) bool) shape {
	return func(v rawjson.Value) *flaw {
		if holds(v) {
			return nil
		}
		return &flaw{v, must}
	}
}

func ofKind(name string, kind rawjson.Kind) shape {
	return such("be "+name, func(v rawjson.Value) bool { return v.Kind() == kind })
}

func textThat(must string, holds func([]byte) bool) shape {
	return such(must, func(v rawjson.Value) bool {
		var scratch []byte
		return v.Kind() == rawjson.String && holds(v.TextBytes(&scratch))
	})
}

func oneOf(words ...string) shape {
	return such("be one of "+strings.Join(words, ", "), func(v rawjson.Value) bool { return slices.ContainsFunc(words, v.Is) })
}

func characters(least, most int) shape {
	return textThat("have "+strconv.Itoa(least)+" to "+strconv.Itoa(most)+" characters", func(text []byte) bool {
		n := utf8.RuneCount(text)
		return least <= n && n <= most
	})
}

func wholeFrom(least float64) shape {
	return such("be a whole number, "+strconv.Itoa(int(least))+" or more", func(v rawjson.Value) bool {
		n, err := strconv.ParseFloat(v.String(), 64)
		return err == nil && n >= least && n == float64(int64(n))
	})
}

func all(shapes ...shape) shape {
	return func(v rawjson.Value) *flaw {
		for _, s := range shapes {
			if f := s(v); f != nil {
				return f
			}
		}
		return nil
	}
}

func list(item shape) shape { return all(ofKind("an array", rawjson.Array), item.inElements) }

// The loops are methods because one inside a closure would allocate for each value checked.
func (s shape) inElements(v rawjson.Value) *flaw {
	for element := range v.Elements() {
		if f := s(element); f != nil {
			return f
		}
	}
	return nil
}

func some(item shape) shape {
	return all(list(item), such("not be empty", func(v rawjson.Value) bool { return v.Index(0).Exists() }))
}

// table is an object with any names.
func table(name, item shape) shape {
	return all(ofKind("an object", rawjson.Object), tableShape{name, item}.check)
}

type tableShape struct{ name, item shape }

func (t tableShape) check(v rawjson.Value) *flaw {
	for key, value := range v.Members() {
		if f := cmp.Or(t.name(key), t.item(value)); f != nil {
			return f
		}
	}
	return nil
}

// members are an object's known members, by name. Unknown ones are ignored.
type members map[string]shape

func object(known members, required ...string) shape { return objectShape{known, required}.check }

type objectShape struct {
	known    members
	required []string
}

func (o objectShape) check(v rawjson.Value) *flaw {
	if v.Kind() != rawjson.Object {
		return &flaw{v, "be an object"}
	}
	var scratch []byte
	missing := len(o.required)
	for name, value := range v.Members() {
		text := name.TextBytes(&scratch)
		if check := o.known[string(text)]; check != nil {
			if f := check(value); f != nil {
				return f
			}
		}
		if slices.Contains(o.required, string(text)) {
			missing--
		}
	}
	if missing > 0 {
		return lacks(v, o.required...)
	}
	return nil
}

func lacks(v rawjson.Value, required ...string) *flaw {
	for _, name := range required {
		if !v.Get(name).Exists() {
			return &flaw{v, "have the member " + name}
		}
	}
	return nil
}

func anything(rawjson.Value) *flaw { return nil }

func isUUID(text []byte) bool {
	_, err := uuid.ParseBytes(text)
	return len(text) == 36 && err == nil
}

func isHash(text []byte) bool {
	return len(text) == 64 && len(bytes.Trim(text, "0123456789abcdef")) == 0
}

func isURI(text []byte) bool {
	parsed, err := url.Parse(string(text))
	return err == nil && parsed.IsAbs()
}

func isVersion(text []byte) bool {
	n := 0
	for part := range bytes.SplitSeq(text, []byte(".")) {
		if n++; len(part) == 0 || len(bytes.Trim(part, "0123456789")) > 0 {
			return false
		}
	}
	return n == 3
}

func isMethod(text []byte) bool {
	end := bytes.IndexAny(text, "/:") + 1
	return end < len(text) && slices.Contains([]string{"steps/", "protocols/", "agbom/", "trace/", "system/", "handshake/", "wrapped:"}, string(text[:end]))
}

// parseTime reads RFC 3339, which allows lower case.
func parseTime(s string) (time.Time, error) { return time.Parse(time.RFC3339, strings.ToUpper(s)) }

func isTime(text []byte) bool {
	_, err := parseTime(string(text))
	return err == nil
}
