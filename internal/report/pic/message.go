package pic

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/toolgate/toolgate/internal/adapter/a2a"
	"github.com/toolgate/toolgate/rawjson"
)

func isStandardMessage(v rawjson.Value) bool {
	return (hasAny(v, "jsonrpc parts") || hasAny(v.Get("message"), "parts content")) &&
		!hasAny(v, "agent_card_ref task_schema handoff_scope replay_nonce idempotency_key declared_authority")
}

// standardHandoff judges a request that sends a message, its params, or the message alone.
func (c *Checker) standardHandoff(ctx context.Context, f, card File) (*HandoffReport, error) {
	draft, err := a2a.ReadDraft(f.Value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	id, at := draft.Message.Get("messageId"), f.PointerTo(draft.Message)
	r := c.newHandoffReport(cmp.Or(id.Text(), short(draft.Message)))
	r.Nonce, r.IdempotencyKey = id, id
	if id.Text() == "" {
		r.block("missing_idempotency_key", at+"/messageId", "messageId is %s", show(id))
	} else if draft.Flaw != "" {
		r.block("message_malformed", at, "%s", draft.Flaw)
	}
	if err := c.resolveCard(ctx, r, c.Server, card); err != nil {
		return nil, err
	}
	agent, source, pin := cmp.Or(c.Server, unnamed), c.Source, ""
	if r.Card != nil {
		agent, source, pin = r.Card.server, r.Card.source, r.Card.Pin
		r.TaskSchema, r.Authority = r.Card.TaskSchema, r.Card.Authority
	}
	r.CardRef = rawjson.MustParse(string(rawjson.AppendQuote(nil, agent)))
	if len(r.Blockers) == 0 {
		made, repeat, err := draft.Call(ctx, c.pipeline, c.scene, agent, source)
		if err != nil {
			return nil, err
		}
		made.Pin = pin
		r.Decision = c.decide(ctx, &r.Summary, made, strings.TrimSuffix(at, "/message"))
		if at == "" { // the call's arguments hold the message, and the file is the message
			for i := range r.Residuals {
				r.Residuals[i].Pointer = strings.TrimPrefix(r.Residuals[i].Pointer, "/message")
			}
		}
		if repeat {
			r.block(nonceReused, at+"/messageId", "the proxy has passed this message on, and will not do so again")
		}
	}
	return r, c.checkReplay(ctx, r, agent, digest(draft.Params), at+"/messageId", at+"/messageId")
}
