package localhttp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/localhttp"
)

func TestConnectionsAreReusedOnlyWhenThatIsSafe(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusEarlyHints)
		_, _ = io.WriteString(w, r.RemoteAddr+" "+strings.Repeat("x", 10_000))
	}))
	defer server.Close()
	client := &http.Client{Transport: localhttp.New()}
	connection := func(read int64) string {
		t.Helper()
		response, err := client.Post(server.URL, "text/plain", strings.NewReader("hello"))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, read))
		return strings.Fields(string(text))[0]
	}
	first := connection(20_000)
	if connection(100) != first {
		t.Error("a connection that was read to the end was not reused")
	}
	second := connection(20_000)
	if second == first {
		t.Error("a connection with an unread body was reused")
	}
	server.CloseClientConnections()
	if connection(20_000) == second {
		t.Error("a closed connection was reused")
	}
}

func TestCancellingHangsUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
	response, err := localhttp.New().RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
