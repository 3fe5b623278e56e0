package policy_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

func documentOf(t *testing.T, text string) rawjson.Value {
	t.Helper()
	document, err := textfile.ParseYAML([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// rule puts lines into a rule, the first of them at line 4.
func rule(lines string) string { return "version: 1\nrules:\n  - id: r\n    " + lines }

var mistakes = []struct {
	text, want string
	// inSchema says that an editor sees the mistake too.
	inSchema bool
}{
	{"version: 1\nrulez: []", `policy.yaml:2: unknown key "rulez" in a policy; did you mean "rules"?`, true},
	{"version: 2", "policy.yaml:1: this toolgate reads version 1", true},
	{"profile: prod", "policy.yaml:1: unknown profile", true},
	{"default: modify", "policy.yaml:1: unknown default", true},
	{"builtin: no", "builtin must be true or false", true},
	{"ledger: {keep: 90}", "such as 30s", true},
	{"- id: r", "a policy must be a mapping", true},
	{"rules: {id: r}", "rules must be a list", true},
	{rule("decision: denny"), `policy.yaml:4: unknown decision "denny"; did you mean "deny"?`, true},
	{rule("match: {tool: a}"), `policy.yaml:3: a rule needs "decision"`, true},
	{rule("decision: deny\n    match:\n      capability:\n        - filesystem.read\n        - filesystem.wirte"), `policy.yaml:8: unknown capability "filesystem.wirte"; did you mean "filesystem.write"?`, true},
	{rule("decision: deny\n    match: {toolkind: mcp}"), `did you mean "tool_kind"?`, true},
	{rule("decision: deny\n    match: {trait: forcepush}"), `did you mean "force-push"?`, true},
	{rule("decision: deny\n    match: {finding: secrets}"), `did you mean "secret"?`, true},
	{rule("decision: deny\n    match: {tool: []}"), "empty list", true},
	{rule("decision: deny\n    match:"), "policy.yaml:5: match must be a mapping", true},
	{rule("decision: deny\n    match: {path: ~}"), "put quotes around it", true},
	{rule("decision: deny\n    match: {path: '/a/[b'}"), "not closed", false},
	{rule("decision: deny\n    match: {path: '../a'}"), "would never match", false},
	{rule("decision: deny\n    match: {path: “~/a”}"), "curly quote", false},
	{"rules:\n\t- id: r", "not tabs", false},
	{rule("decision: deny\n    match: {host: 'https://a.test'}"), "a name alone", false},
	{rule("decision: deny\n    match: {qualifier: low}"), "on: result", false},
	{rule("decision: deny\n    when: arg.limit > 1"), `policy.yaml:5: when: undeclared reference to 'arg' at column 1; did you mean "args"?`, false},
	{rule("decision: deny\n    when: call.sever == 'a'"), `did you mean "server"?`, false},
	{rule("decision: deny\n    when: call.tool > 1"), "no matching overload", false},
	{rule("decision: deny\n    when: call.tool"), "must be true or false", false},
	{rule("decision: deny\n    when: call.tool.matches('(')"), "policy.yaml:5: when:", false},
	{rule("decision: deny\n    when: result.status == 'ok'"), "on: result", false},
	{rule("decision: modify"), `needs "set"`, false},
	{rule("decision: ask\n    set: {a: 1}"), "set goes with decision: modify", false},
	{rule("decision: modify\n    on: result\n    redact: {pattern: 'a*'}"), "matches empty text", false},
	{rule("decision: delegate\n    question: q"), "needs a model", false},
	{rule("decision: ask\n    approvers: [anna]\n") + approver, `did you mean "ana"?`, false},
	{rule("budget: {bytes: lots}"), "such as 4096", false},
	{rule("decision: ask\n  - {id: r, decision: deny}"), "policy.yaml:5: another rule already has the id", false},
	{"rules: [{id: builtin.x, decision: ask}]", "kept for toolgate's own", false},
	{"except: [{rule: builtin.git-forcepush}]", `did you mean "builtin.git-force-push"?`, false},
	{"approvers: [{name: a, key: nonsense}]", "not an SSH public key", false},
	{"model: {url: 'localhost:11434', name: m}", "such as http://", false},
	{rule("decision: ask\n    decision: deny"), `policy.yaml:5: the key "decision" appears twice`, false},
	{rule("decision: deny\n    match: {host: *.a.test}"), "put quotes around", false},
	{"\n", "the file is empty", false},
}

func TestMistakesNameTheLineAndAWayOut(t *testing.T) {
	for _, c := range mistakes {
		_, err := policy.Parse(call.User, "policy.yaml", []byte(c.text))
		if _, ok := errors.AsType[policy.Problems](err); !ok {
			t.Errorf("got %v for\n%s", err, c.text)
			continue
		}
		testkit.Contains(t, err.Error(), c.want)
	}
}

func TestAProjectCanOnlyRestrict(t *testing.T) {
	for _, text := range []string{
		approver, "model: {url: 'http://a.test/v1', name: m}", "except: [{rule: builtin.publish}]", "keys: [{name: a, file: k}]",
		"ledger: {keep: 1s}", "stamps: [{qualifier: high}]", rule("decision: modify\n    set: {a: 1}"),
		rule("decision: modify\n    redact: {pattern: a}"), rule("decision: delegate\n    question: q"), rule("decision: ask\n    approvers: ana"),
	} {
		_, err := policy.Parse(call.Project, policy.ProjectFile, []byte(text))
		if err == nil {
			t.Fatalf("a project may say %s", text)
		}
		testkit.Contains(t, err.Error(), "a project's policy", "user policy")
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		rule("decision: allow"): "policy.yaml:3: the rule r has no effect",
		rule("decision: deny"):  "applies to every call",
		rule("decision: deny\n    match: {capability: network.egress, path: /a}"): "can never match",
		"except: [{rule: builtin.publish}]":                                       "everywhere",
		"profile: production":                                                     "no approvers",
	} {
		testkit.Contains(t, layerOf(t, call.User, text).Warnings.Error(), want)
	}
}

const everyKey = approver + `
version: 1
profile: production
default: ask
builtin: true
mode: enforce
require_provenance: true
ledger: {keep: 90d}
model: {url: "http://127.0.0.1:11434/v1", name: m, key_env: KEY, timeout: 1m30s}
keys: [{name: vendor, file: vendor.pem}]
stamps: [{server: a, tool: b, claim: c, qualifier: high, uncertainty: low}]
rules:
  - {id: a, match: [{tool_kind: mcp, capability: "resource.*"}, {finding: "secret:jwt"}], unless: {group: [x, y]}, decision: ask, approvers: [ana], reason: r, advice: s}
  - {id: b, when: has(args.a), decision: modify, set: {a: [1]}, mode: observe}
  - {id: c, on: result, match: {tags: {scope: [x]}, status: ok}, decision: modify, redact: {pattern: x, with: ""}}
  - {id: d, decision: delegate, question: q, may_set: [a]}
  - {id: e, budget: {time: 500ms, bytes: 4096}}
except: [{rule: a, match: {all_traits: [shown]}, reason: r}]
`

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	generated, err := rawjson.From(policy.JSONSchema())
	if err != nil {
		t.Fatal(err)
	}
	published, _ := os.ReadFile(filepath.Join(testkit.Root(), "docs", "policy.schema.json"))
	if parsed, _ := rawjson.Parse(published); !bytes.Equal(parsed.AppendCanonical(nil), generated.AppendCanonical(nil)) {
		t.Error("the published schema is stale: go run ./cmd/toolgate policy schema > docs/policy.schema.json")
	}
	plain := func(v rawjson.Value) any {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(v.Raw()))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("policy.json", plain(generated)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("policy.json")
	layerOf(t, call.User, everyKey)
	for _, text := range []string{everyKey, string(policy.BuiltinRules)} {
		if err := schema.Validate(plain(documentOf(t, text))); err != nil {
			t.Error(err)
		}
	}
	for _, c := range mistakes {
		if c.inSchema && schema.Validate(plain(documentOf(t, c.text))) == nil {
			t.Errorf("the schema accepts\n%s", c.text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	for _, c := range mistakes {
		f.Add(c.text)
	}
	base := setOf(f)
	f.Fuzz(func(t *testing.T, text string) {
		if layer, err := policy.Parse(call.User, "policy.yaml", []byte(text)); err == nil {
			if base.With(layer).Evaluate(query(`{"a":1}`, read("/a/b", call.Recursive), fetch("a.test"))).Verdict == "" {
				t.Error("no verdict")
			}
		}
	})
}
