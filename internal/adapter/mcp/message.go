package mcp

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/version"
	"github.com/toolgate/toolgate/rawjson"
)

// The methods that the proxy does more with than relay.
const (
	methodInitialize   = "initialize"
	methodDiscover     = "server/discover"
	methodListTools    = "tools/list"
	methodCallTool     = "tools/call"
	methodReadResource = "resources/read"
	methodGetPrompt    = "prompts/get"
	methodListen       = "subscriptions/listen"
	methodElicit       = "elicitation/create"
	methodGetTask      = "tasks/get"
	methodTaskResult   = "tasks/result"
	methodCancelTask   = "tasks/cancel"
	methodUpdateTask   = "tasks/update"
	noteInitialized    = "notifications/initialized"
	noteCancelled      = "notifications/cancelled"
	noteProgress       = "notifications/progress"
	noteToolsChanged   = "notifications/tools/list_changed"
	noteTask           = "notifications/tasks"
	noteTaskStatus     = "notifications/tasks/status"
)

// Keys of _meta.
const (
	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaClientInfo   = "io.modelcontextprotocol/clientInfo"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"
	metaServerInfo   = "io.modelcontextprotocol/serverInfo"
	ownPrefix        = "dev.toolgate/"
)

// Revisions are dates, so they compare as text.
const (
	firstWithElicitation = "2025-06-18"
	lastLegacy           = "2025-11-25"
	firstModern          = "2026-07-28"
)

// A message is one JSON-RPC request, notification or response.
type message struct {
	root, id, params rawjson.Value
	method           string
	// result and failure are a response's result and error. Exactly one of them exists.
	result, failure rawjson.Value
}

func (m *message) isRequest() bool  { return m.method != "" && m.id.Exists() }
func (m *message) isResponse() bool { return m.method == "" }

// content returns what a response says.
func (m *message) content() rawjson.Value {
	if m.failure.Exists() {
		return m.failure
	}
	return m.result
}

// isJudged reports whether a request of this method needs a decision.
func isJudged(method string) bool {
	return method == methodCallTool || method == methodReadResource || method == methodGetPrompt
}

// parseMessage refuses whatever the peer might read differently from the proxy.
func parseMessage(data []byte) (message, *fault) {
	root, err := rawjson.Parse(data)
	switch {
	case errors.Is(err, rawjson.ErrTooLarge):
		return message{}, tooLarge()
	case errors.Is(err, rawjson.ErrDuplicateKey), errors.Is(err, rawjson.ErrTooDeep):
		return message{}, invalid("%v", err)
	case err != nil:
		return message{}, &fault{code: codeParse, status: http.StatusBadRequest, text: err.Error()}
	case root.Kind() == rawjson.Array:
		return message{}, invalid("batches are not accepted: send each message by itself")
	}
	m := message{root: root}
	var method rawjson.Value
	var scratch []byte
	for name, value := range root.Members() {
		switch string(name.TextBytes(&scratch)) {
		case "id":
			m.id = value
		case "method":
			method, m.method = value, value.Text()
		case "params":
			m.params = value
		case "result":
			m.result = value
		case "error":
			m.failure = value
		}
	}
	// Some libraries write the unused half of a response as null.
	if m.failure.Kind() == rawjson.Null {
		m.failure = rawjson.Value{}
	} else if m.failure.Exists() && m.result.Kind() == rawjson.Null {
		m.result = rawjson.Value{}
	}
	if f := m.caseTwin(); f != nil {
		return m, f
	}
	return m, m.checkShape(method.Exists())
}

func (m *message) checkShape(hasMethod bool) *fault {
	hasID := m.id.Kind() == rawjson.String || m.id.Kind() == rawjson.Number
	switch {
	case !hasMethod && m.result.Exists() == m.failure.Exists():
		return invalid("a message needs a method, or else either a result or an error")
	case !hasMethod:
		return nil
	case m.method == "" || m.result.Exists() || m.failure.Exists():
		return invalid("a request needs a method name, and has no result or error")
	case m.id.Exists() && !hasID:
		return invalid("a request's id must be a string or a number")
	case !hasID && isJudged(m.method):
		return invalid("%s needs an id", m.method)
	}
	for _, known := range [...]string{methodCallTool, methodReadResource, methodGetPrompt, methodListTools, methodInitialize, methodDiscover, methodGetTask, methodTaskResult} {
		if m.method != known && strings.EqualFold(strings.TrimSpace(m.method), known) {
			return invalid("the method %q could be read as %q", m.method, known)
		}
	}
	return nil
}

func (m *message) caseTwin() *fault {
	if f := caseTwin(m.root, "jsonrpc", "id", "method", "params", "result", "error"); f != nil {
		return f
	}
	if m.method != "" {
		return caseTwin(m.params, "name", "arguments", "uri", "_meta", "cursor", "task", "taskId", "requestId", "requestState", "inputResponses")
	}
	return caseTwin(m.content(), "content", "structuredContent", "isError", "_meta", "data", "tools", "nextCursor", "instructions",
		"resultType", "requestState", "task", "taskId", "result")
}

// caseTwin finds a member that a parser which ignores case would take for a protocol member.
func caseTwin(object rawjson.Value, members ...string) *fault {
	var scratch []byte
	for name := range object.Members() {
		text := name.TextBytes(&scratch)
		for _, member := range members {
			if string(text) == member {
				break
			}
			if len(text) >= len(member) && bytes.EqualFold(text, []byte(member)) {
				return invalid("the member %q could be read as %q", string(text), member)
			}
		}
	}
	return nil
}

// An idKey is a request id by its meaning: 1 and "1" differ, and "a" and "\u0061" do not.
type idKey struct {
	text     string
	isString bool
}

func keyOf(id rawjson.Value) idKey {
	if id.Kind() == rawjson.String {
		return idKey{id.Text(), true}
	}
	return idKey{text: id.String()}
}

// ownID returns an id for the proxy's own use, which neither peer can guess.
func ownID() rawjson.Value { return rawjson.MustParse(`"toolgate-` + rand.Text() + `"`) }

// ownInfo is how the proxy names itself in what it writes.
func ownInfo() rawjson.Value {
	return rawjson.MustParse(`{"name":"toolgate","version":` + string(rawjson.AppendQuote(nil, version.String())) + "}")
}

// JSON-RPC error codes. The proxy's own lie outside the reserved range.
const (
	codeParse          = -32700
	codeInvalid        = -32600
	codeNoMethod       = -32601
	codeBadParams      = -32602
	codeHeaderMismatch = -32020
	codeNoCapability   = -32021
	codeBadVersion     = -32022

	codeRefused     = -31001 // policy refused or holds the request, or withholds its result
	codeUnreachable = -31002 // the server is gone, or its answer could not be read
	codeSignIn      = -31003 // the server wants credentials
	codeBudget      = -31004 // a rule's time or byte budget ran out
)

// A fault is a JSON-RPC error of the proxy's own.
type fault struct {
	code int
	text string
	// status is the HTTP status to go with it. Zero means 200.
	status int
}

func (f *fault) Error() string { return f.text }

func invalid(format string, args ...any) *fault {
	return &fault{code: codeInvalid, status: http.StatusBadRequest, text: fmt.Sprintf(format, args...)}
}

func tooLarge() *fault {
	return &fault{code: codeInvalid, status: http.StatusRequestEntityTooLarge, text: rawjson.ErrTooLarge.Error()}
}

func unreachable(format string, args ...any) *fault {
	return &fault{code: codeUnreachable, text: fmt.Sprintf(format, args...)}
}

// response returns the fault as the answer to the request with that id.
func (f *fault) response(id rawjson.Value) *message {
	return compose(envelope{ID: orNull(id), Error: &errorBody{Code: f.code, Message: "toolgate: " + f.text}})
}

func (f *fault) answer(id rawjson.Value) outgoing {
	return outgoing{value: f.response(id).root, isAnswer: true, status: f.status}
}

// An envelope is a message that the proxy itself writes.
type envelope struct {
	Version string        `json:"jsonrpc"`
	ID      rawjson.Value `json:"id,omitzero"`
	Method  string        `json:"method,omitempty"`
	Params  any           `json:"params,omitzero"`
	Result  any           `json:"result,omitzero"`
	Error   *errorBody    `json:"error,omitzero"`
}

type errorBody struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitzero"`
}

func compose(e envelope) *message {
	e.Version = "2.0"
	root, err := rawjson.From(e)
	if err != nil { // only a peer's value at the very limit of size or depth gets here
		return invalid("%v", err).response(rawjson.Value{})
	}
	return &message{root: root, id: root.Get("id"), method: e.Method, params: root.Get("params"), result: root.Get("result"), failure: root.Get("error")}
}

func cancellation(id rawjson.Value, reason string) *message {
	return compose(envelope{Method: noteCancelled, Params: struct {
		ID     rawjson.Value `json:"requestId"`
		Reason string        `json:"reason"`
	}{id, reason}})
}

func orNull(id rawjson.Value) rawjson.Value {
	if id.Kind() == rawjson.String || id.Kind() == rawjson.Number {
		return id
	}
	return rawjson.MustParse("null")
}

// object returns a JSON object with one member.
func object(name string, value []byte) []byte {
	out := append(make([]byte, 0, len(name)+len(value)+len(`{"":}`)), '{')
	return append(append(append(rawjson.AppendQuote(out, name), ':'), value...), '}')
}
