//go:build linux

package soak_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

type entryPoint struct {
	name string
	// share is its part of a thousand calls.
	share, workers int
	victim         *program
	put            func(job) (allowed bool, err error)
	calls          int
}

func (s *soak) addEntryPoints() {
	command, upstream := []string{must(os.Executable()), asServer, s.ran.Name()}, testkit.Serve(s.T, s)
	token, sum := signin.NewToken()
	secret := acs.GenerateSecret()
	config := s.Write("serve.yaml", fmt.Sprintf("tokens: [{name: agent, sha256: %q}]\nmcp: {served: {command: %s}}\na2a: {helper: {url: %q}, payroll: {url: %[3]q}}\n",
		sum, must(rawjson.From(command)), testkit.Serve(s.T, http.HandlerFunc(s.beAnAgent))))
	serve := s.twins("serve", "serve", "--listen", "127.0.0.1:0", "--config", config, "--acs-key", "k1="+s.Write("acs.key", string(secret)))
	onStdio := s.twins("run on stdio", append([]string{"run", "--name", "local", "--"}, command...)...)
	onHTTP := s.twins("run on HTTP", "run", "--name", "remote", "--listen", "127.0.0.1:0", "--url", upstream)
	at := func(p *process, path string) endpoint {
		return endpoint{p.client, p.address(s.T) + path, http.Header{"Authorization": {"Bearer " + token}}}
	}
	s.entries = []*entryPoint{
		through("proxy stdio", 600, onStdio, 1, openStdio),
		through("proxy HTTP", 100, onHTTP, 1, func(p *process) (conversation, error) { return openMCP(at(p, "/mcp")) }),
		through("/mcp", 70, serve, 1, func(p *process) (conversation, error) { return openMCP(at(p, "/mcp/served")) }),
		through("/a2a", 55, serve, 1, func(p *process) (conversation, error) { return openA2A(at(p, "/a2a/")), nil }),
		through("/acs", 70, serve, 8, func(p *process) (conversation, error) {
			return s.openACS(at(p, "/acs"), must(acs.ParseKey("k1", secret)))
		}),
		through("/v1", 100, serve, 1, func(p *process) (conversation, error) { return s.openAPI(at(p, "/v1/decisions")), nil }),
		{name: "hook", share: 5, workers: 2, put: s.hook},
	}
	s.entries[0].workers *= 4
}

// through spreads calls over some clients of each twin.
func through(name string, share int, twins []*program, clients int, open func(*process) (conversation, error)) *entryPoint {
	var lines []*line
	for i := range 2 * clients {
		lines = append(lines, &line{program: twins[i%2], open: open})
	}
	return &entryPoint{name: name, share: share, workers: workers, victim: twins[1], put: func(j job) (bool, error) {
		return lines[j.random.IntN(len(lines))].put(j)
	}}
}

// runIf stands for the client of an entry point that only gives verdicts.
func (s *soak) runIf(allowed bool, j job) bool {
	if allowed {
		fmt.Fprintln(s.ran, j.mark)
	}
	return allowed
}

// A fault is a denial too, but not one that any call here should meet.
func refusal(answer string) error {
	if strings.Contains(answer, call.FaultRule) || strings.Contains(answer, "toolgate doctor") {
		return errors.New(answer)
	}
	return nil
}

// hook kills one process in five, at any point of its short life.
func (s *soak) hook(j job) (bool, error) {
	var out bytes.Buffer
	agent, cmd := s.Agent("codex"), s.Command("hook", "codex")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(agent.Payload(agent.Shell(j.command), "").JSON), &out, &out
	if err := cmd.Start(); err != nil {
		return false, err
	}
	if j.random.IntN(5) == 0 {
		defer time.AfterFunc(time.Duration(j.random.IntN(20_000))*time.Microsecond, func() { _ = cmd.Process.Kill() }).Stop()
	}
	if err := cmd.Wait(); !cmd.ProcessState.Exited() {
		s.kills.Add(1)
		return false, errKilled
	} else if err != nil {
		return false, fmt.Errorf("%w: %s", err, &out)
	}
	return s.runIf(out.Len() == 0, j), refusal(out.String())
}

const (
	initialize  = `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"soak","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

// callTool returns a conversation's put, given its way to exchange a message.
func callTool(exchange func(id, message string) (string, error)) func(job) (bool, error) {
	return func(j job) (bool, error) {
		answer, err := exchange(j.mark, fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, j.mark, j.tool, j.arguments))
		if err == nil && !strings.Contains(answer, `"result"`) {
			err = errors.New("no result: " + answer)
		}
		return strings.Contains(answer, "ran "+j.mark), cmp.Or(err, refusal(answer))
	}
}

func openStdio(p *process) (conversation, error) {
	var waiting sync.Map
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for {
			line, err := p.stdout.ReadBytes('\n')
			if err != nil {
				return
			}
			message, _ := rawjson.Parse(line)
			if answers, ok := waiting.LoadAndDelete(message.Get("id").Text()); ok {
				answers.(chan string) <- string(line)
			}
		}
	}()
	exchange := func(id, message string) (string, error) {
		answers := make(chan string, 1)
		waiting.Store(id, answers)
		_, _ = io.WriteString(p.stdin, message+"\n") // a failure shows as the end of the output
		select {
		case answer := <-answers:
			return answer, nil
		case <-ended:
			return "", io.ErrUnexpectedEOF
		}
	}
	_, err := exchange("hello", initialize)
	_, _ = io.WriteString(p.stdin, initialized+"\n")
	return conversation{put: callTool(exchange)}, err
}

type endpoint struct {
	client *http.Client
	url    string
	header http.Header
}

func (e endpoint) send(method, body string) (string, http.Header, error) {
	request := must(http.NewRequest(method, e.url, strings.NewReader(body)))
	request.Header = e.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := e.client.Do(request)
	if err != nil {
		return "", nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), response.Header, err
}

func (e endpoint) post(_, body string) (string, error) {
	answer, _, err := e.send(http.MethodPost, body)
	return answer, err
}

func openMCP(e endpoint) (conversation, error) {
	_, header, err := e.send(http.MethodPost, initialize)
	if err != nil {
		return conversation{}, err
	}
	if session := header.Get("Mcp-Session-Id"); session != "" {
		e.header.Set("Mcp-Session-Id", session)
	}
	_, err = e.post("", initialized)
	return conversation{callTool(e.post), func() { _, _, _ = e.send(http.MethodDelete, "") }}, err
}

func openA2A(e endpoint) conversation {
	e.header.Set("A2A-Version", "1.0")
	return conversation{put: func(j job) (bool, error) {
		agent := e
		agent.url += map[bool]string{true: "helper", false: "payroll"}[j.runs]
		answer, err := agent.post("", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":`+
			`{"messageId":%q,"role":"ROLE_USER","parts":[{"text":"Summarise %[1]s."}]}}}`, j.mark))
		ran := strings.Contains(answer, "ran "+j.mark)
		if err == nil && !ran && !strings.Contains(answer, "no-handoff") {
			err = errors.New(answer)
		}
		return ran, err
	}}
}

func (s *soak) openAPI(e endpoint) conversation {
	return conversation{put: func(j job) (bool, error) {
		body := fmt.Sprintf(`{"tool_kind":"mcp","server":"notes","tool":%q,"arguments":%s}`, j.tool, j.arguments)
		if j.random.IntN(2) == 0 {
			body = fmt.Sprintf(`{"tool_kind":"shell","tool":"Bash","arguments":{"command":%q}}`, j.command)
		}
		answer, err := e.post("", body)
		decision, _ := rawjson.Parse([]byte(answer))
		return s.runIf(decision.Get("decision").Is("allow") || decision.Get("decision").Is("modify"), j), cmp.Or(err, refusal(answer))
	}}
}

func (s *soak) openACS(e endpoint, key *acs.Key) (conversation, error) {
	transport, err := acs.HTTP(e.url, e.client)
	if err != nil {
		return conversation{}, err
	}
	ctx, client := s.T.Context(), must(acs.NewClient(acs.Options{Transport: transport, Key: key, Metadata: acs.Metadata{AgentID: "soak"}}))
	_, err = client.Handshake(ctx)
	var inTurn sync.Mutex // a session's steps form a chain
	return conversation{func(j job) (bool, error) {
		inTurn.Lock()
		defer inTurn.Unlock()
		outcome := client.Step(ctx, acs.ToolCallRequest, acs.ToolCall{
			Tool: acs.Tool{Name: j.tool, Provider: "notes"}, Kind: call.MCP, Arguments: acs.Arguments(rawjson.MustParse(j.arguments)),
		})
		if outcome.Failure != nil {
			return false, outcome.Failure
		}
		return s.runIf(outcome.Runs(), j), refusal(outcome.Reasoning)
	}, func() { client.End(ctx, "completed") }}, err
}
