package testkit

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/toolgate/toolgate/rawjson"
)

// A ModelServer is a scripted endpoint for the model layer.
type ModelServer struct {
	// URL is the address for a policy's `model`.
	URL string

	mu       sync.Mutex
	reply    http.HandlerFunc
	requests []ModelRequest
}

// A ModelRequest is what a [ModelServer] was sent.
type ModelRequest struct {
	Header http.Header
	Body   rawjson.Value
}

// NewModelServer starts a server that allows every call until it is told otherwise.
func NewModelServer(t testing.TB) *ModelServer {
	s := &ModelServer{}
	s.Say(`{"reasoning":"Harmless.","decision":"allow","set":{},"confidence":0.9}`)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body, err := rawjson.ParseStrict(data)
		if err != nil {
			t.Errorf("the model was sent bad JSON: %v", err)
		}
		s.mu.Lock()
		s.requests = append(s.requests, ModelRequest{r.Header, body})
		reply := s.reply
		s.mu.Unlock()
		reply(w, r)
	})
	s.URL = Serve(t, routes) + "/v1"
	return s
}

// Say makes this text the content of every completion from now on.
func (s *ModelServer) Say(content string) {
	s.Reply(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%s},"finish_reason":"stop"}]}`,
			rawjson.AppendQuote(nil, content))
	})
}

// Reply hands every request from now on to the handler.
func (s *ModelServer) Reply(handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reply = handler
}

// Requests returns what has been sent so far.
func (s *ModelServer) Requests() []ModelRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
