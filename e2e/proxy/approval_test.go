package proxy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func (r *rig) firstInQueue() rawjson.Value {
	return rawjson.MustParse(r.Must("approvals", "list", "--json")).Index(0)
}

// pending waits for a call to be held, and returns its ticket.
func (r *rig) pending() string {
	testkit.Eventually(r.T, "a held call", func() bool { return r.firstInQueue().Get("state").Is("pending") })
	return r.firstInQueue().Get("id").Text()
}

func (r *rig) awaitWithdrawal(ticket string) {
	testkit.Eventually(r.T, "the withdrawal", func() bool { return !r.firstInQueue().Get("state").Is("pending") })
	testkit.Contains(r.T, r.Run("", "approvals", "approve", "--yes", ticket).Stderr, "withdrawn")
}

func TestTheHumanIsSlowerThanTheClient(t *testing.T) {
	each(t, current, func(t *testing.T, r *rig) {
		r.Policy(holdAppend)
		c := r.start().Ready()
		ticket := ticketOf(t, c.Call("append_line", `{"line":"a"}`))
		equal(t, ticketOf(t, c.Call("append_line", `{"line":"a"}`)), ticket)
		r.Must("approvals", "approve", "--yes", ticket)
		ran(t, c.Request("ping", "{}"))
		r.wantCalls(0)
		equal(t, stampOf(ran(t, c.Call("append_line", `{"line":"a"}`))).Get("approval", "id").Text(), ticket)
		equal(t, ticketOf(t, c.Call("append_line", `{"line":"a"}`)) == ticket, false)
		r.wantCalls(1)
	})
}

func TestCancellingWithdrawsAHeldCall(t *testing.T) {
	for name, how := range map[string]struct{ wait, capabilities string }{"answered": {"0s", "{}"}, "waiting": {"50s", "{}"}, "prompting": {"0s", canElicit}} {
		t.Run(name, func(t *testing.T) {
			each(t, []pairing{stdio, overHTTP}, func(t *testing.T, r *rig) {
				r.Policy(holdAppend)
				c := r.start("--wait", how.wait)
				c.Open(legacy, how.capabilities)
				id := c.BeginCall("append_line", "{}")
				ticket := r.pending()
				c.Cancel(id)
				r.awaitWithdrawal(ticket)
				ran(t, c.Request("ping", "{}"))
				r.wantCalls(0)
			})
		})
	}
}

func TestFiftyRetriesShareOneApproval(t *testing.T) {
	r := newRig(t, stdio, appendTool)
	r.Policy(holdAppend)
	clients := []*testkit.MCPClient{r.start().Ready(), r.start().Ready()}
	r.Must("approvals", "approve", "--yes", ticketOf(t, clients[0].Call("append_line", "{}")))
	var ids []string
	for i := range 50 {
		ids = append(ids, clients[i%2].BeginCall("append_line", "{}"))
	}
	tickets := map[string]int{}
	for i, id := range ids {
		if response := clients[i%2].Answer(id); testkit.Stopped(response) {
			tickets[ticketOf(t, response)]++
		}
	}
	r.wantCalls(1)
	equal(t, tickets[r.pending()], 49)
}

func TestALegacyClientIsAsked(t *testing.T) {
	each(t, all, func(t *testing.T, r *rig) {
		r.Policy(holdAppend + "  - {id: short, match: {tool: append_line}, decision: modify, set: {width: 80}}\n")
		r.server.Stateless = true
		c := r.start()
		c.Open("2025-06-18", canElicit)
		ask := func(reply string) rawjson.Value {
			id := c.BeginCall("append_line", `{"line":"hello"}`)
			prompt := c.Next("elicitation/create")
			testkit.Contains(t, prompt.Get("params", "message").Text(), "append_line", "hello", "80", "Notes are shared.")
			ran(t, c.Request("ping", "{}"))
			c.Send(`{"jsonrpc":"2.0","id":"toolgate-guessed","result":` + yes + "}")
			c.Reply(prompt, reply)
			c.Reply(prompt, yes)
			return c.Answer(id)
		}
		for _, no := range []string{`{"action":"decline"}`, `{"action":"cancel","content":{"approve":true}}`, `{"action":"accept"}`, `{"action":"accept","content":{"approve":"true"}}`} {
			stopped(t, ask(no), "not approved")
		}
		r.wantCalls(0)
		equal(t, stampOf(ran(t, ask(yes))).Get("approval", "via").Text(), "client")
		stopped(t, ask(`{"action":"decline"}`), "not approved")
		r.wantCalls(1)
		equal(t, len(r.server.Received("")), 0)
	})
}

func TestAPromptThatNobodyAnswersDenies(t *testing.T) {
	r := newRig(t, stdio, appendTool)
	r.Policy(holdAppend)
	c := r.start("--prompt-timeout", "50ms")
	c.Open(legacy, canElicit)
	stopped(t, c.Call("append_line", "{}"), "not approved")
	prompt := c.Next("elicitation/create")
	equal(t, c.Next("notifications/cancelled").Get("params", "requestId").String(), prompt.Get("id").String())
	c.Reply(prompt, yes)
	stopped(t, c.Call("append_line", "{}"), "not approved")
	r.wantCalls(0)
}

func TestAPromptCanBeAnsweredInTheTerminal(t *testing.T) {
	r := newRig(t, stdio, appendTool)
	r.Policy(holdAppend)
	c := r.start()
	c.Open(legacy, canElicit)
	id := c.BeginCall("append_line", "{}")
	r.Must("approvals", "approve", "--yes", r.pending())
	ran(t, c.Answer(id))
	c.Next("notifications/cancelled")
}

func TestSomeCallsGoToTheQueueAndNotToAPrompt(t *testing.T) {
	_, key := testkit.SSHKey(t)
	checked := fmt.Sprintf("version: 1\napprovers: [{name: kim, key: %q}]\nrules: [{id: signed, decision: ask, approvers: [kim]}]\n", key)
	for name, how := range map[string]struct{ policy, revision, capabilities string }{
		"too old":               {holdAppend, "2025-03-26", canElicit},
		"no forms":              {holdAppend, legacy, `{"elicitation":{"url":{}}}`},
		"modern, unable":        {holdAppend, modern, "{}"},
		"second person":         {checked, legacy, canElicit},
		"second person, modern": {checked, modern, canElicit},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, stdio, appendTool)
			r.Policy(how.policy)
			c := r.start()
			c.Open(how.revision, how.capabilities)
			ticketOf(t, c.Call("append_line", "{}"))
			equal(t, len(c.Unread()), 0)
		})
	}
}

func TestALinkSwappedDuringThePromptIsCaught(t *testing.T) {
	r := newRig(t, stdio, testkit.Tool("read_file", "Reads a file."))
	r.Policy("version: 1\nrules: [{id: reads, match: {tool: read_file}, decision: ask}]\n")
	link := filepath.Join(r.Project, "notes")
	point := func(target string) {
		_ = os.Remove(link)
		if err := os.Symlink(r.Write(target, "text"), link); err != nil {
			t.Fatal(err)
		}
	}
	point("project/plain.txt")
	c := r.start()
	c.Open(legacy, canElicit)
	id := c.BeginCall("read_file", `{"path":`+testkit.Quote(link)+"}")
	prompt := c.Next("elicitation/create")
	point("diary.txt")
	c.Reply(prompt, yes)
	stopped(t, c.Answer(id), "somewhere else")
	r.wantCalls(0)
}

// retry answers a modern call that needs input.
func retry(c *testkit.MCPClient, arguments string, state rawjson.Value, responses string) rawjson.Value {
	return c.Request("tools/call", fmt.Sprintf(`{"name":"append_line","arguments":%s,"requestState":%s,"inputResponses":%s}`, arguments, state, responses))
}

func TestAModernClientIsAsked(t *testing.T) {
	each(t, current, func(t *testing.T, r *rig) {
		const approval = `{"toolgate-approval":` + yes + "}"
		r.Policy(holdAppend)
		c := r.start()
		c.Open(modern, canElicit)
		ask := func() (state rawjson.Value) {
			result := c.Call("append_line", `{"n":1}`).Get("result")
			equal(t, result.Get("resultType").Text(), "input_required")
			testkit.Contains(t, result.Get("inputRequests", "toolgate-approval", "params", "message").Text(), "append_line", "Notes are shared.")
			return result.Get("requestState")
		}
		stopped(t, retry(c, `{"n":1}`, ask(), `{"toolgate-approval":{"action":"decline"}}`), "not approved")
		stopped(t, retry(c, `{"n":1}`, ask(), `{}`), "not approved")
		stopped(t, retry(c, `{"n":2}`, ask(), approval), "another call")
		stopped(t, retry(c, `{"n":1}`, rawjson.MustParse(`"toolgate.invented"`), approval), "forged")
		stopped(t, retry(c, `{"n":1}`, rawjson.MustParse("null"), approval), "forged")
		r.wantCalls(0)

		state := ask()
		ran(t, retry(c, `{"n":1}`, state, approval))
		stopped(t, retry(c, `{"n":1}`, state, approval), "used before")
		r.wantCalls(1)
		equal(t, strings.Contains(r.server.Received("tools/call")[0].Message.Get("params").String(), "toolgate"), false)
	})
}

func TestAnApprovalCarriesOverTheServersOwnQuestions(t *testing.T) {
	r := newRig(t, overHTTP, appendTool)
	r.Policy(holdAppend)
	r.server.On("append_line", func(q *testkit.MCPRequest) {
		if params := q.Message.Get("params"); params.Get("requestState").Exists() {
			q.Text(params.Get("requestState").Text() + params.Get("inputResponses").String())
		} else {
			q.Result(`{"resultType":"input_required","inputRequests":{"name":{"method":"elicitation/create","params":{}}},"requestState":"theirs"}`)
		}
	})
	c := r.start()
	c.Open(modern, canElicit)
	first := c.Call("append_line", "{}").Get("result", "requestState")
	second := retry(c, "{}", first, `{"toolgate-approval":`+yes+"}").Get("result", "requestState")
	equal(t, testkit.ResultText(retry(c, "{}", second, `{"name":1}`)), `theirs{"name":1}`)
	stopped(t, retry(c, "{}", second, `{"name":1}`), "used before")
	r.wantCalls(2)
	equal(t, r.firstInQueue().Get("state").Is("pending"), false)
}
