package policy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func TestPolicyCheck(t *testing.T) {
	m := testkit.NewMachine(t)
	testkit.Contains(t, m.Must("policy", "check"), "only the built-in rules")
	m.Policy("rules: [{id: r, decision: allow}]")
	testkit.Contains(t, m.Must("policy", "check"), "ok, user layer, 1 rule", "policy.yaml:1: warning:")

	project := m.Write("project/.toolgate.yaml", "version: 1\nexcept: [{rule: builtin.publish}]\n")
	for _, args := range [][]string{{"policy", "check"}, {"policy", "check", project}} {
		out := m.Run("", args...)
		testkit.Contains(t, out.Stdout, ".toolgate.yaml:2:", "cannot have \"except\"")
		expectStatus(t, out, 1)
	}
	report := rawjson.MustParse(m.Run("", "policy", "check", "--json", project).Stdout)
	if report.Get("ok").IsTrue() || report.At("/files/0/errors/0/line").String() != "2" {
		t.Errorf("got %s", report)
	}
	m.Must("policy", "check", "--layer", "user", project)
	expectStatus(t, m.Run("", "policy", "check", "absent.yaml"), 2)
	expectStatus(t, m.Run("", "check", "--policy", "absent.yaml", "-c", "ls"), 2)
}

func TestPolicyTest(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write("project/team.yaml", `rules:
  - {id: small, match: {tool: query}, decision: modify, set: {limit: 100}}
  - {id: accounts, on: result, decision: modify, redact: {pattern: 'ACCT-\d+'}}`)
	const passing = `policy: team.yaml
tests:
  - {command: git push --force, expect: ask, rules: [builtin.git-force-push]}
  - {call: {tool_kind: mcp, server: s, tool: query, arguments: {limit: 500}}, expect: modify, overrides: {limit: 100}}
  - {command: ls, result: ACCT-1, expect: modify, rules: accounts}
`
	m.Write("project/tests.yaml", passing)
	testkit.Contains(t, m.Must("policy", "test", "tests.yaml"), "3 passed, 0 failed")

	m.Write("project/tests.yaml", passing+`  - {name: listing, command: ls, expect: deny}
  - {command: git push -f, expect: ask, rules: other}
  - {call: {tool: query}, expect: modify, overrides: {limit: 5}}`)
	out := m.Run("", "policy", "test", "tests.yaml")
	testkit.Contains(t, out.Stdout, "tests.yaml:6: listing: expected deny, got allow", "expected the rule other", "set to 5, got 100", "3 passed, 3 failed")
	expectStatus(t, out, 1)

	m.Policy("rulez: []")
	for text, want := range map[string]string{
		"tests: []":                             "no tests",
		"tests: [{command: ls, expect: alow}]":  `did you mean "allow"?`,
		"tests: [{command: ls, expect: allow}]": "policy.yaml:1",
	} {
		out := m.Run("", "policy", "test", m.Write("project/bad.yaml", text))
		testkit.Contains(t, out.Stderr, want)
		expectStatus(t, out, 2)
	}
}

func TestARunningProxyFollowsThePolicyFile(t *testing.T) {
	m := testkit.NewMachine(t)
	client := m.RunProxy("--name", "db", "--url", testkit.NewMCPServer(t, testkit.Tool("query", "Reads rows.")).URL()).Ready()
	refused := func() bool { return client.Call("query", `{}`).Get("result", "isError").IsTrue() }
	if refused() {
		t.Fatal("refused with no policy")
	}
	m.Policy("rules: [{id: closed, match: {tool: query}, decision: deny}]")
	testkit.Eventually(t, "the new rule", refused)
	m.Policy("rules: [{id: closed, decision: alow}]")
	out := m.Run(mcp("db", "query", `{}`), "check")
	testkit.Contains(t, out.Stderr, "policy.yaml:1", "last good user policy")
	if out.Status != 1 || !refused() {
		t.Error("a typing error lifted the rule")
	}
	testkit.Contains(t, m.Must("ledger", "export"), `"type":"policy"`, "id: closed")
}

func TestReplay(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Policy("rules: [{id: old, match: {tool: list_rows}, decision: deny}]\nexcept: [{rule: builtin.secret-sent}]")
	server := testkit.NewMCPServer(t, testkit.Tool("query", "Reads rows."), testkit.Tool("list_rows", "Lists rows."))
	client := m.RunProxy("--name", "db", "--url", server.URL()).Ready()
	for _, arguments := range []string{
		`{"limit":5,"note":""}`, `{"limit":500,"note":""}`,
		`{"limit":5,"note":"` + fakeToken() + `"}`, `{"limit":5,"note":"","other":"` + fakeToken() + `"}`,
		`{"limit":5,"note":"` + strings.Repeat("long ", 2000) + `"}`,
	} {
		client.Call("query", arguments)
	}
	client.Call("list_rows", `{}`)
	client.Close()
	testkit.Contains(t, m.Must("policy", "replay"), "Calls replayed: 6. Unchanged: 6.")

	candidate := m.Write("project/new.yaml", `mode: observe
rules:
  - {id: big, match: {tool: query}, when: args.limit > 100, decision: ask}
  - {id: noted, match: {tool: query}, when: args.note.startsWith('gh'), decision: deny}
  - {id: drafts, on: result, when: result.text.contains('DRAFT'), decision: deny}
except: [{rule: builtin.secret-sent}, {rule: builtin.mask-secrets}]`)
	testkit.Contains(t, m.Must("policy", "replay", candidate), "only as digests: builtin.mask-secrets, drafts.")
	report := rawjson.MustParse(m.Must("policy", "replay", candidate, "--json", "--since", "1h"))
	var got []string
	for r := range report.Get("changed").Elements() {
		got = append(got, r.Get("before").Text()+">"+r.Get("after").Text())
	}
	for r := range report.Get("unjudged").Elements() {
		got = append(got, r.Get("why").Text())
	}
	if want := "allow>ask|deny>allow|a value that noted reads was masked or cut|a value that big, noted reads was masked or cut"; strings.Join(got, "|") != want {
		t.Errorf("got %s", report)
	}
}

func TestTheManualsPoliciesAreValid(t *testing.T) {
	m := testkit.NewMachine(t)
	block := regexp.MustCompile("(?s)```yaml\n((?:version|rules):.*?)```")
	for page, layer := range map[string]string{"policy.md": "user", "model.md": "user", "organisation.md": "organisation"} {
		text, _ := os.ReadFile(filepath.Join(testkit.Root(), "docs", page))
		examples := block.FindAllSubmatch(text, -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", page)
		}
		for _, example := range examples {
			if out := m.Must("policy", "check", "--layer", layer, m.Write("example.yaml", string(example[1]))); strings.Contains(out, "warning") {
				t.Errorf("%s: %s", page, out)
			}
		}
	}
}
