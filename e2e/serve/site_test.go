package serve_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const policyText = `version: 1
rules:
  - id: refunds-need-a-second-person
    match: {tool: refund}
    decision: ask
    approvers: [ana@example.com, maria@example.com]
    reason: A refund moves money, so someone else looks at it first.
  - id: deploys-need-a-human
    match: {tool: deploy}
    decision: ask
    reason: Deploys are never unattended.
  - id: small-pages
    match: {tool: query}
    when: has(args.limit) && args.limit > 100
    decision: modify
    set: {limit: 100}
approvers:
  - {name: ana@example.com}
  - {name: maria@example.com, callers: [marias-agent]}
`

// tokenOf returns the bearer token of one of the names in teamTokens.
func tokenOf(name string) string { return name + strings.Repeat("-t", 10) }

func teamTokens() string {
	entry := func(name, more string) string {
		return fmt.Sprintf("  - {name: %s, token: %s, %s}\n", name, tokenOf(name), more)
	}
	return "tokens:\n" + entry("agent", "groups: [ci]") + entry("marias-agent", "role: agent") + entry("maria@example.com", "role: agent") +
		entry("viewer", "role: viewer") + entry("approver", "role: approver") + entry("admin", "role: admin") +
		entry("lapsed", "role: admin, expires: 2020-01-01")
}

// A site is a running server that guards a mock MCP server, "shop".
type site struct {
	*testkit.Machine
	*testkit.Process

	t    *testing.T
	url  string
	shop *testkit.MCPServer
}

func shopTools() []string {
	return []string{
		testkit.Tool("deploy", "Deploy a service."), testkit.Tool("get_order", "Return an order by its id."),
		testkit.Tool("query", "Run a read-only query."), testkit.Tool("refund", "Refund a payment."),
	}
}

func newSite(t *testing.T, config string) *site {
	m := testkit.NewMachine(t)
	m.Policy(policyText)
	return startSite(t, m, testkit.NewMCPServer(t, shopTools()...), config)
}

func startSite(t *testing.T, m *testkit.Machine, shop *testkit.MCPServer, config string, args ...string) *site {
	args = append([]string{"serve", "--listen", "0", "--mcp", "shop=" + shop.URL()}, args...)
	if config != "" {
		args = append(args, "--config", m.Write("serve.yaml", config))
	}
	s := &site{Machine: m, Process: testkit.Start(t, m.Command(args...)), t: t, shop: shop}
	s.url = s.printed(`serving at (\S+)\n`, 0)
	return s
}

// printed waits for the nth time that the server prints something, and returns the pattern's group.
func (s *site) printed(pattern string, nth int) string {
	s.t.Helper()
	find := func() [][]string { return regexp.MustCompile(pattern).FindAllStringSubmatch(s.Stderr(), -1) }
	testkit.Eventually(s.t, pattern, func() bool { return s.Exited() || len(find()) > nth })
	if len(find()) <= nth {
		s.t.Fatalf("the server ended:\n%s", s.Stderr())
	}
	return find()[nth][1]
}

func (s *site) link(nth int) string { return s.printed(`one-time link: (\S+)\n`, nth) }

// agent connects to the shop, with the token of that name if there is one.
func (s *site) agent(name string) *testkit.MCPClient {
	client := testkit.DialMCP(s.t, s.url+"/mcp/shop")
	if name != "" {
		client.Header.Set("Authorization", "Bearer "+tokenOf(name))
	}
	return client.Ready()
}

// hold makes a call that must be held, and returns its request's id.
func (s *site) hold(agent *testkit.MCPClient, tool, arguments string) string {
	s.t.Helper()
	answer := agent.Call(tool, arguments)
	id := regexp.MustCompile(`toolgate approvals \w+ (\w+)`).FindStringSubmatch(answer.String())
	if !testkit.Stopped(answer) || id == nil {
		s.t.Fatalf("the call was not held: %s", answer)
	}
	return id[1]
}

func (s *site) stateOf(id string) string {
	return rawjson.MustParse(s.Must("approvals", "show", id, "--json")).Get("state").Text()
}

// changeTool makes the shop offer get_order with another description, and returns the new pin.
func (s *site) changeTool(agent *testkit.MCPClient, description string) string {
	tools := shopTools()
	tools[1] = testkit.Tool("get_order", description)
	s.shop.SetTools(tools...)
	agent.Request("tools/list", "{}")
	return s.getOrder().Get("pin").Text()
}

func (s *site) getOrder() rawjson.Value {
	return rawjson.MustParse(s.Must("tools", "list", "shop/get_order", "--json")).Index(0)
}

// A visitor is an HTTP client with cookies, and perhaps a token or a session key.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
	header http.Header
	key    string
}

func (s *site) visitor(tokenName string) *visitor {
	jar, _ := cookiejar.New(nil)
	v := &visitor{t: s.t, base: s.url, client: &http.Client{Jar: jar}, header: http.Header{}}
	if tokenName != "" {
		v.header.Set("Authorization", "Bearer "+tokenOf(tokenName))
	}
	return v
}

type reply struct {
	*http.Response

	t    *testing.T
	text string
}

func (v *visitor) do(method, path, mediaType, body string) reply {
	v.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = v.base + path
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, path, strings.NewReader(body))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header, request.Host = v.header.Clone(), cmp.Or(v.header.Get("Host"), request.Host)
	request.Header.Set("Content-Type", mediaType)
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	if key, ok := strings.CutPrefix(response.Request.URL.Fragment, "key="); ok {
		v.key = key
	}
	return reply{response, v.t, string(text)}
}

func (v *visitor) get(path string) reply { return v.do(http.MethodGet, path, "", "") }

func (v *visitor) post(path, body string) reply {
	return v.do(http.MethodPost, path, "application/json", body)
}

// submit sends a form as the console's script does, with the session's key.
func (v *visitor) submit(path string, pairs ...string) reply {
	form := url.Values{"key": {v.key}}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return v.do(http.MethodPost, path, "application/x-www-form-urlencoded", form.Encode())
}

func (r reply) is(status int, parts ...string) reply {
	r.t.Helper()
	if r.StatusCode != status {
		r.t.Fatalf("%s %s: status %d, want %d\n%.3000s", r.Request.Method, r.Request.URL, r.StatusCode, status, r.text)
	}
	testkit.Contains(r.t, r.text, parts...)
	return r
}

func (r reply) lacks(parts ...string) reply {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.text, part) {
			r.t.Errorf("%s shows %q", r.Request.URL, part)
		}
	}
	return r
}

func (r reply) json() rawjson.Value { return rawjson.MustParse(r.text) }
