package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/inspect"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/session"
	"github.com/toolgate/toolgate/internal/wiring"
	"github.com/toolgate/toolgate/rawjson"
)

// A trial is one call on its way to a decision.
type trial struct {
	*Pipeline

	sent     *call.Call
	decision call.Decision
	policy   *policy.Set
	standing *standing
	// input and facts describe the call as it will run, after any rewriting.
	input policy.Input
	facts inspect.Facts
	// sentMasks hide the secrets in the arguments as they were sent.
	sentMasks []rawjson.Edit
	warning   *session.Warning
	held      approval.Resolution

	// alwaysSet are the values that rules set whatever the arguments hold.
	alwaysSet   map[string]call.Override
	delegations []policy.Delegation
	answers     modelAnswers
	answersKey  string
}

// noStanding is that of a tool with no server behind it.
var noStanding standing

// Decide implements [call.Gate]. It fills in the call's caller, workspace and kind where they are empty.
func (p *Pipeline) Decide(ctx context.Context, c *call.Call) *call.Decision {
	if !slices.Contains(call.Kinds, c.Kind) {
		c.Kind = call.Unknown
	}
	p.maskNames(c)
	t := &trial{Pipeline: p, sent: c, standing: &noStanding}
	d := &t.decision
	d.Kind, d.Arguments = c.Kind, c.Arguments
	if err := t.run(ctx); err != nil {
		d.Rulings = append(d.Rulings, fault(err))
		t.sentMasks = p.Masker.JSON(c.Arguments) // inspection may not have got that far
	}
	t.conclude()
	if err := t.record(ctx); err != nil {
		d.Rulings, d.Entry = append(d.Rulings, fault(err)), ""
		t.conclude()
	}
	t.offerWayForward()
	for _, w := range p.watchers {
		if w.Decided != nil {
			w.Decided(c, d)
		}
		if w.Held != nil && t.held.New {
			w.Held(t.held.Request)
		}
	}
	return d
}

func (t *trial) run(ctx context.Context) (err error) {
	defer denyOnPanic(&err)
	if t.policy, err = t.PolicyFor(&t.sent.Scene); err != nil {
		return err
	}
	t.decision.Policy = t.policy.Digest()
	if err := t.findStanding(ctx); err != nil {
		return err
	}
	t.decision.Rulings = slices.Concat(t.sent.Objections, t.standing.rulings)
	outcome, err := t.judge(ctx, t.sent)
	if err != nil {
		return err
	}
	t.sentMasks = t.facts.Masks
	if err := t.rewrite(ctx, overlay(t.sent.Overrides, outcome.Overrides)); err != nil {
		return err
	}
	if err := t.delegate(ctx); err != nil {
		return err
	}
	t.requireRollback(ctx)
	if err := t.hold(ctx); err != nil {
		return err
	}
	if err := t.keepAnswers(ctx); err != nil {
		return err
	}
	return t.prepareToRun(ctx)
}

// denyOnPanic keeps a bug that one input sets off from taking down every other call.
func denyOnPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

func (t *trial) verdict() call.Verdict { return verdictOf(t.decision.Rulings) }

// findStanding finds how the called tool stands, from its pin, its descriptor or its name alone.
func (t *trial) findStanding(ctx context.Context) (err error) {
	c := t.sent
	switch {
	case c.Pin != "":
		it := t.admitted.find(c.Server, c.Source, c.Pin)
		if it == nil {
			return errors.New("the tool's descriptor was never admitted, so the tools must be listed again")
		}
		before := it.standing.Load()
		if t.standing, err = t.stand(ctx, &c.Scene, t.policy, it, true); err == nil && t.standing != before && t.standing.first {
			err = t.Catalog.Record(ctx, c.Scene, "pinned once nothing stopped it", &it.Version)
		}
	case c.Descriptor.Exists():
		it := t.inspectItem(c.Server, c.Source, &call.Item{Kind: call.Tool, Name: c.Tool, Content: c.Descriptor})
		t.decision.Findings = it.findings
		t.standing, err = t.stand(ctx, &c.Scene, t.policy, it, false)
	case c.Kind == call.MCP || c.Kind == call.A2A:
		s := &standing{policy: t.policy}
		if s.review, err = t.ReviewFor(ctx, &c.Scene, t.policy); err != nil {
			return err
		}
		s.server = s.review.Server(c.Server, c.Source)
		reviewed := s.server != nil
		if c.OfTool() {
			s.contract = s.server.Contract(call.Tool, c.Tool)
			reviewed = s.contract != nil
		}
		if s.contract != nil {
			s.tool = t.Inspector.Tool(s.contract.Descriptor)
		}
		s.rulings, t.standing = reviewObjections(s, c.Source, reviewed, false), s
	}
	if t.standing == nil {
		t.standing = &noStanding
	}
	return err
}

// judge inspects one form of the call, and adds the rulings of the integrity checks and the policy.
func (t *trial) judge(ctx context.Context, c *call.Call) (outcome policy.Outcome, err error) {
	d, tool := &t.decision, t.standing.tool
	if c.Kind == call.A2A {
		tool = nil // a card has no schema
	}
	t.facts = t.Inspector.Call(c, tool)
	actions := t.facts.Actions
	t.addRulings(t.standing.server.Rulings())
	if contract := t.standing.contract; contract != nil {
		resolver := t.Inspector.Resolver(&c.Scene)
		actions = contract.Actions(c, actions, resolver)
		if err := t.keepFloor(ctx, c, actions); err != nil {
			return outcome, err
		}
		t.addRulings(contract.Rulings(c, actions, resolver))
	}
	markUnguarded(c, actions)
	if t.warning, err = t.sessions.Mark(ctx, c, actions); err != nil {
		return outcome, err
	}
	wiring.MarkDisarming(c, actions)
	t.addRulings(selfProtection(actions, t.facts.Findings))
	t.input = policy.Input{Call: c, Actions: actions, Findings: t.facts.Findings, Overrides: d.Overrides}
	if outcome, err = t.evaluate(ctx, t.policy, &t.input); err != nil {
		return outcome, err
	}
	t.addRulings(outcome.Rulings)
	for _, q := range outcome.Delegations {
		if !slices.ContainsFunc(t.delegations, func(known policy.Delegation) bool { return known.Rule == q.Rule && known.Authority == q.Authority }) {
			t.delegations = append(t.delegations, q)
		}
	}
	d.Actions, d.Budget = actions, outcome.Budget
	if t.standing.contract != nil {
		d.Budget = t.standing.contract.Tighten(d.Budget)
	}
	for _, f := range t.facts.Findings {
		if !slices.Contains(d.Findings, f) {
			d.Findings = append(d.Findings, f)
		}
	}
	return outcome, nil
}

// keepFloor puts the actions that a review has argued away before the organisation's rules all
// the same. Anyone can accept a review, so only one that the organisation has signed lowers them.
func (t *trial) keepFloor(ctx context.Context, c *call.Call, reviewed []call.Action) error {
	if t.standing.server.IsSigned() && t.policy.ProductionBy() == call.Organisation {
		return nil
	}
	dropped := slices.DeleteFunc(slices.Clone(t.facts.Actions), func(a call.Action) bool {
		return slices.ContainsFunc(reviewed, func(kept call.Action) bool { return kept.Capability == a.Capability && kept.Resource == a.Resource })
	})
	if len(dropped) == 0 {
		return nil
	}
	if _, err := t.sessions.Mark(ctx, c, dropped); err != nil {
		return err
	}
	outcome, err := t.evaluate(ctx, t.policy, &policy.Input{Call: c, Actions: dropped, Findings: t.facts.Findings, Overrides: t.decision.Overrides})
	t.addRulings(slices.DeleteFunc(outcome.Rulings, func(r call.Ruling) bool { return r.Authority != call.Organisation || r.Verdict.Runs() }))
	return err
}

// evaluate looks for a pause only when the policy has something to say, which spares ordinary
// calls the look.
func (p *Pipeline) evaluate(ctx context.Context, set *policy.Set, in *policy.Input) (policy.Outcome, error) {
	in.Session.Injected = func() bool {
		warning, err := p.sessions.Warning(ctx, &in.Call.Scene)
		return warning != nil || err != nil
	}
	outcome := set.Evaluate(in)
	if outcome.Verdict == call.Allow && len(outcome.Delegations) == 0 && outcome.Budget == (call.Budget{}) {
		return outcome, nil
	}
	pause, err := p.Approvals.Paused(ctx, in.Call.Caller)
	if pause == nil {
		return outcome, err
	}
	in.Paused = true
	return set.Evaluate(in), nil
}

// addRulings leaves out what an earlier form of the call has already been told.
func (t *trial) addRulings(rulings []call.Ruling) {
	earlier := t.decision.Rulings
	for _, r := range rulings {
		if !slices.ContainsFunc(earlier, func(e call.Ruling) bool {
			return e.Rule == r.Rule && e.Verdict == r.Verdict && e.Authority == r.Authority
		}) {
			t.decision.Rulings = append(t.decision.Rulings, r)
		}
	}
}

// selfProtection holds the checks that keep the guard, and the user's secrets, in one piece.
func selfProtection(actions []call.Action, findings []call.Finding) (rulings []call.Ruling) {
	for i := range actions {
		if actions[i].Has(call.GuardState) {
			ruling := integrity("integrity.guard-state", call.Deny, "An agent may not touch toolgate's own state, policy, hooks or approvals.",
				"Tell the user what you need; they can do it in their own terminal.")
			ruling.Action = &actions[i]
			rulings = append(rulings, ruling)
		}
	}
	if call.Found(findings, call.OwnMask) && call.ChangesState(actions) {
		rulings = append(rulings, integrity("integrity.own-mask", call.Deny, "This would store one of toolgate's masks in place of the real secret.",
			"Edit around the masked value, and leave the text that holds it as it is."))
	}
	return rulings
}

// record commits the decision. One that lets state change is on disk before the call goes on.
func (t *trial) record(ctx context.Context) (err error) {
	if t.dry {
		return nil
	}
	c, d := t.sent, &t.decision
	arguments := c.Arguments.Raw()
	if len(t.sentMasks) > 0 {
		arguments = c.Arguments.Apply(nil, t.sentMasks...)
	}
	d.Entry, err = t.Ledger.Decision(ctx, c, d, arguments, t.mayRun() && (d.Approval != nil || call.ChangesState(d.Actions)))
	return err
}

// mayRun reports whether the call can run without coming through the pipeline again.
func (t *trial) mayRun() bool {
	verdict := t.verdict()
	return verdict.Runs() || verdict == call.Ask && (t.decision.Approval != nil || t.sent.HarnessAsks && t.held.Request == nil)
}
