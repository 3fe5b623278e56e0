package httpguard_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/toolgate/toolgate/internal/httpguard"
)

func TestHostAndOrigin(t *testing.T) {
	handler := httpguard.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
		httpguard.Options{Hosts: []string{"gate.example"}, Origins: []string{"https://app.example"}})
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{"127.0.0.1:80", "", 200}, {"[::1]:80", "http://[::1]:80", 200}, {"LocalHost:80", "http://localhost:80", 200},
		{"gate.example", "https://gate.example", 200}, {"gate.example:443", "https://app.example", 200},
		{"other.example:80", "", 403}, {"other.example:80", "http://other.example:80", 403}, {"localhost.other.example", "", 403},
		{"localhost:80", "http://other.example", 403}, {"localhost:80", "null", 403}, {"localhost:80", "http://localhost:81", 403},
	} {
		r, w := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
		if r.Host = c.host; c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		if handler.ServeHTTP(w, r); w.Code != c.status {
			t.Errorf("%+v: got %d", c, w.Code)
		}
	}
}

func TestAnAllowedPagePassesTheBrowsersCheck(t *testing.T) {
	r, w := httptest.NewRequest(http.MethodOptions, "http://localhost/mcp", nil), httptest.NewRecorder()
	r.Header = http.Header{"Origin": {"https://app.example"}, "Access-Control-Request-Method": {"POST"}, "Access-Control-Request-Headers": {"mcp-session-id"}}
	httpguard.Wrap(http.NotFoundHandler(), httpguard.Options{Origins: []string{"https://app.example"}}).ServeHTTP(w, r)
	if h := w.Header(); w.Code != http.StatusNoContent || h.Get("Access-Control-Allow-Origin") != "https://app.example" || h.Get("Access-Control-Allow-Headers") != "mcp-session-id" {
		t.Errorf("got %d with %v", w.Code, h)
	}
}
