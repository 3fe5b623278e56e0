package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func takeBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

func releaseBuffer(b *bytes.Buffer) {
	if b.Cap() <= keptBuffer {
		b.Reset()
		buffers.Put(b)
	}
}

func hasMediaType(header http.Header, want string) bool {
	mediaType, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), want)
}

// readAnswer reads the response to a request: one JSON body, or a stream.
func (l *remote) readAnswer(ctx, open context.Context, response *http.Response, out *outbound) *fault {
	s, r := l.session, out.request
	via := arrival{request: r, route: r.route, status: response.StatusCode}
	x, relays := out.from.(*exchange)
	if relays {
		x.copyHeaders(response.Header)
	}
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return unreachable("the server's answer is compressed with %q, so it cannot be judged", encoding)
	}
	body := io.Reader(response.Body)
	if response.StatusCode == http.StatusOK && hasMediaType(response.Header, sse.MediaType) {
		st := &stream{link: l, via: via, relay: x}
		events := st.open(body, r.method != methodInitialize)
		if body = events.Bare(); body == nil {
			return st.followToAnswer(ctx, open, events)
		}
	}
	buffer := takeBuffer()
	defer releaseBuffer(buffer)
	buffer.Grow(int(min(max(response.ContentLength, 0), rawjson.MaxSize)) + bytes.MinRead)
	if _, err := buffer.ReadFrom(io.LimitReader(body, rawjson.MaxSize+1)); err != nil {
		return unreachable("the server's answer broke off: %v", err)
	}
	data := bytes.TrimPrefix(buffer.Bytes(), []byte("\xef\xbb\xbf"))
	if response.StatusCode != http.StatusOK {
		m, f := parseMessage(data)
		isError := f == nil && m.failure.Get("code").Exists()
		if r.method == methodInitialize && isOlderTransport(response.StatusCode, &m) && l.openEndpoint(open) {
			return l.post(ctx, open, out)
		}
		if f != nil || !isError && response.StatusCode/100 != 2 || wantsSignIn(response) {
			return l.statusFault(response, data)
		}
		if isError && s.take(r) { // whatever id it bears, it is about this request
			s.conclude(ctx, r, &m, via)
			return nil
		}
	}
	s.fromServer(ctx, data, via)
	if s.isOpen(r) {
		return unreachable("the server's response did not answer the request")
	}
	return nil
}

func (s *session) isOpen(r *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[r.key] == r
}

func wantsSignIn(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized ||
		response.StatusCode == http.StatusForbidden && response.Header.Get("Www-Authenticate") != ""
}

// statusFault explains an HTTP status. A demand for credentials is not relayed as one, since the
// client would sign in to the wrong resource, and the proxy passes no token on.
func (l *remote) statusFault(response *http.Response, body []byte) *fault {
	p := l.session.proxy
	if wantsSignIn(response) {
		f := &fault{code: codeSignIn, text: fmt.Sprintf("the server wants a sign-in (HTTP %d). ", response.StatusCode)}
		if len(p.Header) > 0 {
			f.text += "It did not accept the credentials given with --header; they may have expired."
		} else {
			f.text += "Put a token in the environment, and pass it with --header 'Authorization: Bearer ${TOKEN}'."
		}
		if challenge := response.Header.Get("Www-Authenticate"); challenge != "" {
			f.text += " Its challenge: " + terminal.Cut(l.withoutCredentials(challenge), 400)
		}
		p.notice("%v", f)
		return f
	}
	f := unreachable("the server answered HTTP %d", response.StatusCode)
	if text := strings.TrimSpace(string(body)); text != "" && len(text) < 400 {
		f.text += ": " + l.withoutCredentials(text)
	}
	if response.StatusCode/100 == 3 {
		f.text += "; a redirect to another site is not followed, so give the final address as the URL"
	} else if response.StatusCode >= http.StatusBadRequest {
		f.status = response.StatusCode
	}
	return f
}

// withoutCredentials hides the operator's header values in text that a server may have echoed.
func (l *remote) withoutCredentials(text string) string {
	for _, values := range l.session.proxy.Header {
		for word := range strings.FieldsSeq(strings.Join(values, " ")) {
			if len(word) > len("Bearer") {
				text = strings.ReplaceAll(text, word, hidden)
			}
		}
	}
	return text
}

// A stream is one of the server's event streams, across the connections that carry it.
type stream struct {
	link *remote
	via  arrival
	// relay is the client's own stream, if it gets the event ids and so does the resuming.
	relay     *exchange
	lastEvent string
	retry     time.Duration
	overflow  outline
}

// open starts reading a connection. Unless the session's id may still be settled by the answer,
// the client's stream starts with it.
func (st *stream) open(body io.Reader, startRelay bool) *sse.Reader {
	if st.relay != nil && startRelay {
		st.relay.startStream()
	}
	events := sse.NewReader(body, rawjson.MaxSize)
	events.Overflow = &st.overflow
	return events
}

// pump hands events to the session until the connection ends, or the stream's request is answered.
func (st *stream) pump(ctx context.Context, events *sse.Reader) {
	s := st.link.session
	for st.via.request == nil || s.isOpen(st.via.request) {
		event, err := events.Next()
		if err != nil && !errors.Is(err, sse.ErrTooLarge) {
			return
		}
		if event.HasID {
			st.lastEvent = event.ID
		}
		if ms, err := strconv.Atoi(event.Retry); err == nil {
			st.retry = time.Duration(min(ms, 60_000)) * time.Millisecond
		}
		via := st.via
		if st.relay != nil {
			via.event = sse.Event{ID: event.ID, HasID: event.HasID, Retry: event.Retry}
		}
		switch {
		case err != nil:
			s.refuseFromServer(ctx, new(st.overflow), tooLarge(), via)
			st.overflow = outline{}
		case event.IsMessage() && len(bytes.TrimSpace(event.Data)) > 0:
			s.fromServer(ctx, event.Data, via)
		case st.relay != nil:
			if event.HasID {
				via.event.Data = []byte{}
			}
			st.relay.sendEvent(via.event)
		}
	}
}

// followToAnswer reads a request's stream until the answer, resuming it where that is possible.
func (st *stream) followToAnswer(ctx, open context.Context, events *sse.Reader) *fault {
	const mostIdleTries = 5
	s, r := st.link.session, st.via.request
	st.pump(ctx, events)
	for tries := 0; s.isOpen(r); tries++ {
		resumable := st.lastEvent != "" && !r.modern
		if resumable && st.relay != nil && s.kind == private {
			st.relay.resumable = true
			st.relay.end()
			return nil
		}
		before := st.lastEvent
		if !resumable || tries == mostIdleTries || st.reconnect(ctx, open, time.Second/4) != http.StatusOK {
			return unreachable("the server's stream ended before the answer; the call may have run")
		}
		if st.lastEvent != before {
			tries = 0
		}
	}
	// A connection can serve again only if it is read to its end, which should come at once.
	timer := time.AfterFunc(time.Second/10, func() { s.hangUp(r) })
	defer timer.Stop()
	for _, err := events.Next(); err == nil; {
		_, err = events.Next()
	}
	return nil
}

func (s *session) hangUp(r *request) {
	s.mu.Lock()
	abort := r.abort
	s.mu.Unlock()
	abort()
}

// reconnect waits as the server asked, and reads the stream over a new connection. It returns the
// HTTP status, or 0 if there was none.
func (st *stream) reconnect(ctx, open context.Context, usualWait time.Duration) int {
	select {
	case <-open.Done():
		return 0
	case <-time.After(cmp.Or(st.retry, usualWait)):
	}
	response, f := st.link.do(open, http.MethodGet, st.link.session.proxy.address, &outbound{lastEvent: st.lastEvent})
	if f != nil {
		return 0
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		if !hasMediaType(response.Header, sse.MediaType) {
			return http.StatusNotAcceptable
		}
		st.pump(ctx, st.open(response.Body, false))
	}
	return response.StatusCode
}

// listenForStdio keeps the server's standing stream open for a client that cannot ask for it.
func (l *remote) listenForStdio() {
	s := l.session
	id, endpoint := l.state()
	s.mu.Lock()
	_, isStdio := s.standing.(*lineWriter)
	s.mu.Unlock()
	if !isStdio || endpoint != nil {
		return
	}
	go func() {
		st := &stream{link: l}
		for wait := time.Duration(0); s.ctx.Err() == nil; wait = min(2*wait+time.Second, 30*time.Second) {
			status := st.reconnect(context.Background(), s.ctx, wait)
			isFinal := status > http.StatusOK && status < http.StatusInternalServerError && status != http.StatusConflict && status != http.StatusTooManyRequests
			if now, _ := l.state(); now != id || isFinal {
				return
			}
			if status == http.StatusOK {
				wait = 0
			}
			s.tools.changes.Add(1) // a notice may have been missed in between
		}
	}()
}

// relay passes a client's GET or DELETE to the server, and returns the status.
func (l *remote) relay(x *exchange) int {
	open, cancel := context.WithCancel(x.request.Context())
	defer cancel()
	defer context.AfterFunc(l.session.ctx, cancel)()
	response, f := l.do(open, x.request.Method, l.session.proxy.address, &outbound{from: x})
	if f == nil {
		defer response.Body.Close()
		x.copyHeaders(response.Header)
		if response.StatusCode/100 != 2 {
			f = l.statusFault(response, nil)
		}
	}
	if f != nil {
		f.status = cmp.Or(f.status, http.StatusBadGateway)
		x.send(f.answer(rawjson.Value{}))
		return f.status
	}
	if x.request.Method == http.MethodGet && hasMediaType(response.Header, sse.MediaType) {
		st := &stream{link: l, relay: x, via: arrival{route: x, resumed: true}}
		st.pump(context.Background(), st.open(response.Body, true))
	}
	x.reply(response.StatusCode)
	return response.StatusCode
}
