package acs

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A sampler makes documents from the standard's own schemas.
type sampler struct {
	*testing.T

	// words are all the values of all the enums that it has met.
	words map[string]bool
}

// fullest returns a value with every member that the schema names.
func (s sampler) fullest(file string, schema rawjson.Value) any {
	if ref := schema.Get("$ref").Text(); ref != "" {
		target, pointer, _ := strings.Cut(ref, "#")
		if target != "" {
			file = path.Join(path.Dir(file), target)
		}
		return s.fullest(file, testkit.ReadShared(s, "data/acs/v0.1.0/"+file).At(pointer))
	}
	for word := range schema.Get("enum").Elements() {
		s.words[word.String()] = true
	}
	switch kind := schema.Get("type").Text(); {
	case schema.Get("enum").Exists():
		return schema.Get("enum").Index(0)
	case schema.Get("const").Exists():
		return schema.Get("const")
	case kind == "array":
		return []any{s.fullest(file, schema.Get("items"))}
	case kind == "object":
		members := map[string]any{}
		for name, member := range schema.Get("properties").Members() {
			members[name.Text()] = s.fullest(file, member)
		}
		if more := schema.Get("additionalProperties"); more.Kind() == rawjson.Object {
			members["timeout"] = s.fullest(file, more)
		}
		return members
	case kind == "integer" || kind == "number":
		return 1
	case kind == "boolean":
		return true
	}
	for _, text := range []string{"0.1.0", "steps/x", strings.Repeat("a", 64)} {
		if pattern := schema.Get("pattern").Text(); pattern != "" && regexp.MustCompile(pattern).MatchString(text) {
			return text
		}
	}
	return map[string]string{
		"uuid": "7c9e6679-7425-40de-944b-e07fc1f90ae7", "date-time": "2026-10-13T09:15:00Z", "uri": "https://example.com", "": "sixteen letters.",
	}[schema.Get("format").Text()]
}

// mutations returns the edits that each change one value below v.
func (s sampler) mutations(v rawjson.Value) (edits []rawjson.Edit) {
	_, values := children(v)
	for _, value := range values {
		edits = append(append(edits, rawjson.Remove(value)), s.mutations(value)...)
		others := []string{`null`, `true`, `-1`, `0`, `1.5`, `2.0`, `""`, `"x"`, `[]`, `[1]`, `{}`, `"` + strings.Repeat("A", 300) + `"`}
		if s.words[value.String()] {
			others = slices.AppendSeq(others, maps.Keys(s.words))
		}
		for _, other := range others {
			edits = append(edits, rawjson.Replace(value, []byte(other)))
		}
	}
	if v.Kind() == rawjson.Object {
		edits = append(edits, rawjson.Set(v, "unheard_of", []byte("1")))
	} else if len(values) > 0 {
		edits = append(edits, rawjson.Append(v, values[0].Raw()))
	}
	return edits
}

// agree fails if a shape and a schema differ on the fullest document, or on any small change to it.
func agree(t *testing.T, id, base string, check shape, leaveOut string) {
	s := sampler{t, map[string]bool{}}
	full, err := rawjson.From(s.fullest(".", rawjson.MustParse(`{"$ref":"`+base+`"}`)))
	if err != nil {
		t.Fatal(err)
	}
	full, _ = full.Edited(rawjson.Remove(full.Get(leaveOut)))
	if f := check(full); f != nil {
		t.Fatalf("%s: %s", id, f.in(full))
	}
	for _, edit := range s.mutations(full) {
		changed, _ := full.Edited(edit)
		if where := full.PointerTo(edit.Target); id == "request-envelope.json" && (where == "/jsonrpc" || where == "/id" || where == "/method" && !changed.Get("method").Exists() ||
			strings.HasPrefix(where, "/params/signature")) {
			continue // checked before the envelope is
		}
		if err := testkit.CheckACS(t, testkit.ACSSchemas+id, changed.Raw()); (err == nil) != (check(changed) == nil) {
			t.Errorf("%s: with %s as %.40s the schema says %v", id, full.PointerTo(edit.Target), edit.JSON, err)
		}
	}
}

func TestShapesAgreeWithTheStandardsSchemas(t *testing.T) {
	agree(t, "request-envelope.json", "request-envelope.json", requests().envelope, "")
	checked := 0
	for method := range requests().payloads {
		name := strings.ReplaceAll(strings.TrimPrefix(method, "steps/"), "/", "-")
		file := "hooks/" + strings.ToLower(regexp.MustCompile("[A-Z]").ReplaceAllString(name, "-$0")) + ".json"
		if method == acs.Hello {
			file = "handshake.json#/$defs/ClientHello"
		}
		plain := func(v rawjson.Value) *flaw { return checkPayload(method, v, false) }
		if agree(t, file, file, plain, "full_snapshot"); method == acs.AgBOMChanged {
			agree(t, file, file, plain, "diff")
		}
		if checked++; requests().labelled[method] != nil {
			checked++
			agree(t, strings.Replace(file, ".json", ".acs-provenance.json", 1), file, func(v rawjson.Value) *flaw { return checkPayload(method, v, true) }, "")
		}
	}
	if files, _ := os.ReadDir(testkit.Shared(t, "data/acs/v0.1.0/hooks")); checked != len(files)+1 {
		t.Errorf("%d shapes for %d schemas and the hello", checked, len(files))
	}
}
