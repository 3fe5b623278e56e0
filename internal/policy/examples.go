package policy

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// Examples are the content of a file of policy tests.
type Examples struct {
	// Policy is the path of the policy under test, as written. It may be empty.
	Policy string
	Tests  []Example
}

// An Example is a call, with what should happen to it.
type Example struct {
	Name string
	Line int
	// Call has the form that `check` reads. Result, if present, is judged as that call's result.
	Call, Result rawjson.Value

	expect    call.Verdict
	rules     []string
	overrides rawjson.Value
}

// ParseExamples reads a file of policy tests. Its error is of type [Problems].
func ParseExamples(path string, content []byte) (*Examples, error) {
	text := decode(content)
	file, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	var r, places reader
	r.object(file, "a file of tests", []string{"tests", "policy"})
	examples := &Examples{Policy: r.text(file.Get("policy"), "policy")}
	keys := []string{"expect", "name", "command", "call", "result", "rules", "overrides"}
	for _, entry := range r.entries(file, "tests", keys, "expect") {
		examples.Tests = append(examples.Tests, r.example(entry))
		places.fail(entry, "%d", len(examples.Tests))
	}
	if len(examples.Tests) == 0 && len(r.faults) == 0 {
		r.fail(file, "there are no tests; list them under tests, as in - {command: git push --force, expect: ask}")
	}
	if len(r.faults) > 0 {
		return nil, locate(r.faults, path, text, file)
	}
	for i, place := range locate(places.faults, path, text, file) {
		examples.Tests[i].Line = place.Line
	}
	return examples, nil
}

func (r *reader) example(v rawjson.Value) Example {
	e := Example{
		Name: r.text(v.Get("name"), "name"), Call: v.Get("call"), Result: v.Get("result"),
		expect: choose(r, v.Get("expect"), "verdict", call.Verdicts),
		rules:  r.texts(v.Get("rules"), "rules"), overrides: v.Get("overrides"),
	}
	command := r.text(v.Get("command"), "command")
	if e.Call.Exists() == v.Get("command").Exists() {
		r.fail(v, `a test needs either "command" or "call"`)
	} else if command != "" {
		e.Call = rawjson.MustParse(fmt.Sprintf(`{"tool_kind":"shell","tool":"Bash","arguments":{"command":%s}}`, rawjson.AppendQuote(nil, command)))
	}
	if e.overrides.Exists() && e.overrides.Kind() != rawjson.Object {
		r.fail(e.overrides, "overrides must give arguments their expected values, such as {limit: 100}")
	}
	if e.Name == "" {
		e.Name = command + v.Get("call", "tool").Text()
	}
	return e
}

// Mismatch says how a judgement differs from what the example expects, and is empty if it does not.
func (e *Example) Mismatch(got *call.Judgement, overrides map[string]call.Override) string {
	by := ""
	if len(got.Rules) > 0 {
		by = " by " + strings.Join(got.Rules, ", ")
	}
	if got.Verdict != e.expect {
		return fmt.Sprintf("expected %s, got %s%s", e.expect, got.Verdict, by)
	}
	for _, rule := range e.rules {
		if !slices.Contains(got.Rules, rule) {
			return fmt.Sprintf("expected the rule %s, got %s%s", rule, got.Verdict, by)
		}
	}
	for name, want := range e.overrides.Members() {
		if value := overrides[name.Text()].Value; !value.Exists() {
			return fmt.Sprintf("expected %s to be set to %s, and it is not rewritten", name.Text(), want)
		} else if !bytes.Equal(value.AppendCanonical(nil), want.AppendCanonical(nil)) {
			return fmt.Sprintf("expected %s to be set to %s, got %s", name.Text(), want, value)
		}
	}
	return ""
}
