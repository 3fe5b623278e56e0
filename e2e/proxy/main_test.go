// Package proxy_test tries `toolgate run` as its clients and servers meet it.
package proxy_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const (
	legacy     = "2025-11-25"
	modern     = "2026-07-28"
	canElicit  = `{"elicitation":{}}`
	yes        = `{"action":"accept","content":{"approve":true}}`
	holdAppend = "version: 1\nrules:\n  - {id: notes-need-a-human, match: {tool: append_line}, decision: ask, reason: Notes are shared.}\n"
)

var (
	getTool    = testkit.Tool("get_item", "Returns an item.")
	appendTool = testkit.Tool("append_line", "Appends a line to the notes.")
	secret     = "ghp" + "_" + "R8xK2mQ7vL4nT9wB3cY6zD1fH5jP0sA8eG2u"
)

// A pairing is the transport on each side of the proxy.
type pairing struct{ client, server string }

var (
	stdio    = pairing{"stdio", "stdio"}
	overHTTP = pairing{"http", "http"}
	// current can carry every revision, and all adds the transport of 2024-11-05.
	current = []pairing{stdio, {"stdio", "http"}, {"http", "stdio"}, overHTTP}
	all     = append([]pairing{{"stdio", "sse"}, {"http", "sse"}}, current...)
	toHTTP  = []pairing{{"stdio", "http"}, overHTTP}
)

// A rig is one person's machine with a mock server.
type rig struct {
	*testkit.Machine

	pairing pairing
	server  *testkit.MCPServer
	target  []string
}

func newRig(t *testing.T, p pairing, tools ...string) *rig {
	t.Parallel()
	return &rig{Machine: testkit.NewMachine(t), pairing: p, server: testkit.NewMCPServer(t, tools...)}
}

// each runs a test in each pairing, with a server that has the two usual tools.
func each(t *testing.T, pairings []pairing, test func(*testing.T, *rig)) {
	for _, p := range pairings {
		t.Run(p.client+" to "+p.server, func(t *testing.T) { test(t, newRig(t, p, getTool, appendTool)) })
	}
}

func (r *rig) start(flags ...string) *testkit.MCPClient {
	switch {
	case r.target != nil:
	case r.pairing.server == "stdio":
		r.target = append([]string{"--"}, r.server.Command()...)
	case r.pairing.server == "http":
		r.target = []string{"--url", r.server.URL()}
	default:
		r.target = []string{"--url", r.server.OldURL()}
	}
	args := append(append([]string{"--name", "mock"}, flags...), r.target...)
	if r.pairing.client == "http" {
		return r.ListenProxy(args...)
	}
	return r.RunProxy(args...)
}

func (r *rig) wantCalls(n int) {
	r.T.Helper()
	if got := r.server.Calls(); got != n {
		r.T.Fatalf("the server got %d calls, want %d", got, n)
	}
}

// decisions returns the ledger's decisions with their outcomes, oldest first.
func (r *rig) decisions() (entries []rawjson.Value) {
	for entry := range rawjson.MustParse(r.Must("ledger", "list", "--json", "--limit", "1000")).Elements() {
		if entry.Get("type").Is("decision") {
			entries = append([]rawjson.Value{entry}, entries...)
		}
	}
	return entries
}

// wantOutcomes ends the run, and compares each decision's verdict and status, such as "allow ok".
func (r *rig) wantOutcomes(c *testkit.MCPClient, want ...string) {
	r.T.Helper()
	c.Close()
	var got []string
	for _, entry := range r.decisions() {
		text := entry.Get("decision").Text()
		if call.Verdict(text).Runs() {
			text += " " + entry.Get("status").Text()
		}
		got = append(got, text)
	}
	equal(r.T, strings.Join(got, ", "), strings.Join(want, ", "))
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.600v\nwant %.600v", got, want)
	}
}

func ran(t testing.TB, response rawjson.Value) rawjson.Value {
	t.Helper()
	if testkit.Stopped(response) {
		t.Fatalf("the call was stopped: %.600s", response)
	}
	return response
}

func stopped(t testing.TB, response rawjson.Value, parts ...string) rawjson.Value {
	t.Helper()
	if !testkit.Stopped(response) {
		t.Fatalf("the call was not stopped: %.600s", response)
	}
	testkit.Contains(t, testkit.ResultText(response), parts...)
	return response
}

func masked(t testing.TB, text string) {
	t.Helper()
	if strings.Contains(text, secret) || !strings.Contains(text, "[REDACTED") {
		t.Errorf("the secret is not masked in %.600s", text)
	}
}

func stampOf(response rawjson.Value) rawjson.Value {
	return response.Get("result", "_meta", call.StampKey)
}

// unstamped returns a result as it was before the stamp, which it must have.
func unstamped(t testing.TB, response rawjson.Value) string {
	t.Helper()
	stamp := stampOf(response)
	if stamp.Get("_toulmin").Len() != 5 || stamp.Get("_tags").Len() != 4 || stamp.Get("entry").Text() == "" {
		t.Fatalf("there is no whole stamp in %.600s", response)
	}
	if meta := response.Get("result", "_meta"); meta.Len() == 1 {
		stamp = meta
	}
	return string(response.Get("result").Apply(nil, rawjson.Remove(stamp)))
}

func ticketOf(t testing.TB, response rawjson.Value) string {
	t.Helper()
	stopped(t, response, "pending", "has not run", "retry")
	return response.Get("result", "_meta", "dev.toolgate/decision", "ticket", "id").Text()
}

func callLine(id, tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}

// do makes one HTTP request, and reads the whole response.
func do(t testing.TB, request *http.Request) (status int, header http.Header, body string) {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, response.Header, string(data)
}
