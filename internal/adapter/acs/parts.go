package acs

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A part is one value of a payload that is on its way to the model or the user.
type part struct {
	pointer jsontext.Pointer
	value   rawjson.Value
}

type parts []part

// part returns the value at a pointer, if there is one.
func (s *step) part(pointer jsontext.Pointer) parts {
	if value := s.payload.At(string(pointer)); value.Exists() {
		return parts{{pointer, value}}
	}
	return nil
}

// values returns the value of each item in one of the payload's lists.
func (s *step) values(list string) (found parts) {
	for item := range s.payload.Get(list).Elements() {
		found = append(found, part{jsontext.Pointer("/" + list + "/" + strconv.Itoa(len(found)) + "/value"), item.Get("value")})
	}
	return found
}

// content is what rules see: the one value, or else an array of them all.
func (p parts) content() (rawjson.Value, error) {
	if len(p) == 1 {
		return p[0].value, nil
	}
	raw := make([][]byte, len(p))
	for i := range p {
		raw[i] = p[i].value.Raw()
	}
	return rawjson.Parse(fmt.Appendf(nil, "[%s]", bytes.Join(raw, []byte(","))))
}

// redactions returns what turns the parts into the edited content.
func (p parts) redactions(edited rawjson.Value, layer call.Layer) (found []acs.Redaction) {
	after := []rawjson.Value{edited}
	if len(p) != 1 {
		after = slices.Collect(edited.Elements())
	}
	for i := range p {
		found = differences(found, p[i].pointer, p[i].value, after[i])
	}
	for i := range found {
		found[i].Layer = layer
	}
	return found
}

// differences names the smallest values that differ. A redaction can only put a string in a
// value's place, so an object with a masked name is replaced by its own text.
func differences(found []acs.Redaction, at jsontext.Pointer, before, after rawjson.Value) []acs.Redaction {
	if bytes.Equal(before.Raw(), after.Raw()) {
		return found
	}
	names, olds := children(before)
	newNames, news := children(after)
	if len(olds) == 0 || before.Kind() != after.Kind() || !slices.Equal(names, newNames) {
		text := after.Text()
		if after.Kind() != rawjson.String {
			text = after.String()
		}
		return append(found, acs.Redaction{Path: string(at), Replacement: &text})
	}
	for i, name := range names {
		found = differences(found, at.AppendToken(name), olds[i], news[i])
	}
	return found
}

func children(v rawjson.Value) (names []string, values []rawjson.Value) {
	for name, value := range v.Members() {
		names, values = append(names, name.Text()), append(values, value)
	}
	for element := range v.Elements() {
		names, values = append(names, strconv.Itoa(len(names))), append(values, element)
	}
	return names, values
}
