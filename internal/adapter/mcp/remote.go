package mcp

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/rawjson"
)

// A remote is the link to a server at a URL.
//
// For a client that speaks HTTP too, it relays each exchange with its status and its event ids,
// and the client resumes streams and renews sessions. For a client on stdio it does those itself.
type remote struct {
	session *session

	mu sync.Mutex
	// id is the server's name for the session, and opening the request that got it.
	id      string
	opening *request
	// endpoint is where messages are posted, if the server speaks the older HTTP+SSE.
	endpoint *url.URL
	// renewing is held while an expired session is replaced.
	renewing sync.Mutex
}

// handshakeLimit bounds the exchanges that the client's later messages have to wait for.
const handshakeLimit = time.Minute

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// lifetime returns the context that ends when a route does.
func lifetime(s *session, from route) context.Context {
	if x, ok := from.(*exchange); ok {
		return x.request.Context()
	}
	return s.ctx
}

func (l *remote) state() (id string, endpoint *url.URL) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.id, l.endpoint
}

func (l *remote) send(ctx context.Context, out *outbound) {
	s, r := l.session, out.request
	if out.cancels != nil && out.cancels.modern {
		return // hanging up is how the modern era cancels
	}
	open, cancel := lifetime(s, out.from), context.CancelFunc(nil)
	if r != nil {
		open, cancel = s.attach(open, r)
		defer cancel()
	}
	// What follows the handshake or a notification must not overtake it.
	if r != nil && r.method != methodInitialize {
		call.Yield(ctx)
	} else {
		open, cancel = context.WithTimeout(open, handshakeLimit)
		defer cancel()
	}
	f := l.post(ctx, open, out)
	switch x, relays := out.from.(*exchange); {
	case f == nil:
	case r != nil && relays && x.request.Context().Err() != nil: // the handler deals with a client that left
	case r != nil:
		s.fail(ctx, r, f, call.Lost)
	case relays:
		x.send(f.answer(out.id))
	case s.ctx.Err() == nil:
		s.proxy.notice("%s was not delivered: %v", cmp.Or(out.method, "an answer"), f)
	}
	if f == nil && out.method == noteInitialized {
		l.listenForStdio()
	}
}

// post delivers a message, and reads the answer if it is a request.
func (l *remote) post(ctx, open context.Context, out *outbound) *fault {
	id, endpoint := l.state()
	response, f := l.do(open, http.MethodPost, cmp.Or(endpoint, l.session.proxy.address), out)
	if f != nil {
		return f
	}
	r := out.request
	_, isHTTPClient := l.clientOf(out).(*exchange)
	if response.StatusCode == http.StatusNotFound && id != "" && !isHTTPClient && r != nil && !r.modern && r.method != methodInitialize && l.renew(ctx, id) {
		_ = response.Body.Close()
		if response, f = l.do(open, http.MethodPost, l.session.proxy.address, out); f != nil {
			return f
		}
	}
	defer response.Body.Close()
	if r == nil || endpoint != nil {
		if response.StatusCode/100 != 2 {
			return l.statusFault(response, nil)
		}
		return nil
	}
	if r.method == methodInitialize && response.StatusCode == http.StatusOK {
		l.mu.Lock()
		l.id, l.opening = response.Header.Get(headerSession), r
		l.mu.Unlock()
	}
	return l.readAnswer(ctx, open, response, out)
}

// clientOf returns the route of the client for whose sake a message is sent.
func (l *remote) clientOf(out *outbound) route {
	if out.request != nil {
		return out.request.route
	}
	return out.from
}

// do makes one HTTP request. It follows a redirect only if that keeps the method and the origin,
// since credentials go to the one origin that the operator named.
func (l *remote) do(ctx context.Context, method string, address *url.URL, out *outbound) (*http.Response, *fault) {
	const mostRedirects = 3
	var body []byte
	if out.message != nil {
		if body = out.root.Raw(); len(out.edits) > 0 {
			body = out.root.Apply(nil, out.edits...)
		}
	}
	for redirects := 0; ; redirects++ {
		request, _ := http.NewRequestWithContext(ctx, method, "", bytes.NewReader(body)) // the URL is parsed already
		request.URL = address
		l.setHeaders(request, out)
		response, err := l.session.proxy.transport.RoundTrip(request)
		if err != nil {
			return nil, unreachable("the server could not be reached: %v", err)
		}
		if response.StatusCode != http.StatusTemporaryRedirect && response.StatusCode != http.StatusPermanentRedirect {
			return response, nil
		}
		next, err := response.Location()
		if err != nil || !sameOrigin(next, address) || redirects == mostRedirects {
			return response, nil
		}
		address, _ = next, response.Body.Close()
	}
}

func (l *remote) setHeaders(request *http.Request, out *outbound) {
	header, s := request.Header, l.session
	x, relays := out.from.(*exchange)
	if relays {
		for name, values := range x.request.Header {
			if isRelayed(name) {
				header[name] = values
			}
		}
	}
	if out.lastEvent != "" {
		header[headerLastEvent] = []string{out.lastEvent}
	}
	if request.Method == http.MethodPost {
		header["Content-Type"] = []string{"application/json"}
	}
	if header["Accept"] == nil && request.Method == http.MethodGet {
		header["Accept"] = []string{sse.MediaType}
	} else if header["Accept"] == nil {
		header["Accept"] = []string{"application/json, " + sse.MediaType}
	}
	r := out.request
	if r == nil || !r.modern && r.method != methodInitialize {
		if id, _ := l.state(); id != "" {
			header[headerSession] = []string{id}
		}
		s.mu.Lock()
		version := s.version
		s.mu.Unlock()
		if version != "" && header[headerVersion] == nil {
			header[headerVersion] = []string{version}
		}
	}
	if r != nil {
		if version := r.header()[headerVersion]; version != nil {
			header[headerVersion] = version
		}
		setMirrored(header, r)
	}
	if user := s.proxy.address.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	maps.Copy(header, s.proxy.Header)
	request.Host = header.Get("Host")
}

// isRelayed reports whether a header passes between client and server. Credentials, cookies and
// anything about the connection do not, and the session id is the link's to set.
func isRelayed(name string) bool {
	switch name {
	case "Accept", "Accept-Language", "User-Agent", headerLastEvent, "Traceparent", "Tracestate", "Baggage", "Allow", "Retry-After":
		return true
	}
	return strings.HasPrefix(name, "Mcp-") && name != headerSession
}

// renew replaces an expired session by repeating the client's handshake, which a client on stdio
// has no cue to do. It reports whether there is now a new session.
func (l *remote) renew(ctx context.Context, expired string) bool {
	s := l.session
	l.renewing.Lock()
	defer l.renewing.Unlock()
	l.mu.Lock()
	id, opening := l.id, l.opening
	l.mu.Unlock()
	if id != expired {
		return true
	}
	if answer := s.ask(ctx, nil, false, methodInitialize, opening.params); answer.value.Get("result").Kind() != rawjson.Object {
		return false
	}
	l.send(ctx, &outbound{message: compose(envelope{Method: noteInitialized})})
	s.tools.changes.Add(1)
	return true
}

// close ends the session on the server too.
func (l *remote) close(time.Duration) {
	if !l.hasSession() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), termGrace)
	defer cancel()
	if response, f := l.do(ctx, http.MethodDelete, l.session.proxy.address, &outbound{}); f == nil {
		_ = response.Body.Close()
	}
}

func (l *remote) hasSession() bool {
	id, _ := l.state()
	return id != ""
}

// forgetSession notes that the server has ended the session.
func (l *remote) forgetSession() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.id = ""
}
