package acs_test

import (
	"bytes"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// secret is that of the key k1.
func secret() []byte {
	secret := make([]byte, 32)
	for i := range secret {
		secret[i] = byte(i)
	}
	return secret
}

// mac signs apart from the acs package, so that the two check each other.
func mac(secret []byte, session string, unsigned rawjson.Value) string {
	h := hmac.New(sha256.New, must(hkdf.Key(sha256.New, secret, nil, session, 32)))
	h.Write(must(unsigned.JCS()))
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}

func sign(request rawjson.Value, secret []byte, keyID string) rawjson.Value {
	value := mac(secret, request.Get("params", "metadata", "session_id").Text(), request)
	signature := fmt.Appendf(nil, `{"algorithm":"HMAC-SHA256","value":%q,"key_id":%q}`, value, keyID)
	return must(request.Edited(rawjson.Set(request.Get("params"), "signature", signature)))
}

// A guardian is a running `toolgate serve`.
type guardian struct {
	*testkit.Machine

	process *testkit.Process
	url     string
}

const allowAll = "version: 1\nbuiltin: false\n"

func newMachine(t *testing.T, policy string) *testkit.Machine {
	m := testkit.NewMachine(t)
	m.Policy(policy)
	return m
}

func keyFlag(m *testkit.Machine) string {
	return "--acs-key=k1=" + m.Write("k1.key", base64.StdEncoding.EncodeToString(secret())+"\n")
}

func serve(m *testkit.Machine, args ...string) *guardian {
	process := testkit.Start(m.T, m.Command(append([]string{"serve", "--listen", "0", keyFlag(m)}, args...)...))
	return &guardian{m, process, process.URL() + "/acs"}
}

func start(t *testing.T, policy string) *guardian {
	t.Parallel()
	return serve(newMachine(t, policy))
}

func (g *guardian) stop(signal os.Signal) {
	if err := g.process.Cmd.Process.Signal(signal); err != nil {
		g.T.Fatal(err)
	}
	g.process.Wait()
}

// checkAnswer holds an answer to the standard's schema and to the strict one of the extensions.
func checkAnswer(t testing.TB, answer rawjson.Value) {
	t.Helper()
	if err := testkit.CheckACS(t, testkit.ACSExtensionSchemas+"response.strict.json", answer.Raw()); err != nil {
		t.Errorf("%s: %v", answer, err)
	}
	edits := answer.Get("result", "modifications")
	for name := range edits.Get("parameter_overrides").Members() {
		if !edits.Get("parameter_override_layers", name.Text()).Exists() {
			t.Errorf("%s has no layer in %s", name, answer)
		}
	}
}

func (g *guardian) post(body []byte) rawjson.Value {
	g.T.Helper()
	response, err := http.Post(g.url, "application/json", bytes.NewReader(body))
	if err != nil {
		g.T.Fatal(err)
	}
	defer response.Body.Close()
	answer := must(rawjson.Parse(must(io.ReadAll(response.Body))))
	if response.StatusCode != http.StatusOK {
		g.T.Errorf("HTTP status %d", response.StatusCode)
	}
	if answer.Kind() != rawjson.Array {
		checkAnswer(g.T, answer)
	}
	for member := range answer.Elements() {
		checkAnswer(g.T, member)
	}
	return answer
}

func bodyOf(answer rawjson.Value) rawjson.Value {
	if result := answer.Get("result"); result.Exists() {
		return result
	}
	return answer.Get("error")
}

func verifies(answer rawjson.Value, session string) bool {
	signature := bodyOf(answer).Get("signature")
	return signature.Get("key_id").Is("k1") && signature.Get("value").Is(mac(secret(), session, must(answer.Edited(rawjson.Remove(signature)))))
}

// A peer is one session of a client that knows nothing of toolgate.
type peer struct {
	*guardian

	session string
	// last is the latest request.
	last rawjson.Value
}

var everyMethod = strings.Fields(`steps/sessionStart steps/agentTrigger steps/turnStart steps/userMessage steps/agentResponse steps/knowledgeRetrieval
	steps/memoryContextRetrieval steps/memoryStore steps/toolCallRequest steps/toolCallResult steps/preCompact steps/postCompact steps/subagentStart
	steps/subagentStop steps/skillRegister steps/skillLoad steps/skillUnload steps/turnEnd steps/sessionEnd agbom/snapshot agbom/changed
	protocols/MCP/tools/call protocols/MCP/tools/list protocols/MCP/resources/read protocols/MCP/notifications/message`)

// hello has any members of more in place of its own.
func hello(more ...string) string {
	members := map[string]rawjson.Value{}
	base := `{"acs_versions_supported":["0.1.0"],"transports_supported":["http","stdio"],"provenance_producer":"none","methods_implemented":` +
		must(rawjson.From(everyMethod)).String() + `}`
	for _, object := range []string{base, "{" + strings.Join(more, ",") + "}"} {
		for name, value := range rawjson.MustParse(object).Members() {
			members[name.Text()] = value
		}
	}
	return must(rawjson.From(members)).String()
}

func (g *guardian) open(more ...string) *peer {
	g.T.Helper()
	p := &peer{guardian: g, session: uuid.NewString()}
	if terms := p.send("handshake/hello", hello(more...)); !terms.Get("negotiated_version").Exists() {
		g.T.Fatalf("no handshake: %s", terms)
	}
	return p
}

func (p *peer) request(method, payload string) rawjson.Value {
	id := uuid.NewString()
	p.last = sign(rawjson.MustParse(fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":%q,"params":{"acs_version":"0.1.0","request_id":%[1]q,"nonce":"n%[1]s",`+
		`"timestamp":%[3]q,"metadata":{"agent_id":"agent","session_id":%q},"payload":%s}}`, id, method, time.Now().Format(time.RFC3339), p.session, payload)), secret(), "k1")
	return p.last
}

func (p *peer) lastID() string { return p.last.Get("id").Text() }

// send returns the result or the error of a signed answer.
func (p *peer) send(method, payload string) rawjson.Value {
	p.T.Helper()
	answer := p.post(p.request(method, payload).Raw())
	if !verifies(answer, p.session) {
		p.T.Errorf("the answer does not verify: %s", answer)
	}
	return bodyOf(answer)
}

// expect sends a step, and checks its decision or error code, and then any reason codes.
func (p *peer) expect(method, payload, want string, codes ...string) rawjson.Value {
	p.T.Helper()
	if !strings.Contains(method, "/") {
		method = "steps/" + method
	}
	answer := p.send(method, payload)
	missing := slices.ContainsFunc(codes, func(code string) bool { return !strings.Contains(answer.Get("reason_codes").String(), `"`+code+`"`) })
	if missing || !answer.Get("decision").Is(want) && answer.Get("code").String() != want {
		p.T.Errorf("%s %.300s\nwant %s %v, got %.1000s", method, payload, want, codes, answer)
	}
	return answer
}

// toolCall wraps bare arguments. More are further members of the payload.
func toolCall(name, arguments string, more ...string) string {
	var wrapped []string
	for argument, value := range rawjson.MustParse(arguments).Members() {
		wrapped = append(wrapped, fmt.Sprintf(`%s:{"value":%s}`, argument, value))
	}
	return "{" + strings.Join(append(more, fmt.Sprintf(`"tool":{"name":%q},"arguments":{%s}`, name, strings.Join(wrapped, ","))), ",") + "}"
}

func fakeToken() string { return "ghp_" + "q8Zr2LmX7vKd" + "4TnB9wYs1HcF" + "6JpA3gUe5RiO" }

func lacks(t testing.TB, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is in:\n%s", part, text)
	}
}
