package mcp

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolgate/toolgate/internal/sse"
)

// isOlderTransport reports whether a refused initialize suggests the HTTP+SSE of 2024-11-05.
func isOlderTransport(status int, answer *message) bool {
	code, _ := answer.failure.Get("code").Int()
	isModernError := code == codeHeaderMismatch || code == codeNoCapability || code == codeBadVersion
	return !isModernError && (status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed)
}

// openEndpoint tries HTTP+SSE: a GET whose first event names the URL to post to, and on which
// every answer then comes. The client never sees that URL, so it cannot walk around the proxy.
func (l *remote) openEndpoint(handshake context.Context) bool {
	s := l.session
	open, cancel := context.WithCancel(s.ctx)
	defer context.AfterFunc(handshake, cancel)()
	found := make(chan bool, 1)
	go func() {
		defer cancel()
		defer close(found)
		response, f := l.do(open, http.MethodGet, s.proxy.address, &outbound{})
		if f != nil {
			return
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK || !hasMediaType(response.Header, sse.MediaType) {
			return
		}
		st := &stream{link: l}
		events := st.open(response.Body, false)
		endpoint := readEndpoint(events, response.Request.URL)
		if endpoint == nil {
			return
		}
		l.mu.Lock()
		l.endpoint = endpoint
		l.mu.Unlock()
		found <- true
		st.pump(context.Background(), events)
		s.end(unreachable("the server closed its event stream"))
	}()
	return <-found
}

// readEndpoint returns the URL of the first event, provided that it is on the server's own site.
func readEndpoint(events *sse.Reader, base *url.URL) *url.URL {
	event, err := events.Next()
	for err == nil && event.Data == nil {
		event, err = events.Next()
	}
	if err != nil || event.Type != "endpoint" {
		return nil
	}
	endpoint, err := base.Parse(strings.TrimSpace(string(event.Data)))
	if err != nil || !sameOrigin(endpoint, base) {
		return nil
	}
	return endpoint
}
