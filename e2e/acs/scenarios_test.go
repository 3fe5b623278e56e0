package acs_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const redactTokens = `
  - {id: tokens-out, decision: modify, redact: {pattern: 'ghp_\w+', with: "[REDACTED]"}}
  - {id: tokens-in, on: result, decision: modify, redact: {pattern: 'ghp_\w+', with: "[REDACTED]"}}`

// policyFor puts the words of a scenario into the policy language.
func policyFor(t *testing.T, words string) string {
	rules := allowAll + "rules:"
	policy, ok := map[string]string{
		"allow everything":    allowAll,
		"deny everything":     allowAll + "default: deny\n",
		"requires provenance": allowAll + "require_provenance: true\n",
		"allow email.send when the recipient has origin user_input": allowAll + `default: deny
rules: [{id: own-words, match: {tool: email.send}, when: 'origins.recipient.origin == "user_input"', decision: allow}]`,
		"replace a full customer export by the query in expect": rules + `
  - {id: narrow, when: 'args.query == "SELECT * FROM customers"', decision: modify, set: {query: "SELECT id, name FROM customers LIMIT 100"}}`,
		"deny send_email to addresses outside example.com": rules + `
  - {id: insiders, match: {tool: send_email}, when: '!args.to.endsWith("@example.com")', decision: deny}`,
		"deny shell commands that force-delete recursively from /, ./ or ..": rules + `
  - {id: no-sweeping, match: {capability: filesystem.delete, trait: recursive}, decision: deny}`,
		"replace ghp_ tokens by [REDACTED]": rules + redactTokens,
		"deny recursive force-deletes of /; allow egress only to docs.example.com; redact ghp_ tokens": rules + redactTokens + `
  - {id: root, match: {capability: filesystem.delete, path: /}, decision: deny}
  - {id: egress, match: {capability: network.egress}, unless: {host: docs.example.com}, decision: deny}`,
	}[words]
	if !ok {
		t.Fatalf("no policy for %q", words)
	}
	return policy
}

func scenarios(t *testing.T) (all []rawjson.Value) {
	for _, file := range must(os.ReadDir(testkit.Shared(t, "data/acs/scenarios"))) {
		if file.Name()[0] <= '9' {
			all = append(all, testkit.ReadShared(t, "data/acs/scenarios/"+file.Name()))
		}
	}
	if len(all) < 32 {
		t.Fatalf("only %d scenarios", len(all))
	}
	return all
}

func TestScenarios(t *testing.T) {
	for _, scenario := range scenarios(t) {
		t.Run(scenario.Get("name").Text(), func(t *testing.T) {
			start(t, policyFor(t, scenario.Get("policy").Text())).play(scenario)
		})
	}
}

func (g *guardian) play(scenario rawjson.Value) {
	var sent [][]byte
	for step := range scenario.Get("steps").Elements() {
		body := []byte(step.Get("raw_body").Text())
		if earlier, ok := step.Get("resend_of_step").Int(); ok {
			body = sent[earlier]
		} else if len(body) == 0 {
			body = resign(step.Get("request"), step.Get("signing").Text()).Raw()
		}
		sent = append(sent, body)
		answer := g.post(body)
		if step.Get("signing").Is("valid") && !verifies(answer, step.Get("request", "params", "metadata", "session_id").Text()) {
			g.T.Errorf("step %d does not verify: %s", len(sent)-1, answer)
		}
		for name, want := range step.Get("expect").Members() {
			if !g.meets(answer, name.Text(), want) {
				g.T.Errorf("step %d: want %s %s, got %s", len(sent)-1, name, want, answer)
			}
		}
	}
}

// resign moves a request to the present.
func resign(request rawjson.Value, how string) rawjson.Value {
	edits := []rawjson.Edit{rawjson.Remove(request.Get("params", "signature"))}
	if stamp := request.Get("params", "timestamp"); stamp.Exists() {
		shift := must(time.Parse(time.RFC3339, stamp.Text())).Sub(time.Date(2026, 10, 13, 9, 15, 0, 0, time.UTC))
		shift += shift / 10 // a slow test must not drift back into the window
		edits = append(edits, rawjson.Replace(stamp, rawjson.AppendQuote(nil, time.Now().Add(shift).Format(time.RFC3339))))
	}
	request = must(request.Edited(edits...))
	withCommand := func(request rawjson.Value, command string) rawjson.Value {
		return must(request.Edited(rawjson.Replace(request.At("/params/payload/arguments/command/value"), []byte(command))))
	}
	switch how {
	case "none":
		return request
	case "wrong_secret":
		return sign(request, bytes.Repeat([]byte("x"), 32), "k1")
	case "unknown_key_id":
		return sign(request, secret(), "k9")
	case "altered_after_signing":
		return withCommand(sign(withCommand(request, `"ls"`), secret(), "k1"), `"rm"`)
	}
	return sign(request, secret(), "k1")
}

func (g *guardian) meets(answer rawjson.Value, name string, want rawjson.Value) bool {
	body := bodyOf(answer)
	switch name {
	case "decision", "data", "payload", "modifications":
		return holds(body.Get(name), want)
	case "server_hello":
		return holds(body, want)
	case "id":
		return holds(answer.Get(name), want)
	case "error":
		return holds(body.Get("code"), want)
	case "error_one_of":
		return includes(want, body.Get("code"))
	case "chain_hash":
		return body.Get(name).Exists() == want.IsTrue()
	case "signed":
		return body.Get("signature").Exists() == want.IsTrue()
	case "methods_evaluated_include", "reason_codes_include":
		return holds(body.Get(strings.TrimSuffix(name, "_include")), want)
	case "result_must_not_contain":
		return body.Get("modifications", "redactions").Len() == 1 && !strings.Contains(body.String(), want.Text())
	case "audit_mentions":
		return strings.Contains(g.Must("ledger", "export"), want.Text())
	}
	return strings.HasPrefix(name, "reference_")
}

func includes(array, want rawjson.Value) bool {
	return slices.ContainsFunc(slices.Collect(array.Elements()), func(got rawjson.Value) bool { return holds(got, want) })
}

// holds reports whether got has all that want has.
func holds(got, want rawjson.Value) bool {
	ok := got.Kind() == want.Kind() && (want.Kind() >= rawjson.Array || bytes.Equal(got.AppendCanonical(nil), want.AppendCanonical(nil)))
	for name, member := range want.Members() {
		ok = ok && holds(got.Get(name.Text()), member)
	}
	for element := range want.Elements() {
		ok = ok && includes(got, element)
	}
	return ok
}
