package pic

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

func isStandardMessage(v rawjson.Value) bool {
	return (hasAny(v, "jsonrpc parts") || v.Get("message", "parts").Exists()) &&
		!hasAny(v, "agent_card_ref task_schema handoff_scope replay_nonce idempotency_key declared_authority")
}

// standardHandoff judges a request that sends a message, its params, or the message alone.
func (c *Checker) standardHandoff(ctx context.Context, f, card File) (*HandoffReport, error) {
	sends := []string{"SendMessage", "SendStreamingMessage", "message/send", "message/stream"}
	if f.Get("jsonrpc").Exists() && !slices.ContainsFunc(sends, f.Get("method").Is) {
		return nil, fmt.Errorf("%s: method must be SendMessage, or another that sends a message", f.Name)
	}
	params := cmp.Or(f.Get("params"), f.Value)
	message := cmp.Or(params.Get("message"), params)
	if message.Get("parts").Kind() != rawjson.Array {
		return nil, fmt.Errorf("%s: the message's parts must be a list", f.Name)
	}
	id, idPointer := message.Get("messageId"), f.PointerTo(message)+"/messageId"
	r := c.newHandoffReport(cmp.Or(id.Text(), short(message)))
	r.Nonce, r.IdempotencyKey = id, id
	if id.Text() == "" {
		r.block("missing_idempotency_key", idPointer, "messageId is %s", show(id))
	}
	if err := c.resolveCard(ctx, r, c.Server, card); err != nil {
		return nil, err
	}
	made := &call.Call{Kind: call.A2A, Server: cmp.Or(c.Server, unnamed), Source: c.Source, Operation: "SendMessage", Arguments: params}
	if r.Card != nil {
		made.Server, made.Source, made.Pin = r.Card.server, r.Card.source, r.Card.Pin
		r.TaskSchema, r.Authority = r.Card.TaskSchema, r.Card.Authority
	}
	made.Tool, made.Actions = made.Server, []call.Action{{Capability: call.AgentDelegate, Resource: made.Server}}
	r.CardRef = rawjson.MustParse(string(rawjson.AppendQuote(nil, made.Server)))
	if len(r.Blockers) == 0 {
		r.Decision = c.decide(ctx, &r.Summary, made, f.PointerTo(params))
	}
	return r, c.checkReplay(ctx, r, made.Server, digest(params), idPointer, idPointer)
}
