package acs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"sync"

	"github.com/toolgate/toolgate/rawjson"
)

// A Transport carries one request to a Guardian and returns its answer. It is safe for concurrent use.
type Transport interface {
	// Name is "http", "https" or "stdio".
	Name() string
	// Exchange returns an error if no answer came. One that wraps [ErrThrottled] never fails open.
	Exchange(ctx context.Context, request []byte) ([]byte, error)
}

// ErrThrottled is HTTP status 429, which an agent could bring about in order to get past its Guardian.
var ErrThrottled = errors.New("the Guardian is turning requests away (HTTP 429)")

// HTTP returns the transport to a Guardian's URL. A nil client means one that follows no redirect.
func HTTP(address string, client *http.Client) (Transport, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("a Guardian's address is an http or https URL, such as http://127.0.0.1:8787/acs")
	}
	if client == nil {
		client = &http.Client{
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, ForceAttemptHTTP2: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	}
	return &httpTransport{parsed, client}, nil
}

type httpTransport struct {
	url    *url.URL
	client *http.Client
}

func (t *httpTransport) Name() string { return t.url.Scheme }

func (t *httpTransport) Exchange(ctx context.Context, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := t.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // the URL may hold a credential
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusTooManyRequests {
		return nil, ErrThrottled
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, rawjson.MaxSize+1))
	if err == nil && response.StatusCode != http.StatusOK {
		if v, _ := rawjson.Parse(answer); !v.Get("jsonrpc").Exists() {
			return nil, fmt.Errorf("HTTP status %d", response.StatusCode)
		}
	}
	return answer, err
}

// Stdio returns the transport over a Guardian's standard output and input. It sends one request
// at a time. The answer to one that timed out is read and dropped.
func Stdio(from io.Reader, to io.Writer) Transport {
	return &stdioTransport{from: bufio.NewReader(from), to: to}
}

type stdioTransport struct {
	mu   sync.Mutex
	from *bufio.Reader
	to   io.Writer
}

func (*stdioTransport) Name() string { return "stdio" }

func (t *stdioTransport) Exchange(ctx context.Context, request []byte) ([]byte, error) {
	var answer []byte
	done := make(chan error, 1)
	go func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		err := ctx.Err()
		if err == nil {
			err = WriteFrame(t.to, request)
		}
		if err == nil {
			answer, err = ReadFrame(t.from)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// WriteFrame writes a message behind its Content-Length header.
func WriteFrame(w io.Writer, message []byte) error {
	_, err := fmt.Fprintf(w, "Content-Length: %d\r\n\r\n%s", len(message), message)
	return err
}

// ReadFrame reads a message, or returns [io.EOF] between two. It skips one over the size limit
// and returns [rawjson.ErrTooLarge]; after any other error the stream is lost.
func ReadFrame(r *bufio.Reader) ([]byte, error) {
	length := int64(-1)
	for headers := 0; ; {
		line, err := r.ReadSlice('\n')
		if line = bytes.TrimSpace(line); len(line) == 0 && length >= 0 {
			break
		} else if len(line) == 0 && headers == 0 {
			if err != nil {
				return nil, err
			}
			continue
		}
		name, value, found := bytes.Cut(line, []byte(":"))
		if textproto.CanonicalMIMEHeaderKey(string(name)) == "Content-Length" && err == nil {
			length, err = strconv.ParseInt(string(bytes.TrimSpace(value)), 10, 64)
		}
		if headers++; err != nil || !found || line[0] == '{' || line[0] == '[' {
			return nil, errors.New(`each message must follow the header "Content-Length: BYTES" and an empty line`)
		}
	}
	var message bytes.Buffer
	into := io.Writer(&message)
	if length > rawjson.MaxSize {
		into = io.Discard
	}
	if _, err := io.CopyN(into, r, length); err != nil {
		return nil, io.ErrUnexpectedEOF
	} else if length > rawjson.MaxSize {
		return nil, rawjson.ErrTooLarge
	}
	return message.Bytes(), nil
}
