package policy_test

import (
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
)

func TestWhatAMatchRestrictsAndWhatItAllows(t *testing.T) {
	on := func(a call.Action) *policy.Input { return query(`{}`, a) }
	plain := func(change func(*policy.Input)) *policy.Input { return with(query(`{}`), change) }
	handoff := func(h call.Handoff) *policy.Input { return plain(func(in *policy.Input) { in.Call.Handoff = &h }) }
	found := func(names ...string) *policy.Input {
		return plain(func(in *policy.Input) {
			for _, name := range names {
				in.Findings = append(in.Findings, call.Finding{Kind: call.Secret, Name: name})
			}
		})
	}
	const neither, restricts, both = 0, 1, 2
	for _, c := range []struct {
		match string
		in    *policy.Input
		want  int
	}{
		{`{tool_kind: mcp}`, query(`{}`), both},
		{`{tool_kind: [shell, file]}`, query(`{}`), neither},
		{`{tool_kind: shell}`, plain(func(in *policy.Input) { in.Call.Kind = call.Unknown }), restricts},
		{`{tool_kind: shell}`, plain(func(in *policy.Input) { in.Call.Kind = "" }), restricts},
		{`{tool_kind: unknown}`, plain(func(in *policy.Input) { in.Call.Kind = "" }), both},
		{`{server: warehouse, tool: "qu*", caller: maria, harness: codex, group: ops}`, query(`{}`), both},
		{`{server: warehouse, tool: other}`, query(`{}`), neither},
		{`[{tool: other}, {server: "{warehouse,shop}"}]`, query(`{}`), both},
		{`{tool: list-rows}`, plain(func(in *policy.Input) { in.Call.Tool = "list_rows" }), both},
		{`{server: "*"}`, plain(func(in *policy.Input) { in.Call.Server = "" }), neither},
		{`{source: "https://*.example.com/*"}`, plain(func(in *policy.Input) { in.Call.Source = "https://a.example.com/x/mcp" }), both},
		{`{operation: resources/read}`, plain(func(in *policy.Input) { in.Call.Operation = "resources/read" }), both},
		{`{workspace: "~/project/**"}`, query(`{}`), both},
		{`{workspace: "~/scratch/**"}`, query(`{}`), neither},
		{`{capability: "filesystem.*"}`, on(read("/a")), both},
		{`{capability: filesystem.write}`, on(read("/a")), neither},
		{`{host: "*.Prod.example.com"}`, on(fetch("DB.eu.prod.example.com.")), both},
		{`{host: "*.prod.example.com"}`, on(fetch("prod.example.com.evil.test")), neither},
		{`{host: "::1"}`, on(fetch("::1")), both},
		{`{resource: "https://x.test/*"}`, on(fetch("x.test")), both},
		{`{path: "~/payroll/**"}`, on(read("/home/dev/payroll/2026/may.csv")), both},
		{`{path: "$HOME/payroll/"}`, on(read("/home/dev/payroll/may.csv")), both},
		{`{path: "~/payroll/**"}`, on(read("/home/dev/payroll2/x")), neither},
		{`{path: "~/payroll"}`, on(read("/home/dev/payroll/x")), restricts},
		{`{path: "~/payroll/**"}`, on(call.Action{Capability: call.FilesystemRead, Resource: "/mnt/x", Link: "/home/dev/payroll/x"}), restricts},
		{`{path: "~/payroll/**"}`, on(read("/home/dev", call.Recursive)), restricts},
		{`{path: "~/payroll/**"}`, on(read("/", call.Recursive)), restricts},
		{`{path: "~/payroll/**"}`, on(read("/home/dev")), neither},
		{`{path: "~/payroll/**"}`, on(read("/home/dev/project", call.Recursive)), neither},
		{`{path: "**/*.pem"}`, on(read("/home/dev/project", call.Recursive)), neither},
		{`{path: "*.pem"}`, on(read("/srv/tls/a.pem")), both},
		{`{path: "secrets/**"}`, on(read("/home/dev/project/secrets/a")), both},
		{`{path: "secrets/**"}`, on(read("/srv/secrets/a")), neither},
		{`{path: "./notes.txt"}`, on(read("/home/dev/project/sub/notes.txt")), neither},
		{`{path: "/données/**"}`, on(read("/données/a")), both},
		{`{path: "/données/**"}`, on(read("/donne\u0301es/a")), restricts},
		{`{path: "/donne\u0301es/**"}`, on(read("/données/a")), restricts},
		{`{path: 'C:\Payroll\**'}`, on(read("c:/payroll/a")), both},
		{`{path: '` + policy.Literal("/a/[id]/{x}*") + `'}`, on(read("/a/[id]/{x}*")), both},
		{`{path: "**"}`, on(fetch("x.test")), neither},
		{`{trait: [shown, scratch]}`, on(read("/a", call.Shown)), both},
		{`{all_traits: [shown, scratch]}`, on(read("/a", call.Shown)), neither},
		{`{all_traits: [shown, scratch]}`, on(read("/a", call.Scratch, call.Shown)), both},
		{`{finding: secret}`, found("jwt"), both},
		{`{finding: "secret:jwt"}`, found("github-token"), neither},
		{`{finding: "secret:jwt"}`, found("jwt", "github-token"), restricts},
		{`{media_type: "text/*"}`, handoff(call.Handoff{MediaTypes: []string{"Text/Plain; charset=utf-8"}}), both},
		{`{part_type: text}`, handoff(call.Handoff{PartTypes: []string{"text", "file"}}), restricts},
		{`{part_type: text}`, query(`{}`), neither},
		{`{override_layer: [agent, composite]}`, plain(func(in *policy.Input) { in.Overrides = map[string]call.Override{"a": {Layer: call.Agent}} }), both},
		{`{override_layer: agent}`, query(`{}`), neither},
	} {
		t.Run(c.match, func(t *testing.T) {
			for text, want := range map[string]bool{
				"rules: [{id: r, decision: deny, match: " + c.match + "}]":                      c.want == neither,
				"default: deny\nrules: [{id: r, decision: allow, match: " + c.match + "}]":      c.want == both,
				"default: deny\nrules: [{id: r, decision: allow, unless: " + c.match + "}]":     c.want == neither,
				"rules: [{id: r, decision: deny, unless: " + c.match + "}]":                     c.want == both,
				"rules: [{id: r, decision: deny}]\nexcept: [{rule: r, match: " + c.match + "}]": c.want == both,
			} {
				if got := userSet(t, "builtin: false\n"+text).Evaluate(c.in); got.Verdict.Runs() != want {
					t.Errorf("got %s under\n%s", got.Verdict, text)
				}
			}
		})
	}
}
