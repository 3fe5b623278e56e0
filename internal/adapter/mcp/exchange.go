package mcp

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/sse"
)

// An exchange is the route that one HTTP request opens. It answers with a JSON body if the answer
// is all that there is to send, and otherwise with a stream.
type exchange struct {
	request *http.Request
	// opened is the MCP request that the exchange carried, and resumable says that its answer can
	// still be fetched with a GET. Both belong to the handler's goroutine.
	opened    *request
	resumable bool
	// beforeHeader, if set, is called just before a successful response starts.
	beforeHeader func(http.Header)
	// isShared says that a reader which serves other requests too writes to this one, so that a
	// client which stops reading must be cut off.
	isShared bool
	done     chan struct{}

	mu                sync.Mutex
	writer            http.ResponseWriter
	status            int
	streaming, closed bool
}

const slowClientLimit = 30 * time.Second

func newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	return &exchange{writer: w, request: r, done: make(chan struct{})}
}

func (x *exchange) send(out outgoing) bool {
	data := out.value.Raw()
	if len(out.edits) > 0 {
		buffer := takeBuffer()
		defer releaseBuffer(buffer)
		buffer.Grow(len(data) + 2<<10)
		data = out.value.Apply(buffer.AvailableBuffer(), out.edits...)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return false
	}
	if out.isAnswer {
		defer x.closeLocked()
	}
	if x.streaming || !out.isAnswer || out.event.HasID {
		out.event.Type, out.event.Data = "message", data
		return x.eventLocked(out.event)
	}
	x.writer.Header()["Content-Type"] = []string{"application/json"}
	x.writer.Header()["Content-Length"] = []string{strconv.Itoa(len(data))}
	x.begin(cmp.Or(out.status, x.statusOf(out)))
	x.writer.WriteHeader(x.status)
	_, err := x.writer.Write(data)
	return err == nil
}

// statusOf gives the status that the modern era sets for an error which came without one.
func (x *exchange) statusOf(out outgoing) int {
	if x.request.Header.Get(headerVersion) >= firstModern {
		switch code, _ := out.value.Get("error", "code").Int(); code {
		case codeNoMethod:
			return http.StatusNotFound
		case codeBadParams, codeHeaderMismatch, codeNoCapability, codeBadVersion:
			return http.StatusBadRequest
		}
	}
	return http.StatusOK
}

func (x *exchange) begin(status int) {
	if x.status = status; x.beforeHeader != nil && status == http.StatusOK {
		x.beforeHeader(x.writer.Header())
	}
	x.limitWrite()
}

func (x *exchange) limitWrite() {
	if x.isShared {
		_ = http.NewResponseController(x.writer).SetWriteDeadline(time.Now().Add(slowClientLimit))
	}
}

func (x *exchange) acceptsStream() bool {
	accept := strings.ToLower(strings.Join(x.request.Header["Accept"], ","))
	return accept == "" || strings.Contains(accept, sse.MediaType) || strings.Contains(accept, "*/*")
}

func (x *exchange) startStream() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.startLocked()
}

func (x *exchange) startLocked() bool {
	if !x.closed && !x.streaming && x.acceptsStream() {
		x.streaming = true
		x.begin(http.StatusOK)
		_ = sse.Start(x.writer) // the next write fails too
	}
	return x.streaming && !x.closed
}

// sendEvent relays an event that carries no message: an id, a retry time or a keep-alive.
func (x *exchange) sendEvent(event sse.Event) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.eventLocked(event)
}

func (x *exchange) eventLocked(event sse.Event) bool {
	if !x.startLocked() {
		return false
	}
	x.limitWrite()
	return sse.Write(x.writer, event) == nil
}

func (x *exchange) copyHeaders(from http.Header) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for name, values := range from {
		if isRelayed(name) && !x.closed && !x.streaming {
			x.writer.Header()[name] = values
		}
	}
}

// end closes a request's exchange as a stream that brought no answer.
func (x *exchange) end() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.startLocked()
	x.closeLocked()
}

// reply closes the exchange with a bare status, unless it has been answered.
func (x *exchange) reply(status int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.closed && !x.streaming {
		x.status = status
		x.writer.WriteHeader(status)
	}
	x.closeLocked()
}

func (x *exchange) closeLocked() {
	if !x.closed {
		x.limitWrite()
		x.closed = true
		close(x.done)
	}
}
