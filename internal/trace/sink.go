package trace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

type format string

const (
	otlp format = "application/x-protobuf"
	ocsf format = "application/x-ndjson"

	sendTimeout = 10 * time.Second
	retryDelay  = 2 * time.Second
)

// errRejected marks a batch that would be refused again.
var errRejected = errors.New("the collector rejected a batch")

// A sink is a URL or a file. In both formats, batches that are joined are one batch.
type sink struct {
	format    format
	url, file string
	// headers are in the form of OTEL_EXPORTER_OTLP_HEADERS.
	headers string
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

func configuredSinks() (sinks []*sink, err error) {
	address := os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
	if base := os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"); address == "" && base != "" {
		address = strings.TrimSuffix(base, "/") + "/v1/traces"
	}
	// A hook inherits its agent's settings, which may be for a collector that speaks only gRPC.
	off := strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" || otlpSetting("PROTOCOL") == "grpc"
	switch {
	case address == "" || off:
	case isURL(address):
		sinks = append(sinks, &sink{format: otlp, url: address, headers: otlpSetting("HEADERS")})
	default:
		err = errors.New("the OTLP endpoint must be an http or https URL")
	}
	if to := os.Getenv("TOOLGATE_OCSF"); isURL(to) {
		sinks = append(sinks, &sink{format: ocsf, url: to, headers: os.Getenv("TOOLGATE_OCSF_HEADERS")})
	} else if to != "" {
		sinks = append(sinks, &sink{format: ocsf, file: to})
	}
	return sinks, err
}

func isURL(s string) bool { return strings.HasPrefix(s, "http://") || strings.HasPrefix(s, "https://") }

// pairs reads a list such as "a=1,b=two%20words".
func pairs(list string) (found [][2]string) {
	for pair := range strings.SplitSeq(list, ",") {
		name, escaped, ok := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(strings.TrimSpace(escaped)); ok && err == nil {
			found = append(found, [2]string{strings.TrimSpace(name), value})
		}
	}
	return found
}

func (s *sink) encode(events []*event, mask func(string) string) []byte {
	masked := make([]*event, len(events))
	for i, e := range events {
		masked[i] = e.masked(mask)
	}
	if s.format == otlp {
		return encodeSpans(masked)
	}
	return encodeOCSF(masked)
}

func (s *sink) send(ctx context.Context, batch []byte) error {
	if s.file != "" {
		return appendTo(s.file, batch)
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(batch))
	if err != nil {
		return fmt.Errorf("%w: its URL is malformed", errRejected)
	}
	for _, header := range pairs(s.headers) {
		request.Header.Set(header[0], header[1])
	}
	request.Header.Set("Content-Type", string(s.format))
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("the collector at %s cannot be reached: %w", request.URL.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection is used again
	switch status := response.StatusCode; status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fmt.Errorf("the collector at %s is busy (HTTP status %d)", request.URL.Host, status)
	default:
		if status/100 != 2 {
			return fmt.Errorf("%w at %s (HTTP status %d)", errRejected, request.URL.Host, status)
		}
	}
	return nil
}

// appendTo refuses a pipe or a device, whose reader could hold up a hook.
func appendTo(path string, batch []byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%w: %s is not a regular file", errRejected, path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(batch)
	return errors.Join(err, file.Close())
}
