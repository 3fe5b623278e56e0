package policy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/rawjson"
)

// A reader takes typed values out of a document, and collects what is wrong with them.
type reader struct {
	faults []fault
}

type fault struct {
	at      rawjson.Value
	message string
}

func (r *reader) fail(at rawjson.Value, format string, args ...any) {
	r.faults = append(r.faults, fault{at, fmt.Sprintf(format, args...)})
}

// err reports the first fault of a document whose lines are not known.
func (r *reader) err() error {
	if len(r.faults) == 0 {
		return nil
	}
	return errors.New(r.faults[0].message)
}

// object reports whether v is a mapping, and checks its keys.
func (r *reader) object(v rawjson.Value, what string, keys []string) bool {
	if v.Kind() != rawjson.Object {
		r.fail(v, "%s must be a mapping, with keys such as %q", what, keys[0])
		return false
	}
	for name := range v.Members() {
		if !slices.ContainsFunc(keys, name.Is) {
			r.fail(name, "unknown key %q in %s; %s", name.Text(), what, suggest.Hint(name.Text(), keys))
		}
	}
	return true
}

// need checks that a mapping has the keys.
func (r *reader) need(v rawjson.Value, what string, keys ...string) {
	for _, name := range keys {
		if !v.Get(name).Exists() {
			r.fail(v, "%s needs %q", what, name)
		}
	}
}

// list returns a list's elements. A key with nothing after it is an empty list.
func (r *reader) list(v rawjson.Value, what string) []rawjson.Value {
	if kind := v.Kind(); kind != rawjson.Array && kind != rawjson.Absent && kind != rawjson.Null {
		r.fail(v, "%s must be a list; start each entry with \"- \"", what)
	}
	return slices.Collect(v.Elements())
}

// several reads one value, or a list of them.
func (r *reader) several(v rawjson.Value, what string) []rawjson.Value {
	switch {
	case !v.Exists():
		return nil
	case v.Kind() != rawjson.Array:
		return []rawjson.Value{v}
	case v.Len() == 0:
		r.fail(v, "%s is an empty list; give it a value or remove it", what)
	}
	return slices.Collect(v.Elements())
}

func (r *reader) text(v rawjson.Value, what string) string {
	switch v.Kind() {
	case rawjson.Absent:
		return ""
	case rawjson.Number, rawjson.Bool:
		return v.String()
	}
	text := v.Text()
	if v.Kind() == rawjson.Null || v.Is("") {
		r.fail(v, "%s has no value; give it one, and if it is ~ or starts with #, put quotes around it", what)
	} else if text == "" {
		r.fail(v, "%s must be some text; put quotes around it", what)
	}
	return text
}

func (r *reader) texts(v rawjson.Value, what string) (texts []string) {
	for _, element := range r.several(v, what) {
		texts = append(texts, r.text(element, what))
	}
	return texts
}

func choose[S ~string](r *reader, v rawjson.Value, what string, choices []S) S {
	choice := S(r.text(v, what))
	if choice != "" && !slices.Contains(choices, choice) {
		r.fail(v, "unknown %s %q; %s", what, choice, suggest.Hint(string(choice), choices))
		return ""
	}
	return choice
}

func (r *reader) flag(v rawjson.Value, what string, otherwise bool) bool {
	if !v.Exists() {
		return otherwise
	}
	if v.Kind() != rawjson.Bool {
		r.fail(v, "%s must be true or false", what)
	}
	return v.IsTrue()
}

func (r *reader) duration(v rawjson.Value, what string) time.Duration {
	text := r.text(v, what)
	duration, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var count uint64
		count, err = strconv.ParseUint(days, 10, 16)
		duration = time.Duration(count) * 24 * time.Hour
	}
	if text != "" && (err != nil || duration < time.Millisecond) {
		r.fail(v, "%s must be a length of time, such as 30s, 15m or 90d", what)
	}
	return duration
}

func (r *reader) size(v rawjson.Value, what string) int64 {
	text := r.text(v, what)
	digits := strings.TrimRight(text, "kKMGiB ")
	units := []string{"", "B", "kB", "KB", "MB", "GB", "KiB", "MiB", "GiB"}
	scales := []int64{1, 1, 1e3, 1e3, 1e6, 1e9, 1 << 10, 1 << 20, 1 << 30}
	unit := slices.Index(units, strings.TrimSpace(text[len(digits):]))
	count, err := strconv.ParseInt(digits, 10, 64)
	if err == nil && unit >= 0 && count > 0 && count <= math.MaxInt64/scales[unit] {
		return count * scales[unit]
	}
	if text != "" {
		r.fail(v, "%s must be a size, such as 4096, 64KiB or 2MB", what)
	}
	return 0
}
