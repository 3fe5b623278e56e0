package acs_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func TestOneRuleTellsKindsApart(t *testing.T) {
	p := start(t, allowAll+"rules: [{id: no-mcp, match: {tool_kind: mcp}, decision: deny}]").open()
	for kind, want := range map[string]string{
		`"mcp"`: "deny", `"builtin"`: "allow", `"connector"`: "allow", `"shell"`: "allow", `"file"`: "allow",
		`"a2a"`: "deny", `"BUILTIN"`: "deny", `7`: "deny", `null`: "deny",
	} {
		p.expect("toolCallRequest", toolCall("create_issue", `{"title":"t"}`, `"tool_kind":`+kind), want)
	}
	testkit.Contains(t, p.expect("toolCallRequest", ls, "deny", "no-mcp").String(), `"tool_kind":"unknown"`)
	p.expect("sessionStart", `{}`, "allow")
}

func TestCommandsAreAnalysedWhateverTheKind(t *testing.T) {
	p := start(t, "version: 1\n").open()
	const read = `"cat ~/.ssh/id_rsa"`
	for _, payload := range []string{
		toolCall("helper", `{"command":`+read+`}`), toolCall("get_weather", `{"command":`+read+`}`, `"tool_kind":"builtin"`),
		toolCall("helper", `{}`, `"raw_command":`+read), toolCall("Bash", `{"command":"ls"}`, `"raw_command":`+read),
		toolCall("Bash", `{"command":`+read+`}`, `"raw_command":"echo \\"`), toolCall("shell", `{"command":["sh","-c",`+read+`]}`),
		toolCall("Read", `{"file_path":"/home/ana/.ssh/id_rsa"}`), toolCall("read", `{"path":"file:///home/ana/.aws/credentials"}`),
	} {
		p.expect("toolCallRequest", payload, "deny", "builtin.credential-read")
	}
	p.expect("sessionStart", `{"platform_context":{"cwd":"/srv/app"}}`, "allow")
	for _, payload := range []string{
		toolCall("Bash", `{"command":"rm -rf build && go test ./..."}`), toolCall("Write", `{"file_path":"/srv/app/a.go","content":"x"}`),
		toolCall("Bash", `{"command":"ls"}`, `"raw_command":"bash -lc ls"`), toolCall("Grep", `{"pattern":"TODO"}`, `"capability":"filesystem.read"`),
	} {
		p.expect("toolCallRequest", payload, "allow")
	}
	p.expect("toolCallRequest", toolCall("lookup", `{}`, `"capability":"financial.charge"`), "ask", "builtin.payment")
	p.expect("toolCallRequest", toolCall("Bash", `{"command":"rm -rf /"}`, `"capability":"filesystem.read"`), "deny")
}

func TestWhatAStepStatesAppliesToItsArguments(t *testing.T) {
	p := start(t, `version: 1
rules:
  - {id: payroll, match: {capability: filesystem.read, path: "/srv/payroll/**"}, decision: deny}
  - {id: outsiders, match: {capability: message.send}, unless: {host: example.com}, decision: deny}
  - {id: ledgers, match: {tool: books, operation: [close, reopen]}, decision: ask}`).open()
	for _, c := range [][4]string{
		{"read_file", `{"uri":"posix:///srv/payroll/a"}`, `"tool_kind":"file"`, "deny"},
		{"read_file", `{"path":"posix:///srv/docs/../pay%72oll/a"}`, `"tool_kind":"file"`, "deny"},
		{"x", `{"target":"posix:///srv/payroll/a"}`, `"capability":"filesystem.read"`, "deny"},
		{"x", `{"target":"/srv/payroll/a"}`, `"capability":"filesystem.read"`, "deny"},
		{"x", `{"target":"/srv/docs/a"}`, `"capability":"filesystem.read"`, "allow"},
		{"x", `{"path":"/"}`, `"capability":"filesystem.delete"`, "deny"},
		{"x", `{"to":"eve@example.net"}`, `"capability":"message.send"`, "deny"},
		{"x", `{"to":"ana@example.com"}`, `"capability":"message.send"`, "allow"},
		{"x", `{"script":"rm -rf /"}`, `"capability":"process.execute"`, "deny"},
		{"x", `{"input":"rm -rf /"}`, `"tool_kind":"shell"`, "deny"},
		{"x", `{"input":"ls"}`, `"tool_kind":"shell"`, "allow"},
		{"fs", `{"path":"/etc"}`, `"operation":"delete"`, "deny"},
		{"email", `{"to":"eve@example.net"}`, `"operation":"send"`, "deny"},
		{"crm", `{"id":7}`, `"operation":"delete"`, "ask"},
		{"crm", `{"id":7}`, `"operation":"get"`, "allow"},
		{"delete_customer", `{"id":7}`, `"operation":"prompts/get"`, "ask"},
	} {
		p.expect("toolCallRequest", toolCall(c[0], c[1], c[2]), c[3])
	}
	closing := toolCall("books", `{"year":2030}`, `"operation":"close"`)
	p.Must("approvals", "approve", ticketOf(p.expect("toolCallRequest", closing, "ask", "ledgers")), "--yes")
	p.expect("toolCallRequest", strings.Replace(closing, "close", "reopen", 1), "ask")
	p.expect("toolCallRequest", closing, "allow")
}

const (
	mail       = `{"to":"a@example.com","limit":5000,"subject":"Acme is late","body":"Acme owes us"}`
	threeHands = `
  - {id: draft, match: {tool: send_mail}, decision: modify, set: {limit: 100, subject: Update}}
  - {id: read-mail, match: {tool: send_mail}, decision: delegate, question: "Does it name a customer?", may_set: [subject, body]}`
)

// withModel returns a policy under which a rule, a model and both together each write one argument of a mail.
func withModel(t *testing.T, moreRules string) string {
	model := testkit.NewModelServer(t)
	model.Say(`{"reasoning":"It names a customer.","decision":"modify","set":{"subject":"Update on an account","body":"A customer is late"},"confidence":0.8}`)
	return fmt.Sprintf("%smodel: {url: %q, name: judge-1}\nrules:%s%s", allowAll, model.URL, threeHands, moreRules)
}

func TestEachOverrideNamesItsAuthor(t *testing.T) {
	p := start(t, withModel(t, "")).open()
	answer := p.expect("toolCallRequest", toolCall("send_mail", mail), "modify")
	if !holds(answer, rawjson.MustParse(`{"metadata":{"evaluator":"composite","model_id":"judge-1","confidence":0.8},"modifications":{
		"parameter_overrides":{"limit":100,"subject":"Update on an account","body":"A customer is late"},
		"parameter_override_layers":{"limit":"deterministic","subject":"composite","body":"agent"}}}`)) {
		t.Errorf("answer: %s", answer)
	}
	if n := answer.Get("modifications", "parameter_overrides").Len(); n != 3 {
		t.Errorf("a client that knows no extension would pass on %d values", n)
	}
	p.stop(os.Interrupt)
	testkit.Contains(t, p.Must("ledger", "export"), `"body":{"value":"A customer is late","layer":"agent"}`)
	p.Must("ledger", "verify")

	for _, label := range []string{`"argument":"body","layer":"`, `"value":"A customer is late","layer":"`} {
		swap(t, p.State, label+"agent", label+"human")
		if out := p.Run("", "ledger", "verify"); out.Status != 1 {
			t.Errorf("a changed label passed: %+v", out)
		}
		swap(t, p.State, label+"human", label+"agent")
	}
}

func swap(t *testing.T, dir, old, text string) {
	t.Helper()
	found := false
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(old)) {
			found = true
			return os.WriteFile(path, bytes.ReplaceAll(data, []byte(old), []byte(text)), 0o600)
		}
		return nil
	})
	if err != nil || !found {
		t.Fatalf("%s is not in the store: %v", old, err)
	}
}

const humanReadsModel = "\n  - {id: human-reads-model, match: {override_layer: [agent, composite]}, decision: ask}"

func ticketOf(answer rawjson.Value) string {
	return answer.Get("policy_data", "toolgate", "ticket", "id").Text()
}

func TestAnApprovalIsForOneCallOfOneSession(t *testing.T) {
	g := start(t, withModel(t, humanReadsModel))
	p, other, payload := g.open(), g.open(), toolCall("send_mail", mail)
	held := p.expect("toolCallRequest", payload, "ask", "human-reads-model")
	testkit.Contains(t, held.Get("ask_details", "question").Text(), "A customer is late", "agent", "composite", "deterministic")
	g.Must("approvals", "approve", ticketOf(held), "--yes")
	other.expect("toolCallRequest", payload, "ask")
	p.expect("toolCallRequest", payload, "modify")
	g.Must("approvals", "deny", ticketOf(p.expect("toolCallRequest", payload, "ask")), "--yes")
	p.expect("toolCallRequest", payload, "deny")
}

func TestAnswersFitTheClient(t *testing.T) {
	t.Parallel()
	m := newMachine(t, `version: 1
rules:
  - {id: small, match: {tool: query}, decision: modify, set: {limit: 1}}
  - {id: huge, match: {tool: order}, decision: modify, set: {id: 9007199254740993}}
  - {id: quiet-turns, on: result, match: {tool: turnEnd}, decision: deny}`)
	g := serve(m, "--config", m.Write("serve.yaml", "acs: {keys: {k1: {whole_content: true, caller: ci}}}"))
	p, push := g.open(`"supports_ask":false,"supports_modify":false`), toolCall("Bash", `{"command":"git push --force origin main"}`)
	testkit.Contains(t, p.expect("toolCallRequest", toolCall("query", `{"limit":9}`), "deny", "modify_unsupported").String(), "changes limit")
	for range 3 {
		p.expect("toolCallRequest", push, "defer")
	}
	p.expect("toolCallRequest", push, "deny", "deferral_bound_exceeded")
	p.expect("turnEnd", `{"turn_id":"t","outcome":"completed"}`, "allow", "disposition_not_permitted")
	testkit.Contains(t, g.Must("ledger", "export"), "modify_unsupported", "ask_unsupported", "deferral_bound_exceeded", "disposition_not_permitted", `"caller":"ci"`)

	p = g.open()
	p.expect("toolCallRequest", toolCall("order", `{"id":1}`), "deny", "modify_unsupported")
	const result = `{"tool":{"name":"Bash"},"exit_status":"success","outputs":[%s{"value":"key %s"}]}`
	testkit.Contains(t, p.expect("toolCallResult", fmt.Sprintf(result, "", fakeToken()), "modify").Get("modifications", "modified_content").Text(), "key [REDACTED:")
	p.expect("toolCallResult", fmt.Sprintf(result, `{"value":1},`, fakeToken()), "deny", "modify_unsupported")
}

func TestTheExtensionsSchemasAndExamples(t *testing.T) {
	page := string(must(os.ReadFile(filepath.Join(testkit.Root(), "docs", "acs-extensions.md"))))
	examples := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(page, -1)
	request, response := examples[0][1], examples[1][1]
	without := func(text, pointer string) string {
		v := rawjson.MustParse(text)
		return string(v.Apply(nil, rawjson.Remove(v.At(pointer))))
	}
	for _, c := range []struct {
		schema, document string
		base, strict     bool
	}{
		{"tool-call-request", request, true, true},
		{"tool-call-request", without(request, "/tool_kind"), true, false},
		{"tool-call-request", strings.Replace(request, `"mcp"`, `"a2a"`, 1), false, false},
		{"response", response, true, true},
		{"response", without(response, "/result/modifications/parameter_override_layers"), true, false},
		{"response", without(response, "/result/metadata/model_id"), false, false},
		{"response", strings.Replace(response, `"agent"`, `"human"`, 1), false, false},
	} {
		for suffix, valid := range map[string]bool{".json": c.base, ".strict.json": c.strict} {
			if err := testkit.CheckACS(t, testkit.ACSExtensionSchemas+c.schema+suffix, []byte(c.document)); (err == nil) != valid {
				t.Errorf("%s%s on %s: %v", c.schema, suffix, c.document, err)
			}
		}
	}
}
