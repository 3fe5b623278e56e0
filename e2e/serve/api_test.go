package serve_test

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A contract holds requests and answers to the OpenAPI description that the server gives.
type contract struct {
	*site

	description rawjson.Value
	schemas     *jsonschema.Compiler
	untried     map[string]bool
}

func decoded(t *testing.T, text string) any {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// closed makes it an error for an object to have a member that its schema does not describe.
func closed(schema any) any {
	switch s := schema.(type) {
	case map[string]any:
		for _, inner := range s {
			closed(inner)
		}
		if s["properties"] != nil && s["additionalProperties"] == nil {
			s["additionalProperties"] = false
		}
	case []any:
		for _, inner := range s {
			closed(inner)
		}
	}
	return schema
}

func newContract(s *site) *contract {
	c := &contract{s, s.visitor("").get("/v1/openapi.json").is(200).json(), jsonschema.NewCompiler(), map[string]bool{}}
	c.schemas.AssertFormat()
	if err := c.schemas.AddResource("urn:api", closed(decoded(s.t, c.description.String()))); err != nil {
		s.t.Fatal(err)
	}
	described, routed := map[string]string{}, map[string]string{}
	for path, operations := range c.description.Get("paths").Members() {
		for method, operation := range operations.Members() {
			described[strings.ToUpper(method.Text())+" "+path.Text()] = operation.Get("x-role").Text()
		}
	}
	for _, route := range api.Routes(nil) {
		routed[route.Pattern], c.untried[route.Pattern] = string(route.Needs), true
	}
	if !maps.Equal(described, routed) {
		s.t.Errorf("described: %v\nrouted: %v", described, routed)
	}
	return c
}

func (c *contract) validate(holder rawjson.Value, text string) {
	c.t.Helper()
	if schema := holder.Get("content", "application/json", "schema"); schema.Exists() {
		compiled, err := c.schemas.Compile("urn:api#" + strings.NewReplacer("{", "%7B", "}", "%7D").Replace(c.description.PointerTo(schema)))
		if err == nil {
			err = compiled.Validate(decoded(c.t, text))
		}
		if err != nil {
			c.t.Errorf("%v\n%s", err, text)
		}
	}
}

// call makes a request with the least role that the description names. Fill is the id or the query.
func (c *contract) call(pattern, fill, body string, status int, parts ...string) rawjson.Value {
	c.t.Helper()
	method, path, _ := strings.Cut(pattern, " ")
	operation := c.description.Get("paths", path, strings.ToLower(method))
	if !strings.Contains(path, "{id}") {
		path += "?{id}"
	}
	r := c.visitor(operation.Get("x-role").Text()).do(method, strings.Replace(path, "{id}", fill, 1), "application/json", body).is(status, parts...)
	if status != http.StatusOK {
		c.validate(c.description.Get("components", "responses", "Error"), r.text)
		return r.json()
	}
	delete(c.untried, pattern)
	c.validate(operation.Get("requestBody"), cmp.Or(body, "{}"))
	c.validate(operation.Get("responses", "200"), r.text)
	if r.Header.Get("Content-Type") != "application/json" {
		return rawjson.MustParse(testkit.Quote(r.text))
	}
	return r.json()
}

func TestTheAPIDoesWhatItsDescriptionSays(t *testing.T) {
	c := newContract(newSite(t, teamTokens()))
	key, public := testkit.SSHKey(t)
	c.Policy(strings.Replace(policyText, "{name: ana@example.com}", "{name: ana@example.com, key: "+testkit.Quote(public)+"}", 1))
	c.call("GET /v1/openapi.json", "", "", 200)
	c.call("GET /v1/me", "", "", 200, `"role":"viewer"`)
	c.call("GET /v1/decisions", "", "", 200, `{"entries":[]}`)
	c.call("GET /v1/approvals", "state=pending", "", 200, "[]")

	const deploy = `{"tool_kind":"mcp","server":"shop","tool":"deploy","arguments":{"service":"web"}}`
	held := func() string {
		return c.call("POST /v1/decisions", "", deploy, 200, `"decision":"ask"`).Get("ticket", "id").Text()
	}
	id := held()
	c.call("GET /v1/approvals", "state=pending", "", 200, id)
	c.call("POST /v1/approvals/{id}/approve", id, `{"reason":"Planned."}`, 200, `"state":"approved"`, `"by":"approver"`)
	c.call("POST /v1/decisions", "", deploy, 200, `"decision":"allow"`)
	c.call("GET /v1/approvals/{id}", id, "", 200, `"state":"used"`)
	c.call("POST /v1/approvals/{id}/approve", id, "", 409)
	c.call("GET /v1/decisions/{id}", id, "", 200, `"type":"approval"`, "Planned.")
	c.call("POST /v1/approvals/{id}/revoke", held(), "", 200, `"state":"revoked"`)
	c.call("POST /v1/approvals/{id}/deny", held(), `{"reason":"Use staging."}`, 200, `"state":"denied"`)
	c.call("POST /v1/decisions", "", deploy, 200, `"decision":"deny"`, "Use staging.")

	agent := c.agent("agent")
	request := c.Write("request.json", c.call("GET /v1/approvals/{id}", c.hold(agent, "refund", "{}"), "", 200).String())
	c.call("POST /v1/approvals/signed", "", c.Must("approvals", "approve", request, "--key", key), 200, `"by":"ana@example.com"`)
	c.call("GET /v1/approvals", "", "", 200, `"state":"denied"`)

	agent.Call("query", `{"limit":900}`)
	first := c.call("GET /v1/decisions", "limit=1", "", 200, `"layer":"deterministic"`)
	c.call("GET /v1/decisions", "limit=1&after="+first.Get("next").Text(), "", 200, `"tool":"refund"`)
	c.call("GET /v1/stats", "since=1h&server=shop", "", 200, `{"allow":1,"modify":1,"ask":4,"deny":1}`)
	for parameter := range c.description.Get("paths", "/v1/decisions", "get", "parameters").Elements() {
		c.call("GET /v1/decisions", parameter.Get("name").Text()+"=", "", 200)
	}

	stale := c.changeTool(agent, "Return an order, and its items.")
	fresh := c.changeTool(agent, "Return an order, and its buyer.")
	c.call("GET /v1/tools", "", "", 200, `"state":"changed"`, "+  \\\"description\\\": \\\"Return an order, and its buyer.")
	c.call("POST /v1/tools/accept", "", `{"server":"shop","tool":"get_order","pin":"`+stale+`"}`, 409, "changed again")
	c.call("POST /v1/tools/accept", "", `{"server":"shop","tool":"get_order","pin":"`+fresh+`"}`, 200, `"state":"pinned"`)

	c.call("GET /v1/ledger", "", "", 200)
	c.call("GET /v1/ledger/entries", "type=pin", "", 200, "accepted by admin")
	c.call("POST /v1/ledger/verify", "", "", 200, `"ok":true`)
	checkpoint := c.Write("checkpoint.json", c.call("GET /v1/ledger/checkpoint", "", "", 200).String())
	c.Must("ledger", "verify", "--checkpoint", checkpoint, c.Write("export.jsonl", c.call("GET /v1/ledger/export", "", "", 200).Text()))
	c.call("POST /v1/check", "", `{"call":`+deploy+`,"policy":"version: 1\ndefault: deny"}`, 200, `"rules":["default"]`)
	if len(c.untried) > 0 {
		t.Errorf("no test for %v", slices.Sorted(maps.Keys(c.untried)))
	}

	c.call("GET /v1/decisions", "decisio=deny", "", 400, `did you mean \"decision\"`)
	c.call("GET /v1/decisions", "decision=denied", "", 400)
	c.call("GET /v1/decisions", "limit=100000", "", 400)
	c.call("GET /v1/decisions", "since=soon", "", 400)
	c.call("GET /v1/decisions/{id}", "none", "", 404)
	c.call("POST /v1/approvals/{id}/deny", "none", "", 404)
	c.call("POST /v1/approvals/{id}/deny", id, `{"why":"x"}`, 400, "/why")
	c.call("POST /v1/decisions", "", `{"tool":"a","tool":"b"}`, 400)
	c.call("POST /v1/check", "", `{"call":{"tool":"a"},"policy":"version: 1\nrule: []"}`, 400, "policy:2")
	c.call("POST /v1/check", "", `{"policy":"`+strings.Repeat("x", api.MaxBody)+`"}`, 413)
}

func TestThePlaygroundRecordsNothingAndAsksNoModel(t *testing.T) {
	s := newSite(t, teamTokens())
	var asked atomic.Int64
	model := testkit.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	candidate := "version: 1\r\nmodel: {url: " + model + ", name: any}\r\nrules:\r\n  - {id: think, match: {tool: send}, decision: delegate, question: Safe}\r\n  - {id: stop, match: {tool: deploy}, decision: ask}\r\n"
	v := s.visitor("viewer")
	before := v.get("/v1/ledger").text
	v.submit("/playground", "policy", candidate, "call", `{"tool":"send"}`).is(200, "think would then ask the model layer")
	v.submit("/playground", "policy", candidate, "call", `{"tool":"deploy"}`).is(200, "Held")
	v.submit("/playground", "policy", candidate, "call", `{"command":"toolgate pause 1h"}`).is(200, "integrity.guard-state")
	v.submit("/playground", "policy", candidate, "call", `{"tool"`).is(200, "not JSON")
	v.submit("/playground", "policy", "version: 1\nrulez: []", "call", `{"tool":"a"}`).is(200, "policy:2", "did you mean")
	v.get("/v1/approvals").is(200, "[]")
	if after := v.get("/v1/ledger").text; after != before || asked.Load() > 0 {
		t.Errorf("the model was asked %d times, and the ledger went from %s to %s", asked.Load(), before, after)
	}
}

func TestTheWebhookIsSignedRetriedAndHoldsNoArguments(t *testing.T) {
	var attempts atomic.Int64
	received := make(chan string, 10)
	hook := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte("shared-secret"))
		fmt.Fprintf(mac, "v0:%s:%s", r.Header.Get("X-Slack-Request-Timestamp"), body)
		switch {
		case r.Header.Get("X-Slack-Signature") != fmt.Sprintf("v0=%x", mac.Sum(nil)):
			t.Error("the signature is wrong")
		case attempts.Add(1) == 1:
			w.WriteHeader(http.StatusBadGateway)
		case strings.Contains(string(body), "refund"):
			w.WriteHeader(http.StatusNotFound)
		default:
			received <- string(body)
		}
	}))
	s := newSite(t, teamTokens()+"webhook: {url: "+hook+"/hidden-path, secret: shared-secret}\n")
	const held = `{"tool_kind":"mcp","server":"<!channel>","tool":"deploy","arguments":{"path":"/srv/` + private + `"}}`
	id := s.visitor("agent").post("/v1/decisions", held).json().Get("ticket", "id").Text()
	s.visitor("agent").post("/v1/decisions", held)
	s.hold(s.agent("agent"), "refund", "{}")
	s.printed(`(the webhook was not told) .* status 404`, 0)

	body := <-received
	testkit.Contains(t, rawjson.MustParse(body).Get("text").Text(), "&lt;!channel&gt;/deploy", "deploys-need-a-human", s.url+"/approvals/"+id)
	if strings.Contains(body, private) || len(received) > 0 || strings.Contains(s.Stderr(), "hidden-path") {
		t.Errorf("%d more announcements after %s\n%s", len(received), body, s.Stderr())
	}
}
