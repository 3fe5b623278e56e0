package proxy_test

import (
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/testkit"
)

func TestAmbiguousRequestsNeverReachTheServer(t *testing.T) {
	const head = `{"jsonrpc":"2.0","id":1,"method":"tools/call",`
	each(t, current, func(t *testing.T, r *rig) {
		c := r.start().Ready()
		for _, bad := range []struct{ line, id, says string }{
			{`not json`, "null", "invalid JSON"},
			{head + `"params":{"name":"get_item"`, "1", "invalid JSON"},
			{callLine("1", "get_item", "{}") + callLine("2", "get_item", "{}"), "1", "more text"},
			{"[" + callLine("1", "get_item", "{}") + "]", "null", "batches"},
			{`"text"`, "null", "needs a method"},
			{head + `"params":{"name":"get_item","name":"append_line"}}`, "1", "duplicate"},
			{callLine("1", "get_item", `{"a":{"k":1,"\u006b":2}}`), "1", "duplicate"},
			{head + `"params":{"name":"get_item","Name":"append_line"}}`, "1", `"Name"`},
			{head + `"params":{"name":"get_item","argument\u017f":{}}}`, "1", `"arguments"`},
			{`{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call"}`, "1", `"Method"`},
			{`{"jsonrpc":"2.0","id":1,"method":"Tools/Call","params":{"name":"get_item"}}`, "1", "could be read as"},
			{`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"get_item"}}`, "null", "needs an id"},
			{callLine("null", "get_item", "{}"), "null", "string or a number"},
			{callLine("1", "get_item", `"{}"`), "1", "must be an object"},
			{head + `"params":["get_item"]}`, "1", "needs a name"},
			{callLine("1", "get_item", `{"a":`+strings.Repeat("[", 300)+strings.Repeat("]", 300)+"}"), "1", "256 levels"},
		} {
			c.Send(bad.line)
			stopped(t, c.Answer(bad.id), bad.says)
		}
		ran(t, c.Call("get_item", "{}"))
		r.wantCalls(1)
	})
}

func TestLineBreaksBetweenTokensCannotSplitAMessage(t *testing.T) {
	each(t, []pairing{stdio, {"http", "stdio"}}, func(t *testing.T, r *rig) {
		lineBreak := map[string]string{"stdio": "\r", "http": "\r\n"}[r.pairing.client]
		c := r.start().Ready()
		c.Send(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":` + lineBreak + callLine("2", "append_line", "{}") + lineBreak + "}}")
		ran(t, c.Answer("1"))
		r.wantCalls(0)
	})
}

func TestAnIDInFlightCannotBeUsedAgain(t *testing.T) {
	each(t, current, func(t *testing.T, r *rig) {
		release := make(chan struct{})
		r.server.On("get_item", func(q *testkit.MCPRequest) { <-release; q.Text("first") })
		c := r.start().Ready()
		c.Send(callLine("1", "get_item", "{}"))
		testkit.Eventually(t, "the call", func() bool { return r.server.Calls() == 1 })
		c.Send(callLine("1", "append_line", "{}"))
		stopped(t, c.Answer("1"), "still in flight")
		c.Send(callLine(`"1"`, "append_line", "{}"))
		ran(t, c.Answer(`"1"`))
		close(release)
		equal(t, testkit.ResultText(c.Answer("1")), "first")
		r.wantCalls(2)
	})
}

func TestAmbiguousAnswersNeverReachTheClient(t *testing.T) {
	each(t, all, func(t *testing.T, r *rig) {
		r.server.On("get_item", func(q *testkit.MCPRequest) {
			q.Answer(strings.ReplaceAll(q.Arguments().Get("reply").Text(), "ID", q.Message.Get("id").String()))
		})
		c := r.start().Ready()
		for reply, says := range map[string]string{
			`{"jsonrpc":"2.0","id":ID,"result":{"content":[],"content":[1]}}`:  "duplicate",
			`{"jsonrpc":"2.0","id":ID,"result":{},"Result":{"content":[]}}`:    `"Result"`,
			`{"jsonrpc":"2.0","id":ID,"result":{},"error":{"code":1}}`:         "either a result or an error",
			`[{"jsonrpc":"2.0","id":ID,"result":{}}]`:                          "batches",
			`{"jsonrpc":"2.0","id":ID,"result":{"content":[{"text":"cut sh`:    "invalid JSON",
			`{"jsonrpc":"2.0","result":{"content":[{"text":"before its id was`: "invalid JSON",
		} {
			response := stopped(t, c.Call("get_item", `{"reply":`+testkit.Quote(reply)+"}"), says)
			equal(t, response.Get("error", "code").String(), "-31002")
		}
		ran(t, c.Call("append_line", "{}"))
	})
}

func TestUnsolicitedAndRepeatedResponsesAreDropped(t *testing.T) {
	each(t, all, func(t *testing.T, r *rig) {
		r.server.On("get_item", func(q *testkit.MCPRequest) {
			q.Send(`{"jsonrpc":"2.0","id":99,"result":{"content":[]}}`)
			if r.pairing.server == "stdio" {
				q.Send("Listening on stdio")
			}
			q.Text("first")
			q.Text("second")
		})
		c := r.start().Ready()
		equal(t, testkit.ResultText(c.Call("get_item", "{}")), "first")
		c.Send(`{"jsonrpc":"2.0","id":98,"result":{}}`)
		ran(t, c.Request("ping", "{}"))
		equal(t, len(c.Unread())+len(r.server.Received("")), 0)
	})
}

func TestWhateverComesBackIsJudged(t *testing.T) {
	r := newRig(t, stdio, getTool)
	r.server.On("get_item", func(q *testkit.MCPRequest) {
		q.Send(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"` + secret + `"}}`)
		q.Send(`{"jsonrpc":"2.0","id":1,"method":"sampling/createMessage","params":{"messages":[{"content":{"text":"` + secret + `"}}]}}`)
		q.Result(`{"content":[{"type":"text","text":"{\"key\":\"` + secret + `\"}"}],"structuredContent":{"key":"` + secret + `"}}`)
	})
	r.server.On("append_line", func(q *testkit.MCPRequest) { q.Error(-32000, "bad token "+secret) })
	r.server.On("resources/read", func(q *testkit.MCPRequest) { q.Result(`{"contents":[{"uri":"note://1","text":"` + secret + `"}]}`) })
	r.server.On("prompts/get", func(q *testkit.MCPRequest) { q.Result(`{"messages":[{"content":{"text":"` + secret + `"}}]}`) })
	r.server.On("resources/list", func(q *testkit.MCPRequest) {
		q.Result(`{"resources":[{"name":"` + secret + `"}],"nextCursor":"` + secret + `"}`)
	})
	c := r.start().Ready()
	masked(t, c.Call("get_item", "{}").String())
	masked(t, c.Next("notifications/message").String())
	masked(t, c.Next("sampling/createMessage").String())
	failure := c.Call("append_line", "{}")
	masked(t, failure.String())
	equal(t, failure.Get("error", "data", call.StampKey, "_tags", "signal_type").Text(), "error")
	masked(t, unstamped(t, c.Request("resources/read", `{"uri":"note://1"}`)))
	masked(t, unstamped(t, c.Request("prompts/get", `{"name":"summary"}`)))
	list := c.Request("resources/list", "{}").Get("result")
	masked(t, list.Get("resources").String())
	equal(t, list.Get("nextCursor").Text(), secret)

	denial := stopped(t, c.Request("resources/read", `{"uri":"file://`+r.Home+`/.ssh/id_rsa"}`), "builtin.credential-read")
	equal(t, denial.Get("error", "code").String(), "-31001")
	equal(t, len(r.server.Received("resources/read")), 1)
	r.wantOutcomes(c, "allow ok", "allow error", "allow ok", "allow ok", "deny")
	if strings.Contains(r.Must("ledger", "export")+c.Stderr(), secret) {
		t.Error("the secret is in the ledger or on standard error")
	}
}

func TestARuleWithholdsAResult(t *testing.T) {
	r := newRig(t, stdio, getTool)
	r.Policy("version: 1\nrules:\n  - {id: no-secrets, on: result, match: {finding: secret}, decision: deny, reason: Keys stay inside.}\n")
	r.server.On("get_item", func(q *testkit.MCPRequest) { q.Text("the rest of it " + secret) })
	response := stopped(t, r.start().Ready().Call("get_item", "{}"), "no-secrets", "withheld")
	equal(t, strings.Contains(response.String(), "the rest of it"), false)
}

func TestResultsThatComeThroughTasks(t *testing.T) {
	const result = `{"content":[{"type":"text","text":"ACCT-12345678"}]}`
	// The rule names the tool, so it holds only if the task is tied to its call.
	const policy = "version: 1\nrules:\n  - {id: hide, on: result, match: {tool: get_item}, decision: modify, redact: {pattern: 'ACCT-\\d+', with: '[account]'}}\n"
	t.Run(legacy, func(t *testing.T) {
		each(t, current, func(t *testing.T, r *rig) {
			r.Policy(policy)
			r.server.On("get_item", func(q *testkit.MCPRequest) { q.Result(`{"task":{"taskId":"t1","status":"working"}}`) })
			r.server.On("tasks/result", func(q *testkit.MCPRequest) { q.Result(result) })
			c := r.start().Ready()
			equal(t, c.Request("tools/call", `{"name":"get_item","task":{}}`).Get("result", "task", "taskId").Text(), "t1")
			for range 2 {
				equal(t, unstamped(t, c.Request("tasks/result", `{"taskId":"t1"}`)), strings.Replace(result, "ACCT-12345678", "[account]", 1))
			}
			r.wantOutcomes(c, "allow ok")
		})
	})
	t.Run(modern, func(t *testing.T) {
		each(t, current, func(t *testing.T, r *rig) {
			r.Policy(policy)
			state := `{"taskId":"t1","status":"completed","statusMessage":"` + secret + `","result":` + result + "}"
			r.server.On("get_item", func(q *testkit.MCPRequest) {
				q.Result(`{"resultType":"task","taskId":` + q.Arguments().Get("id").String() + `,"status":"working"}`)
			})
			r.server.On("tasks/get", func(q *testkit.MCPRequest) {
				q.Send(`{"jsonrpc":"2.0","method":"notifications/tasks","params":` + state + "}")
				q.Result(state)
			})
			c := r.start()
			c.Open(modern, "{}")
			ran(t, c.Call("get_item", `{"id":"t1"}`))
			ran(t, c.Call("get_item", `{"id":"never fetched"}`))
			answer := c.Request("tasks/get", `{"taskId":"t1"}`).Get("result")
			masked(t, answer.String())
			equal(t, testkit.ResultText(answer), "[account]")
			equal(t, stampOf(answer).Exists(), true)
			equal(t, testkit.ResultText(c.Next("notifications/tasks").Get("params")), "[account]")
			r.wantOutcomes(c, "allow ok", "allow unknown")
		})
	})
}
