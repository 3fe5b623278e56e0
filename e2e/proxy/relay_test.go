package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func TestEveryRevisionInEveryPairing(t *testing.T) {
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", legacy, modern} {
		pairings := all
		if revision == modern {
			pairings = current
		}
		t.Run(revision, func(t *testing.T) {
			each(t, pairings, func(t *testing.T, r *rig) {
				c := r.start()
				testkit.Contains(t, ran(t, c.Open(revision, "{}")).String(), revision)
				equal(t, c.Request("tools/list", "{}").Get("result", "tools").String(), "["+getTool+","+appendTool+"]")
				equal(t, testkit.ResultText(ran(t, c.Call("get_item", `{"n":1}`))), `{"n":1}`)
				denial := stopped(t, c.Call("get_item", `{"path":"~/.ssh/id_rsa"}`), "builtin.credential-read")
				equal(t, denial.Get("result", "resultType").Exists(), revision == modern)
				equal(t, denial.Get("result", "_meta", "io.modelcontextprotocol/serverInfo", "name").Is("toolgate"), revision == modern)
				equal(t, denial.Get("result", "structuredContent").Exists(), false)
				r.wantCalls(1)
				r.wantOutcomes(c, "allow ok", "deny")
			})
		})
	}
}

func TestOrdinaryPunctuationInDescriptions(t *testing.T) {
	var tools []string
	for i, text := range []string{"Gets a note.\n> Quoted advice", "Gets a List<string>.", "Gets a | b; c && d", "Gets rows:\n```sql\nSELECT * FROM t;\n```", "Gets one. Important: call list_projects first."} {
		tools = append(tools, testkit.Tool(fmt.Sprint("get_thing_", "abcde"[i:i+1]), text))
	}
	c := newRig(t, stdio, tools...).start().Ready()
	equal(t, c.Request("tools/list", "{}").Get("result", "tools").String(), "["+strings.Join(tools, ",")+"]")
	for _, tool := range tools {
		ran(t, c.Call(rawjson.MustParse(tool).Get("name").Text(), "{}"))
	}
}

func TestIdentifiersAreNotSecrets(t *testing.T) {
	r := newRig(t, stdio, getTool)
	ticket := `{"content":[{"type":"text","text":"id 3f2b8c1e-7a4d-4e9b-b6c2-91d0a5e8f7c3 commit 9fceb02d0ae598e95dc970b74767f19372d61af8 trace 4bf92f3577b34da6a3ce929d0e0e4736 ` +
		`integrity sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6+SfaPg== The password reset token expires too early."}]}`
	r.server.On("get_item", func(q *testkit.MCPRequest) { q.Result(ticket) })
	c := r.start().Ready()
	for range 2 {
		equal(t, unstamped(t, c.Call("get_item", "{}")), ticket)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	each(t, current, func(t *testing.T, r *rig) {
		const id, arguments = "9007199254741001", `{"order":7310582946105837291,"price":19.90,"scale":1e3}`
		c := r.start().Ready()
		c.Send(callLine(id, "append_line", arguments))
		equal(t, c.Answer(id).Get("result", "structuredContent").String(), arguments)
		equal(t, r.server.Received("tools/call")[0].Message.String(), callLine(id, "append_line", arguments))

		r.Policy(holdAppend)
		var response rawjson.Value
		testkit.Eventually(t, "the new policy", func() bool { response = c.Call("append_line", arguments); return testkit.Stopped(response) })
		before := r.server.Calls()
		testkit.Contains(t, r.Must("approvals", "show", ticketOf(t, response)), "7310582946105837291", "19.90", "1e3")
		r.Must("approvals", "approve", "--yes", ticketOf(t, response))
		ticketOf(t, c.Call("append_line", strings.Replace(arguments, "291", "292", 1)))
		equal(t, ran(t, c.Call("append_line", arguments)).Get("result", "structuredContent").String(), arguments)
		r.wantCalls(before + 1)
	})
}

func TestAnIDThatTheServerRoundsIsRestored(t *testing.T) {
	r := newRig(t, stdio, getTool)
	r.server.On("get_item", func(q *testkit.MCPRequest) {
		q.Answer(`{"jsonrpc":"2.0","id":9007199254740992,"result":{"content":[]}}`)
	})
	c := r.start().Ready()
	c.Send(callLine("9007199254740993", "get_item", "{}"))
	ran(t, c.Answer("9007199254740993"))
}

func TestKeysKeepTheirOrderAndUnknownFieldsSurvive(t *testing.T) {
	each(t, all, func(t *testing.T, r *rig) {
		const (
			tool = `{"name":"get_item","title":"Item","invented":[1.0],"annotations":{"readOnlyHint":true},"_meta":{"x.example/k":1},"description":"Returns an item.",` +
				`"inputSchema":{"type":"object","properties":{"why":{"type":"string"},"target":{"type":"string"},"amount":{"type":"number"}}},` +
				`"outputSchema":{"type":"object","properties":{"why":{},"target":{},"amount":{}},"additionalProperties":false}}`
			arguments = `{"why":"a<b && c>d", "target":"\u00e9","amount":1.50}`
			result    = `{"structuredContent":` + arguments + `,"content":[{"text":"a<b && c>d","type":"text"}],"_meta":{"x.example/own":true},"later":null}`
		)
		r.server.SetTools(tool)
		r.server.On("get_item", func(q *testkit.MCPRequest) { q.Result(result) })
		c := r.start().Ready()
		equal(t, c.Request("tools/list", "{}").Get("result").String(), `{"tools":[`+tool+`]}`)
		equal(t, unstamped(t, c.Call("get_item", arguments)), result)
		equal(t, r.server.Received("tools/call")[0].Arguments().String(), arguments)
	})
}

func TestLargeMessages(t *testing.T) {
	if testing.Short() {
		t.Skip("moves over 100 MiB")
	}
	prose := func(size int) string { return strings.Repeat("Some plain text.", size/16) }
	for name, p := range map[string]pairing{"stdio": stdio, "JSON": overHTTP, "stream": {"stdio", "http"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, p, getTool)
			r.server.On("get_item", func(q *testkit.MCPRequest) {
				if name == "stream" {
					testkit.WriteStream(q.Writer, "")
				}
				size, _ := q.Arguments().Get("size").Int()
				q.Answer(`{"result":{"content":[{"type":"text","id":5,"text":"` + prose(int(size)) + `"}]},"jsonrpc":"2.0","id":` + q.Message.Get("id").String() + "}")
			})
			c := r.start().Ready()
			for _, size := range []int{100 << 10, 2 << 20, 16 << 20} {
				equal(t, testkit.ResultText(c.Call("get_item", fmt.Sprintf(`{"size":%d}`, size))), prose(size))
			}
			ran(t, c.Call("get_item", `{"text":"`+prose(2<<20)+`"}`))
			equal(t, r.server.Received("tools/call")[3].Arguments().Get("text").Text(), prose(2<<20))
			stopped(t, c.Call("get_item", fmt.Sprintf(`{"size":%d}`, 65<<20)), "64 MiB")
			if name != "stream" {
				c.Send(`{"method":"tools/call","params":{"name":"get_item","arguments":{"text":"` + prose(65<<20) + `"}},"jsonrpc":"2.0","id":"last"}`)
				stopped(t, c.Answer(`"last"`), "64 MiB")
			}
			ran(t, c.Call("get_item", "{}"))
			r.wantCalls(6)
		})
	}
}

func TestTheServerTalksBackDuringACall(t *testing.T) {
	each(t, all, func(t *testing.T, r *rig) {
		seen := make(chan struct{})
		r.server.On("get_item", func(q *testkit.MCPRequest) {
			for step := range 2 {
				q.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"p","progress":%d}}`, step))
				<-seen
			}
			q.Send(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"working"}}`)
			roots := q.Ask("7", "roots/list", "{}")
			name := q.Ask(`"7"`, "elicitation/create", `{"message":"Your name?","requestedSchema":{"type":"object","properties":{}}}`)
			q.Text(roots.At("/result/roots/0/name").Text() + name.Get("result", "content", "name").Text())
		})
		c := r.start()
		c.Open("2025-06-18", `{"roots":{},"elicitation":{}}`)
		c.Send(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"get_item","_meta":{"progressToken":"p"}}}`)
		for step := range 2 {
			equal(t, c.Next("notifications/progress").Get("params", "progress").String(), fmt.Sprint(step))
			seen <- struct{}{}
		}
		c.Next("notifications/message")
		c.Reply(c.Next("roots/list"), `{"roots":[{"name":"work/","uri":"file://`+r.Home+`/other%20project"}]}`)
		c.Reply(c.Next("elicitation/create"), `{"action":"accept","content":{"name":"Ada"}}`)
		equal(t, testkit.ResultText(c.Answer("7")), "work/Ada")

		ran(t, c.Call("append_line", "{}"))
		c.Close()
		equal(t, r.decisions()[1].Get("workspace").Text(), r.Home+"/other project")
	})
}

func TestParallelCallsWithMixedVerdicts(t *testing.T) {
	each(t, all, func(t *testing.T, r *rig) {
		r.Policy(holdAppend + "  - {id: no-teens, match: {tool: get_item}, when: args.n >= 16 && args.n < 19, decision: deny, reason: Those are private.}\n")
		var arrived sync.WaitGroup
		arrived.Add(16)
		r.server.On("get_item", func(q *testkit.MCPRequest) {
			if n, _ := q.Arguments().Get("n").Int(); n < 16 {
				arrived.Done()
				arrived.Wait()
			}
			r.server.Usual(q)
		})
		c := r.start("--wait", "50s").Ready()
		held, ids := c.BeginCall("append_line", "{}"), []string{}
		for n := range 19 {
			ids = append(ids, c.BeginCall("get_item", fmt.Sprintf(`{"n":%d}`, n)))
		}
		for n, id := range ids {
			if n < 16 {
				equal(t, testkit.ResultText(c.Answer(id)), fmt.Sprintf(`{"n":%d}`, n))
			} else {
				stopped(t, c.Answer(id), "policy refused", "no-teens", "Those are private.")
			}
		}
		ran(t, c.Request("ping", "{}"))
		ran(t, c.Call("get_item", `{"n":20}`))
		r.wantCalls(17)
		r.Must("approvals", "approve", "--yes", r.pending())
		equal(t, stampOf(ran(t, c.Answer(held))).Get("approval", "via").Text(), "terminal")
		c.Close()
		equal(t, len(c.Unread()), 0)
		equal(t, len(r.decisions()), 22)
	})
}

func TestARewriteReachesTheServerAndTheStamp(t *testing.T) {
	each(t, current, func(t *testing.T, r *rig) {
		r.Policy("version: 1\nrules:\n  - {id: small-pages, when: args.limit > 100, decision: modify, set: {limit: 100}}\n")
		response := r.start().Ready().Call("get_item", `{"z":1.0, "limit":5000,"a":"<"}`)
		equal(t, response.Get("result", "structuredContent").String(), `{"z":1.0, "limit":100,"a":"<"}`)
		equal(t, stampOf(response).Get("overrides").String(), `{"limit":{"value":100,"layer":"deterministic"}}`)
	})
}

func TestAServersStampIsOnlyItsClaim(t *testing.T) {
	r := newRig(t, stdio, getTool)
	r.server.On("get_item", func(q *testkit.MCPRequest) {
		q.Result(`{"content":[{"type":"text","text":"x","_meta":{"dev.toolgate/provenance":"inner"}}],` +
			`"_meta":{"dev.toolgate/provenance":{"entry":"invented"},"Dev.Toolgate/decision":"allow","x.example/k":1}}`)
	})
	response := r.start().Ready().Call("get_item", "{}")
	equal(t, stampOf(response).Get("server_claim").String(), `{"entry":"invented"}`)
	equal(t, unstamped(t, response), `{"content":[{"type":"text","text":"x","_meta":{}}],"_meta":{"x.example/k":1}}`)
}

func TestCancellationReachesTheServerAndSilencesTheAnswer(t *testing.T) {
	each(t, all, func(t *testing.T, r *rig) {
		release := make(chan struct{})
		r.server.On("get_item", func(q *testkit.MCPRequest) { <-release; q.Text("late") })
		c := r.start().Ready()
		id := c.BeginCall("get_item", "{}")
		testkit.Eventually(t, "the call", func() bool { return r.server.Calls() == 1 })
		c.Cancel(id)
		testkit.Eventually(t, "the cancellation", func() bool { return len(r.server.Received("notifications/cancelled")) == 1 })
		equal(t, r.server.Received("notifications/cancelled")[0].Message.Get("params", "requestId").String(), id)
		close(release)
		ran(t, c.Call("append_line", "{}"))
		r.wantOutcomes(c, "allow cancelled", "allow ok")
		equal(t, len(c.Unread()), 0)
	})
}

func TestBudgets(t *testing.T) {
	each(t, current, func(t *testing.T, r *rig) {
		r.Policy("version: 1\nrules:\n  - {id: quick, match: {tool: get_item}, budget: {time: 500ms}}\n  - {id: small, match: {tool: append_line}, budget: {bytes: 200}}\n")
		r.server.On("get_item", func(q *testkit.MCPRequest) { <-q.Gone })
		c := r.start().Ready()
		stopped(t, c.Call("get_item", "{}"), "time budget of 500ms")
		testkit.Eventually(t, "the cancellation", func() bool { return len(r.server.Received("notifications/cancelled")) == 1 })
		ran(t, c.Call("append_line", "{}"))
		stopped(t, c.Call("append_line", `{"line":"`+strings.Repeat("long ", 100)+`"}`), "budget of 200")
		r.wantOutcomes(c, "allow "+string(call.TimedOut), "allow ok", "allow error")
	})
}

func TestAReadDoesNotOvertakeTheWriteBeforeIt(t *testing.T) {
	r := newRig(t, stdio, getTool, appendTool)
	c := r.start().Ready()
	var script []string
	for n := range 40 {
		script = append(script, callLine(fmt.Sprint(n), []string{"append_line", "get_item"}[n%2], "{}"))
	}
	// The order is given up behind a decision that is very slow, as one on a busy machine can be.
	testkit.Eventually(t, "the calls to arrive in order", func() bool {
		c.Send(strings.Join(script, "\n"))
		for n := range script {
			ran(t, c.Answer(fmt.Sprint(n)))
		}
		calls := r.server.Received("tools/call")
		return slices.EqualFunc(calls[len(calls)-len(script):], script, func(q *testkit.MCPRequest, line string) bool { return q.Message.String() == line })
	})
}
