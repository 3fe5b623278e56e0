package acs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/trace"
	"github.com/toolgate/toolgate/internal/version"
	"github.com/toolgate/toolgate/rawjson"
)

// A step is one request on its way to an answer.
type step struct {
	*Guardian

	started                               time.Time
	transports                            []string
	root, id, params, metadata, payload   rawjson.Value
	method, requestID, sessionID, agentID string
	// client is nil until the signature has been verified, and signer if the key_id is unknown.
	client *client
	signer *acs.Signer

	deadline deadline

	plan
	// decided is the pipeline's decision, if the step is a call.
	decided *call.Decision
	// audited says that the step gets an event of its own in the ledger.
	audited bool
}

func refusal(code int, reason, format string, args ...any) *acs.Error {
	message := fmt.Sprintf(format, args...)
	return &acs.Error{Code: code, Message: message, Data: acs.ErrorData{Reason: reason, Message: message}}
}

// cut bounds a name that a peer chose.
func cut(name string) string { return terminal.Line(terminal.Cut(name, 200)) }

func (g *Guardian) answerOne(ctx context.Context, root rawjson.Value, transports []string) []byte {
	s := &step{Guardian: g, started: time.Now(), transports: transports, root: root}
	if refused := s.read(); refused != nil {
		return s.refuse(refused)
	}
	refused := s.authenticate()
	if s.method == acs.Ping {
		return s.pong()
	} else if refused != nil {
		return s.refuse(refused)
	}
	if f := requests().envelope(root); f != nil {
		return s.refuse(refusal(acs.CodeInvalidRequest, "invalid_envelope", "%s", s.mask(f.in(root))))
	}
	// The answer must arrive before the client gives up, or one that fails open would go on.
	s.deadline.Context, s.deadline.at = ctx, s.started.Add(g.options.Timeout*9/10)
	defer s.deadline.release()
	ctx = &s.deadline
	err := s.enter(ctx)
	switch {
	case err != nil && s.method == acs.Hello:
		g.options.Notify("an ACS session was refused: " + s.mask(err.Error()))
		return s.refuse(refusal(acs.CodeSessionRefused, "store_unavailable", "the Guardian cannot keep a session just now"))
	case err != nil:
		s.plan = plan{scene: s.scene}
		return s.conclude(ctx, s.fault("store_unavailable", err))
	case s.refused != nil:
		return s.refuse(s.refused)
	case s.method == acs.Hello:
		return s.reply("result", &s.terms.Hello)
	}
	return s.conclude(ctx, s.judge(ctx))
}

func (s *step) mask(text string) string { return s.pipeline.Masker.Text(text) }

// read checks the JSON-RPC shape.
func (s *step) read() *acs.Error {
	if id := s.root.Get("id"); id.Kind() == rawjson.String || id.Kind() == rawjson.Number {
		s.id = id
	}
	s.method, s.params = s.root.Get("method").Text(), s.root.Get("params")
	if !s.root.Get("jsonrpc").Is("2.0") || !s.id.Exists() || s.method == "" {
		return refusal(acs.CodeInvalidRequest, "invalid_request", `a request is an object with jsonrpc "2.0", an id, a method and params`)
	}
	s.metadata, s.payload, s.requestID = s.params.Get("metadata"), s.params.Get("payload"), s.params.Get("request_id").Text()
	s.sessionID, s.agentID = s.metadata.Get("session_id").Text(), s.metadata.Get("agent_id").Text()
	return nil
}

func (s *step) authenticate() *acs.Error {
	err := acs.ErrSignature
	if c := s.clients[s.params.Get("signature", "key_id").Text()]; c != nil && !s.root.Get("result").Exists() && !s.root.Get("error").Exists() {
		if s.signer, err = c.verify(s.root, s.sessionID); err == nil {
			s.client = c
			return nil
		}
	}
	if errors.Is(err, acs.ErrInexactNumber) {
		return refusal(acs.CodeSignatureInvalid, "inexact_number", "%v", acs.ErrInexactNumber)
	}
	return refusal(acs.CodeSignatureInvalid, "signature_invalid", "the signature is missing or wrong, or its key_id is unknown")
}

// pong signs only for a client that has: a stranger must not get an allow for an id of their choice.
func (s *step) pong() []byte {
	if s.client == nil {
		s.signer = nil
	}
	if !isUUID([]byte(s.requestID)) {
		return s.refuse(refusal(acs.CodeInvalidRequest, "invalid_envelope", "/params/request_id must be a UUID"))
	} else if f := requests().payloads[acs.Ping](s.payload); f != nil && s.payload.Exists() {
		return s.refuse(refusal(acs.CodeInvalidParams, "invalid_payload", "%s", f.in(s.root)))
	}
	payload, _ := rawjson.From(struct { // plain strings
		Status string        `json:"status"`
		Echo   rawjson.Value `json:"echo,omitzero"`
		Time   string        `json:"server_timestamp"`
	}{"ok", s.payload.Get("echo"), time.Now().UTC().Format(time.RFC3339Nano)})
	return s.reply("result", &acs.Decision{Type: "final", Version: acs.Version, RequestID: s.requestID, Disposition: acs.Allow, Payload: payload})
}

// fault denies, since an error would let a client that fails open go on.
func (s *step) fault(code string, err error) acs.Decision {
	s.options.Notify("an ACS step was denied: " + s.mask(err.Error()))
	s.audited = true
	return denial(code, "The Guardian could not judge or record this step. Its operator can run `toolgate doctor`.")
}

func denial(code, reasoning string) acs.Decision {
	return acs.Decision{Disposition: acs.Deny, ReasonCodes: []string{code}, Reasoning: reasoning}
}

// conclude fits a decision to the hook and the client, puts it on record and signs it.
func (s *step) conclude(ctx context.Context, d acs.Decision) []byte {
	if s.record.Entry != nil {
		s.substitute(ctx, &d)
		d.ChainHash = s.record.Entry.Hash
	}
	for _, note := range s.notes {
		if !slices.Contains(d.ReasonCodes, note.code) {
			d.ReasonCodes = append(d.ReasonCodes, note.code)
		}
		d.Reasoning, s.audited = sentences(d.Reasoning, note.text), true
	}
	if s.audited {
		if err := s.audit(ctx, &d); err != nil && d.Disposition != acs.Deny && acs.Permits(s.method, acs.Deny) {
			d = s.fault("store_unavailable", err)
			d.ChainHash = s.record.Entry.Hash
		}
	}
	if d.Type, d.Version, d.RequestID = "final", acs.Version, s.requestID; s.terms != nil {
		d.Version = s.terms.Hello.Version
	}
	d.Metadata.Evaluator, d.Metadata.Version = cmp.Or(d.Metadata.Evaluator, call.Deterministic), version.String()
	d.Metadata.Milliseconds = time.Since(s.started).Milliseconds()
	if s.options.Tracer != nil && !s.unbound {
		s.options.Tracer.Step(&trace.Step{Request: s.root, Caller: s.client.Caller, Started: s.started, Decision: new(d), Call: s.decided})
	}
	if answer := s.plainAllow(&d); answer != nil {
		return answer
	}
	return s.reply("result", new(d))
}

func sentences(first, second string) string {
	if first == "" {
		return second
	}
	return first + " " + second
}
