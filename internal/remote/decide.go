package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	guardian "github.com/toolgate/toolgate/internal/adapter/acs"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/trace"
	"github.com/toolgate/toolgate/rawjson"
)

// A clearance is the Guardian's leave for a call. It is kept while the call is held for something
// else: asked again, the Guardian would want a second approval for it.
type clearance struct {
	// Request is the step's id, or that of the wrapped message.
	Request   string                   `json:"request"`
	Overrides map[string]call.Override `json:"overrides,omitzero"`
}

const clearanceLife = 10 * time.Minute

func (g *Gate) clearances() store.Table[clearance] {
	return store.Table[clearance]{Records: g.Store, Space: "acs-clearance"}
}

// Decide implements [call.Gate].
func (g *Gate) Decide(ctx context.Context, c *call.Call) *call.Decision {
	if _, err := g.PolicyFor(&c.Scene); err != nil || slices.ContainsFunc(c.Objections, func(r call.Ruling) bool { return r.Verdict == call.Deny }) {
		return g.Pipeline.Decide(ctx, c)
	}
	digest, _ := g.Approvals.Digests(c, nil)
	key := g.options.URL + c.Session + digest
	cleared, err := g.clearances().Get(ctx, key)
	if cleared != nil {
		err = g.clearances().Delete(ctx, key)
	}
	local := *c
	var refused *acs.Outcome
	if err != nil {
		refused = failed(err)
	} else if cleared == nil {
		cleared, refused = g.consult(ctx, c, c.Arguments)
	}
	if refused != nil {
		local.Objections = append(slices.Clip(c.Objections), objection(refused))
		return g.Pipeline.Decide(ctx, &local)
	}
	if local.Overrides = cleared.Overrides; len(local.Overrides) > 0 {
		local.Objections = append(slices.Clip(c.Objections), modified("call"))
	}
	d := g.Pipeline.Decide(ctx, &local)
	held := d.Ticket != nil
	if runs := d.Verdict.Runs() || d.Verdict == call.Ask && !held; runs {
		if refused = g.confirm(ctx, c, d, cleared); refused == nil {
			g.requests.Store(d, cleared.Request)
			return d
		}
		g.Pipeline.Review(ctx, c, d, call.Result{Status: call.Cancelled})
		local.Objections = append(slices.Clip(c.Objections), objection(refused))
		d, held = g.Pipeline.Decide(ctx, &local), refused.Disposition != acs.Deny
	}
	if held {
		_ = g.clearances().Put(ctx, key, cleared, time.Now().Add(clearanceLife)) // without it the Guardian is asked again
	}
	return d
}

func modified(what string) call.Ruling {
	return call.Ruling{Rule: "guardian.modify", Verdict: call.Modify, Authority: call.Integrity, Reason: "The Guardian changed this " + what + "."}
}

// confirm shows the Guardian a call that local rules have rewritten since it was cleared.
func (g *Gate) confirm(ctx context.Context, c *call.Call, d *call.Decision, cleared *clearance) (refused *acs.Outcome) {
	changed := false
	for name, override := range d.Overrides {
		changed = changed || !same(override.Value, cmp.Or(cleared.Overrides[name].Value, c.Arguments.Get(name)))
	}
	if !changed {
		return nil
	}
	again, refused := g.consult(ctx, c, d.Arguments)
	if refused != nil {
		return refused
	}
	for name, override := range again.Overrides {
		if !same(override.Value, d.Arguments.Get(name)) {
			return failed(errors.New("the Guardian and the local policy rewrite this call differently"))
		}
	}
	cleared.Request = again.Request
	return nil
}

func same(a, b rawjson.Value) bool {
	return bytes.Equal(a.AppendCanonical(nil), b.AppendCanonical(nil))
}

// signable returns a copy that the Guardian can be sent. Only its edits are taken back.
func signable(v rawjson.Value) rawjson.Value {
	copied, err := v.Edited(acs.Unsignable(v)...)
	if err != nil {
		return v // signing it fails, and says why
	}
	return copied
}

// wrapped reports whether a call goes as an MCP message, since it is not a tool's.
func wrapped(c *call.Call) bool {
	return c.Operation == "resources/read" || c.Operation == "prompts/get"
}

type mcpMessage struct {
	JSONRPC string        `json:"jsonrpc"`
	ID      string        `json:"id"`
	Method  string        `json:"method,omitempty"`
	Params  any           `json:"params,omitzero"`
	Result  rawjson.Value `json:"result,omitzero"`
}

func hints(c *call.Call) guardian.Hints {
	return guardian.Hints{Cwd: c.Cwd, Workspace: c.Workspace, Source: c.Source, CallID: c.ID, Dialect: c.Dialect}
}

func kindOf(c *call.Call) call.Kind {
	if acs.KnownKind(c.Kind) {
		return c.Kind
	}
	return ""
}

// consult asks the Guardian about a call with these arguments.
func (g *Gate) consult(ctx context.Context, c *call.Call, arguments rawjson.Value) (*clearance, *acs.Outcome) {
	sent := signable(arguments)
	var o *acs.Outcome
	var id string
	if wrapped(c) {
		id = uuid.NewString()
		message := mcpMessage{JSONRPC: "2.0", ID: id, Method: c.Operation, Params: map[string]any{"name": c.Tool, "arguments": sent}}
		if c.Operation == "resources/read" {
			message.Params = sent
		}
		o = g.step(ctx, &c.Scene, acs.WrappedMCP+c.Operation, message)
	} else {
		o = g.step(ctx, &c.Scene, acs.ToolCallRequest, request(c, sent))
	}
	if !o.Runs() {
		return nil, o
	}
	cleared := &clearance{Request: cmp.Or(id, o.RequestID), Overrides: map[string]call.Override{}}
	if o.Disposition == acs.Allow {
		return cleared, nil
	}
	labelled, redactor := o.Overrides(), call.Deterministic
	for _, r := range o.Modifications.Redactions {
		if !strings.Contains(r.Path, "/arguments/") || sent.Kind() != rawjson.Object {
			return nil, failed(errors.New("the Guardian's edit to this call cannot be applied"))
		} else if r.Layer != call.Deterministic {
			redactor = call.Agent
		}
	}
	for name, value := range o.Arguments().Members() {
		if override, ok := labelled[name.Text()]; ok { // a value whose author is unknown is treated as a model's
			cleared.Overrides[name.Text()] = call.Override{Value: value, Layer: cmp.Or(override.Layer, call.Agent)}
		} else if !same(value, sent.Get(name.Text())) {
			cleared.Overrides[name.Text()] = call.Override{Value: value, Layer: redactor}
		}
	}
	return cleared, nil
}

func request(c *call.Call, arguments rawjson.Value) any {
	var payload struct {
		acs.ToolCall
		Hints guardian.Hints `json:"toolgate"`
	}
	payload.ToolCall = acs.ToolCall{
		Tool: acs.Tool{Name: c.Tool, Provider: c.Server}, Kind: kindOf(c), Operation: c.Operation,
		Arguments: acs.Arguments(arguments), RawCommand: strings.ToValidUTF8(c.Command, "\uFFFD"),
	}
	if arguments.Exists() && arguments.Kind() != rawjson.Object {
		payload.Arguments["input"] = acs.Labelled{Value: arguments}
	}
	if c.Command != "" && c.Arguments.Get("command").Is(c.Command) {
		payload.RawCommand = arguments.Get("command").Text()
	}
	if len(c.Actions) == 1 {
		payload.Capability = c.Actions[0].Capability
	}
	payload.Hints = hints(c)
	payload.Hints.Actions, payload.Hints.Incidental, payload.Hints.CannotMask = c.Actions, c.Incidental, c.CannotMask
	return payload
}

// objection is always a denial: only the Guardian's own approver can answer its ask.
func objection(o *acs.Outcome) call.Ruling {
	r := call.Ruling{Rule: "guardian.deny", Verdict: call.Deny, Authority: call.Integrity, Reason: "The Guardian says: "}
	switch {
	case o.Failure != nil:
		r.Rule, r.Reason, r.Advice = trace.FailureRule+o.Failure.Class, "Nothing runs without the Guardian's word: ", "Try again, or tell the user."
	case o.Disposition == acs.Ask || o.Disposition == acs.Defer:
		r.Rule, r.Reason, r.Advice = "guardian.ask", "The Guardian is holding this for its approver: ", "Once it is approved there, retry the identical call."
	}
	r.Reason += terminal.Line(terminal.Cut(o.Reasoning, 2000))
	if o.Failure == nil && len(o.ReasonCodes) > 0 {
		r.Reason += " (" + terminal.Line(terminal.Cut(strings.Join(o.ReasonCodes, ", "), 200)) + ")"
	}
	return r
}
