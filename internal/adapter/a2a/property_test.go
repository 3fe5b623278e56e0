package a2a

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/rawjson"
)

// A maker builds documents from few words, in which sense and nonsense are both likely.
type maker struct{ *rand.Rand }

func newMaker() maker { return maker{rand.New(rand.NewPCG(1, 2))} }

func (m maker) pick(words ...string) string { return words[m.IntN(len(words))] }

// object takes pairs of a name and a value. It leaves some out, misspells some, and gives some another type.
func (m maker) object(pairs ...string) string {
	var members []string
	for pair := range slices.Chunk(pairs, 2) {
		name, value := pair[0], pair[1]
		switch m.IntN(24) {
		case 0, 1, 2:
			continue
		case 3:
			name = m.pick(strings.ToUpper(name), strings.NewReplacer("I", "_i", "N", "_n", "C", "_c").Replace(name), strings.Replace(name, "k", "\u212a", 1))
		case 4:
			value = m.pick("null", "7", `""`, "[]", "{}", "["+value+"]")
		}
		members = append(members, fmt.Sprintf("%q:%s", name, value))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// Go's decoder ignores case, and stands here for the agent.
func TestAnAgentReadsNoTaskOrAddressThatTheGuardDidNot(t *testing.T) {
	m, accepted := newMaker(), 0
	for range 20_000 {
		part := m.pick(m.object("text", `"hi"`), m.object("url", `"https://a.example"`), m.object("kind", `"file"`, "file", m.object("uri", `"https://b.example"`)))
		params := m.object("message", m.object("messageId", `"m"`, "parts", "["+part+"]", "taskId", `"t1"`, "contextId", `"c"`, "referenceTaskIds", `["t2"]`),
			"configuration", m.object("pushNotificationConfig", m.object("url", `"https://c.example"`)))
		q, err := readRequest(httptest.NewRequest("POST", "/", strings.NewReader(params)), "message:send")
		var read struct {
			Message struct {
				TaskID, ContextID string
				ReferenceTaskIDs  []string
				Parts             []struct {
					URL  string
					File struct{ URI string }
				}
			}
			Configuration struct{ PushNotificationConfig struct{ URL string } }
		}
		if err != nil || json.Unmarshal([]byte(strings.ReplaceAll(params, "_", "")), &read) != nil {
			continue
		}
		accepted++
		seen := append(q.tasks(), "", q.context())
		for v := range partsOf(q.message()).Elements() {
			seen = append(seen, readPart(v).url.Text())
		}
		for _, holder := range q.pushHolders() {
			seen = append(seen, holder.Get("url").Text())
		}
		all := append(slices.Clip(read.Message.ReferenceTaskIDs), read.Message.TaskID, read.Message.ContextID, read.Configuration.PushNotificationConfig.URL)
		for _, p := range read.Message.Parts {
			all = append(all, p.URL, p.File.URI)
		}
		for _, text := range all {
			if !slices.Contains(seen, text) {
				t.Fatalf("the guard did not see %q in %s", text, params)
			}
		}
	}
	if accepted < 2000 {
		t.Errorf("only %d requests were accepted", accepted)
	}
}

func TestEveryCardComesOutWithOnlyTheGuardsAddress(t *testing.T) {
	const guard = "https://guard.example/a2a/billing"
	m := newMaker()
	u, _ := newUpstream(Agent{URL: "http://agent.invalid/billing"})
	for range 5000 {
		address := func() string {
			return m.pick(`"http://agent.invalid/billing/rpc"`, `"http://agent.invalid:81/billing/../x"`, `"https://other.invalid"`, `"agent.invalid:443"`)
		}
		binding := func() string { return m.pick(`"JSONRPC"`, `"HTTP+JSON"`, `"GRPC"`, `"rest"`, `"stdio"`) }
		list := func(key string) string {
			return "[" + m.object("url", address(), key, binding()) + m.pick("", ","+m.object("url", address(), key, binding())) + "]"
		}
		card := rawjson.MustParse(m.object("name", `"A"`, "url", address(), "preferredTransport", binding(), "signatures", "[{}]",
			"supportedInterfaces", list("protocolBinding"), "additionalInterfaces", list("transport")))
		served, err := rawjson.Parse(u.rewriteCard(card, guard))
		endpoints := endpointsOf(served)
		if err != nil || len(endpoints) == 0 || strings.Contains(served.String(), ".invalid") || strings.Contains(strings.ToLower(served.String()), "signatures") {
			t.Fatalf("%s became %s (%v)", card, served, err)
		}
		for _, e := range endpoints {
			to, err := routeFor(u.routes(card), &request{rest: e.Binding == "HTTP+JSON"})
			if e.URL != guard && e.URL != guard+aliasOf(e.Binding) || !canInspect(e) || err != nil || !sameOrigin(to.address, u.address) {
				t.Fatalf("%s became %s, with the route %v (%v)", card, served, to, err)
			}
		}
	}
}

func TestASecretIsMaskedHoweverItIsCut(t *testing.T) {
	const secret = "ghp" + "_R7dK2mQx9LbT4vWz8NcY3hJf6PsA1uEg5XoZ"
	m, text := newMaker(), "one "+secret+" two "+secret+" three"
	for range 1000 {
		var parts []string
		for rest := text; rest != ""; {
			n := min(m.IntN(30), len(rest))
			parts, rest = append(parts, fmt.Sprintf(`{"text":%q}`, rest[:n])), rest[n:]
		}
		cut := rawjson.MustParse("[" + strings.Join(parts, ",") + "]")
		var before, after joined
		before.add(cut)
		masked, err := cut.Edited(before.mask(before.splitSecrets(), nil)...)
		if after.add(masked); err != nil || string(after.text) != secrets.NewMasker(nil).Text(text) {
			t.Fatalf("%s became %s (%v)", cut, masked, err)
		}
	}
}

func FuzzARequestIsReadOrRefusedInItsDialect(f *testing.F) {
	f.Add("POST", "", `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"messageId":"m","parts":[{"raw":"aGk"},{"text":"x"}]}}}`)
	f.Add("POST", "acme/v1/tasks/t/pushNotificationConfigs", `{"config":{"pushNotificationConfig":{"url":"https://a.example"}}}`)
	f.Add("GET", "tasks/a%20b?history_length=2&pageSize=x", "")
	f.Fuzz(func(t *testing.T, verb, target, body string) {
		r := httptest.NewRequest("POST", "/", strings.NewReader(body))
		path, query, _ := strings.Cut(target, "?")
		r.Method, r.URL.RawQuery = verb, query
		q, err := readRequest(r, path)
		if err != nil {
			if _, unreadable := rawjson.Parse((&reply{to: q}).wrap(nil, answer{failed: true, json: faultParams.because("%v", err).json(q)})); unreadable != nil {
				t.Fatalf("the refusal %v cannot be read: %v", err, unreadable)
			}
			return
		}
		if _, err := q.params.Edited(joinSplit(partsOf(q.message()))...); err != nil {
			t.Fatal(err)
		}
		if to := (&url.URL{Path: "/billing"}).JoinPath(q.path); q.rest && !strings.HasPrefix(to.Path, "/billing/") {
			t.Fatalf("%q leads to %s", path, to)
		}
	})
}
