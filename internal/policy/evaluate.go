package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/call"
)

// mostRulings bounds how many of a call's actions are listed against one rule.
const mostRulings = 16

// noActions stands for a call that has none. It is never written.
var noActions = []call.Action{{}}

// Evaluate judges each action under each layer alone. The strictest verdict wins.
func (s *Set) Evaluate(in *Input) Outcome { return s.evaluate(&evaluation{}, in) }

func (s *Set) evaluate(e *evaluation, in *Input) Outcome {
	e.Verdict = call.Allow
	actions := in.Actions
	if len(actions) == 0 {
		actions = noActions
	}
	for _, layer := range s.layers {
		e.layer, e.observing = layer, layer.observe || in.Paused && layer.Authority != call.Organisation
		homes := &s.homes
		if layer.Authority == call.Organisation {
			homes = &s.organisationHomes
		}
		for i := range actions {
			if in.Stage == OnResult && spokenFor(actions, i) {
				continue
			}
			about := subject{in, &actions[i], homes}
			covered := e.applyRules(layer, about)
			if layer.builtin {
				e.applyRules(s.builtin, about) // a built-in ask must not soften `default: deny`
			}
			if in.Stage == OnCall && !covered && layer.fallback != call.Allow {
				e.applyDefault(about)
			}
		}
		if in.Stage == OnCall && layer.production {
			e.applyProduction(in)
		}
	}
	return e.finish(in)
}

// spokenFor reports whether an action only starts a program whose effect the next action names.
// The output of `cat FILE` is then the file's, and an exception for the file covers it.
func spokenFor(actions []call.Action, i int) bool {
	return i+1 < len(actions) && actions[i].Capability == call.ProcessExecute &&
		actions[i+1].Capability != call.ProcessExecute && actions[i+1].Program == actions[i].Program
}

type evaluation struct {
	Outcome

	layer     *Layer
	observing bool
	// acted lists the rules whose edits and questions have been taken, so that each counts once.
	acted []layerRule
	// variables are what conditions see, made when the first one runs.
	variables *variables
	// doubtful lists, in a replay, the rules whose conditions read a missing value.
	doubtful []string
}

type layerRule struct {
	layer *Layer
	*rule
}

// applyRules reports whether some rule covers the action, so that the default does not apply.
func (e *evaluation) applyRules(rules *Layer, about subject) (covered bool) {
	var buffer [16]uint32
	for _, number := range rules.index.candidates(buffer[:0], about) {
		r := rules.rule(number)
		reach := reach(r.decision != call.Allow)
		if r.stage != about.Stage || !r.selects(about, reach) || e.excepted(r.id, about) {
			continue
		}
		if holds, err := e.holds(r, about); err != nil {
			e.applyInDoubt(r, about, err)
		} else if holds {
			e.apply(r, about)
			covered = covered || r.decision != "" && !r.observe && r.selects(about, narrow)
		}
	}
	return covered
}

func (r *rule) selects(about subject, reach reach) bool {
	return r.match.hold(about, reach) && !r.unless.hold(about, !reach)
}

func (e *evaluation) excepted(id string, about subject) bool {
	return slices.ContainsFunc(e.layer.exceptions, func(x exception) bool { return x.rule == id && x.match.hold(about, narrow) })
}

func (e *evaluation) holds(r *rule, about subject) (bool, error) {
	if r.when == nil {
		return true, nil
	}
	if e.variables == nil {
		e.variables = &variables{Input: about.Input}
	}
	e.variables.readGap = false
	holds, err := r.when.holdsFor(e.variables, about.action)
	if e.variables.readGap {
		e.doubtful = append(e.doubtful, r.id)
	}
	return holds, err
}

func (e *evaluation) apply(r *rule, about subject) {
	first := !slices.Contains(e.acted, layerRule{e.layer, r})
	if first {
		e.acted = append(e.acted, layerRule{e.layer, r})
	}
	if r.redaction.Pattern != nil && (!first || !r.redaction.finds(about.content())) ||
		r.maskSecrets && !call.Found(about.Findings, call.Secret) {
		return
	}
	if r.decision != "" && r.decision != delegate {
		e.record(r, about, r.ruling())
	}
	if !first || e.observing || r.observe {
		return
	}
	e.Budget = e.Budget.Within(r.budget)
	e.MaskSecrets = e.MaskSecrets || r.maskSecrets
	if r.redaction.Pattern != nil {
		e.Redactions = append(e.Redactions, r.redaction)
	}
	if r.decision == delegate {
		e.Delegations = append(e.Delegations, Delegation{
			Rule: r.id, Question: r.question, MaySet: r.maySet,
			Authority: e.layer.Authority, Model: e.layer.model, Approvers: e.checkers(r.approvers),
		})
	}
}

// applyInDoubt handles a condition that failed: the call gains nothing by it.
func (e *evaluation) applyInDoubt(r *rule, about subject, err error) {
	ruling := call.Ruling{
		Rule: r.id, Verdict: call.Deny, Approvers: r.approvers,
		Reason: fmt.Sprintf("The condition of rule %s could not be evaluated: %v.", r.id, err),
		Advice: "If a value can be absent, the rule should test for it first with has(), as in has(args.limit) && args.limit > 100.",
	}
	switch {
	case r.decision == call.Allow && e.layer.fallback == call.Allow, r.decision == call.Allow && about.Stage != OnCall:
		return
	case r.decision == call.Allow:
		ruling.Verdict = call.Allow // it covers nothing, and says why
		r = &rule{observe: true}
	case r.decision == "", r.maskSecrets, r.redaction.Pattern != nil:
		e.apply(r, about)
		return
	case r.decision == call.Ask:
		ruling.Verdict = call.Ask
	}
	e.record(r, about, ruling)
}

func (e *evaluation) applyDefault(about subject) {
	if e.excepted(DefaultRule, about) {
		return
	}
	ruling := call.Ruling{
		Rule: DefaultRule, Verdict: e.layer.fallback,
		Reason: fmt.Sprintf("No rule of the %s policy allows this, and its default is %s.", e.layer.Authority, e.layer.fallback),
	}
	if about.action.Capability != "" {
		ruling.Action = about.action
	}
	e.record(&rule{}, about, ruling)
}

func (e *evaluation) applyProduction(in *Input) {
	kind := kindOf(in.Call)
	if (kind == call.MCP || kind == call.A2A || kind == call.Unknown) && call.ChangesState(in.Actions) {
		e.record(&rule{}, subject{}, call.Ruling{
			Rule: call.ProductionRule, Verdict: call.Ask,
			Reason: "Under the production profile, a second person approves each call that changes state.",
		})
	}
}

func (r *rule) ruling() call.Ruling {
	ruling := call.Ruling{Rule: r.id, Verdict: r.decision, Reason: r.reason, Advice: r.advice, Approvers: r.approvers}
	if ruling.Reason == "" && !r.decision.Runs() {
		ruling.Reason = fmt.Sprintf("This %s matches the rule %s.", stageNames[r.stage], r.id)
	}
	return ruling
}

func (e *evaluation) record(r *rule, about subject, ruling call.Ruling) {
	ruling.Authority, ruling.Observed = e.layer.Authority, e.observing || r.observe
	if r.match.aboutAction() && about.action.Capability != "" {
		ruling.Action = about.action
	}
	if ruling.Verdict == call.Ask {
		ruling.Approvers = e.checkers(ruling.Approvers)
	}
	listed := 0
	for _, earlier := range e.Rulings {
		if earlier.Rule == ruling.Rule && earlier.Authority == ruling.Authority && earlier.Verdict == ruling.Verdict {
			if listed++; listed == mostRulings || earlier.Action == ruling.Action {
				return
			}
		}
	}
	e.Rulings = append(e.Rulings, ruling)
}

// checkers keeps a production layer's asks among its own approvers.
func (e *evaluation) checkers(named []string) []string {
	if len(named) == 0 && e.layer.production {
		return e.layer.approverNames()
	}
	return named
}

// finish puts everything in an order that does not depend on the order of the rules.
func (e *evaluation) finish(in *Input) Outcome {
	if len(e.Rulings) == 0 && len(e.acted) == 0 {
		return e.Outcome
	}
	slices.SortStableFunc(e.acted, func(a, b layerRule) int { return cmp.Compare(a.id, b.id) })
	slices.SortFunc(e.Redactions, func(a, b Redaction) int {
		return cmp.Or(cmp.Compare(a.Pattern.String(), b.Pattern.String()), cmp.Compare(a.With, b.With))
	})
	e.mergeOverrides()
	if in.Stage == OnCall {
		e.redactArguments(in.Call.Arguments)
	}
	held := call.Allow
	for _, ruling := range e.Rulings {
		held = call.Stricter(held, ruling.Verdict)
		if !ruling.Observed {
			e.Verdict = call.Stricter(e.Verdict, ruling.Verdict)
		}
	}
	if held != e.Verdict {
		e.Observed = held
	}
	if e.Verdict != call.Allow {
		e.Rulings = slices.DeleteFunc(e.Rulings, func(r call.Ruling) bool { return r.Verdict == call.Allow && !r.Observed })
	}
	if e.Verdict == call.Deny {
		e.Overrides, e.Delegations = nil, nil
	}
	slices.SortStableFunc(e.Rulings, func(a, b call.Ruling) int { return cmp.Or(weight(b)-weight(a), cmp.Compare(a.Rule, b.Rule)) })
	slices.SortStableFunc(e.Delegations, func(a, b Delegation) int { return cmp.Compare(a.Rule, b.Rule) })
	return e.Outcome
}

func weight(r call.Ruling) int {
	if r.Observed {
		return slices.Index(call.Verdicts, r.Verdict)
	}
	return len(call.Verdicts) + slices.Index(call.Verdicts, r.Verdict)
}
