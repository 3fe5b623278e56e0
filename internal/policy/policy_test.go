package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/rawjson"
)

const userHome = "/home/dev"

func layerOf(t testing.TB, authority call.Authority, text string) *policy.Layer {
	t.Helper()
	layer, err := policy.Parse(authority, "policy.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return layer
}

func setOf(t testing.TB, layers ...*policy.Layer) *policy.Set {
	t.Helper()
	set, err := policy.NewSet(userHome, layers...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func userSet(t testing.TB, text string) *policy.Set {
	t.Helper()
	return setOf(t, layerOf(t, call.User, text))
}

// query is a call of the tool "query" on the server "warehouse".
func query(arguments string, actions ...call.Action) *policy.Input {
	return &policy.Input{Actions: actions, Call: &call.Call{
		Scene: call.Scene{Workspace: "/home/dev/project", Caller: "maria", Groups: []string{"staff", "ops"}, Harness: "codex"},
		Kind:  call.MCP, Server: "warehouse", Tool: "query", Arguments: rawjson.MustParse(arguments),
	}}
}

func with(in *policy.Input, change func(*policy.Input)) *policy.Input {
	change(in)
	return in
}

func read(path string, traits ...call.Trait) call.Action {
	return call.Action{Capability: call.FilesystemRead, Resource: path, Traits: traits}
}

func fetch(host string) call.Action {
	return call.Action{Capability: call.NetworkEgress, Host: host, Resource: "https://" + host + "/a/b"}
}

// summary is the verdict, then the enforced rules.
func summary(o policy.Outcome) string {
	words := []string{string(o.Verdict)}
	for _, r := range o.Rulings {
		if !r.Observed {
			words = append(words, r.Rule)
		}
	}
	return strings.Join(slices.Compact(words), " ")
}

func expect(t *testing.T, set *policy.Set, in *policy.Input, want string) policy.Outcome {
	t.Helper()
	got := set.Evaluate(in)
	if summary(got) != want {
		t.Errorf("got %q, want %q: %+v", summary(got), want, got.Rulings)
	}
	return got
}

func TestBuiltinRulesNeedNoCELAndExplainThemselves(t *testing.T) {
	expect(t, setOf(t), query(`{}`, read("/home/dev/.ssh/id_rsa", call.CredentialFile)), "deny builtin.credential-read")
	expect(t, setOf(t), query(`{}`, read("/home/dev/project/main.go")), "allow")
	for rule := range documentOf(t, string(policy.BuiltinRules)).Get("rules").Elements() {
		stops := !call.Verdict(rule.Get("decision").Text()).Runs()
		if rule.Get("when").Exists() || !rule.Get("reason").Exists() || stops && !rule.Get("advice").Exists() {
			t.Errorf("%s needs a reason and advice, and no condition", rule.Get("id"))
		}
	}
}
