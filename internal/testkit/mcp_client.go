package testkit

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/rawjson"
)

// Eventually waits, generously, for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// A Process is a running program. It is told to stop when the test ends.
type Process struct {
	Cmd *exec.Cmd

	t      testing.TB
	stderr lockedBuffer
	exited chan struct{}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

// Start starts a command that was made with the test's context, and collects its standard error.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, t: t, exited: make(chan struct{})}
	cmd.Stderr, cmd.WaitDelay = &p.stderr, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		if <-p.exited; strings.Contains(p.Stderr(), "DATA RACE") {
			t.Fail()
		}
		if t.Failed() && p.Stderr() != "" {
			t.Logf("standard error of %s:\n%.4000s", cmd, p.Stderr())
		}
	})
	return p
}

// Stderr returns the standard error so far.
func (p *Process) Stderr() string {
	p.stderr.mu.Lock()
	defer p.stderr.mu.Unlock()
	return p.stderr.text.String()
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, "the program to exit", p.Exited)
	return p.Cmd.ProcessState.ExitCode()
}

// URL waits for the program to print the address that it listens on.
func (p *Process) URL() (address string) {
	p.t.Helper()
	pattern := regexp.MustCompile(`(http://127\.0\.0\.1:\d+\S*)\s`)
	Eventually(p.t, "an address on standard error", func() bool { return p.Exited() || pattern.MatchString(p.Stderr()) })
	if p.Exited() {
		p.t.Fatal("the program ended before it listened")
	}
	return pattern.FindStringSubmatch(p.Stderr())[1]
}

// An MCPClient sends raw JSON and keeps whatever comes back, over stdio or Streamable HTTP.
type MCPClient struct {
	// Process is the proxy, if the client started it.
	*Process
	// Header is added to each HTTP request.
	Header http.Header

	t       testing.TB
	send    func(message string)
	stdin   io.Closer
	address string
	nextID  atomic.Int64
	meta    string

	mu      sync.Mutex
	inbox   []rawjson.Value
	session string
}

// RunProxy starts `toolgate run` with these arguments, as its client on stdio.
func (m *Machine) RunProxy(args ...string) *MCPClient {
	m.T.Helper()
	c, cmd := &MCPClient{t: m.T}, m.Command(append([]string{"run"}, args...)...)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		m.T.Fatal(err)
	}
	cmd.Stdout = &lineSplitter{take: c.receive}
	c.Process, c.stdin = Start(m.T, cmd), stdin
	c.send = func(message string) { _, _ = io.WriteString(stdin, message+"\n") }
	return c
}

type lineSplitter struct {
	take    func([]byte)
	partial []byte
}

func (s *lineSplitter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if s.partial = append(s.partial, line...); line[len(line)-1] == '\n' {
			s.take(s.partial)
			s.partial = nil
		}
	}
	return len(data), nil
}

// ListenProxy starts `toolgate run --listen` with these arguments, as its client over HTTP.
func (m *Machine) ListenProxy(args ...string) *MCPClient {
	m.T.Helper()
	p := Start(m.T, m.Command(append([]string{"run", "--listen", "127.0.0.1:0"}, args...)...))
	c := DialMCP(m.T, p.URL())
	c.Process = p
	return c
}

// DialMCP returns a client of a Streamable HTTP endpoint.
func DialMCP(t testing.TB, address string) *MCPClient {
	c := &MCPClient{t: t, address: address, Header: http.Header{}}
	c.send = func(message string) {
		request := c.HTTPRequest(http.MethodPost, message)
		if sent, _ := rawjson.Parse([]byte(message)); sent.Get("id").Exists() && sent.Get("method").Exists() {
			go c.exchange(request)
		} else {
			c.exchange(request)
		}
	}
	return c
}

// HTTPRequest prepares a request with the headers that this client would send.
func (c *MCPClient) HTTPRequest(method, body string) *http.Request {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.address, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	header := request.Header
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != "" {
		header.Set("Mcp-Session-Id", c.session)
	}
	if sent, _ := rawjson.Parse([]byte(body)); c.meta != "" {
		header.Set("Mcp-Protocol-Version", "2026-07-28")
		header.Set("Mcp-Method", sent.Get("method").Text())
		for _, member := range []string{"name", "uri", "taskId"} {
			if name := sent.Get("params", member); name.Exists() {
				header.Set("Mcp-Name", name.Text())
			}
		}
	}
	maps.Copy(header, c.Header)
	return request
}

func (c *MCPClient) exchange(request *http.Request) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return // the test notices that no answer comes
	}
	defer response.Body.Close()
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		c.mu.Lock()
		c.session = session
		c.mu.Unlock()
	}
	if response.Header.Get("Content-Type") != sse.MediaType {
		if body, _ := io.ReadAll(response.Body); len(body) > 0 {
			c.receive(body)
		}
		return
	}
	events := sse.NewReader(response.Body, rawjson.MaxSize)
	for event, err := events.Next(); err == nil; event, err = events.Next() {
		if len(event.Data) > 0 {
			c.receive(bytes.Clone(event.Data))
		}
	}
}

func (c *MCPClient) receive(data []byte) {
	message, err := rawjson.Parse(data)
	if err != nil && c.t.Context().Err() == nil {
		c.t.Errorf("the client received %.200q: %v", data, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inbox = append(c.inbox, message)
}

// Send writes any text as one message, and does not wait for an answer.
func (c *MCPClient) Send(message string) { c.send(message) }

// Take waits for the first message that matches, and removes it from those received.
func (c *MCPClient) Take(what string, match func(rawjson.Value) bool) (found rawjson.Value) {
	c.t.Helper()
	Eventually(c.t, what, func() bool {
		over := c.Process != nil && c.Exited() && c.address == ""
		c.mu.Lock()
		defer c.mu.Unlock()
		if i := slices.IndexFunc(c.inbox, match); i >= 0 {
			found = c.inbox[i]
			c.inbox = slices.Delete(c.inbox, i, i+1)
		}
		return found.Exists() || over
	})
	if !found.Exists() {
		c.t.Fatalf("the proxy ended without sending %s; it sent %.300s", what, c.Unread())
	}
	return found
}

// Unread returns the messages that nothing has taken.
func (c *MCPClient) Unread() []rawjson.Value {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.inbox)
}

// Answer waits for the response with this id, given as JSON.
func (c *MCPClient) Answer(id string) rawjson.Value {
	c.t.Helper()
	return c.Take("the answer to "+id, func(m rawjson.Value) bool { return m.Get("id").String() == id && !m.Get("method").Exists() })
}

// Next waits for a request or a notification with this method.
func (c *MCPClient) Next(method string) rawjson.Value {
	c.t.Helper()
	return c.Take(method, func(m rawjson.Value) bool { return m.Get("method").Is(method) })
}

// Begin sends a request, and returns its id.
func (c *MCPClient) Begin(method, params string) (id string) {
	if id = fmt.Sprint(1000 + c.nextID.Add(1)); c.meta != "" {
		parsed := rawjson.MustParse(params)
		params = string(parsed.Apply(nil, rawjson.Set(parsed, "_meta", []byte(c.meta))))
	}
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	return id
}

// BeginCall sends a tool call, and returns its id.
func (c *MCPClient) BeginCall(tool, arguments string) (id string) {
	return c.Begin("tools/call", fmt.Sprintf(`{"name":%s,"arguments":%s}`, Quote(tool), arguments))
}

// Request sends a request, and returns the whole response.
func (c *MCPClient) Request(method, params string) rawjson.Value {
	c.t.Helper()
	return c.Answer(c.Begin(method, params))
}

// Call calls a tool, and returns the whole response.
func (c *MCPClient) Call(tool, arguments string) rawjson.Value {
	c.t.Helper()
	return c.Answer(c.BeginCall(tool, arguments))
}

// Reply answers a request that the client received.
func (c *MCPClient) Reply(request rawjson.Value, result string) {
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.Get("id"), result))
}

// Cancel cancels a request.
func (c *MCPClient) Cancel(id string) {
	c.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`)
}

// Open starts a conversation in this revision, and returns the answer to initialize or discover.
func (c *MCPClient) Open(revision, capabilities string) rawjson.Value {
	c.t.Helper()
	if revision >= "2026-07-28" {
		c.meta = fmt.Sprintf(`{"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":%s}`, revision, capabilities)
		return c.Request("server/discover", "{}")
	}
	answer := c.Request("initialize", fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"test","version":"1"}}`, revision, capabilities))
	if answer.Get("result").Exists() {
		c.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	}
	return answer
}

// Ready opens a conversation with no capabilities, in the last revision that has a handshake.
func (c *MCPClient) Ready() *MCPClient {
	c.t.Helper()
	if answer := c.Open("2025-11-25", "{}"); !answer.Get("result").Exists() {
		c.t.Fatalf("initialize gave %s", answer)
	}
	return c
}

// Listen opens the standing stream of an HTTP session. On stdio it does nothing.
func (c *MCPClient) Listen() {
	if c.address != "" {
		go c.exchange(c.HTTPRequest(http.MethodGet, ""))
	}
}

// Close ends the proxy's input, or tells a listening proxy to stop, and returns its exit status.
func (c *MCPClient) Close() int {
	c.t.Helper()
	if c.stdin != nil {
		_ = c.stdin.Close()
	} else {
		_ = c.Cmd.Process.Signal(syscall.SIGTERM)
	}
	return c.Wait()
}

// ResultText returns the first text of a tool's result, or else the error's message.
func ResultText(response rawjson.Value) string {
	return response.At("/result/content/0/text").Text() + response.Get("error", "message").Text()
}

// Stopped reports whether the response is an error, of the tool or of the protocol.
func Stopped(response rawjson.Value) bool {
	return response.Get("error").Exists() || response.Get("result", "isError").IsTrue()
}
