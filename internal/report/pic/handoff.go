package pic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/a2a"
	"github.com/toolgate/toolgate/internal/agentcard"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// A HandoffReport is the answer for one task that is handed to another agent.
type HandoffReport struct {
	Summary
	Accepted       bool          `json:"accepted"`
	ID             string        `json:"handoff_id"`
	CardRef        rawjson.Value `json:"agent_card_ref"`
	Endpoint       rawjson.Value `json:"endpoint"`
	TaskSchema     rawjson.Value `json:"task_schema"`
	Authority      rawjson.Value `json:"declared_authority"`
	Scope          rawjson.Value `json:"handoff_scope"`
	Nonce          rawjson.Value `json:"replay_nonce"`
	IdempotencyKey rawjson.Value `json:"idempotency_key"`
	// Within is null where the scope or the authority names nothing to compare.
	Within *bool `json:"scope_within_authority"`
	// Card is the report on the agent's card, if one was given or is on record.
	Card *CardReport `json:"card_report,omitzero"`
	// Decision is the pipeline's, for a standard message.
	Decision *call.Decision `json:"decision,omitzero"`
}

func (c *Checker) newHandoffReport(id string) *HandoffReport {
	return &HandoffReport{ID: id, Summary: newSummary("a2a_task_handoff_report", c.Profile, "a2a-handoff", id,
		"a2a_handoff_result_is_provider_evidence_not_settlement", "a2a_message_does_not_grant_delegated_tool_execution")}
}

// Handoff judges a handoff. The card of the agent that receives it may be absent.
func (c *Checker) Handoff(ctx context.Context, f, card File) (r *HandoffReport, err error) {
	if isStandardMessage(f.Value) {
		r, err = c.standardHandoff(ctx, f, card)
	} else {
		r, err = c.declaredHandoff(ctx, f.Value, card)
	}
	if err != nil {
		return nil, err
	}
	r.Accepted = r.Outcome() == Accepted
	return r, nil
}

func (c *Checker) declaredHandoff(ctx context.Context, h rawjson.Value, card File) (*HandoffReport, error) {
	r := c.newHandoffReport(cmp.Or(text(h, "handoff_id", "task_id"), short(h)))
	r.CardRef, r.TaskSchema, r.Authority = h.Get("agent_card_ref"), h.Get("task_schema"), h.Get("declared_authority")
	r.Scope, r.Nonce, r.IdempotencyKey = h.Get("handoff_scope"), h.Get("replay_nonce"), h.Get("idempotency_key")
	r.require(h, "agent_card_ref", "task_schema", "handoff_scope", "replay_nonce", "idempotency_key")
	if !pyjson.Truthy(r.Authority) {
		r.block("declared_authority_required", "/declared_authority", "it is %s", show(r.Authority))
	}
	if flag := h.Get("delegated_tool_execution"); affirms(flag) {
		r.block("delegated_execution_not_inferred", "/delegated_tool_execution", "it is %s, and a handoff never lets a tool run", show(flag))
	}
	r.checkBounded(r.Authority)
	r.checkScope("/handoff_scope", r.Authority)
	agent := text(h, "agent_card_ref")
	if err := c.resolveCard(ctx, r, agent, card); err != nil {
		return nil, err
	}
	if r.Card != nil {
		if agent != r.Card.Agent && agent != r.Card.server && !r.Card.Endpoint.Get("url").Is(agent) {
			r.block("agent_card_ref_mismatch", "/agent_card_ref", "the handoff is for %s, and the card is that of %q", show(r.CardRef), r.Card.Agent)
		}
		r.checkScope("/handoff_scope", r.Card.Authority)
	}
	return r, c.checkReplay(ctx, r, agent, digestWithout(h, "replay_nonce", "handoff_id"), "/replay_nonce", "/idempotency_key")
}

func (r *HandoffReport) checkScope(pointer string, authority rawjson.Value) {
	asked, allowed := scopesIn(r.Scope), scopesIn(authority)
	if len(asked) == 0 || len(allowed) == 0 || r.Within != nil && !*r.Within {
		return
	}
	beyond := agentcard.Beyond(asked, allowed)
	if r.Within = new(len(beyond) == 0); !*r.Within {
		r.block(scopeExceeded, pointer, "%q does not lie within %s", strings.Join(beyond, " "), show(authority))
	}
}

// resolveCard judges the card that was given, or else the one on record for the agent.
func (c *Checker) resolveCard(ctx context.Context, r *HandoffReport, agent string, card File) (err error) {
	if !card.Exists() {
		if err := c.recall(ctx, call.Card, a2a.CardItem); err != nil {
			return err
		}
		known := c.known()
		at := slices.IndexFunc(known, func(v *catalog.Version) bool {
			return v.Kind == call.Card && v.Name == a2a.CardItem && agent != "" && (v.Server == agent || v.Content.Get("name").Is(agent))
		})
		if at < 0 {
			return nil
		}
		card = File{"the card of " + agent, known[at].Content}
	}
	if r.Card, err = c.Card(ctx, card); err != nil {
		return err
	}
	r.Endpoint = r.Card.Endpoint
	if !r.Card.Accepted {
		r.block("agent_card_not_accepted", "", "the agent's card is blocked: %s", strings.Join(r.Card.Blockers, ", "))
	}
	return nil
}

// A use is the record of a nonce or an idempotency key. It never expires, since a handoff does not.
type use struct {
	Content string    `json:"content"`
	At      time.Time `json:"at"`
}

// checkReplay looks the nonce and the idempotency key up. If asked to record, it spends those of
// a handoff that is accepted. Of two that race, one is.
func (c *Checker) checkReplay(ctx context.Context, r *HandoffReport, agent, content, noncePointer, keyPointer string) error {
	uses := store.Table[use]{Records: c.pipeline.Store, Space: "report-handoffs"}
	keyOf := func(kind string, v rawjson.Value) string {
		return pyjson.Digest(fmt.Appendf(nil, "%s %q %s", kind, agent, pyjson.Text(v)))
	}
	key, nonce := keyOf("key", r.IdempotencyKey), keyOf("nonce", r.Nonce)
	judge := func(id string, earlier *use) {
		switch {
		case earlier == nil:
		case id == nonce:
			r.block(nonceReused, noncePointer, "%s was used at %s", show(r.Nonce), earlier.At.Format(time.RFC3339))
		case earlier.Content != content:
			r.block(keyConflict, keyPointer, "%s was used for another task at %s", show(r.IdempotencyKey), earlier.At.Format(time.RFC3339))
		}
	}
	for _, id := range []string{key, nonce} {
		earlier, err := uses.Get(ctx, id)
		if err != nil {
			return err
		}
		judge(id, earlier)
	}
	for _, id := range []string{key, nonce} {
		if !c.Record || len(r.Blockers) > 0 {
			break
		}
		var earlier *use
		err := uses.Create(ctx, id, &use{content, time.Now().UTC()}, time.Time{})
		if errors.Is(err, store.ErrExists) {
			earlier, err = uses.Get(ctx, id)
		}
		if err != nil {
			return err
		}
		judge(id, earlier)
	}
	return nil
}
