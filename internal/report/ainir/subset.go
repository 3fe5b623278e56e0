package ainir

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/inspect/schema"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/rawjson"
)

// AiNIR reads a subset of JSON Schema in a dialect of its own: an object is closed unless it says
// so, 1.0 is no integer, and the words of each violation go into the envelope's digest. That
// dialect is here. Any other schema is ordinary JSON Schema, and package schema judges it.

// violations returns how the arguments break a schema that [checkSchema] has accepted.
func violations(s, arguments rawjson.Value) (messages []string) {
	if inSubset(s) {
		return subsetViolations(s, arguments, "$")
	}
	for _, finding := range schema.Compile(s).Validate(arguments) {
		messages = append(messages, "$"+finding.Pointer+": "+finding.Detail)
	}
	return messages
}

// checkSchema refuses a schema that nobody could validate against offline.
func checkSchema(descriptor File, field string) error {
	s := descriptor.Get(field)
	if s.Kind() != rawjson.Object {
		return descriptor.errorf(field, "must be an object")
	}
	for name, text := range s.Strings() {
		if name.Is("$ref") && (strings.Contains(text.Text(), "://") || strings.HasPrefix(text.Text(), "file:")) {
			return descriptor.errorf(descriptor.PointerTo(text), "refers to a schema outside the file")
		}
	}
	if inSubset(s) {
		return nil
	}
	if notes := schema.Compile(s).Notes; len(notes) > 0 {
		return descriptor.errorf(field, "cannot be used: %s", notes[0].Detail)
	}
	return nil
}

func inSubset(s rawjson.Value) bool {
	const keywords = `$schema title description type properties required additionalProperties
		items minItems maxItems minLength maxLength minimum maximum enum const`
	if s.Kind() != rawjson.Object || len(unknownFields(s, keywords)) > 0 {
		return false
	}
	if enum := s.Get("enum"); !pyjson.IsNone(enum) && !enum.Index(0).Exists() {
		return false
	}
	for _, name := range []string{"minItems", "maxItems", "minLength", "maxLength"} {
		if limit := s.Get(name); limit.Exists() && (!pyjson.IsInteger(limit) || pyjson.Float(limit) < 0) {
			return false
		}
	}
	if !absentOr(s.Get("minimum"), rawjson.Number) || !absentOr(s.Get("maximum"), rawjson.Number) {
		return false
	}
	switch s.Get("type").Text() {
	case "object":
		return objectInSubset(s)
	case "array":
		return inSubset(s.Get("items"))
	case "string", "number", "integer", "boolean", "null":
		return true
	}
	return false
}

func absentOr(v rawjson.Value, kind rawjson.Kind) bool { return !v.Exists() || v.Kind() == kind }

func objectInSubset(s rawjson.Value) bool {
	properties, more := s.Get("properties"), s.Get("additionalProperties")
	if !absentOr(properties, rawjson.Object) || !absentOr(s.Get("required"), rawjson.Array) || !absentOr(more, rawjson.Bool) || more.IsTrue() {
		return false
	}
	for name, property := range properties.Members() {
		if name.Is("") || !inSubset(property) {
			return false
		}
	}
	required := requiredNames(s)
	return len(required) == s.Get("required").Len() && all(required, func(name string) bool { return properties.Get(name).Exists() })
}

func requiredNames(s rawjson.Value) (names []string) {
	for name := range s.Get("required").Elements() {
		names = append(names, name.Text())
	}
	return sortedSet(names)
}

func hasType(v rawjson.Value, name string) bool {
	switch v.Kind() {
	case rawjson.Object:
		return name == "object"
	case rawjson.Array:
		return name == "array"
	case rawjson.String:
		return name == "string"
	case rawjson.Number:
		return name == "number" || name == "integer" && pyjson.IsInteger(v)
	case rawjson.Bool:
		return name == "boolean"
	}
	return name == "null"
}

func subsetViolations(s, v rawjson.Value, at string) (messages []string) {
	if want := s.Get("type").Text(); !hasType(v, want) {
		return []string{fmt.Sprintf("%s: expected %s, got %s", at, want, pyjson.TypeName(v))}
	}
	note := func(broken bool, message string) {
		if broken {
			messages = append(messages, at+": "+message)
		}
	}
	bounds := func(n rawjson.Value, least, below, most, above string) {
		note(s.Get(least).Exists() && pyjson.Compare(n, s.Get(least)) < 0, below+" "+least)
		note(s.Get(most).Exists() && pyjson.Compare(n, s.Get(most)) > 0, above+" "+most)
	}
	same := func(other rawjson.Value) bool { return pyjson.Equal(v, other) }
	note(s.Get("const").Exists() && !same(s.Get("const")), "value does not match const")
	note(s.Get("enum").Len() > 0 && !slices.ContainsFunc(slices.Collect(s.Get("enum").Elements()), same), "value is outside enum")
	switch v.Kind() {
	case rawjson.Object:
		missing := slices.DeleteFunc(requiredNames(s), func(name string) bool { return v.Get(name).Exists() })
		var undeclared, inner []string
		for _, m := range pyjson.Sorted(v) {
			if property := s.Get("properties", m.Name); property.Exists() {
				inner = append(inner, subsetViolations(property, m.Value, at+"/"+m.Name)...)
			} else {
				undeclared = append(undeclared, m.Name)
			}
		}
		note(len(missing) > 0, "missing required properties "+pyjson.Text(encode(missing)))
		note(len(undeclared) > 0, "additional properties forbidden "+pyjson.Text(encode(undeclared)))
		messages = append(messages, inner...)
	case rawjson.Array:
		bounds(encode(v.Len()), "minItems", "array shorter than", "maxItems", "array longer than")
		for i, item := range slices.Collect(v.Elements()) {
			messages = append(messages, subsetViolations(s.Get("items"), item, at+"/"+strconv.Itoa(i))...)
		}
	case rawjson.String:
		bounds(encode(utf8.RuneCountInString(v.Text())), "minLength", "string shorter than", "maxLength", "string longer than")
	case rawjson.Number:
		bounds(v, "minimum", "number below", "maximum", "number above")
	}
	return messages
}
