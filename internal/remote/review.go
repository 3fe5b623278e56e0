package remote

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	guardian "github.com/toolgate/toolgate/internal/adapter/acs"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/rawjson"
)

// Review implements [call.Gate]. The Guardian sees a result as the local rules leave it.
func (g *Gate) Review(ctx context.Context, c *call.Call, d *call.Decision, result call.Result) *call.Review {
	r := g.Pipeline.Review(ctx, c, d, result)
	if result.Partial {
		return r
	}
	kept, _ := g.requests.LoadAndDelete(d)
	request, _ := kept.(string)
	content, err := result.Content.Edited(r.Edits...)
	if !r.Verdict.Runs() || err != nil {
		content, result.Status = rawjson.Value{}, call.Cancelled
	}
	o, root := g.report(ctx, c, request, result.Status, signable(content))
	if !content.Exists() || o.Disposition == acs.Allow {
		return r
	}
	ruling := modified("result")
	if o.Runs() {
		edits, err := editsTo(result.Content, root, o.Modifications)
		if r.Edits = append(r.Edits, edits...); err != nil {
			o = failed(err)
		}
	}
	if !o.Runs() {
		ruling, r.Edits = objection(o), nil
		ruling.Reason = g.Masker.Text("The call has run, and its result is withheld. " + ruling.Reason)
	}
	r.Verdict, r.Reason, r.Rules, r.Rulings = ruling.Verdict, ruling.Reason, append(r.Rules, ruling.Rule), append(r.Rulings, ruling)
	event := ledger.Event{Type: "acs", Scene: c.Scene, Server: c.Server, Tool: c.Tool, Ref: r.Entry, Summary: ruling.Reason}
	if _, err := g.Ledger.Event(ctx, event); err != nil {
		r.Verdict, r.Edits, r.Reason = call.Deny, nil, "The Guardian's answer could not be recorded: "+g.Masker.Text(err.Error())
	}
	return r
}

// report sends a result, and returns where in the payload its content lies.
func (g *Gate) report(ctx context.Context, c *call.Call, request string, status call.Status, content rawjson.Value) (_ *acs.Outcome, root string) {
	if wrapped(c) {
		reply := mcpMessage{JSONRPC: "2.0", ID: request, Result: cmp.Or(content, rawjson.MustParse("{}"))}
		return g.step(ctx, &c.Scene, acs.WrappedMCP+c.Operation, reply), "/result"
	}
	var payload struct {
		acs.ToolResult
		Kind  call.Kind      `json:"tool_kind,omitempty"`
		Hints guardian.Hints `json:"toolgate"`
	}
	payload.ToolResult = acs.ToolResult{Tool: acs.Tool{Name: c.Tool, Provider: c.Server}, RequestID: request, ExitStatus: acs.ExitStatus(status)}
	if payload.Kind, payload.Hints = kindOf(c), hints(c); content.Exists() {
		payload.Outputs = []acs.Labelled{{Value: content}}
	}
	return g.step(ctx, &c.Scene, acs.ToolCallResult, payload), "/outputs/0/value"
}

// editsTo turns the Guardian's modifications into edits of the result as it was received.
// A text cannot stand in for a whole structured result, which its reader would not understand.
func editsTo(content rawjson.Value, root string, m *acs.Modifications) (edits []rawjson.Edit, err error) {
	redactions := m.Redactions
	if m.Content != nil {
		redactions = []acs.Redaction{{Path: root, Replacement: m.Content}}
	}
	for _, r := range redactions {
		pointer, inside := strings.CutPrefix(r.Path, root)
		target := content.At(pointer)
		if !inside || !target.Exists() || pointer == "" && content.Kind() != rawjson.String {
			return nil, errors.New("the Guardian's edit to this result cannot be applied")
		}
		edits = append(edits, rawjson.Replace(target, rawjson.AppendQuote(nil, r.Text())))
	}
	return edits, nil
}
