package acs

import (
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

func textThat(must string, holds func(string) bool) shape {
	return such(must, func(v rawjson.Value) bool { return v.Kind() == rawjson.String && holds(v.Text()) })
}

func oneOf(words ...string) shape {
	return textThat("be one of "+strings.Join(words, ", "), func(s string) bool { return slices.Contains(words, s) })
}

func characters(least, most int) shape {
	return textThat("have "+strconv.Itoa(least)+" to "+strconv.Itoa(most)+" characters", func(s string) bool {
		n := utf8.RuneCountInString(s)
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

func list(item shape) shape {
	return all(ofKind("an array", rawjson.Array), func(v rawjson.Value) *flaw {
		for element := range v.Elements() {
			if f := item(element); f != nil {
				return f
			}
		}
		return nil
	})
}

func some(item shape) shape {
	return all(list(item), such("not be empty", func(v rawjson.Value) bool { return v.Index(0).Exists() }))
}

// table is an object with any names.
func table(name, item shape) shape {
	return all(ofKind("an object", rawjson.Object), func(v rawjson.Value) *flaw {
		for key, value := range v.Members() {
			if f := name(key); f != nil {
				return f
			} else if f := item(value); f != nil {
				return f
			}
		}
		return nil
	})
}

// members are an object's known members, by name. Unknown ones are ignored.
type members map[string]shape

func object(known members, required ...string) shape {
	return func(v rawjson.Value) *flaw {
		if v.Kind() != rawjson.Object {
			return &flaw{v, "be an object"}
		}
		var scratch []byte
		for name, value := range v.Members() {
			if check := known[string(name.TextBytes(&scratch))]; check != nil {
				if f := check(value); f != nil {
					return f
				}
			}
		}
		return lacks(v, required...)
	}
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

func isUUID(s string) bool { return len(s) == 36 && uuid.Validate(s) == nil }

func isHash(s string) bool { return len(s) == 64 && strings.Trim(s, "0123456789abcdef") == "" }

func isURI(s string) bool {
	parsed, err := url.Parse(s)
	return err == nil && parsed.IsAbs()
}

func isVersion(s string) bool {
	n := 0
	for part := range strings.SplitSeq(s, ".") {
		if n++; part == "" || strings.Trim(part, "0123456789") != "" {
			return false
		}
	}
	return n == 3
}

func isMethod(s string) bool {
	end := strings.IndexAny(s, "/:") + 1
	return end < len(s) && slices.Contains([]string{"steps/", "protocols/", "agbom/", "trace/", "system/", "handshake/", "wrapped:"}, s[:end])
}

// parseTime reads RFC 3339, which allows lower case.
func parseTime(s string) (time.Time, error) { return time.Parse(time.RFC3339, strings.ToUpper(s)) }

func isTime(s string) bool {
	_, err := parseTime(s)
	return err == nil
}
