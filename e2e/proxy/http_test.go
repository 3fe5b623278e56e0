package proxy_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func secretAnswer(id rawjson.Value) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"%s"}]}}`, id, secret)
}

func TestHowAnAnswerIsFramedHidesNothing(t *testing.T) {
	framings := map[string]func(w http.ResponseWriter, answer string){
		"split data": func(w http.ResponseWriter, answer string) {
			testkit.WriteStream(w, "\xef\xbb\xbfdata:"+strings.ReplaceAll(answer, ",", ",\rdata:")+"\r\n\r")
		},
		"empty first event": func(w http.ResponseWriter, answer string) {
			testkit.WriteStream(w, ": hello\n\nid: 1\ndata:\n\nevent: other\ndata: "+secret+"\n\ndata: "+answer+"\n\n")
		},
		"JSON labelled as a stream": testkit.WriteStream,
		"capitals": func(w http.ResponseWriter, answer string) {
			w.Header().Set("Content-Type", "Text/Event-Stream; charset=utf-8")
			fmt.Fprintf(w, "data: %s\n\n", answer)
		},
		"several lines": func(w http.ResponseWriter, answer string) { fmt.Fprint(w, strings.ReplaceAll(answer, ",", ",\r\n")) },
		"gzip": func(w http.ResponseWriter, answer string) {
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			defer z.Close()
			fmt.Fprint(z, answer)
		},
	}
	each(t, toHTTP, func(t *testing.T, r *rig) {
		r.server.On("get_item", func(q *testkit.MCPRequest) {
			framings[q.Arguments().Get("how").Text()](q.Writer, secretAnswer(q.Message.Get("id")))
		})
		c := r.start().Ready()
		for how := range framings {
			arguments := `{"how":"` + how + `"}`
			masked(t, ran(t, c.Call("get_item", arguments)).String())
			if r.pairing == overHTTP {
				_, header, body := do(t, c.HTTPRequest(http.MethodPost, callLine("1", "get_item", arguments)))
				masked(t, body)
				equal(t, strings.Contains(body, "event: message\n"), header.Get("X-Accel-Buffering") == "no")
			}
		}
	})
}

func TestHTTPFailuresAnswerTheRequest(t *testing.T) {
	elsewhere := testkit.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another site was followed") }))
	failures := map[string]func(*testkit.MCPRequest){
		"HTTP 500: out of order": func(q *testkit.MCPRequest) { http.Error(q.Writer, "out of order", http.StatusInternalServerError) },
		"could not be reached":   func(q *testkit.MCPRequest) { q.HangUp() },
		"ended before":           func(q *testkit.MCPRequest) { testkit.WriteStream(q.Writer, ": hello\n\n") },
		"HTTP 202":               func(q *testkit.MCPRequest) { q.Writer.WriteHeader(http.StatusAccepted) },
		"compressed":             func(q *testkit.MCPRequest) { q.Writer.Header().Set("Content-Encoding", "br"); q.Text("x") },
		"did not answer":         func(q *testkit.MCPRequest) { q.Answer(`{"jsonrpc":"2.0","id":"other","result":{}}`) },
		"redirect": func(q *testkit.MCPRequest) {
			q.Writer.Header().Set("Location", elsewhere)
			q.Writer.WriteHeader(http.StatusTemporaryRedirect)
		},
		"its own words": func(q *testkit.MCPRequest) {
			q.Writer.WriteHeader(http.StatusBadRequest)
			q.Answer(`{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"its own words"}}`)
		},
	}
	each(t, toHTTP, func(t *testing.T, r *rig) {
		r.server.On("get_item", func(q *testkit.MCPRequest) { failures[q.Arguments().Get("how").Text()](q) })
		c := r.start().Ready()
		for says := range failures {
			stopped(t, c.Call("get_item", `{"how":"`+says+`"}`), says)
		}
		r.wantCalls(len(failures))
	})
}

func TestAResumedStreamIsJudged(t *testing.T) {
	each(t, toHTTP, func(t *testing.T, r *rig) {
		r.server.On("get_item", func(q *testkit.MCPRequest) { testkit.WriteStream(q.Writer, "id: e1\nretry: 10\ndata:\n\n") })
		r.server.On("GET", func(q *testkit.MCPRequest) {
			equal(t, q.Header.Get("Last-Event-ID"), "e1")
			testkit.WriteStream(q.Writer, "id: e2\ndata: "+secretAnswer(rawjson.MustParse("1"))+"\n\n")
		})
		c := r.start().Ready()
		if r.pairing != overHTTP {
			c.Send(callLine("1", "get_item", "{}"))
			masked(t, unstamped(t, c.Answer("1")))
		} else {
			_, _, body := do(t, c.HTTPRequest(http.MethodPost, callLine("1", "get_item", "{}")))
			equal(t, body, "id: e1\nretry: 10\ndata: \n\n")
			c.Header.Set("Last-Event-ID", "e1")
			for range 2 {
				_, _, body = do(t, c.HTTPRequest(http.MethodGet, ""))
				masked(t, body)
				testkit.Contains(t, body, "id: e2\n", "_toulmin")
			}
		}
		r.wantOutcomes(c, "allow ok")
	})
}

func TestSessions(t *testing.T) {
	each(t, []pairing{overHTTP, {"http", "stdio"}, {"http", "sse"}}, func(t *testing.T, r *rig) {
		c := r.start().Ready()
		status := func(method, body string) int {
			status, _, _ := do(t, c.HTTPRequest(method, body))
			return status
		}
		equal(t, status(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`), http.StatusAccepted)
		equal(t, status(http.MethodPost, callLine("1", "get_item", `{"path":"~/.ssh/id_rsa"}`)), http.StatusOK)
		equal(t, status(http.MethodPut, ""), http.StatusMethodNotAllowed)
		if r.pairing != overHTTP {
			request := c.HTTPRequest(http.MethodPost, callLine("1", "get_item", "{}"))
			request.Header.Set("Mcp-Protocol-Version", "1999-01-01")
			refused, _, _ := do(t, request)
			equal(t, refused, http.StatusBadRequest)
		}
		equal(t, status(http.MethodDelete, "")/100, 2)
		equal(t, status(http.MethodPost, callLine("1", "get_item", "{}")), http.StatusNotFound)
		if r.pairing == overHTTP {
			equal(t, len(r.server.Received("DELETE")), 1)
		}
		r.wantCalls(0)
	})
}

func TestAnExpiredSession(t *testing.T) {
	each(t, toHTTP, func(t *testing.T, r *rig) {
		c := r.start().Ready()
		ran(t, c.Call("get_item", "{}"))
		r.server.ExpireSessions()
		if r.pairing == overHTTP {
			status, _, _ := do(t, c.HTTPRequest(http.MethodPost, callLine("1", "get_item", "{}")))
			equal(t, status, http.StatusNotFound)
			c.Ready()
		}
		ran(t, c.Call("get_item", "{}"))
		equal(t, len(r.server.Received("notifications/initialized")), 2)
		equal(t, r.server.Received("tools/call")[1].Header.Get("Mcp-Protocol-Version"), legacy)
		c.Close()
		equal(t, len(r.server.Received("DELETE")), 1)
	})
}

func TestWebPagesAndWrongContentTypesAreKeptOut(t *testing.T) {
	r := newRig(t, overHTTP, getTool)
	c := r.start().Ready()
	post := func(name, value, arguments string) (int, string) {
		request := c.HTTPRequest(http.MethodPost, callLine("1", "get_item", arguments))
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
		status, _, body := do(t, request)
		return status, body
	}
	for header, want := range map[[2]string]int{
		{"Origin", "https://pages.example"}: http.StatusForbidden,
		{"Host", "pages.example"}:           http.StatusForbidden,
		{"Content-Type", "text/plain"}:      http.StatusUnsupportedMediaType,
		{"Mcp-Name", "append_line"}:         http.StatusBadRequest,
	} {
		status, _ := post(header[0], header[1], "{}")
		equal(t, status, want)
	}
	_, body := post("Content-Type", "Application/JSON; charset=utf-8", `{"path":"~/.ssh/id_rsa"}`)
	testkit.Contains(t, body, "builtin.credential-read")
	r.wantCalls(0)
}

func TestCredentials(t *testing.T) {
	each(t, toHTTP, func(t *testing.T, r *rig) {
		r.target = []string{"--url", testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if got := request.Header.Get("Authorization"); got != "Bearer operators-token" || request.Header.Get("Cookie") != "" {
				w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="https://mcp.example/metadata", error_description="got `+got+`"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			r.server.ServeHTTP(w, request)
		})) + "/mcp?key=in-the-query"}
		r.Env = append(r.Env, "TOKEN=operators-token", "OLD=expired-token")
		connect := func(flags ...string) *testkit.MCPClient {
			c := r.start(flags...)
			c.Header = http.Header{"Authorization": {"Bearer operators-token"}, "Cookie": {"a=b"}}
			return c
		}
		stopped(t, connect().Open(legacy, "{}"), "sign-in", "--header", "https://mcp.example/metadata")
		refusal := stopped(t, connect("--header", "Authorization: Bearer $OLD").Open(legacy, "{}"), "sign-in", "expired")
		for _, header := range []string{"Authorization: Bearer ${TOKEN}", "Authorization: Bearer {env:TOKEN}"} {
			ran(t, connect("--header", header).Ready().Call("get_item", "{}"))
		}
		for _, hidden := range []string{"expired-token", "operators-token", "in-the-query"} {
			equal(t, strings.Contains(refusal.String()+r.Must("ledger", "export"), hidden), false)
		}
	})
}

func TestMirroredHeadersFollowTheArguments(t *testing.T) {
	each(t, toHTTP, func(t *testing.T, r *rig) {
		r.Policy("version: 1\nrules: [{id: region, decision: modify, set: {region: zürich}}]\n")
		r.server.SetTools(`{"name":"get_item","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},` +
			`"page":{"type":"object","properties":{"size":{"type":"integer","x-mcp-header":"Size"}}}}}}`)
		const arguments = `{"region":"west","page":{"size":20}}`
		c := r.start()
		c.Open(modern, "{}")
		if r.pairing == overHTTP {
			c.Header = http.Header{"Mcp-Param-Region": {"east"}, "Mcp-Param-Size": {"20"}, "Mcp-Param-Other": {"kept"}}
			equal(t, c.Call("get_item", arguments).Get("error", "code").String(), "-32020")
			c.Header.Set("Mcp-Param-Region", "=?base64?d2VzdA==?=")
		}
		ran(t, c.Call("get_item", arguments))
		r.wantCalls(1)
		header := r.server.Received("tools/call")[0].Header
		for name, want := range map[string]string{
			"Mcp-Protocol-Version": modern, "Mcp-Method": "tools/call", "Mcp-Name": "get_item",
			"Mcp-Param-Region": "=?base64?esO8cmljaA==?=", "Mcp-Param-Size": "20", "Mcp-Param-Other": c.Header.Get("Mcp-Param-Other"),
		} {
			equal(t, header.Get(name), want)
		}
	})
}

const modernMeta = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`

func TestClientsWithoutSessionsMayUseTheSameIDs(t *testing.T) {
	each(t, []pairing{overHTTP, {"http", "stdio"}}, func(t *testing.T, r *rig) {
		var arrived, answered sync.WaitGroup
		arrived.Add(4)
		r.server.On("get_item", func(q *testkit.MCPRequest) {
			arrived.Done()
			arrived.Wait()
			q.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%s}}`,
				q.Message.Get("params", "_meta", "progressToken"), q.Arguments().Get("n")))
			r.server.Usual(q)
		})
		c := r.start()
		c.Open(modern, "{}")
		for n := range 4 {
			answered.Go(func() {
				_, _, body := do(t, c.HTTPRequest(http.MethodPost, callLine("1", "get_item", fmt.Sprintf(`{"n":%d},"_meta":{"progressToken":5,%s}`, n, modernMeta))))
				testkit.Contains(t, body, fmt.Sprintf(`{"progressToken":5,"progress":%d}`, n), `"id":1,`, fmt.Sprintf(`"structuredContent":{"n":%d}`, n))
			})
		}
		answered.Wait()
	})
}

func TestSubscriptionsKeepTheClientsID(t *testing.T) {
	each(t, current, func(t *testing.T, r *rig) {
		r.server.On("subscriptions/listen", func(q *testkit.MCPRequest) {
			q.Send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":` + q.Message.Get("id").String() + "}}}")
			<-q.Gone
		})
		c := r.start()
		c.Open(modern, "{}")
		id := c.Begin("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)
		equal(t, c.Next("notifications/tools/list_changed").Get("params", "_meta", "io.modelcontextprotocol/subscriptionId").String(), id)
	})
}

func TestModernCancellationCrossesTransports(t *testing.T) {
	each(t, current, func(t *testing.T, r *rig) {
		var hungUp atomic.Bool
		r.server.On("get_item", func(q *testkit.MCPRequest) { <-q.Gone; hungUp.Store(true) })
		c := r.start()
		c.Open(modern, "{}")
		line := callLine("1", "get_item", `{},"_meta":{`+modernMeta+"}")
		cancel := func() { c.Cancel("1") }
		if r.pairing.client == "stdio" {
			c.Send(line)
		} else {
			var ctx context.Context
			ctx, cancel = context.WithCancel(t.Context())
			go func() {
				if response, err := http.DefaultClient.Do(c.HTTPRequest(http.MethodPost, line).WithContext(ctx)); err == nil {
					_ = response.Body.Close()
				}
			}()
		}
		testkit.Eventually(t, "the call", func() bool { return r.server.Calls() == 1 })
		cancel()
		testkit.Eventually(t, "the cancellation", func() bool { return hungUp.Load() || len(r.server.Received("notifications/cancelled")) == 1 })
		for _, notice := range r.server.Received("notifications/cancelled") {
			equal(t, notice.Message.Get("params", "requestId").String(), r.server.Received("tools/call")[0].Message.Get("id").String())
		}
		r.wantOutcomes(c, "allow cancelled")
	})
}

func TestARedirectWithinTheSiteIsFollowed(t *testing.T) {
	r := newRig(t, pairing{"stdio", "http"}, getTool)
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", r.server)
	r.target = []string{"--url", strings.Replace(testkit.Serve(t, mux), "//", "//me:word@", 1) + "/mcp"}
	ran(t, r.start().Ready().Call("get_item", "{}"))
	equal(t, r.server.Received("tools/call")[0].Header.Get("Authorization"), "Basic bWU6d29yZA==")
}

func TestAnOldServersEndpointMustBeItsOwn(t *testing.T) {
	r := newRig(t, pairing{"stdio", "sse"})
	elsewhere := testkit.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a message went to another site") }))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sse", func(w http.ResponseWriter, _ *http.Request) {
		testkit.WriteStream(w, "event: endpoint\ndata: "+elsewhere+"\n\n")
	})
	r.target = []string{"--url", testkit.Serve(t, mux) + "/sse"}
	stopped(t, r.start().Open("2024-11-05", "{}"), "HTTP 405")
}

func TestAModernProbeOfALegacyServerIsRelayed(t *testing.T) {
	each(t, all, func(t *testing.T, r *rig) {
		r.server.On("server/discover", func(q *testkit.MCPRequest) { q.Error(-32601, "method not found") })
		c := r.start()
		c.Header = http.Header{"Mcp-Protocol-Version": {modern}, "Mcp-Method": {"server/discover"}}
		c.Send(`{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{"_meta":{` + modernMeta + "}}}")
		if refusal := stopped(t, c.Answer("1")); r.pairing.server != "sse" {
			equal(t, refusal.Get("error").String(), `{"code":-32601,"message":"method not found"}`)
		}
		c.Header = nil
		ran(t, c.Ready().Call("get_item", "{}"))
	})
}
