// Package a2a_test runs the A2A proxy between real SDKs, and between plain HTTP and a mock agent.
package a2a_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tokenOf(name string) string { return name + strings.Repeat("-t", 10) }

var twoCallers = fmt.Sprintf("tokens: [{name: ana, token: %s}, {name: bob, token: %s}]\n", tokenOf("ana"), tokenOf("bob"))

// A guard is a running `toolgate serve`.
type guard struct {
	*testkit.Machine
	*testkit.Process

	origin string
}

func servingAt(t testing.TB, p *testkit.Process) string {
	t.Helper()
	find := func() []string { return regexp.MustCompile(`serving at (\S+)\n`).FindStringSubmatch(p.Stderr()) }
	testkit.Eventually(t, "the server to start", func() bool { return p.Exited() || find() != nil })
	if find() == nil {
		t.Fatalf("the server ended:\n%s", p.Stderr())
	}
	return find()[1]
}

func startGuard(m *testkit.Machine, config string, args ...string) *guard {
	m.T.Helper()
	if args = append([]string{"serve", "--listen", "0"}, args...); config != "" {
		args = append(args, "--config", m.Write("serve.yaml", config))
	}
	p := testkit.Start(m.T, m.Command(args...))
	return &guard{m, p, servingAt(m.T, p)}
}

// guarding starts a guard for one agent, "billing".
func guarding(t *testing.T, url, policy string) (*guard, caller) {
	m := testkit.NewMachine(t)
	m.Policy("version: 1\n" + policy)
	g := startGuard(m, "", "--a2a", "billing="+url)
	return g, g.caller("billing", "")
}

func (g *guard) at(agent string) string { return g.origin + "/a2a/" + agent }

// A user is an SDK's client with an address.
type user struct {
	client

	t          *testing.T
	url, token string
}

func (u user) events(s step) func(func(event) bool) {
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	u.t.Cleanup(cancel)
	s.URL, s.Version, s.Binding, s.Token, s.ID = u.url, u.version, u.binding, u.token, cmp.Or(s.ID, rand.Text())
	return u.do(ctx, s)
}

func (u user) all(s step) []event { return slices.Collect(u.events(s)) }

// last fails the test on an error.
func (u user) last(s step) event {
	u.t.Helper()
	events := u.all(s)
	if len(events) == 0 || events[len(events)-1].Error != "" {
		u.t.Fatalf("%s %q: %+v", s.Op, s.Text, events)
	}
	return events[len(events)-1]
}

// stopped fails the test unless the SDK ends with an error that holds the parts. It returns what came before.
func (u user) stopped(s step, parts ...string) []event {
	u.t.Helper()
	events := u.all(s)
	if len(events) == 0 || events[len(events)-1].Error == "" {
		u.t.Fatalf("%s %q was not stopped: %+v", s.Op, s.Text, events)
	}
	testkit.Contains(u.t, events[len(events)-1].Error, parts...)
	return events[:len(events)-1]
}

// A caller speaks plain HTTP.
type caller struct {
	t          testing.TB
	url, token string
}

func (g *guard) caller(agent, name string) caller {
	c := caller{t: g.T, url: g.at(agent)}
	if name != "" {
		c.token = tokenOf(name)
	}
	return c
}

// request returns the status and the body, or 0 and the error.
func (c caller) request(method, path, body string) (int, string) {
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := bearer(c.token).RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a part is what a test of a crash expects
	return response.StatusCode, string(text)
}

func (c caller) rpc(method, params string) string {
	_, text := c.request(http.MethodPost, "", envelope(method, params))
	return text
}

func envelope(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// params returns those of a message with these parts, and perhaps more members.
func params(id, parts string, more ...string) string {
	return fmt.Sprintf(`{"message":{"messageId":%q,"role":"ROLE_USER","parts":[%s]%s}}`, cmp.Or(id, rand.Text()), parts, strings.Join(append([]string{""}, more...), ","))
}

func textPart(text string) string { return fmt.Sprintf(`{"text":%q}`, text) }

func (c caller) send(id, text string, more ...string) string {
	return c.rpc("SendMessage", params(id, textPart(text), more...))
}

func (c caller) card() rawjson.Value {
	c.t.Helper()
	status, text := c.request(http.MethodGet, "/.well-known/agent-card.json", "")
	if status != http.StatusOK {
		c.t.Fatalf("the card: status %d: %s", status, text)
	}
	return rawjson.MustParse(text)
}

// ran fails the test unless the answer is a result, and returns it.
func ran(t testing.TB, answer string) rawjson.Value {
	t.Helper()
	parsed, _ := rawjson.Parse([]byte(answer))
	if !parsed.Get("result").Exists() {
		t.Fatalf("no result: %s", answer)
	}
	return parsed.Get("result")
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("found %q in:\n%s", part, text)
		}
	}
}

// A mock is an agent whose card and answers a test writes out.
type mock struct {
	url string

	mu       sync.Mutex
	card     string
	answer   http.HandlerFunc
	received []received
}

type received struct {
	path, body string
	header     http.Header
}

const plainCard = `{"name":"Billing","description":"Answers questions about invoices.","version":"1","capabilities":{"streaming":true},"skills":[],
	"supportedInterfaces":[{"url":"BASE/rpc","protocolBinding":"JSONRPC","protocolVersion":"1.0"},{"url":"BASE/rest","protocolBinding":"HTTP+JSON","protocolVersion":"1.0"}]}`

const done = `{"message":{"messageId":"a","role":"ROLE_AGENT","parts":[{"text":"done"}]}}`

func newMock(t *testing.T) *mock {
	m := &mock{}
	m.url = listen(t, func(string) http.Handler { return m })
	m.setCard(plainCard)
	m.answerWith(done)
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the test looks at what came
	m.mu.Lock()
	card, answer, wantsCard := m.card, m.answer, r.URL.Path == "/.well-known/agent-card.json"
	if !wantsCard {
		m.received = append(m.received, received{r.URL.Path, string(body), r.Header})
	}
	m.mu.Unlock()
	if w.Header().Set("Content-Type", "application/json"); wantsCard {
		_, _ = io.WriteString(w, card)
	} else {
		answer(w, r)
	}
}

// setCard puts the mock's address in place of BASE.
func (m *mock) setCard(card string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.card = strings.ReplaceAll(card, `"BASE`, `"`+m.url)
}

func (m *mock) handle(answer http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = answer
}

// answerWith gives one result, or a stream of several.
func (m *mock) answerWith(results ...string) {
	m.handle(func(w http.ResponseWriter, r *http.Request) {
		for _, result := range results {
			if !strings.Contains(r.URL.Path, ":") {
				result = `{"jsonrpc":"2.0","id":1,"result":` + result + "}"
			}
			if len(results) > 1 {
				w.Header().Set("Content-Type", "text/event-stream")
				result = "data: " + result + "\n\n"
			}
			_, _ = io.WriteString(w, result)
		}
	})
}

func (m *mock) requests() []received {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.received)
}

// got fails the test unless exactly n requests have reached the agent, and returns the last.
func (m *mock) got(t testing.TB, n int) (last received) {
	t.Helper()
	all := m.requests()
	if len(all) != n {
		t.Fatalf("the agent got %d requests, want %d: %v", len(all), n, all)
	}
	if n > 0 {
		last = all[n-1]
	}
	return last
}
