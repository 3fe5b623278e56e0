package pipeline

import (
	"context"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
)

// Rehearse judges a call on a live pipeline, and records, queues and spends nothing. The candidate,
// if there is one, stands in for its layer. It may be anyone's text, so no model is asked:
// the rules that would have asked one are returned instead.
func (p *Pipeline) Rehearse(ctx context.Context, c *call.Call, candidate *policy.Layer) (_ *call.Decision, delegated []string, err error) {
	defer denyOnPanic(&err)
	if !slices.Contains(call.Kinds, c.Kind) {
		c.Kind = call.Unknown
	}
	t := &trial{Pipeline: p, sent: c, standing: &noStanding, decision: call.Decision{Kind: c.Kind, Arguments: c.Arguments}}
	if t.policy, err = p.PolicyFor(&c.Scene); err != nil {
		return nil, nil, err
	}
	if err := t.findStanding(ctx); err != nil {
		return nil, nil, err
	}
	if candidate != nil {
		t.policy = t.policy.With(candidate)
	}
	t.decision.Policy, t.decision.Rulings = t.policy.Digest(), slices.Clone(t.standing.rulings)
	outcome, err := t.judge(ctx, c)
	if err == nil {
		err = t.rewrite(ctx, outcome.Overrides)
	}
	if err != nil {
		return nil, nil, err
	}
	t.conclude()
	for _, question := range t.delegations {
		delegated = append(delegated, question.Rule)
	}
	return &t.decision, delegated, nil
}
