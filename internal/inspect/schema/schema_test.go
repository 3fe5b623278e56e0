package schema_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	peer "github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/internal/inspect/schema"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	m.Run()
}

func fault(s *schema.Schema, arguments string) string {
	for _, f := range s.Validate(rawjson.MustParse(arguments)) {
		return f.Detail
	}
	return ""
}

func compile(text string) *schema.Schema { return schema.Compile(rawjson.MustParse(text)) }

func TestFaultsNameTheField(t *testing.T) {
	for _, c := range []struct{ schema, good, bad, want string }{
		{`{"type":"string"}`, `"a"`, `1`, `"x" must be of type string, not number`},
		{`{"type":"integer"}`, `1.0e2`, `1.5`, `must be of type integer`},
		{`{"type":"string","nullable":true}`, `null`, `1`, `string or null`},
		{`{"items":{"required":["id"]}}`, `[{"id":1}]`, `[{"id":1},{}]`, `"x/1/id" is required`},
		{`{"additionalProperties":false}`, `{}`, `{"y":1}`, `"x/y" is not one that the tool takes`},
		{`{"enum":["a",1]}`, `"\u0061"`, `"1"`, `must be one of ["a",1]`},
		{`{"const":9007199254740993}`, `9007199254740993.0`, `9007199254740992`, `const`},
		{`{"maximum":9007199254740992}`, `9007199254740992`, `9007199254740993`, `maximum 9007199254740992`},
		{`{"maximum":5}`, `5`, `1e999999999`, `maximum 5`},
		{`{"multipleOf":0.01}`, `19.99`, `19.991`, `multipleOf 0.01`},
		{`{"minimum":1,"exclusiveMinimum":true}`, `2`, `1`, `exclusiveMinimum 1`},
		{`{"maxLength":2}`, `"日本"`, `"abc"`, `maxLength 2`},
		{`{"pattern":"^[\\u0061-c]+$"}`, `"abc"`, `"d"`, `pattern`},
		{`{"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a",1]`, `"x/1"`},
		{`{"anyOf":[{"type":"null"},{"required":["a"]}]}`, `null`, `{}`, `"x/a" is required`},
		{`{"properties":{"next":{"$ref":"#/properties/x"}},"type":"object"}`, `{"next":{"next":{}}}`, `{"next":{"next":1}}`, `"x/next/next"`},
		{`{"$ref":"#name","$defs":{"a":{"$anchor":"name","type":"string"}}}`, `"a"`, `1`, `type string`},
	} {
		s := compile(`{"properties":{"x":` + c.schema + `}}`)
		if got := fault(s, `{"x":`+c.good+`}`); got != "" || len(s.Notes) > 0 {
			t.Errorf("%s refuses %s: %s %v", c.schema, c.good, got, s.Notes)
		}
		testkit.Contains(t, fault(s, `{"x":`+c.bad+`}`), c.want)
	}
}

func TestDraft7IgnoresWhatStandsBesideAReference(t *testing.T) {
	const body = `"definitions":{"a":{}},"properties":{"x":{"$ref":"#/definitions/a","type":"string"}}}`
	if fault(compile(`{"$schema":"http://json-schema.org/draft-07/schema#",`+body), `{"x":1}`) != "" || fault(compile(`{`+body), `{"x":1}`) == "" {
		t.Error("the dialects are read alike")
	}
}

func TestWhatCannotBeCompiledIsSkippedAlone(t *testing.T) {
	for _, broken := range []string{
		`{"pattern":"^(?!a)"}`, `{"not":{"pattern":"^(?!a)"}}`, `{"oneOf":[{"pattern":"(?=b)"},{"type":"string"}]}`, `{"type":"text"}`, `{"required":true}`,
		`{"$ref":"http://127.0.0.1:1/schema.json"}`, `{"$ref":"#/missing"}`, `{"$ref":"#/properties/x"}`, `{"maxLength":"3"}`, `7`,
	} {
		s := compile(`{"required":["y"],"properties":{"x":` + broken + `}}`)
		if got := fault(s, `{"x":"abcd","y":1}`); got != "" || len(s.Notes) != 1 || fault(s, `{}`) == "" {
			t.Errorf("%s: fault %q, notes %v", broken, got, s.Notes)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	var definitions strings.Builder
	for i := range 60 {
		fmt.Fprintf(&definitions, `"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}
	testkit.Contains(t, fault(compile(`{"$ref":"#/$defs/d0","$defs":{`+definitions.String()+`"d60":{}}}`), `{}`), "too many steps")
}

func TestFindingsHoldNoSecret(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	s := compile(`{"properties":{"x":{"pattern":"^a$"}},"additionalProperties":false}`)
	for _, arguments := range []string{`{"x":"` + token + `"}`, `{"` + token + `":1}`} {
		if found := s.Validate(rawjson.MustParse(arguments)); len(found) != 1 || strings.Contains(fmt.Sprint(found), token[4:]) {
			t.Errorf("got %v", found)
		}
	}
}

func TestRealSchemasCompile(t *testing.T) {
	for _, tools := range testkit.SampleTools(t) {
		for _, tool := range tools {
			for _, note := range schema.Compile(tool.Get("inputSchema")).Notes {
				if !strings.Contains(tool.Get("inputSchema").At(note.Pointer).Text(), "(?!") {
					t.Errorf("%s: %s", tool.Get("name"), note.Detail)
				}
			}
		}
	}
}

// grow fills each _ of a random form with a smaller one.
func grow(t *rapid.T, leaves, branches []string, depth int) string {
	forms := leaves
	if depth > 0 && rapid.IntRange(0, 3).Draw(t, "branch") > 0 {
		forms = branches
	}
	form := rapid.SampledFrom(forms).Draw(t, "form")
	for range strings.Count(form, "_") {
		form = strings.Replace(form, "_", grow(t, leaves, branches, depth-1), 1)
	}
	return form
}

func TestAgreesWithAnotherValidator(t *testing.T) {
	leaves := strings.Fields(`true false {"type":"integer"} {"type":["string","null"]} {"type":"object"} {"enum":[1,"a",[1],null]} {"const":"1"} {"minimum":1}
		{"exclusiveMaximum":1.5} {"multipleOf":0.5} {"minLength":2} {"maxLength":1} {"pattern":"^a"} {"required":["a"]} {"minItems":2} {"maxItems":1}
		{"uniqueItems":true} {"maxProperties":1} {"dependentRequired":{"a":["b"]}}`)
	branches := strings.Fields(`{"properties":{"a":_},"additionalProperties":_} {"patternProperties":{"^b":_},"additionalProperties":_} {"propertyNames":_}
		{"prefixItems":[_],"items":_} {"contains":_,"maxContains":1} {"allOf":[_,_]} {"anyOf":[_,_]} {"oneOf":[_,_]} {"not":_} {"if":_,"then":_,"else":_}
		{"dependentSchemas":{"a":_}} {"anyOf":[_,_],"unevaluatedProperties":_} {"allOf":[_],"unevaluatedItems":_} {"properties":{"b":_}} {"prefixItems":[_]}`)
	rapid.Check(t, func(t *rapid.T) {
		text := `{"properties":{"x":` + grow(t, leaves, branches, 3) + `}}`
		document, _ := peer.UnmarshalJSON(strings.NewReader(text))
		compiler := peer.NewCompiler()
		if err := compiler.AddResource("tool.json", document); err != nil {
			t.Fatal(err)
		}
		theirs, ours := compiler.MustCompile("tool.json"), compile(text)
		for range 20 {
			arguments := `{"x":` + grow(t, strings.Fields(`null true 0 1 1.0 1.5 "a" "1" "éb" [] {}`), strings.Fields(`[_] [_,_] {"a":_} {"b":_} {"a":_,"b":_}`), 2) + `}`
			value, _ := peer.UnmarshalJSON(strings.NewReader(arguments))
			if err, got := theirs.Validate(value), fault(ours, arguments); (err == nil) != (got == "") {
				t.Fatalf("%s on %s: got %q, the other says %v", text, arguments, got, err)
			}
		}
	})
}
