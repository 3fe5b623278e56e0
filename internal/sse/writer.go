package sse

import (
	"bytes"
	"net/http"
	"strings"
)

// Start answers an HTTP request with an event stream, and sends the header at once.
func Start(w http.ResponseWriter) error {
	header := w.Header()
	header.Set("Content-Type", MediaType)
	header.Set("Cache-Control", "no-cache, no-transform")
	header.Set("X-Accel-Buffering", "no")
	header.Del("Content-Length")
	w.WriteHeader(http.StatusOK)
	return http.NewResponseController(w).Flush()
}

// Write sends one event of a stream that [Start] began, and flushes it.
func Write(w http.ResponseWriter, event Event) error {
	if _, err := w.Write(event.Append(make([]byte, 0, len(event.Data)+64))); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// Append appends the event as it travels. An empty event is written as a comment.
func (e *Event) Append(dst []byte) []byte {
	start := len(dst)
	if e.Type != "" {
		dst = appendField(dst, "event: ", e.Type)
	}
	if e.HasID {
		dst = appendField(dst, "id: ", e.ID)
	}
	if e.Retry != "" {
		dst = appendField(dst, "retry: ", e.Retry)
	}
	for rest, more := e.Data, e.Data != nil; more; {
		line, end := rest, lineEnd(rest)
		if more = end >= 0; more {
			line, rest = rest[:end], rest[end+1:]
			if line[:end+1][end] == '\r' {
				rest = bytes.TrimPrefix(rest, []byte("\n"))
			}
		}
		dst = append(append(append(dst, "data: "...), line...), '\n')
	}
	if len(dst) == start {
		dst = append(dst, ":\n"...)
	}
	return append(dst, '\n')
}

// appendField keeps a value to its first line, so that it cannot start another field.
func appendField(dst []byte, label, value string) []byte {
	if end := strings.IndexAny(value, "\r\n"); end >= 0 {
		value = value[:end]
	}
	return append(append(append(dst, label...), value...), '\n')
}
