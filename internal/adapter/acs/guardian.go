// Package acs is toolgate as a Guardian of the Agent Control Standard.
//
// A request is authenticated, then entered in its session's log, which spends its id and extends
// the chain in one append, and only then judged. The log is the session: a server that restarts,
// or another on the same store, reads it and carries on.
package acs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/trace"
	"github.com/toolgate/toolgate/rawjson"
)

const (
	maxBatch = 1000
	maxSkew  = time.Hour
)

// Options are what a Guardian needs from its host.
type Options struct {
	Config

	// Tracer may be nil.
	Tracer *trace.Tracer
	// HTTPS says that clients use TLS, even if it ends at a proxy.
	HTTPS  bool
	Notify func(message string)
}

// A Guardian answers ACS requests. It is safe for concurrent use.
type Guardian struct {
	options  Options
	pipeline *pipeline.Pipeline
	clients  map[string]*client
	sessions sessions
}

// New returns a Guardian. Without a configured key it makes one in the state folder, and says where.
func New(p *pipeline.Pipeline, options Options) (*Guardian, error) {
	options.Skew, options.Timeout = cmp.Or(options.Skew, 5*time.Minute), cmp.Or(options.Timeout, 30*time.Second)
	if options.Skew < time.Millisecond || options.Skew > maxSkew || options.Timeout < time.Millisecond {
		return nil, errors.New("acs.skew must be between 1ms and 1h, and acs.timeout at least 1ms")
	}
	if len(options.Keys) == 0 {
		file, err := defaultKeyFile(p.Home)
		if err != nil {
			return nil, err
		}
		options.Keys = map[string]Client{DefaultKeyID: {File: file, Caller: home.UserName()}}
		options.Notify(fmt.Sprintf("ACS clients sign with key_id %q and the base64 secret in %s", DefaultKeyID, file))
	}
	clients, err := readClients(options.Keys)
	if err != nil {
		return nil, err
	}
	return &Guardian{options: options, pipeline: p, clients: clients, sessions: sessions{journal: p.Store}}, nil
}

func (g *Guardian) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "ACS requests are sent with POST", http.StatusMethodNotAllowed)
		return
	}
	transports := []string{"http"}
	if r.TLS != nil {
		transports[0] = "https"
	} else if g.options.HTTPS {
		transports = append(transports, "https")
	}
	var answer []byte
	if body, err := readBody(r); err != nil {
		answer = unreadable(err)
	} else {
		// A client that hangs up must not leave a step half recorded.
		answer = g.answer(context.WithoutCancel(r.Context()), body, transports)
	}
	w.Header().Set("Content-Type", "application/json")
	if len(answer) > 1<<10 { // the server works out a short answer's length itself
		w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	}
	_, _ = w.Write(answer) // the client is gone, and the step is on record
}

func readBody(r *http.Request) ([]byte, error) {
	switch {
	case r.ContentLength > rawjson.MaxSize:
		return nil, rawjson.ErrTooLarge
	case r.ContentLength < 0 || r.ContentLength > 1<<20: // memory is not set aside on a stranger's word
		return io.ReadAll(io.LimitReader(r.Body, rawjson.MaxSize+1))
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

// ServeStdio answers framed requests, in order, until the input ends.
func (g *Guardian) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	for frames := bufio.NewReader(in); ; {
		body, err := acs.ReadFrame(frames)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, rawjson.ErrTooLarge):
			err = acs.WriteFrame(out, unreadable(err))
		case err != nil:
			return errors.Join(err, acs.WriteFrame(out, unreadable(err)))
		default:
			err = acs.WriteFrame(out, g.answer(ctx, body, []string{"stdio"}))
		}
		if err != nil {
			return err
		}
	}
}

// answer answers a request or a batch.
func (g *Guardian) answer(ctx context.Context, body []byte, transports []string) []byte {
	root, err := rawjson.ParseStrict(body)
	switch {
	case err != nil:
		return unreadable(err)
	case root.Kind() != rawjson.Array:
		return g.answerOne(ctx, root, transports)
	case root.Len() == 0 || root.Len() > maxBatch:
		return (&step{}).refuse(refusal(acs.CodeInvalidRequest, "invalid_batch", "a batch holds 1 to %d requests", maxBatch))
	}
	var answers [][]byte
	for request := range root.Elements() {
		answers = append(answers, g.answerOne(ctx, request, transports))
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(answers, []byte(",")))
}

func unreadable(err error) []byte {
	if errors.Is(err, rawjson.ErrTooLarge) {
		return (&step{}).refuse(refusal(acs.CodeInvalidRequest, "request_too_large", "%v", err))
	}
	return (&step{}).refuse(refusal(acs.CodeParse, "parse_error", "%v", err))
}
