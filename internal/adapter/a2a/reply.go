package a2a

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/sse"
)

// A faultKind is one error in the terms of each binding.
type faultKind struct {
	code, status   int
	reason, family string
}

var (
	faultParse       = faultKind{-32700, http.StatusBadRequest, "PARSE_ERROR", "INVALID_ARGUMENT"}
	faultRequest     = faultKind{-32600, http.StatusBadRequest, "INVALID_REQUEST", "INVALID_ARGUMENT"}
	faultTooLarge    = faultKind{-32600, http.StatusRequestEntityTooLarge, "INVALID_REQUEST", "INVALID_ARGUMENT"}
	faultNoMethod    = faultKind{-32601, http.StatusNotFound, "METHOD_NOT_FOUND", "NOT_FOUND"}
	faultParams      = faultKind{-32602, http.StatusBadRequest, "INVALID_PARAMS", "INVALID_ARGUMENT"}
	faultInternal    = faultKind{-32603, http.StatusInternalServerError, "INTERNAL_ERROR", "INTERNAL"}
	faultUnreachable = faultKind{-32603, http.StatusBadGateway, "INTERNAL_ERROR", "UNAVAILABLE"}
	faultUnknown     = faultKind{-32603, http.StatusConflict, "INTERNAL_ERROR", "UNKNOWN"}
	faultNoTask      = faultKind{-32001, http.StatusNotFound, "TASK_NOT_FOUND", "NOT_FOUND"}
	faultUnsupported = faultKind{-32004, http.StatusBadRequest, "UNSUPPORTED_OPERATION", "FAILED_PRECONDITION"}
	faultAnswer      = faultKind{-32006, http.StatusBadGateway, "INVALID_AGENT_RESPONSE", "INTERNAL"}
	faultVersion     = faultKind{-32009, http.StatusBadRequest, "VERSION_NOT_SUPPORTED", "FAILED_PRECONDITION"}
	faultSignIn      = faultKind{-31401, http.StatusUnauthorized, "UNAUTHENTICATED", "UNAUTHENTICATED"}
	faultRefused     = faultKind{-31403, http.StatusForbidden, "PERMISSION_DENIED", "PERMISSION_DENIED"}
)

// A fault is an answer that the guard gives in place of the agent's.
type fault struct {
	faultKind

	text string
	// facts are for programs: the decision, the rules, the ledger's entry and the ticket.
	facts map[string]string
}

const faultPrefix = "toolgate: "

func (f *fault) Error() string { return f.text }

func (k faultKind) because(format string, args ...any) *fault {
	return &fault{k, faultPrefix + fmt.Sprintf(format, args...), nil}
}

// refusal words a judgement that stops something.
func refusal(j *call.Judgement, ticket *call.Ticket) *fault {
	f := &fault{faultRefused, j.Message(), map[string]string{"decision": string(j.Verdict), "rules": strings.Join(j.Rules, ",")}}
	if j.Entry != "" {
		f.facts["entry"] = j.Entry
	}
	if ticket != nil {
		f.facts["ticket"] = ticket.ID
	}
	if slices.Contains(j.Rules, RuleForeignTask) {
		f.faultKind = faultNoTask
	}
	return f
}

type errorInfo struct {
	Type     string            `json:"@type"`
	Reason   string            `json:"reason"`
	Domain   string            `json:"domain"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

type errorObject struct {
	Code    int          `json:"code,omitzero"`
	Status  string       `json:"status,omitempty"`
	Message string       `json:"message,omitempty"`
	Data    any          `json:"data,omitzero"`
	Details []errorInfo  `json:"details,omitempty"`
	Error   *errorObject `json:"error,omitzero"`
}

// json returns the error object of JSON-RPC, or the body of a REST error.
func (f *fault) json(to *request) []byte {
	const infoType = "type.googleapis.com/google.rpc.ErrorInfo"
	text := strings.ToValidUTF8(f.text, "\uFFFD")
	details := []errorInfo{{infoType, f.reason, "a2a-protocol.org", f.facts}}
	e := errorObject{Code: f.code, Message: text, Data: details}
	if to.legacy { // its SDKs want an object here
		e.Data = details[0]
	}
	if to.rest {
		if !to.legacy {
			e = errorObject{}
		}
		e.Error = &errorObject{Code: f.status, Status: f.family, Message: text, Details: details}
	}
	return encode(e).Raw()
}

// A reply is the way back to the caller, in the dialect of its request.
type reply struct {
	w  http.ResponseWriter
	to *request
	// mediaType is the agent's own for JSON, and streaming says that events have begun.
	mediaType string
	streaming bool
}

// An answer is a result or an error, without the JSON-RPC envelope.
type answer struct {
	status int
	failed bool
	json   []byte
}

func (r *reply) fail(f *fault) {
	status := f.status
	if !r.to.rest && f.code != faultSignIn.code && status != http.StatusTooManyRequests {
		status = http.StatusOK // SDKs read no JSON-RPC error from any other
	}
	r.send(answer{status, true, f.json(r.to)})
}

// send gives the caller its last, or only, answer.
func (r *reply) send(a answer) {
	if r.streaming || r.to.op.streams() && a.status == http.StatusOK {
		if r.startStream() == nil {
			_ = sse.Write(r.w, r.event(nil, a)) // a caller that has left needs no answer
		}
		return
	}
	body, header := r.wrap(nil, a), r.w.Header()
	if r.mediaType == "" {
		r.mediaType = "application/json"
	}
	header["Content-Type"], header["Content-Length"] = []string{r.mediaType}, []string{strconv.Itoa(len(body))}
	r.w.WriteHeader(a.status)
	_, _ = r.w.Write(body)
}

func (r *reply) startStream() error {
	if r.streaming {
		return nil
	}
	r.streaming = true
	return sse.Start(r.w)
}

func (r *reply) event(buffer []byte, a answer) sse.Event {
	event := sse.Event{Data: r.wrap(buffer, a)}
	if a.failed && r.to.rest {
		event.Type = "error"
	}
	return event
}

// wrap writes the envelope anew, so that nothing which was not judged can travel in it.
func (r *reply) wrap(dst []byte, a answer) []byte {
	if r.to.rest {
		return a.json
	}
	id, member := r.to.id.Raw(), `,"result":`
	if !r.to.id.Exists() {
		id = []byte("null")
	}
	if a.failed {
		member = `,"error":`
	}
	dst = append(slices.Grow(dst, len(a.json)+len(id)+40), `{"jsonrpc":"2.0","id":`...)
	return append(append(append(append(dst, id...), member...), a.json...), '}')
}
