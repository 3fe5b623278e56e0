package serve_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/testkit"
)

// A desk is a site with a held call and a changed tool, and every request that reads or changes them.
type desk struct {
	*site

	id, pin string
}

const private = "private-argument"

func newDesk(s *site, agentName string) desk {
	agent := s.agent(agentName)
	return desk{s, s.hold(agent, "deploy", `{"service":"`+private+`"}`), s.changeTool(agent, "Return an order, and its items.")}
}

func (d desk) reads(v *visitor) (replies []reply) {
	for _, path := range []string{"/", "/calls/" + d.id, "/approvals", "/approvals/" + d.id, "/tools", "/tools/show?server=shop&tool=get_order", "/playground", "/ledger", "/ledger/" + d.id} {
		replies = append(replies, v.get(path))
	}
	for _, route := range api.Routes(nil) {
		if path, isGet := strings.CutPrefix(route.Pattern, "GET "); isGet && route.Needs != "" {
			replies = append(replies, v.get(strings.Replace(path, "{id}", d.id, 1)))
		}
	}
	return append(replies, v.submit("/playground", "policy", policyText, "replay", ""), v.submit("/ledger"),
		v.post("/v1/ledger/verify", ""), v.post("/v1/check", `{"call":{"tool":"deploy"}}`))
}

func (d desk) accepts(v *visitor) []reply {
	return []reply{
		v.submit("/tools/accept?server=shop&tool=get_order&pin=" + d.pin),
		v.post("/v1/tools/accept", fmt.Sprintf(`{"server":"shop","tool":"get_order","pin":%q}`, d.pin)),
	}
}

func (d desk) changes(v *visitor) []reply {
	replies := d.accepts(v)
	for _, verb := range []string{"/approve", "/deny", "/revoke"} {
		replies = append(replies, v.submit("/approvals/"+d.id+verb), v.post("/v1/approvals/"+d.id+verb, ""))
	}
	return replies
}

func (d desk) refuses(t *testing.T, status int, replies ...[]reply) {
	t.Helper()
	for _, some := range replies {
		for _, r := range some {
			r.t = t
			r.is(status).lacks(private, "deploys-need-a-human", "and its items")
		}
	}
	if call, tool := d.stateOf(d.id), d.getOrder().Get("state").Text(); call != "pending" || tool != "changed" {
		t.Fatalf("the call is %s, and the tool %s", call, tool)
	}
}

func TestNothingIsReadOrChangedWithoutTheRightToIt(t *testing.T) {
	s, p := newTeamSite(t)
	d := newDesk(s, "agent")
	with := func(v *visitor, name, value string) *visitor {
		v.header.Set(name, value)
		return v
	}
	jwt := func(name string, lasts time.Duration) *visitor {
		return with(s.visitor(""), "Authorization", "Bearer "+p.sign(t, map[string]any{
			"iss": p.url, "aud": "toolgate-agents", "sub": name, "groups": groupsOf[name], "exp": time.Now().Add(lasts).Unix(),
		}))
	}
	signedOut := s.person("ana")
	cookies := signedOut.client.Jar.Cookies(signedOut.get("/").Request.URL)
	signedOut.submit("/signout").is(http.StatusOK, "Sign in")
	with(signedOut, "Cookie", cookies[0].String())

	for name, c := range map[string]struct {
		visitor *visitor
		status  int
	}{
		"no sign-in":                {s.visitor(""), 401},
		"an unknown token":          {s.visitor("stranger"), 401},
		"an expired token":          {s.visitor("lapsed"), 401},
		"an expired JWT":            {jwt("ana", -time.Hour), 401},
		"an ended session":          {signedOut, 401},
		"an agent's token":          {s.visitor("agent"), 403},
		"an agent with a JWT":       {jwt("ana", time.Hour), 403},
		"a foreign Origin":          {with(s.person("ana"), "Origin", "https://elsewhere.example"), 403},
		"another port as Origin":    {with(s.person("ana"), "Origin", "http://127.0.0.1:1"), 403},
		"a foreign Host":            {with(s.visitor("admin"), "Host", "elsewhere.example"), 403},
		"a sandboxed page's Origin": {with(s.person("ana"), "Origin", "null"), 403},
	} {
		t.Run(name, func(t *testing.T) { d.refuses(t, c.status, d.reads(c.visitor), d.changes(c.visitor)) })
	}

	cookieOnly := s.person("ana")
	cookieOnly.key = ""
	d.refuses(t, 403, d.changes(s.person("vic")), d.changes(s.visitor("viewer")), d.changes(cookieOnly), d.accepts(s.person("otto")), d.accepts(s.visitor("approver")))
	for _, viewer := range []*visitor{s.person("vic"), s.visitor("viewer")} {
		for _, r := range d.reads(viewer) {
			r.is(http.StatusOK)
		}
	}
	s.person("vic").get("/approvals").is(200, private, "needs the approver role").lacks("Approve once")
	s.visitor("").signIn("guest", "/").is(403, "no group that has a role")
	s.visitor("").signIn("unverified", "/").is(403, "has not verified it")
	s.person("otto").submit("/approvals/"+d.id+"/deny", "reason", "Not today.").is(200, "Denied")
	d.accepts(s.person("ana"))[0].is(200, "now the pinned text")
}

func TestOnLoopbackOnlyTheLinkOpensTheConsole(t *testing.T) {
	s := newSite(t, "")
	d, stranger := newDesk(s, ""), s.visitor("")
	stranger.submit("/signin/link").is(200, "A new link is in the terminal").lacks(signin.LinkPath + strings.Split(s.link(1), signin.LinkPath)[1])
	stranger.get(signin.LinkPath+"GUESS").is(401, "has been used")
	stranger.do(http.MethodHead, s.link(0), "", "")
	d.refuses(t, 401, d.reads(stranger), d.changes(stranger))

	stranger.header.Set("X-Forwarded-For", "192.0.2.1")
	stranger.post("/mcp/shop", "{}").is(403, "came through a proxy")

	owner := s.visitor("")
	owner.get(s.link(0)).is(200, "Activity")
	owner.get(s.link(0)).is(200, "Activity")
	stranger.get(s.link(0)).is(401, "has been used")
	for _, r := range d.reads(owner) {
		r.is(200).lacks(owner.key)
	}

	second := s.hold(s.agent(""), "refund", "{}")
	owner.get("/approvals/"+second).is(200, "does not count as a second person").lacks("Approve once")
	owner.submit("/approvals/"+second+"/approve").is(403, "needs a second person")
	owner.header.Set(signin.KeyHeader, owner.key)
	owner.post("/v1/approvals/"+d.id+"/approve", "").is(200, `"via":"console"`)
}

func TestTheMakerIsRefusedAsChecker(t *testing.T) {
	s, _ := newTeamSite(t)
	for _, name := range []string{"maria@example.com", "marias-agent"} {
		agent := s.agent(name)
		id := s.hold(agent, "refund", "{}")
		s.person("maria").submit("/approvals/"+id+"/approve").is(403, "is the maker")
		s.person("otto").submit("/approvals/"+id+"/approve").is(403, "must be approved by")
		s.visitor("admin").post("/v1/approvals/"+id+"/approve", "").is(403, "needs a second person")
		s.person("ana").submit("/approvals/"+id+"/approve").is(200, "Approved")
		s.person("ana").submit("/approvals/"+id+"/deny").is(409, "no longer pending")
		if first, second := agent.Call("refund", "{}"), agent.Call("refund", "{}"); testkit.Stopped(first) || !testkit.Stopped(second) {
			t.Errorf("the approval must run once:\n%s\n%s", first, second)
		}
	}
}

func TestRulesSeeTheAuthenticatedCaller(t *testing.T) {
	s, p := newTeamSite(t)
	s.Policy("version: 1\nrules:\n  - {id: ci-only, match: {tool: get_order}, unless: {group: ci}, decision: deny}\n")
	mint := func(change string, value any) string {
		claims := map[string]any{"iss": p.url, "aud": "toolgate-agents", "sub": "pipeline-7", "groups": []string{"ci"}, "exp": time.Now().Add(time.Hour).Unix()}
		claims[change] = value
		return "Bearer " + p.sign(t, claims)
	}
	testkit.Eventually(t, "the rule", func() bool { return testkit.Stopped(s.agent("marias-agent").Call("get_order", "{}")) })
	workload := testkit.DialMCP(t, s.url+"/mcp/shop")
	workload.Header.Set("Authorization", mint("jti", "1"))
	for _, agent := range []*testkit.MCPClient{s.agent("agent"), workload.Ready()} {
		if answer := agent.Call("get_order", "{}"); testkit.Stopped(answer) {
			t.Error(answer)
		}
	}
	s.visitor("viewer").get("/v1/decisions?caller=pipeline-7").is(200, `"groups":["ci"]`)
	s.visitor("marias-agent").post("/v1/decisions", `{"tool":"get_order","caller":"agent","groups":["ci"]}`).is(200, `"decision":"deny"`)

	calls := len(s.shop.Received("initialize"))
	for credential, status := range map[string]int{
		"": 401, mint("aud", "console"): 401, mint("iss", "https://elsewhere.example"): 401, mint("exp", 1): 401, mint("jti", "2") + "x": 401, "Bearer " + tokenOf("admin"): 403,
	} {
		v := s.visitor("")
		v.header.Set("Authorization", credential)
		v.post("/mcp/shop", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`).is(status)
	}
	if len(s.shop.Received("initialize")) != calls {
		t.Error("a refused request reached the server")
	}
}

func TestSignInEndsHereAndSessionsExpire(t *testing.T) {
	s, _ := newTeamSite(t)
	for next, want := range map[string]string{"/tools?x=1": "/tools?x=1", "//127.0.0.1:1/": "/", `/\127.0.0.1:1`: "/", "http://127.0.0.1:1/": "/"} {
		if got := s.visitor("").signIn("vic", url.QueryEscape(next)).is(200).Request.URL; got.RequestURI() != want || !strings.HasPrefix(got.String(), s.url) {
			t.Errorf("next=%s ends at %s", next, got)
		}
	}
	s.visitor("").get(signin.CallbackPath+"?code=x&state=y").is(401, "not begun in this browser")
	s.visitor("").submit("/signin/link").is(403)
	s.visitor("").submit("/signin/token", "token", tokenOf("agent")).is(403)
	s.visitor("").submit("/signin/token", "token", tokenOf("lapsed")).is(401, "expired")
	s.visitor("").submit("/signin/token", "token", tokenOf("viewer")).is(200, "Activity")

	brief := newSite(t, teamTokens()+"session: 1s\n")
	v := brief.visitor("")
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookie := v.submit("/signin/token", "token", tokenOf("admin")).is(303).Cookies()[0]
	v.header.Set("Cookie", cookie.Name+"="+cookie.Value) // a client need not honour its age
	testkit.Eventually(t, "the session to expire", func() bool { return v.get("/v1/me").StatusCode == 401 })
}
