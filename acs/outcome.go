package acs

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// An Outcome is what the harness must do with a step. It is the Guardian's decision, or the
// client's own where that failed or could not be obeyed.
type Outcome struct {
	Decision

	// Payload is what may go on, with the edits made. It is absent unless the step runs.
	Payload rawjson.Value
	// Failure says why the decision is the client's own. The harness must put it on record.
	Failure *Failure
}

// Runs reports whether the step may go on, as [Outcome.Payload].
func (o *Outcome) Runs() bool { return o.Disposition == Allow || o.Disposition == Modify }

// Arguments returns the arguments that an allowed tool call runs with.
func (o *Outcome) Arguments() rawjson.Value {
	if !o.Runs() {
		return rawjson.Value{}
	} else if params := o.Payload.Get("params"); params.Exists() {
		return params.Get("arguments")
	}
	arguments, _ := BareArguments(o.Payload) // checked when the edits were made
	return arguments
}

// Overrides returns the replaced arguments. A layer is empty where the author is unknown.
func (d *Decision) Overrides() map[string]call.Override {
	if d.Modifications == nil {
		return nil
	}
	overrides := map[string]call.Override{}
	for name, value := range d.Modifications.Overrides {
		override := call.Override{Value: value}
		if label := d.Modifications.Layers[name]; label == call.Deterministic || label == call.Agent || label == call.Composite {
			override.Layer = label
		}
		overrides[name] = override
	}
	return overrides
}

// ruleWritten reports whether every edit is known to be the deterministic layer's. One without a
// label is, if no other layer took part in the decision.
func (d *Decision) ruleWritten() bool {
	byRule := func(label call.Layer) bool { return cmp.Or(label, d.Metadata.Evaluator) == call.Deterministic }
	m := d.Modifications
	written := m.Content == nil || byRule("")
	for name := range m.Overrides {
		written = written && byRule(m.Layers[name])
	}
	for _, r := range m.Redactions {
		written = written && byRule(r.Layer)
	}
	return written
}

// The classes of a [Failure].
const (
	Timeout           = "timeout"
	Unreachable       = "unreachable"
	MalformedResponse = "malformed_response"
	GuardianError     = "guardian_error"
	ClientError       = "observed_agent_error"
	SignatureInvalid  = "signature_invalid"
	HandshakeFailure  = "handshake_failure"
)

// A Failure is anything that came in place of a decision that the client could obey.
type Failure struct {
	Class string
	Err   error
	// outage marks the failures that [Options.FailOpen] covers.
	outage bool
	// code is the reason code of the client's own decision, if that is not the class.
	code string
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

func malformed(format string, args ...any) *Failure {
	return &Failure{Class: MalformedResponse, Err: fmt.Errorf(format, args...)}
}

// ErrModelWritten is the failure behind a denial under [Options.RefuseModelWritten].
var ErrModelWritten = errors.New("an edit is not known to be written by a rule, and a model's are refused")

// obey returns the payload as the decision leaves it.
func (c *Client) obey(method string, d *Decision, payload rawjson.Value) (rawjson.Value, *Failure) {
	switch {
	case d.Type != "final" || !Permits(method, d.Disposition):
		return payload, malformed("%.20q is no final answer to %s", d.Disposition, method)
	case d.Disposition == Modify && d.Modifications == nil, d.Disposition == Ask && d.Ask == nil, d.Disposition == Defer && d.Defer == nil:
		return payload, malformed("the answer %q lacks its details", d.Disposition)
	case d.Disposition != Modify:
		d.Modifications = nil
		return payload, nil
	}
	if err := d.Modifications.Check(method); err != nil {
		return payload, malformed("%w", err)
	}
	if c.options.RefuseModelWritten && !d.ruleWritten() {
		return payload, &Failure{Class: ClientError, Err: ErrModelWritten, code: "model_written_refused"}
	}
	edited, err := d.Modifications.Apply(method, payload)
	if err != nil {
		return payload, &Failure{Class: ClientError, Err: err, code: "modify_unsupported"}
	}
	return edited, nil
}
