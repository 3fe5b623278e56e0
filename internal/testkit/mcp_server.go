package testkit

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/toolgate/toolgate/rawjson"
)

// Tool returns a descriptor that takes any arguments.
func Tool(name, description string) string {
	return fmt.Sprintf(`{"name":%s,"description":%s,"inputSchema":{"type":"object"}}`, Quote(name), Quote(description))
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(rawjson.AppendQuote(nil, text)) }

// An MCPServer is a mock that writes raw JSON and records what it receives. It runs inside the
// test, and is reached through [MCPServer.Command], [MCPServer.URL] or [MCPServer.OldURL].
// Unless told otherwise, a tool answers with its arguments, as text and as structured content.
type MCPServer struct {
	// Set these before connecting. PageSize 0 lists all tools at once, and Stateless keeps no HTTP sessions.
	PageSize  int
	Stateless bool

	t            testing.TB
	mu           sync.Mutex
	tools        []string
	instructions string
	handlers     map[string]func(*MCPRequest)
	received     []*MCPRequest
	questions    map[string]chan rawjson.Value
	standing     map[*MCPRequest]bool
	sessions     map[string]bool
}

// An MCPRequest is one message that the mock received, and the way to answer it.
type MCPRequest struct {
	Message rawjson.Value
	// Header and Writer are nil except over Streamable HTTP.
	Header http.Header
	Writer http.ResponseWriter
	// Gone is closed when the connection ends.
	Gone <-chan struct{}
	// HangUp ends the connection. Over stdio, the server's process then exits.
	HangUp func()

	server *MCPServer
	write  func(line string, isAnswer bool)
}

// NewMCPServer returns a mock that lists these descriptors.
func NewMCPServer(t testing.TB, tools ...string) *MCPServer {
	return &MCPServer{
		t: t, tools: tools, handlers: map[string]func(*MCPRequest){}, questions: map[string]chan rawjson.Value{},
		standing: map[*MCPRequest]bool{}, sessions: map[string]bool{},
	}
}

func (s *MCPServer) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// SetTools changes the list without a word to anyone.
func (s *MCPServer) SetTools(tools ...string) { s.locked(func() { s.tools = tools }) }

// SetInstructions sets the text that initialize and server/discover return.
func (s *MCPServer) SetInstructions(text string) { s.locked(func() { s.instructions = text }) }

// ExpireSessions makes the mock forget its HTTP sessions.
func (s *MCPServer) ExpireSessions() { s.locked(func() { clear(s.sessions) }) }

// On handles a tool, or a method. Each request is handled on its own goroutine.
func (s *MCPServer) On(name string, handle func(*MCPRequest)) {
	s.locked(func() { s.handlers[name] = handle })
}

// Received returns the messages with this method so far. "" stands for responses, and "GET" and
// "DELETE" for those HTTP requests.
func (s *MCPServer) Received(method string) (found []*MCPRequest) {
	s.locked(func() {
		found = slices.DeleteFunc(slices.Clone(s.received), func(r *MCPRequest) bool { return r.Message.Get("method").Text() != method })
	})
	return found
}

// Calls returns how many tool calls have arrived.
func (s *MCPServer) Calls() int { return len(s.Received("tools/call")) }

// Broadcast sends a message that belongs to no request, once there is a stream for it.
func (s *MCPServer) Broadcast(message string) {
	s.t.Helper()
	Eventually(s.t, "a stream to the client", func() (sent bool) {
		s.locked(func() {
			for stream := range s.standing {
				stream.Send(message)
				sent = true
			}
		})
		return sent
	})
}

// Arguments returns a call's arguments.
func (r *MCPRequest) Arguments() rawjson.Value { return r.Message.Get("params", "arguments") }

// Send writes any text as one message.
func (r *MCPRequest) Send(message string) { r.write(message, false) }

// Answer writes any text as the response.
func (r *MCPRequest) Answer(message string) { r.write(message, true) }

// Result answers with this result.
func (r *MCPRequest) Result(result string) {
	r.Answer(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.Message.Get("id"), result))
}

// Error answers with this error.
func (r *MCPRequest) Error(code int, message string) {
	r.Answer(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, r.Message.Get("id"), code, Quote(message)))
}

// Text answers with one block of text.
func (r *MCPRequest) Text(text string) {
	r.Result(`{"content":[{"type":"text","text":` + Quote(text) + `}]}`)
}

// Ask sends the client a request, and returns its response.
func (r *MCPRequest) Ask(id, method, params string) rawjson.Value {
	answer := make(chan rawjson.Value, 1)
	r.server.locked(func() { r.server.questions[id] = answer })
	r.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	select {
	case response := <-answer:
		return response
	case <-r.Gone:
		return rawjson.Value{}
	}
}

// record notes a message, and returns its handler if it needs one.
func (s *MCPServer) record(r *MCPRequest, data []byte) func(*MCPRequest) {
	var err error
	if r.Message, err = rawjson.Parse(data); err != nil || r.Message.Kind() != rawjson.Object {
		s.t.Errorf("the server received %.200q (%v)", data, err)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.server, s.received = s, append(s.received, r)
	id, method := r.Message.Get("id"), r.Message.Get("method").Text()
	if answer := s.questions[id.String()]; method == "" && answer != nil {
		delete(s.questions, id.String())
		answer <- r.Message
	}
	if !id.Exists() || method == "" {
		return nil
	}
	if handle := s.handlers[r.Message.Get("params", "name").Text()]; handle != nil && method == "tools/call" {
		return handle
	}
	if handle := s.handlers[method]; handle != nil {
		return handle
	}
	return s.Usual
}

// Usual answers a request as the mock does without a handler.
func (s *MCPServer) Usual(r *MCPRequest) {
	var tools []string
	var instructions, modern, cached string
	s.locked(func() { tools, instructions = s.tools, s.instructions })
	if instructions != "" {
		instructions = `,"instructions":` + Quote(instructions)
	}
	params := r.Message.Get("params")
	if params.Get("_meta", "io.modelcontextprotocol/protocolVersion").Exists() {
		modern, cached = `,"resultType":"complete"`, `,"ttlMs":60000,"cacheScope":"public"`
	}
	const capabilities = `"capabilities":{"tools":{"listChanged":true}}`
	switch r.Message.Get("method").Text() {
	case "initialize":
		r.Result(fmt.Sprintf(`{"protocolVersion":%s,%s,"serverInfo":{"name":"mock","version":"1.0.0"}%s}`, params.Get("protocolVersion"), capabilities, instructions))
	case "server/discover":
		r.Result(`{"supportedVersions":["2026-07-28"],` + capabilities + instructions + modern + cached + "}")
	case "ping":
		r.Result("{}")
	case "tools/list":
		start, _ := strconv.Atoi(params.Get("cursor").Text())
		end, next := min(start+cmp.Or(s.PageSize, len(tools)), len(tools)), ""
		if end < len(tools) {
			next = fmt.Sprintf(`,"nextCursor":"%d"`, end)
		}
		r.Result(`{"tools":[` + strings.Join(tools[start:end], ",") + "]" + next + modern + cached + "}")
	case "tools/call":
		arguments := cmp.Or(r.Arguments().String(), "{}")
		r.Result(fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"structuredContent":%s%s}`, Quote(arguments), arguments, modern))
	default:
		r.Error(-32601, "method not found")
	}
}

// Command returns a command line that speaks to the mock over stdio.
func (s *MCPServer) Command() []string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serveLines(conn)
		}
	}()
	return []string{Build(s.t, Root(), "./internal/testkit/bridge"), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
}

func (s *MCPServer) serveLines(conn net.Conn) {
	gone := make(chan struct{})
	defer close(gone)
	defer conn.Close()
	stream := MCPRequest{Gone: gone, HangUp: func() { _ = conn.Close() }, write: func(line string, _ bool) { _, _ = io.WriteString(conn, line+"\n") }}
	defer s.stand(&stream)()
	lines := bufio.NewReader(conn)
	for line, err := lines.ReadBytes('\n'); err == nil; line, err = lines.ReadBytes('\n') {
		if bytes.ContainsRune(line, '\r') {
			s.t.Errorf("the server received a carriage return in %.200q", line)
		}
		r := new(stream)
		if handle := s.record(r, line); handle != nil {
			go handle(r)
		}
	}
}

func (s *MCPServer) stand(stream *MCPRequest) (leave func()) {
	s.locked(func() { s.standing[stream] = true })
	return func() { s.locked(func() { delete(s.standing, stream) }) }
}

// Serve runs a handler on loopback for the length of the test, and returns its URL.
func Serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// URL returns the mock's address for Streamable HTTP.
func (s *MCPServer) URL() string { return Serve(s.t, s) + "/mcp" }

// httpRequest answers with JSON if the answer is the only message, and otherwise with a stream.
func httpRequest(w http.ResponseWriter, request *http.Request) *MCPRequest {
	return &MCPRequest{
		Header: request.Header, Writer: w, Gone: request.Context().Done(), HangUp: func() { panic(http.ErrAbortHandler) },
		write: func(line string, isAnswer bool) {
			if isAnswer && w.Header().Get("Content-Type") == "" {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, line)
				return
			}
			WriteStream(w, "event: message\ndata: "+line+"\n\n")
		},
	}
}

// WriteStream writes raw text to an event stream, and flushes it.
func WriteStream(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// ServeHTTP speaks Streamable HTTP. A handler named "GET" takes over the streams that resume.
func (s *MCPServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r, session := httpRequest(w, request), request.Header.Get("Mcp-Session-Id")
	body, _ := io.ReadAll(request.Body)
	if request.Method != http.MethodPost {
		body = []byte(`{"method":"` + request.Method + `"}`)
	}
	var known bool
	var resume func(*MCPRequest)
	s.locked(func() { known, resume = s.sessions[session], s.handlers["GET"] })
	if session != "" && !known {
		http.Error(w, "no such session", http.StatusNotFound)
		return
	}
	switch handle := s.record(r, body); {
	case request.Method != http.MethodPost && !known:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case request.Method == http.MethodDelete:
		s.locked(func() { delete(s.sessions, session) })
	case request.Method == http.MethodGet && request.Header.Get("Last-Event-ID") != "" && resume != nil:
		resume(r)
	case request.Method == http.MethodGet:
		WriteStream(w, "")
		defer s.stand(r)()
		<-r.Gone
	case handle == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		if r.Message.Get("method").Is("initialize") && !s.Stateless {
			s.locked(func() { session = fmt.Sprint("session-", len(s.received)); s.sessions[session] = true })
			w.Header().Set("Mcp-Session-Id", session)
		}
		handle(r)
	}
}

// OldURL returns the mock's address for the HTTP+SSE transport of 2024-11-05.
func (s *MCPServer) OldURL() string {
	var streams sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sse", func(w http.ResponseWriter, request *http.Request) {
		lines, hangUp := make(chan string), make(chan struct{})
		stream := &MCPRequest{Gone: request.Context().Done(), HangUp: func() { close(hangUp) }, write: func(line string, _ bool) {
			select {
			case lines <- line:
			case <-request.Context().Done():
			}
		}}
		name := fmt.Sprintf("%p", stream)
		streams.Store(name, stream)
		s.locked(func() { s.standing[stream] = true })
		WriteStream(w, "event: endpoint\ndata: /messages?stream="+name+"\n\n")
		for {
			select {
			case line := <-lines:
				WriteStream(w, "event: message\ndata: "+line+"\n\n")
			case <-hangUp:
				return
			case <-stream.Gone:
				return
			}
		}
	})
	mux.HandleFunc("POST /messages", func(w http.ResponseWriter, request *http.Request) {
		stream, _ := streams.Load(request.FormValue("stream"))
		body, _ := io.ReadAll(request.Body)
		r := new(*stream.(*MCPRequest))
		if handle := s.record(r, body); handle != nil {
			go handle(r)
		}
		w.WriteHeader(http.StatusAccepted)
	})
	return Serve(s.t, mux) + "/sse"
}
