package acs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/effects"
	"github.com/toolgate/toolgate/rawjson"
)

// Hints are what toolgate's own client adds to a tool's payload, as the member "toolgate".
// With them the Guardian knows all that a local hook would.
type Hints struct {
	Cwd       string        `json:"cwd,omitempty"`
	Workspace string        `json:"workspace,omitempty"`
	Source    string        `json:"source,omitempty"`
	CallID    string        `json:"call_id,omitempty"`
	Dialect   call.Dialect  `json:"dialect,omitempty"`
	Actions   []call.Action `json:"actions,omitzero"`
	// Incidental names the arguments in which a retry may differ from the approved call.
	Incidental []string `json:"incidental,omitzero"`
	CannotMask bool     `json:"cannot_mask,omitzero"`
}

// An openCall awaits its result. It holds what result rules need, with secrets masked.
type openCall struct {
	// Key is the request id, or the id of a wrapped MCP message.
	Key    string    `json:"key"`
	Method string    `json:"method,omitzero"`
	Call   *keptCall `json:"call,omitzero"`
	// decision is known to the server that made it.
	decision atomic.Pointer[call.Decision]
}

// A keptCall is the part of a [call.Call] that its result's own step does not give.
type keptCall struct {
	Cwd        string        `json:"cwd,omitzero"`
	Workspace  string        `json:"workspace,omitzero"`
	Kind       call.Kind     `json:"tool_kind"`
	Tool       string        `json:"tool"`
	Operation  string        `json:"operation,omitzero"`
	Arguments  rawjson.Value `json:"arguments,omitzero"`
	ID         string        `json:"call_id,omitzero"`
	Server     string        `json:"server,omitzero"`
	Source     string        `json:"source,omitzero"`
	Command    string        `json:"command,omitzero"`
	Dialect    call.Dialect  `json:"dialect,omitzero"`
	Actions    []call.Action `json:"actions,omitzero"`
	CannotMask bool          `json:"cannot_mask,omitzero"`
}

const maxKeptArguments = 4 << 10

func (s *step) opening(key string, c *call.Call) *openCall {
	kept := &keptCall{
		Cwd: c.Cwd, Workspace: c.Workspace, Kind: c.Kind, Tool: c.Tool, Operation: c.Operation, ID: c.ID,
		Server: c.Server, Source: c.Source, Dialect: c.Dialect, Actions: c.Actions, CannotMask: c.CannotMask,
	}
	if len(c.Arguments.Raw())+len(c.Command) <= maxKeptArguments {
		kept.Arguments, _ = c.Arguments.Edited(s.pipeline.Masker.JSON(c.Arguments)...) // masks leave it valid
		if s.method != acs.ToolCallRequest {
			kept.Arguments = kept.Arguments.Clone() // they would keep the whole request in memory
		}
		if c.Command != "" {
			kept.Command = s.mask(c.Command)
		}
	}
	return &openCall{Key: key, Call: kept}
}

func (s *step) newCall(kind call.Kind, tool string) *call.Call {
	return &call.Call{Scene: s.scene, Step: true, Kind: kind, Tool: tool, ID: s.requestID}
}

// namedCall reads what a call and its result both say. A kind is never guessed from a name.
func (s *step) namedCall() *call.Call {
	c := s.newCall(call.Unknown, s.payload.Get("tool", "name").Text())
	if kind := call.Kind(s.payload.Get("tool_kind").Text()); acs.KnownKind(kind) {
		c.Kind = kind
	}
	c.Server = s.payload.Get("tool", "provider").Text()
	if rest, ok := strings.CutPrefix(c.Tool, "mcp__"); ok && c.Kind == call.MCP {
		if server, tool, ok := strings.Cut(rest, "__"); ok {
			c.Server, c.Tool = server, tool
		}
	}
	if operation := s.payload.Get("operation").Text(); operation != "" {
		c.Operation = strings.ReplaceAll(cut(s.mask(operation)), "/", ".") // it must not pass for a protocol's method
	}
	if v := s.payload.Get("toolgate"); v.Exists() {
		if hints := new(Hints); v.Decode(hints) == nil {
			c.Cwd, c.Workspace, c.Source = cmp.Or(hints.Cwd, c.Cwd), cmp.Or(hints.Workspace, c.Workspace), hints.Source
			c.Dialect, c.Actions, c.Incidental, c.CannotMask = hints.Dialect, hints.Actions, hints.Incidental, hints.CannotMask
			c.ID = cmp.Or(hints.CallID, s.requestID)
		}
	}
	return c
}

func (s *step) planCall() (err error) {
	c := s.namedCall()
	if c.Arguments, err = acs.BareArguments(s.payload); err != nil {
		return err
	}
	c.Origins, c.Command = s.origins(), s.payload.Get("raw_command").Text()
	if argument := c.Arguments.Get("command"); c.Command != "" && !argument.Is(c.Command) {
		// Either may be what runs. Each is quoted, so that neither can swallow the other.
		if other := effects.CommandLine(argument); other != "" && c.Dialect != call.PowerShell && c.Dialect != call.Cmd {
			c.Command = inShell(c.Command) + "\n" + inShell(other)
		} else if other != "" {
			c.Command += "\n" + other
		}
	}
	if claimed := call.Capability(s.payload.Get("capability").Text()); slices.Contains(call.Capabilities, claimed) {
		c.Claimed = []call.Capability{claimed}
	}
	if c.Kind == call.Shell && c.Command == "" && c.Actions == nil && !c.Arguments.Get("command").Exists() {
		c.Claimed = append(c.Claimed, call.ProcessExecute) // its command line has another name
	}
	s.checkIntent(c)
	s.call = c
	if slices.Contains(s.terms.Hello.Methods, acs.ToolCallResult) {
		s.record.Opens = s.opening(s.requestID, c)
	} else {
		c.CannotMask = true
	}
	c.CannotMask = c.CannotMask || s.cannotModify()
	return nil
}

func inShell(command string) string {
	return "sh -c '" + strings.ReplaceAll(command, "'", `'\''`) + "'"
}

// planResult pairs a result with its call: by reference, or else with the tool's latest.
func (s *step) planResult(session *state) {
	s.call = s.namedCall()
	reference, hinted := s.payload.Get("request_id_ref").Text(), s.payload.Get("toolgate", "call_id").Exists()
	for _, open := range slices.Backward(session.open) {
		sameTool := open.Method == "" && (open.Call.Tool == s.call.Tool || strings.HasSuffix(s.call.Tool, "__"+open.Call.Tool))
		if sameTool && (strings.EqualFold(open.Key, reference) || reference == "" && (!hinted || open.Call.ID == s.call.ID)) {
			s.pair(open)
			return
		}
	}
	if reference != "" {
		s.note("request_id_ref_unresolved", "No open call of this tool has the request_id %s.", reference)
	}
}

func (s *step) pair(open *openCall) {
	s.paired, s.record.Closes = open, open.Key
	if k := open.Call; k != nil {
		s.call = &call.Call{
			Scene: s.scene, Step: true, Kind: k.Kind, Tool: k.Tool, Operation: k.Operation, Arguments: k.Arguments, ID: k.ID,
			Server: k.Server, Source: k.Source, Command: k.Command, Dialect: k.Dialect, Actions: k.Actions, CannotMask: k.CannotMask,
		}
		s.call.Cwd, s.call.Workspace = k.Cwd, k.Workspace
	}
}

// decide puts a call through the pipeline, with the standard's own objections.
func (s *step) decide(ctx context.Context, c *call.Call) acs.Decision {
	s.call, c.Objections = c, s.objections
	s.decided = s.pipeline.Decide(ctx, c)
	if open := s.record.Opens; open != nil {
		kept := *s.decided
		kept.Arguments = rawjson.Value{} // they would keep the whole request in memory
		open.decision.Store(&kept)
	}
	d := acs.Explain(&s.decided.Judgement, s.decided.Model)
	if d.Disposition != acs.Allow {
		d.CitedProvenance = s.untrusted
	}
	if d.Disposition != acs.Allow || s.decided.Observed != "" || s.decided.Budget != (call.Budget{}) {
		d.PolicyData = policyData(s.decided)
	}
	switch d.Disposition {
	case acs.Modify:
		d.Modifications = &acs.Modifications{Overrides: map[string]rawjson.Value{}, Layers: map[string]call.Layer{}}
		for name, override := range s.decided.Overrides {
			d.Modifications.Overrides[name], d.Modifications.Layers[name] = override.Value, override.Layer
		}
	case acs.Ask:
		d.Ask = s.askDetails()
	}
	return d
}

func policyData(d *call.Decision) rawjson.Value {
	var data struct {
		Toolgate struct {
			Entry    string       `json:"entry,omitempty"`
			Kind     call.Kind    `json:"tool_kind"`
			Ticket   *call.Ticket `json:"ticket,omitzero"`
			Observed call.Verdict `json:"observed,omitempty"`
			Budget   call.Budget  `json:"budget,omitzero"`
		} `json:"toolgate"`
	}
	t := &data.Toolgate
	t.Entry, t.Kind, t.Ticket, t.Observed, t.Budget = d.Entry, d.Kind, d.Ticket, d.Observed, d.Budget
	v, _ := rawjson.From(data) // plain values
	return v
}

func (s *step) askDetails() *acs.AskDetails {
	ticket := s.decided.Ticket
	ask := &acs.AskDetails{
		Approver: acs.Approver{Type: "human", ID: s.client.Caller}, Question: ticket.Prompt, Context: "toolgate request " + ticket.ID,
		TimeoutSeconds: max(1, int64(ticket.Expires.Sub(s.started).Seconds())), TimeoutDisposition: acs.Deny,
	}
	if ticket.SecondPerson {
		ask.Approver.ID = "a second person"
	}
	for _, r := range s.decided.Rulings {
		if len(r.Approvers) > 0 {
			ask.Approver.ID = strings.Join(r.Approvers, " or ")
		} else if r.Rule == acs.CheckPrefix+outsideIntent {
			wanted := acs.Capability{Tool: s.call.Tool, Operation: s.payload.Get("operation").Text()}
			ask.IntentExtension = &acs.IntentExtension{Capabilities: []acs.Capability{wanted}, Scope: "this_request"}
		}
	}
	return ask
}

// reviewResult judges what a call returned, and records its outcome.
func (s *step) reviewResult(ctx context.Context, status call.Status, carried parts) (acs.Decision, error) {
	var decided *call.Decision
	if s.paired != nil {
		decided = s.paired.decision.Load()
	}
	content, err := carried.content()
	if err != nil {
		return acs.Decision{}, err
	}
	review := s.pipeline.Review(ctx, s.call, decided, call.Result{Status: status, Content: content})
	if len(s.objections) > 0 {
		return s.objected(), nil
	}
	if size := int64(len(content.Raw())); decided != nil && decided.Budget.Bytes > 0 && size > decided.Budget.Bytes {
		s.object("over_budget", "The result's %d bytes are over the call's budget of %d. Ask for less.", size, decided.Budget.Bytes)
		return s.objected(), nil
	}
	return s.reviewed(review, carried, content)
}

func statusOf(exit string) call.Status {
	switch exit {
	case "success":
		return call.Succeeded
	case "timeout":
		return call.TimedOut
	case "blocked":
		return call.Cancelled
	}
	return call.Failed
}
