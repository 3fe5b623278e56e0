package acs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/toolgate/toolgate/rawjson"
)

// Options describe a client. Transport, Key and Metadata.AgentID are required.
type Options struct {
	Transport Transport
	Key       *Key
	// Metadata goes with every request. An empty SessionID means a new session.
	Metadata Metadata
	// Hello is the client's offer. Left empty, its methods are the start and end of a session and
	// a tool's call and result, and its other members are the least that the standard allows.
	Hello ClientHello
	// Resume gives the terms of a session that another process has opened, to spare a handshake.
	Resume *ServerHello
	// MaxWait caps the Guardian's timeouts, and bounds the handshake. Zero means 30 seconds.
	MaxWait time.Duration
	// FailOpen lets a step go on when the Guardian is down or silent, unless the Guardian has
	// asked for denial. A wrong signature, a refusal or a malformed answer blocks all the same.
	FailOpen bool
	// RefuseModelWritten denies a step unless all its edits are known to be written by rules.
	RefuseModelWritten bool
}

// A Client is one session with a Guardian. It is safe for concurrent use.
type Client struct {
	options Options
	signer  Signer

	opening  sync.Mutex
	mu       sync.Mutex
	terms    *ServerHello
	turn     string
	failures map[string]int
}

// NewClient returns a client. It shakes hands before its first step.
func NewClient(options Options) (*Client, error) {
	if options.Transport == nil || options.Key == nil || options.Metadata.AgentID == "" {
		return nil, errors.New("an ACS client needs a transport, a key and an agent id")
	}
	if options.Metadata.SessionID == "" {
		options.Metadata.SessionID = uuid.NewString()
	}
	hello := &options.Hello
	hello.Versions, hello.Transports = []string{Version}, []string{options.Transport.Name()}
	hello.ProvenanceProducer = cmp.Or(hello.ProvenanceProducer, "none")
	if hello.Methods == nil {
		hello.Methods = []string{SessionStart, ToolCallRequest, ToolCallResult, SessionEnd}
	}
	if hello.Profiles == nil {
		hello.Profiles = []string{"acs-core"}
	}
	options.MaxWait = cmp.Or(options.MaxWait, 30*time.Second)
	return &Client{options: options, signer: options.Key.Signer(options.Metadata.SessionID), terms: options.Resume, failures: map[string]int{}}, nil
}

// Session returns the session's id.
func (c *Client) Session() string { return c.options.Metadata.SessionID }

// Handshake returns the session's terms, and agrees on them first if that has not been done.
func (c *Client) Handshake(ctx context.Context) (*ServerHello, error) {
	terms, failure := c.open(ctx, nil)
	if failure != nil {
		return nil, failure
	}
	return terms, nil
}

// open shakes hands unless there are terms other than the stale ones.
func (c *Client) open(ctx context.Context, stale *ServerHello) (*ServerHello, *Failure) {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.terms != nil && c.terms != stale {
		return c.terms, nil
	}
	offer := &c.options.Hello
	payload, err := rawjson.From(offer)
	if err != nil {
		return c.terms, &Failure{Class: ClientError, Err: err}
	}
	terms := &ServerHello{}
	if _, failure := c.exchange(ctx, Hello, payload, c.options.MaxWait, terms); failure != nil {
		return c.terms, &Failure{Class: HandshakeFailure, Err: failure.Err, outage: failure.outage}
	}
	if terms.Version != Version || terms.Transport != offer.Transports[0] || terms.Methods == nil || terms.Timeouts.Default < 1 ||
		!within(terms.Methods, offer.Methods) || !within(terms.Profiles, offer.Profiles) {
		return c.terms, &Failure{Class: HandshakeFailure, Err: errors.New("the Guardian's terms are not among those offered")}
	}
	c.terms = terms
	return terms, nil
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

// Step sends one step and waits for its outcome. The payload is anything that encodes as that
// method's JSON object, such as a [ToolCall]. After an ask or a defer, send the step again.
func (c *Client) Step(ctx context.Context, method string, payload any) *Outcome {
	sent, err := rawjson.From(payload)
	if err == nil && !slices.Contains(c.options.Hello.Methods, method) {
		err = fmt.Errorf("%s is not among the methods that this client offered", method)
	}
	if err != nil {
		return c.fail(method, nil, sent, &Failure{Class: ClientError, Err: err})
	}
	switch method {
	case TurnStart:
		c.setTurn(sent.Get("turn_id").Text())
	case TurnEnd:
		defer c.setTurn("")
	}
	o := &Outcome{}
	terms, failure := c.open(ctx, nil)
	if failure == nil {
		failure = c.decide(ctx, terms, method, sent, &o.Decision)
	}
	if forgotten(failure) {
		if terms, failure = c.open(ctx, terms); failure == nil {
			failure = c.decide(ctx, terms, method, sent, &o.Decision)
		} else {
			failure.outage = false // the step itself was refused
		}
	}
	if failure == nil {
		o.Payload, failure = c.obey(method, &o.Decision, sent)
	}
	if failure != nil {
		return c.fail(method, terms, sent, failure)
	}
	if !o.Runs() {
		o.Payload = rawjson.Value{}
	}
	return o
}

// forgotten reports whether the Guardian no longer knows the session.
func forgotten(f *Failure) bool {
	if f == nil {
		return false
	}
	refusal, ok := errors.AsType[*Error](f.Err)
	return ok && f.Class == GuardianError && refusal.Code == CodeNotNegotiated
}

func (c *Client) setTurn(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turn = id
}

func (c *Client) decide(ctx context.Context, terms *ServerHello, method string, payload rawjson.Value, d *Decision) *Failure {
	if !slices.Contains(terms.Methods, method) {
		*d = Decision{Type: "final", Disposition: Allow, ReasonCodes: []string{"method_not_evaluated"}}
		return nil
	}
	wait := min(cmp.Or(terms.Timeouts.PerMethod[method], terms.Timeouts.Default), c.options.MaxWait.Milliseconds())
	id, failure := c.exchange(ctx, method, payload, time.Duration(wait)*time.Millisecond, d)
	if failure == nil && d.RequestID != id {
		return malformed("the decision is for another request")
	}
	return failure
}

// fail is the client's own decision. A summary is kept if its edit cannot be made, since a
// compaction cannot be undone.
func (c *Client) fail(method string, terms *ServerHello, sent rawjson.Value, f *Failure) *Outcome {
	c.mu.Lock()
	c.failures[f.Class]++
	c.mu.Unlock()
	o := &Outcome{Failure: f, Decision: Decision{Disposition: Deny, Reasoning: f.Error(), ReasonCodes: []string{cmp.Or(f.code, f.Class)}}}
	open := f.outage && c.options.FailOpen && (terms == nil || terms.OnDecisionFailure != "deny")
	if open || method == PostCompact && f.code != "" {
		o.Disposition, o.Payload = Allow, sent
	}
	return o
}

// End seals the session, and reports its failures to the Guardian. The reason is "completed",
// "cancelled", "error", "timeout" or "abandoned".
func (c *Client) End(ctx context.Context, reason string) *Outcome {
	var payload struct {
		Reason  string `json:"reason"`
		Summary struct {
			Failures map[string]int `json:"decision_failures"`
		} `json:"summary"`
	}
	c.mu.Lock()
	payload.Reason, payload.Summary.Failures = reason, maps.Clone(c.failures)
	c.mu.Unlock()
	return c.Step(ctx, SessionEnd, payload)
}

// Ping returns nil if the Guardian is there and holds the key. It needs no session.
func (c *Client) Ping(ctx context.Context) error {
	if _, failure := c.exchange(ctx, Ping, rawjson.MustParse("{}"), c.options.MaxWait, &Decision{}); failure != nil {
		return failure
	}
	return nil
}

// exchange sends one signed request, and decodes the result of its verified answer.
func (c *Client) exchange(ctx context.Context, method string, payload rawjson.Value, wait time.Duration, result any) (string, *Failure) {
	id, metadata := uuid.NewString(), c.options.Metadata
	c.mu.Lock()
	metadata.TurnID = cmp.Or(c.turn, metadata.TurnID)
	c.mu.Unlock()
	request, err := json.Marshal(Request{"2.0", id, method, Params{
		Version, id, time.Now().UTC().Format(time.RFC3339Nano), rand.Text(), metadata, payload,
	}})
	if err == nil {
		request, err = c.signer.Sign(request)
	}
	if err != nil {
		return id, &Failure{Class: ClientError, Err: err}
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	answer, err := c.options.Transport.Exchange(waiting, request)
	switch {
	case err == nil:
		return id, c.read(answer, id, result)
	case ctx.Err() != nil:
		return id, &Failure{Class: ClientError, Err: ctx.Err()}
	case waiting.Err() != nil:
		return id, &Failure{Class: Timeout, Err: fmt.Errorf("the Guardian did not answer within %s", wait), outage: true}
	}
	return id, &Failure{Class: Unreachable, Err: fmt.Errorf("the Guardian cannot be reached: %w", err), outage: !errors.Is(err, ErrThrottled)}
}

func (c *Client) read(answer []byte, id string, result any) *Failure {
	v, err := rawjson.ParseStrict(answer)
	if err != nil {
		return malformed("the Guardian's answer is unreadable: %w", err)
	}
	failure := v.Get("error")
	if !v.Get("jsonrpc").Is("2.0") || failure.Exists() == v.Get("result").Exists() || v.Get("params").Exists() {
		return malformed("the Guardian's answer is not a JSON-RPC response")
	}
	code, _ := failure.Get("code").Int()
	refusal := &Error{Code: int(code), Message: fmt.Sprintf("%.300s", failure.Get("message").Text())}
	_ = failure.Get("data").Decode(&refusal.Data) // it may have any shape
	switch err := c.signer.Verify(v); {
	case err != nil && failure.Exists():
		return &Failure{Class: SignatureInvalid, Err: fmt.Errorf("the Guardian refused without a valid signature, so check the key and its id: %w", refusal)}
	case err != nil:
		return &Failure{Class: SignatureInvalid, Err: fmt.Errorf("the Guardian's answer: %w", err)}
	case !v.Get("id").Is(id):
		return malformed("the answer is for another request")
	case failure.Exists():
		return &Failure{Class: GuardianError, Err: refusal, outage: code == CodeInternal}
	}
	if err := v.Get("result").Decode(result); err != nil {
		return malformed("the Guardian's answer is malformed: %w", err)
	}
	return nil
}
