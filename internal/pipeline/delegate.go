package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/judge"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/terminal"
)

// delegate puts the rules' questions to the model layer, and judges what it writes once more.
// A model only adds rulings, so it can lift nothing.
func (t *trial) delegate(ctx context.Context) error {
	if len(t.delegations) == 0 || t.verdict() == call.Deny {
		return nil
	}
	d := &t.decision
	if t.offline {
		for _, q := range t.delegations {
			d.Rulings = append(d.Rulings, call.Ruling{
				Rule: q.Rule, Verdict: call.Deny, Authority: q.Authority,
				Reason: "A model must check this call, and a report opens no connection.", Advice: "`toolgate check` asks the model.",
			})
		}
		return nil
	}
	call.Yield(ctx)
	digest, _ := t.Approvals.Digests(t.input.Call, nil)
	t.answersKey = d.Policy + digest
	kept, err := t.keptAnswers().Get(ctx, t.answersKey)
	if err != nil {
		return err
	}
	t.answers = *cmp.Or(kept, &modelAnswers{})
	written := map[string]call.Override{}
	for _, q := range t.delegations {
		answer, err := t.ask(ctx, &q)
		if err == nil {
			err = t.take(&q, &answer, written)
		}
		if err != nil {
			d.Rulings = append(d.Rulings, call.Ruling{
				Rule: q.Rule, Verdict: call.Deny, Authority: q.Authority,
				Reason: "The model that checks this call gave no usable answer: " + err.Error() + ".", Advice: "Try again, or tell the user.",
			})
		}
		if t.verdict() == call.Deny {
			return nil
		}
	}
	return t.rewrite(ctx, written)
}

// modelAnswers are kept, by rule, while a call is held: a model asked again might write something
// else, and the retry would never be the call that was approved.
type modelAnswers map[string]judge.Answer

func (t *trial) keptAnswers() store.Table[modelAnswers] {
	return store.Table[modelAnswers]{Records: t.Store, Space: "model-answer"}
}

func (t *trial) keepAnswers(ctx context.Context) error {
	switch {
	case t.answersKey == "" || t.dry:
		return nil
	case t.held.Request != nil:
		return t.keptAnswers().Put(ctx, t.answersKey, &t.answers, t.held.Request.Expires.Add(time.Hour))
	}
	return t.keptAnswers().Delete(ctx, t.answersKey)
}

func (t *trial) ask(ctx context.Context, q *policy.Delegation) (judge.Answer, error) {
	id := string(q.Authority) + "/" + q.Rule
	if answer, ok := t.answers[id]; ok {
		return answer, nil
	}
	arguments, err := t.input.Call.Arguments.Edited(t.facts.Masks...)
	if err != nil {
		return judge.Answer{}, err
	}
	t.maskActions()
	answer, err := judge.New(*q.Model).Ask(ctx, judge.Question{
		Question: q.Question, MaySet: q.MaySet, Call: t.input.Call, Arguments: arguments, Actions: t.decision.Actions,
	})
	answer.Reasoning = t.Masker.Text(answer.Reasoning)
	t.answers[id] = answer
	return answer, err
}

// take records one answer, and labels each value that it wrote.
func (t *trial) take(q *policy.Delegation, answer *judge.Answer, written map[string]call.Override) error {
	d := &t.decision
	if d.Model == nil {
		d.Model = &answer.ModelAnswer
	} else {
		d.Model.Reasoning = strings.TrimSpace(d.Model.Reasoning + " " + answer.Reasoning)
		d.Model.Confidence = min(d.Model.Confidence, answer.Confidence)
	}
	organisationRewrote := slices.ContainsFunc(only(d.Rulings, call.Modify), func(r call.Ruling) bool { return r.Authority == call.Organisation })
	for name, value := range answer.Set {
		override := call.Override{Value: value, Layer: call.Agent}
		if _, ruled := d.Overrides[name]; ruled {
			if organisationRewrote && q.Authority != call.Organisation {
				return fmt.Errorf("it changed %q after the organisation's policy had rewritten the call", name)
			}
			override.Layer = call.Composite
		}
		if other, ok := written[name]; ok && !sameJSON(other.Value, value) {
			return fmt.Errorf("two answers set %q differently", name)
		}
		written[name] = override
	}
	ruling := call.Ruling{Rule: q.Rule, Verdict: answer.Verdict, Authority: q.Authority, Reason: "The model says: " + terminal.Line(terminal.Cut(answer.Reasoning, 500))}
	if ruling.Verdict == call.Ask {
		ruling.Approvers = q.Approvers
	}
	d.Rulings = append(d.Rulings, ruling)
	return nil
}
