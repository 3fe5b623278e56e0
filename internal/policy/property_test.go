package policy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) match() string {
	return "{" + pick(d, "tool_kind: mcp", "tool_kind: shell", "tool: 'qu*'", "server: [shop, warehouse]", "caller: maria") + ", " +
		pick(d, "capability: filesystem.read", "path: '~/a/**'", "path: [/b, '*.pem']", "path: 'c/*'", "host: '*.x.test'", "trait: shown", "group: ops") + "}"
}

func (d dice) rules(rewrite bool) (rules []string) {
	effects := []string{"allow", "allow", "ask", "deny", "ask, budget: {time: 1s}", "deny, mode: observe"}
	if rewrite {
		effects = append(effects, "modify, set: {a: 1}", "modify, set: {a: 2, b: 1}", "modify, set: {b: 1}")
	}
	for i := range 1 + d.IntN(7) {
		rules = append(rules, fmt.Sprintf("{id: r%d, match: %s, %sdecision: %s}",
			i, d.match(), pick(d, "", "", "", "unless: "+d.match()+", ", "when: args.n > 1, "), pick(d, effects...)))
	}
	return rules
}

func (d dice) settings() string {
	return "default: " + pick(d, "allow", "allow", "ask", "deny") + "\nmode: " + pick(d, "enforce", "enforce", "observe") + "\n"
}

func listed(rules []string) string { return "rules: [" + strings.Join(rules, ",\n") + "]\n" }

func (d dice) input() *policy.Input {
	in := query(pick(d, `{}`, `{"n":1}`, `{"n":2}`))
	in.Call.Kind = pick(d, call.MCP, call.Shell, call.Unknown)
	for range d.IntN(3) {
		in.Actions = append(in.Actions, pick(d, read("/home/dev/a/x"), read("/b", call.Shown), read("/home", call.Recursive),
			read("/home/dev/project/c/k.pem", call.CredentialFile), fetch("api.x.test"), fetch("y.test")))
	}
	return in
}

func describe(o policy.Outcome) string {
	text := fmt.Append(nil, o.Verdict, o.Observed, o.Budget, o.Overrides)
	for _, r := range o.Rulings {
		text = fmt.Appendln(text, r.Rule, r.Verdict, r.Observed, r.Reason, r.Action)
	}
	return string(text)
}

func TestTheOrderOfRulesDoesNotMatter(t *testing.T) {
	d, base := dice{rand.New(rand.NewPCG(1, 1))}, setOf(t)
	for range 300 {
		settings, rules := d.settings(), d.rules(true)
		written := base.With(layerOf(t, call.User, settings+listed(rules)))
		d.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		shuffled := base.With(layerOf(t, call.User, settings+listed(rules)))
		for range 20 {
			if in := d.input(); describe(written.Evaluate(in)) != describe(shuffled.Evaluate(in)) {
				t.Fatalf("%s%s\n%s\nbut shuffled\n%s", settings, listed(rules), describe(written.Evaluate(in)), describe(shuffled.Evaluate(in)))
			}
		}
	}
}

func TestALowerLayerNeverLoosens(t *testing.T) {
	d, base := dice{rand.New(rand.NewPCG(2, 2))}, setOf(t).With(layerOf(t, call.User, "builtin: false"))
	for range 300 {
		floor := base.With(layerOf(t, call.Organisation, "builtin: true\n"+d.settings()+listed(d.rules(true))))
		user := floor.With(layerOf(t, call.User, d.settings()+listed(d.rules(true))+"except: [{rule: r0}, {rule: default}, {rule: builtin.credential-read}]"))
		project := user.With(layerOf(t, call.Project, d.settings()+listed(d.rules(false))))
		for range 20 {
			in := d.input()
			verdicts := []call.Verdict{floor.Evaluate(in).Verdict}
			in.Paused = d.IntN(4) == 0
			verdicts = append(verdicts, user.Evaluate(in).Verdict, project.Evaluate(in).Verdict)
			if !slices.IsSortedFunc(verdicts, func(a, b call.Verdict) int { return slices.Index(call.Verdicts, a) - slices.Index(call.Verdicts, b) }) {
				t.Fatalf("organisation, then user, then project gave %v", verdicts)
			}
		}
	}
}

// An `unless` is not indexed, and in an allow rule it is matched as a restriction's `match` is.
func TestTheIndexMissesNoRule(t *testing.T) {
	d, base := dice{rand.New(rand.NewPCG(3, 3))}, setOf(t)
	for range 300 {
		match := "[" + d.match() + "," + d.match() + "]"
		indexed := base.With(layerOf(t, call.User, "rules: [{id: r, decision: deny, match: "+match+"}]"))
		scanned := base.With(layerOf(t, call.User, "default: deny\nrules: [{id: r, decision: allow, unless: "+match+"}]"))
		for range 20 {
			if in := d.input(); indexed.Evaluate(in).Verdict != scanned.Evaluate(in).Verdict {
				t.Fatalf("%s on %+v", match, in.Actions)
			}
		}
	}
}
