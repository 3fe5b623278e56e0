package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const approver = `approvers: [{name: ana, key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}]` + "\n"

func TestEachActionIsJudgedAndAllowOnlyLiftsTheDefault(t *testing.T) {
	set := userSet(t, `
default: deny
rules:
  - {id: reads, match: {capability: filesystem.read}, decision: allow}
  - {id: web, match: {capability: network.egress, tool_kind: mcp}, decision: ask}
  - {id: trial, match: {capability: message.send}, decision: allow, mode: observe}
  - {id: quick, budget: {time: 1s}}`)
	expect(t, set, query(`{}`, read("/a")), "allow reads")
	expect(t, set, query(`{}`), "deny default")
	expect(t, set, query(`{}`, read("/a"), fetch("x.test")), "ask web")
	expect(t, set, query(`{}`, read("/a"), call.Action{Capability: call.MessageSend}), "deny default")
	expect(t, set, query(`{}`, read("/k", call.CredentialFile)), "deny builtin.credential-read")
	expect(t, set, query(`{}`, call.Action{Capability: call.ProcessExecute, Traits: []call.Trait{call.Publishes}}), "deny default builtin.publish")
	expect(t, set, with(query(`{}`, fetch("x.test")), func(in *policy.Input) { in.Call.Kind = call.Unknown }), "deny default web")
}

func TestAnExceptionLiftsOneRuleForItsActions(t *testing.T) {
	set := userSet(t, `
rules: [{id: audit, match: {path: /b}, decision: ask}]
except: [{rule: builtin.credential-read, match: {path: [/a, /b]}}]`)
	expect(t, set, query(`{}`, read("/a", call.CredentialFile)), "allow")
	expect(t, set, query(`{}`, read("/b", call.CredentialFile)), "ask audit")
	got := expect(t, set, query(`{}`, read("/a", call.CredentialFile), read("/c", call.CredentialFile)), "deny builtin.credential-read")
	if got.Rulings[0].Action.Resource != "/c" {
		t.Errorf("the ruling is about %+v", got.Rulings[0].Action)
	}
}

func TestRewrites(t *testing.T) {
	set := userSet(t, `
rules:
  - {id: small, when: has(args.limit) && args.limit > 100, decision: modify, set: {limit: 100, id: 9007199254740993}}
  - {id: same, when: has(args.same), decision: modify, set: {limit: 100}}
  - {id: tiny, when: has(args.tiny), decision: modify, set: {limit: 5}}
  - {id: trial, decision: modify, set: {limit: 1}, mode: observe}
  - {id: hold, when: has(args.hold), decision: ask}`)
	got := expect(t, set, query(`{"limit":500,"same":1,"hold":1}`), "ask hold same small")
	if o := got.Overrides; o["limit"].Value.String() != "100" || o["limit"].Layer != call.Deterministic || o["id"].Value.String() != "9007199254740993" {
		t.Errorf("edits must survive an ask: %v", o)
	}
	got = expect(t, set, query(`{"limit":500,"tiny":1}`), "deny small tiny")
	testkit.Contains(t, got.Rulings[0].Reason, "small", "tiny", `"limit"`)
	if got = expect(t, set, query(`{"limit":5}`), "allow"); got.Overrides != nil || got.Observed != call.Modify {
		t.Errorf("an observed rewrite was applied: %+v", got)
	}
}

func TestARedactionRewritesTheArgumentsThatHoldItsPattern(t *testing.T) {
	set := userSet(t, `rules: [{id: r, decision: modify, redact: {pattern: 'ACCT-\d+', with: "$1"}}]`)
	expect(t, set, query(`{"a":"none"}`), "allow")
	got := expect(t, set, query(`{"a":"none","b":{"c":[1.50,"x ACCT-1"]}}`), "modify r")
	if len(got.Overrides) != 1 || got.Overrides["b"].Value.String() != `{"c":[1.50,"x $1"]}` {
		t.Errorf("got %v", got.Overrides)
	}
	for _, stuck := range []string{`{"ACCT-1":1}`, `{"a":{"ACCT-1":1,"ACCT-2":2}}`, `["ACCT-1"]`} {
		expect(t, set, query(stuck), "deny r")
	}
}

func TestAFailingConditionNeverHelpsACall(t *testing.T) {
	for rule, want := range map[string]string{
		"decision: deny": "deny r", "decision: ask": "ask r", "decision: modify, set: {a: 1}": "deny r",
		"decision: delegate, question: q": "deny r",
	} {
		set := userSet(t, "model: {url: 'http://127.0.0.1/v1', name: m}\nrules: [{id: r, when: args.limit > 100, "+rule+"}]")
		got := expect(t, set, query(`{}`), want)
		testkit.Contains(t, got.Rulings[0].Reason+got.Rulings[0].Advice, "rule r", "no such key: limit", "has(")
		expect(t, set, query(`{"limit":"500"}`), want)
	}
	expect(t, userSet(t, "default: deny\nrules: [{id: r, when: args.a, decision: allow}]"), query(`{"a":1}`), "deny default")
	got := expect(t, userSet(t, "rules: [{id: r, when: 'args[args.a] || timestamp(args.a) > timestamp(0)', decision: deny}]"), query(`{"a":"hunter2"}`), "deny r")
	if strings.Contains(got.Rulings[0].Reason, "hunter2") {
		t.Errorf("the reason quotes an argument: %s", got.Rulings[0].Reason)
	}
	long := `{"a":[` + strings.Repeat("1,", 400) + `1]}`
	got = expect(t, userSet(t, "rules: [{id: r, when: 'args.a.all(x, args.a.all(y, args.a.all(z, x == y)))', decision: ask}]"), query(long), "ask r")
	testkit.Contains(t, got.Rulings[0].Reason, "too many steps")
}

func TestWhatConditionsSee(t *testing.T) {
	in := query(`{"id":9007199254740993,"spelled":9.007199254740993e15,"max":18446744073709551615,"huge":1e999,"rate":0.5,
		"rows":[{"to":"A@x.test"}],"none":null}`, fetch("x.test"))
	in.Call.Origins = map[string]call.Origin{"id": {Origin: "user_input", Trusted: true}}
	in.Overrides = map[string]call.Override{"id": {Layer: call.Agent}}
	in.Session.Injected = func() bool { return true }
	for _, source := range []string{
		"args.id == 9007199254740993 && args.id != 9007199254740992 && args.id > 9007199254740992",
		"args.spelled == 9007199254740993 && args.spelled != 9007199254740992",
		"args.max == 18446744073709551615u && args.max != 18446744073709551614u && args.max > 1 && args.huge > 1",
		"args.rate < 1 && args.none == null && !has(args.other) && size(args) == 7",
		"args.rows.exists(r, r.to.lowerAscii().endsWith('@x.test')) && args.rows == [{'to': 'A@x.test'}]",
		"call.tool == 'query' && call.tool_kind == 'mcp' && 'ops' in call.groups && call.override_layers.id == 'agent'",
		"action.host == 'x.test' && action.path == '' && size(action.traits) == 0 && session.injected",
		"origins.id.trusted && origins['id'].origin == 'user_input' && !has(origins.rate)",
	} {
		condition, err := policy.CompileCondition(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		if holds, err := condition.Holds(in); !holds {
			t.Errorf("%s does not hold: %v", source, err)
		}
	}
}

func TestLayersAreJudgedAlone(t *testing.T) {
	set := setOf(t,
		layerOf(t, call.Organisation, "builtin: true\nrules: [{id: org, match: {host: a.test}, decision: ask}]"),
		layerOf(t, call.User, "builtin: false\nmode: observe\nrules: [{id: mine, match: {host: a.test}, decision: deny}]\nexcept: [{rule: builtin.credential-read}]"),
		layerOf(t, call.Project, "rules: [{id: ours, match: {host: b.test}, decision: deny}]"))
	if got := expect(t, set, query(`{}`, fetch("a.test")), "ask org"); got.Observed != call.Deny || got.Rulings[0].Authority != call.Organisation {
		t.Errorf("got %+v", got)
	}
	expect(t, set, query(`{}`, fetch("b.test")), "deny ours")
	pause := func(in *policy.Input) { in.Paused = true }
	expect(t, set, with(query(`{}`, fetch("b.test")), pause), "allow")
	expect(t, set, with(query(`{}`, read("/k", call.CredentialFile)), pause), "deny builtin.credential-read")
}

func TestProductionHoldsCallsThatChangeState(t *testing.T) {
	set := userSet(t, "profile: adversarial\n"+approver)
	expect(t, set, query(`{}`, read("/a")), "allow")
	got := expect(t, set, query(`{}`, call.Action{Capability: call.ResourceWrite}), "ask "+call.ProductionRule)
	if !set.Production() || !slices.Equal(got.Rulings[0].Approvers, []string{"ana"}) {
		t.Errorf("got %+v", got.Rulings)
	}
}

func TestResultAndDescriptorRules(t *testing.T) {
	set := userSet(t, `
default: deny
rules:
  - {id: accounts, on: result, decision: modify, redact: {pattern: 'ACCT-\d{8}', with: "[account]"}}
  - {id: shaky, on: result, match: {qualifier: low, tags: {uncertainty: high}}, decision: deny}
  - {id: drafts, on: result, when: "result.text.contains('DRAFT') && result.status == 'ok'", decision: ask}
  - {id: no-admin, on: descriptor, match: {tool: "admin_*"}, decision: deny}
except: [{rule: builtin.mask-secrets, match: {path: /fixtures/**}}]`)
	result := func(content string, actions ...call.Action) *policy.Input {
		return with(query(`{}`, actions...), func(in *policy.Input) {
			in.Stage, in.Result = policy.OnResult, &policy.ResultFacts{Content: rawjson.MustParse(content), Status: call.Succeeded}
		})
	}
	expect(t, set, result(`{"text":"nothing"}`), "allow")
	expect(t, set, result(`[{"text":"a DRAFT"}]`), "ask drafts")
	if got := expect(t, set, result(`{"text":"\u0041CCT-12345678"}`, read("/a"), read("/b")), "modify accounts"); len(got.Redactions) != 1 {
		t.Errorf("got %v", got.Redactions)
	}
	expect(t, set, with(result(`1`), func(in *policy.Input) {
		in.Result.Qualifier, in.Result.Tags = "low", map[string]string{"uncertainty": "high"}
	}), "deny shaky")

	secret := func(in *policy.Input) { in.Findings = []call.Finding{{Kind: call.Secret}} }
	cat, fixture := call.Action{Capability: call.ProcessExecute, Program: "cat"}, read("/fixtures/key")
	fixture.Program = "cat"
	expect(t, set, with(result(`1`, cat, fixture), secret), "allow")
	other := call.Action{Capability: call.ProcessExecute, Program: "python"}
	if !expect(t, set, with(result(`1`, cat, fixture, other), secret), "modify builtin.mask-secrets").MaskSecrets {
		t.Error("another program's output is not masked")
	}

	descriptor := func(in *policy.Input) { in.Stage = policy.OnDescriptor }
	expect(t, set, with(query(`{}`), descriptor), "allow")
	expect(t, set, with(query(`{}`), func(in *policy.Input) { descriptor(in); in.Call.Tool = "admin_reset" }), "deny no-admin")
}

func TestBudgetsAndDelegations(t *testing.T) {
	set := userSet(t, `
model: {url: "http://127.0.0.1/v1", name: small}
rules:
  - {id: a, budget: {time: 30s, bytes: 1MiB}}
  - {id: b, match: {tool: query}, budget: {time: 2s}}
  - {id: c, decision: delegate, question: "Is it safe?", may_set: body}
  - {id: d, match: {host: a.test}, decision: deny}`)
	got := expect(t, set, query(`{}`, read("/a"), read("/b")), "allow")
	if got.Budget != (call.Budget{Milliseconds: 2000, Bytes: 1 << 20}) || len(got.Delegations) != 1 || got.Delegations[0].Model.Name != "small" {
		t.Errorf("got %+v", got)
	}
	if got := expect(t, set, query(`{}`, fetch("a.test")), "deny d"); got.Delegations != nil {
		t.Error("the model is asked after a denial")
	}
}

func TestTheOrganisationsSettingsWin(t *testing.T) {
	user := layerOf(t, call.User, `
ledger: {keep: 1h}
keys: [{name: mine, file: ~/key.pem}]
stamps: [{server: warehouse, qualifier: high, scope: all}, {tool: "qu*", scope: sales}, {tool: other, scope: none}]`)
	alone := setOf(t, user)
	if v := alone.StampValues("warehouse", "query"); v["qualifier"] != "high" || v["scope"] != "sales" || alone.Keys()[0].File != "/home/dev/key.pem" {
		t.Errorf("got %v and %v", v, alone.Keys())
	}
	managed := setOf(t, user, layerOf(t, call.Organisation, "profile: production\nrequire_provenance: true\nledger: {keep: 90d}\n"+approver))
	if managed.Retention() != 90*24*time.Hour || managed.Keys() != nil || managed.StampValues("warehouse", "query") != nil || !managed.RequireProvenance() {
		t.Errorf("the user's settings count: %v %v", managed.Retention(), managed.Keys())
	}
}

func TestReplayNamesOnlyRulesThatReadAGap(t *testing.T) {
	set := userSet(t, `
rules:
  - {id: on-limit, when: args.limit > 1, decision: ask}
  - {id: on-token, when: args.token == 'x', decision: deny}
  - {id: on-url, match: {resource: "*key=live*"}, decision: deny}
  - {id: elsewhere, match: {tool: other, resource: "*"}, decision: deny}`)
	gaps := policy.Gaps{Masked: func(text string) bool { return strings.Contains(text, "masked") }}
	if _, doubtful := set.Replay(query(`{"limit":5,"token":"masked"}`, fetch("masked.test")), gaps); !slices.Equal(doubtful, []string{"on-token", "on-url"}) {
		t.Errorf("got %v", doubtful)
	}
	gaps.Arguments = true
	if _, doubtful := set.Replay(query(`{}`), gaps); !slices.Equal(doubtful, []string{"on-limit", "on-token"}) {
		t.Errorf("got %v", doubtful)
	}
}
