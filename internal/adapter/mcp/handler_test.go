package mcp_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/mcp"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A countingGate counts the calls that may run, less those whose outcome has been given.
type countingGate struct {
	call.Gate

	owed atomic.Int64
}

func (g *countingGate) Decide(ctx context.Context, c *call.Call) *call.Decision {
	d := g.Gate.Decide(ctx, c)
	if d.Verdict.Runs() {
		g.owed.Add(1)
	}
	return d
}

func (g *countingGate) Review(ctx context.Context, c *call.Call, d *call.Decision, result call.Result) *call.Review {
	if !result.Partial {
		g.owed.Add(-1)
	}
	return g.Gate.Review(ctx, c, d, result)
}

// serve mounts a handler that believes the header X-Caller. When the test ends, every call that
// was let through must have had exactly one outcome.
func serve(t *testing.T, server *testkit.MCPServer, policy string) (dial func(caller string) *testkit.MCPClient) {
	m := testkit.NewMachine(t)
	t.Setenv("HOME", m.Home)
	p, err := pipeline.Open(pipeline.Options{Home: m.State, Policy: m.Policy(policy)})
	if err != nil {
		t.Fatal(err)
	}
	gate := &countingGate{Gate: p}
	proxy, err := mcp.New(mcp.Options{Gate: gate, URL: server.URL()})
	if err != nil {
		t.Fatal(err)
	}
	handler := proxy.Handler(mcp.HandlerOptions{Remote: true, Caller: func(r *http.Request) (string, []string) { return r.Header.Get("X-Caller"), nil }})
	address := testkit.Serve(t, handler)
	t.Cleanup(func() {
		_ = handler.Close()
		testkit.Eventually(t, "one outcome for each call", func() bool { return gate.owed.Load() == 0 })
		_ = p.Close()
	})
	return func(caller string) *testkit.MCPClient {
		c := testkit.DialMCP(t, address)
		c.Header.Set("X-Caller", caller)
		return c
	}
}

func TestCallersAreKeptApart(t *testing.T) {
	server := testkit.NewMCPServer(t, testkit.Tool("get_report", "Gets a report."), testkit.Tool("get_payroll", "Gets the payroll."))
	server.On("get_report", func(q *testkit.MCPRequest) { q.Result(`{"resultType":"task","taskId":"t1","status":"working"}`) })
	dial := serve(t, server, "version: 1\nrules: [{id: payroll, match: {tool: get_payroll}, decision: ask}]\n")

	ada := dial("ada").Ready()
	ada.Header.Set("X-Caller", "bob")
	testkit.Contains(t, testkit.ResultText(ada.Call("get_report", "{}")), "no such session")

	ada, bob := dial("ada"), dial("bob")
	ada.Open("2026-07-28", `{"elicitation":{}}`)
	bob.Open("2026-07-28", `{"elicitation":{}}`)
	testkit.Contains(t, ada.Request("tools/list", "{}").String(), `"cacheScope":"private"`)
	ada.Call("get_report", "{}")
	testkit.Contains(t, testkit.ResultText(bob.Request("tasks/get", `{"taskId":"t1"}`)), "no such task")
	testkit.Contains(t, testkit.ResultText(bob.Request("subscriptions/listen", `{"notifications":{"taskIds":["t0","t1"]}}`)), "no such task")
	state := ada.Call("get_payroll", "{}").Get("result", "requestState")
	testkit.Contains(t, testkit.ResultText(bob.Request("tools/call", `{"name":"get_payroll","requestState":`+state.String()+
		`,"inputResponses":{"toolgate-approval":{"action":"accept","content":{"approve":true}}}}`)), "another call")
	if server.Calls() != 1 {
		t.Errorf("the server got %d calls", server.Calls())
	}
}

func TestAnswersRacingCancellationsAndBudgetsGiveOneOutcome(t *testing.T) {
	server := testkit.NewMCPServer(t, testkit.Tool("save_note", "Saves a note."))
	c := serve(t, server, "version: 1\nrules: [{id: quick, when: args.timed, budget: {time: 1ms}}]\n")("ada").Ready()
	for range 100 {
		timed := c.BeginCall("save_note", `{"timed":true}`)
		c.Cancel(c.BeginCall("save_note", `{"timed":false}`))
		c.Answer(timed)
	}
	seen := map[string]bool{}
	for _, answer := range c.Unread() {
		if id := answer.Get("id").String(); seen[id] {
			t.Errorf("request %s was answered twice", id)
		} else {
			seen[id] = true
		}
	}
}

func TestASurveyReadsEveryPageInEitherEra(t *testing.T) {
	for _, modernOnly := range []bool{false, true} {
		server := testkit.NewMCPServer(t, testkit.Tool("a", "A."), testkit.Tool("b", "B."))
		server.PageSize = 1
		server.SetInstructions("Be brief.")
		if modernOnly {
			server.On("initialize", func(q *testkit.MCPRequest) { q.Error(-32601, "method not found") })
		}
		for _, options := range []mcp.Options{{URL: server.URL()}, {Command: server.Command()}} {
			proxy, _ := mcp.New(options)
			listing, _, err := proxy.Survey(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			for _, item := range listing.Items {
				names = append(names, item.Name)
			}
			if strings.Join(names, " ") != "a b instructions" || listing.Items[2].Content.Kind() != rawjson.String {
				t.Errorf("got %q", names)
			}
		}
	}
}
