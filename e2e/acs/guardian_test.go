package acs_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const ls = `{"tool":{"name":"Bash"},"arguments":{"command":{"value":"ls"}}}`

// nextHead rebuilds the chain from the traffic alone.
func nextHead(head string, request rawjson.Value) string {
	params := request.Get("params")
	entry := rawjson.MustParse(fmt.Sprintf(`{"entry_id":%s,"step_id":%[1]s,"step_type":%s,"timestamp":%s,"request_hash":"%x"}`,
		params.Get("request_id"), request.Get("method"), params.Get("timestamp"), sha256.Sum256(must(params.JCS()))))
	return fmt.Sprintf("%x", sha256.Sum256(append(must(entry.JCS()), must(hex.DecodeString(head))...)))
}

// extend takes a step, and checks that the chain goes on from head.
func (p *peer) extend(head string) string {
	p.T.Helper()
	answer := p.expect("toolCallRequest", ls, "allow")
	if head = nextHead(head, p.last); !answer.Get("chain_hash").Is(head) {
		p.T.Errorf("the head is %s, want %s", answer.Get("chain_hash"), head)
	}
	return head
}

func TestASessionSurvivesAKill(t *testing.T) {
	p := start(t, allowAll).open()
	head := p.extend(p.extend(""))
	p.stop(os.Kill)
	p.guardian = serve(p.Machine)
	testkit.Contains(t, p.post(p.last.Raw()).String(), "-32005")
	head = p.extend(head)

	context := rawjson.MustParse(p.Must("acs", "session", p.session, "--json"))
	if !context.Get("chain_hash").Is(head) || context.Get("entries").Len() != 3 {
		t.Errorf("context: %s", context)
	}
	for entry := range context.Get("entries").Elements() {
		if err := testkit.CheckACS(t, testkit.ACSSchemas+"context-entry.json", entry.Raw()); err != nil {
			t.Error(err)
		}
	}
}

func TestServersShareSessions(t *testing.T) {
	for _, store := range []string{"embedded", "postgres"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			var database *testkit.Postgres
			first, second, args := newMachine(t, allowAll), newMachine(t, allowAll), []string(nil)
			if store == "postgres" {
				database = testkit.StartPostgres(t)
				args = []string{"--store", database.URL}
			} else {
				second = first
			}
			servers := []*guardian{serve(first, args...), serve(second, args...)}
			p, head := servers[0].open(), ""
			for i := range 40 {
				request := p.request("steps/toolCallRequest", ls)
				head = nextHead(head, request)
				if accepted := race(servers, request, head); accepted != 1 {
					t.Fatalf("step %d extended the chain %d times", i, accepted)
				}
			}
			if database != nil {
				database.Crash()
				p.expect("toolCallRequest", ls, "deny", "store_unavailable")
				database.Start()
				testkit.Eventually(t, "the server recovers", func() bool { return p.send("steps/toolCallRequest", ls).Get("decision").Is("allow") })
			}
		})
	}
}

// race sends one request to each server twice at once, and counts the answers that are no refusal.
func race(servers []*guardian, request rawjson.Value, head string) int32 {
	var accepted atomic.Int32
	var racers sync.WaitGroup
	for _, g := range append(servers, servers...) {
		racers.Go(func() {
			if answer := bodyOf(g.post(request.Raw())); answer.Get("chain_hash").Is(head) {
				accepted.Add(1)
			} else if answer.Get("code").String() != "-32005" {
				g.T.Errorf("neither the next link nor a replay: %s", answer)
			}
		})
	}
	racers.Wait()
	return accepted.Load()
}

func TestBatchesAreJudgedApartAndInOrder(t *testing.T) {
	p := &peer{guardian: start(t, "version: 1\n"), session: uuid.NewString()}
	open, step := p.request("handshake/hello", hello()), p.request("steps/toolCallRequest", ls)
	answers := p.post(fmt.Appendf(nil, "[%s,%s,%[2]s,7,%s]", open, step, p.request("steps/toolCallRequest", toolCall("Bash", `{"command":"rm -rf /"}`))))
	for i, want := range []string{"negotiated_version", `"allow"`, "-32005", "-32600", `"deny"`} {
		testkit.Contains(t, answers.Index(i).String(), want)
	}
	testkit.Contains(t, p.post([]byte("[]")).String(), "-32600")
	testkit.Contains(t, p.post([]byte(strings.Repeat("[", 300))).String(), "-32700")
	response, err := http.Get(p.url)
	if err != nil {
		t.Fatal(err)
	}
	if response.Body.Close(); response.StatusCode != http.StatusMethodNotAllowed {
		t.Errorf("GET: %s", response.Status)
	}
}

func TestNumbersThatShareASignatureAreRefused(t *testing.T) {
	p := start(t, allowAll).open()
	testkit.Contains(t, p.post(p.request("steps/toolCallRequest", toolCall("pay", `{"account":9007199254740993}`)).Raw()).String(), "-32004", "inexact_number")
	p.expect("toolCallRequest", toolCall("pay", `{"account":9007199254740991,"rate":1E30,"é😂":-0.0}`), "allow")
}

// withoutSignature returns a new step with this JSON-RPC id.
func (p *peer) withoutSignature(method, id, payload string) rawjson.Value {
	request := p.request(method, payload)
	return must(request.Edited(rawjson.Remove(request.Get("params", "signature")), rawjson.Replace(request.Get("id"), []byte(id))))
}

func TestAnswersAreSignedUnderEveryKnownKey(t *testing.T) {
	p := start(t, allowAll).open(`"acs_versions_supported":["0.1.5"]`)
	for _, id := range []string{`0`, `70`, `-0`, `1.50`, `1e3`, `"é"`, `"\u00e9\/"`, `""`} {
		answer := p.post(sign(p.withoutSignature("steps/toolCallRequest", id, ls), secret(), "k1").Raw())
		if !verifies(answer, p.session) || answer.Get("id").String() != id || !holds(bodyOf(answer), rawjson.MustParse(`{"decision":"allow","acs_version":"0.1.5"}`)) {
			t.Errorf("id %s: %s", id, answer)
		}
	}
	wrong := []byte(strings.Repeat("x", 32))
	if answer := p.post(sign(p.withoutSignature("steps/toolCallRequest", "1", ls), wrong, "k1").Raw()); !verifies(answer, p.session) || !answer.Get("error").Exists() {
		t.Errorf("a wrong signature: %s", answer)
	}
	for want, request := range map[string]rawjson.Value{
		"allow":          sign(p.withoutSignature("system/ping", "1", "{}"), wrong, "k1"),
		"-32004":         sign(p.withoutSignature("steps/toolCallRequest", "1", ls), secret(), "k9"),
		"inexact_number": sign(p.withoutSignature("steps/toolCallRequest", "9007199254740993", ls), secret(), "k1"),
	} {
		if body := bodyOf(p.post(request.Raw())); body.Get("signature").Exists() || !strings.Contains(body.String(), want) {
			t.Errorf("want %s, unsigned: %s", want, body)
		}
	}
}

func TestASessionIsBoundToItsKey(t *testing.T) {
	t.Parallel()
	m := newMachine(t, allowAll)
	other := strings.Repeat("s3cret", 6)
	p := serve(m, "--acs-key", "k2=raw:"+m.Write("k2.key", other+"\n")).open()
	request := p.request("steps/toolCallRequest", ls)
	unsigned := must(request.Edited(rawjson.Remove(request.Get("params", "signature"))))
	testkit.Contains(t, p.post(sign(unsigned, []byte(other), "k2").Raw()).String(), "key_not_bound")
	p.extend("")
}

func newClient(transport acs.Transport, keyID, file string) *acs.Client {
	return must(acs.NewClient(acs.Options{
		Transport: transport, Key: must(acs.ParseKey(keyID, must(os.ReadFile(file)))), Metadata: acs.Metadata{AgentID: "agent"},
		Hello: acs.ClientHello{Profiles: []string{"acs-core", "acs-crypto"}},
	}))
}

// converse takes a client through a session under the built-in rules.
func converse(t *testing.T, client *acs.Client) {
	t.Helper()
	for command, runs := range map[string]bool{"ls": true, "cat ~/.ssh/id_rsa": false} {
		o := client.Step(t.Context(), acs.ToolCallRequest, rawjson.MustParse(toolCall("Bash", fmt.Sprintf(`{"command":%q}`, command))))
		if o.Runs() != runs || o.Failure != nil {
			t.Errorf("%s: %+v", command, o)
		}
	}
	if err := client.Ping(t.Context()); err != nil || !client.End(t.Context(), "completed").Runs() {
		t.Errorf("the end of the session failed: %v", err)
	}
}

func TestAKeyIsMadeWhenNoneIsGiven(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	process, file := testkit.Start(t, m.Command("serve", "--listen", "0")), filepath.Join(m.State, "acs.key")
	p := &peer{guardian: &guardian{m, process, process.URL() + "/acs"}, session: uuid.NewString()}
	testkit.Contains(t, process.Stderr(), file)
	testkit.Contains(t, p.post(p.request("handshake/hello", hello()).Raw()).String(), "-32004")
	converse(t, newClient(must(acs.HTTP(p.url, nil)), "default", file))
	if out := m.Run("", "check", "-c", "cat "+file); out.Status != 1 {
		t.Errorf("an agent may read the key: %+v", out)
	}
	for text, want := range map[string]string{"c2hvcnQ=": "32 or more", "not a key": "base64"} {
		out := m.Run("", "serve", "--listen", "0", "--acs-key", "k="+m.Write("bad.key", text))
		testkit.Contains(t, out.Stderr, "bad.key", want)
	}
}

func TestMLDSA(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(m.Project, name)))) }
	for _, name := range []string{"guardian", "agent", "stranger"} {
		m.Must("acs", "keygen", "--ml-dsa", name)
	}
	if out := m.Run("", "acs", "keygen", "agent"); out.Status != 2 {
		t.Errorf("a key was replaced: %+v", out)
	}
	transport := must(acs.HTTP(serve(m, "--acs-key", "pq="+m.Write("g.pem", read("guardian")+read("agent.pub"))).url, nil))
	client := newClient(transport, "pq", m.Write("a.pem", read("agent")+read("guardian.pub")))
	testkit.Contains(t, fmt.Sprint(must(client.Handshake(t.Context()))), "acs-crypto", "ML-DSA-65")
	converse(t, client)
	for _, wrong := range []string{read("stranger") + read("guardian.pub"), read("agent") + read("stranger.pub")} {
		if err := newClient(transport, "pq", m.Write("wrong.pem", wrong)).Ping(t.Context()); err == nil {
			t.Error("a stranger's key was accepted")
		}
	}
}

func TestStdio(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	cmd := m.Command("acs", "stdio", keyFlag(m))
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	converse(t, newClient(acs.Stdio(out, in), "k1", filepath.Join(m.Home, "k1.key")))
	if in.Close(); cmd.Wait() != nil {
		t.Error("the end of the input is no error")
	}
	lines := m.Run("content-length: 1\r\n\r\n{"+`{"jsonrpc":"2.0"}`+"\n", "acs", "stdio", keyFlag(m))
	answers := bufio.NewReader(strings.NewReader(lines.Stdout))
	for _, want := range []string{"-32700", "Content-Length"} {
		answer := must(rawjson.Parse(must(acs.ReadFrame(answers))))
		checkAnswer(t, answer)
		testkit.Contains(t, answer.String(), want)
	}
}
