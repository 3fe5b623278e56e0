// Package localhttp is an HTTP transport for proxies whose server is on the same machine.
//
// The standard transport hands each request to two other goroutines and back. Over a network that
// is lost in the noise; over loopback it is a large part of the round trip. This one writes and
// reads on the caller's goroutine, still with net/http's own encoder and parser.
package localhttp

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/toolgate/toolgate/internal/httpguard"
)

const mostIdle = 256

// A Transport sends plain HTTP to loopback itself, and everything else by the standard transport.
type Transport struct {
	standard *http.Transport

	mu   sync.Mutex
	idle map[string][]*conn
}

// New returns a transport that keeps enough connections for many calls at once.
func New() *Transport {
	standard := http.DefaultTransport.(*http.Transport).Clone()
	standard.MaxIdleConns, standard.MaxIdleConnsPerHost = mostIdle, mostIdle
	return &Transport{standard: standard, idle: map[string][]*conn{}}
}

type conn struct {
	*net.TCPConn

	host   string
	reader *bufio.Reader
	writer *bufio.Writer
}

// RoundTrip implements [http.RoundTripper]. It never sends a request twice.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !canProbe || request.URL.Scheme != "http" || request.URL.Port() == "" || !httpguard.Loopback(request.URL.Host) {
		return t.standard.RoundTrip(request)
	}
	ctx := request.Context()
	c, err := t.connect(ctx, request.URL.Host)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	b := &body{transport: t, conn: c, unwatch: context.AfterFunc(ctx, func() { _ = c.Close() })}
	// A server may refuse a large body without reading it, and its answer then says more.
	unsent := errors.Join(request.Write(c.writer), c.writer.Flush())
	response, err := http.ReadResponse(c.reader, request)
	for err == nil && response.StatusCode < http.StatusOK {
		response, err = http.ReadResponse(c.reader, request)
	}
	if err != nil {
		_ = b.Close()
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return nil, err
	}
	b.content, b.reusable = response.Body, unsent == nil && !response.Close
	if response.Body == http.NoBody {
		b.finish(true)
		return response, nil
	}
	response.Body = b
	if err := unzip(response, b); err != nil {
		return nil, err
	}
	return response, nil
}

// unzip does what the standard transport does for a compressed body.
func unzip(response *http.Response, b *body) error {
	if response.Header.Get("Content-Encoding") != "gzip" {
		return nil
	}
	plain, err := gzip.NewReader(b)
	if err != nil {
		return errors.Join(err, b.Close())
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	response.ContentLength, response.Body = -1, struct {
		io.Reader
		io.Closer
	}{plain, b}
	return nil
}

func (t *Transport) connect(ctx context.Context, host string) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for c := t.takeIdle(host); c != nil; c = t.takeIdle(host) {
		if c.reader.Buffered() == 0 && isQuiet(c.TCPConn) {
			return c, nil
		}
		_ = c.Close()
	}
	fresh, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return nil, err
	}
	return &conn{fresh.(*net.TCPConn), host, bufio.NewReader(fresh), bufio.NewWriter(fresh)}, nil
}

func (t *Transport) takeIdle(host string) *conn {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := t.idle[host]
	if len(idle) == 0 {
		return nil
	}
	last := idle[len(idle)-1]
	t.idle[host] = slices.Delete(idle, len(idle)-1, len(idle))
	return last
}

func (t *Transport) keepIdle(c *conn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle[c.host]) >= mostIdle {
		return false
	}
	t.idle[c.host] = append(t.idle[c.host], c)
	return true
}

// A body gives its connection back once it has been read to the end.
type body struct {
	transport *Transport
	conn      *conn
	content   io.Reader
	reusable  bool
	unwatch   func() bool
	once      sync.Once
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	if err != nil {
		b.finish(errors.Is(err, io.EOF))
	}
	return n, err
}

func (b *body) Close() error {
	b.finish(false)
	return nil
}

func (b *body) finish(whole bool) {
	b.once.Do(func() {
		if !b.unwatch() || !whole || !b.reusable || !b.transport.keepIdle(b.conn) {
			_ = b.conn.Close()
		}
	})
}
