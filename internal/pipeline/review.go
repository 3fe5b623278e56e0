package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/content"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/policy"
)

// Review implements [call.Gate].
func (p *Pipeline) Review(ctx context.Context, c *call.Call, d *call.Decision, result call.Result) *call.Review {
	p.maskNames(c)
	r := &call.Review{}
	if d != nil {
		r.Entry = d.Entry
	} else {
		p.upkeep.dueOnClose.Store(true)
	}
	if err := p.review(ctx, c, d, &result, r); err != nil {
		r.Rulings = append(r.Rulings, fault(err))
	}
	p.conclude(&r.Judgement)
	if !p.dry && (!result.Partial || len(r.Findings)+len(r.Rulings) > 0) {
		if err := p.Ledger.Outcome(ctx, c, r.Entry, result.Status, result.Content.Raw(), r); err != nil {
			r.Rulings = append(r.Rulings, fault(err))
			p.conclude(&r.Judgement)
		}
	}
	if !r.Verdict.Runs() {
		if r.Edits = nil; !c.Step || c.OfTool() { // most other ACS steps answer no call
			r.Reason = "The call has run, and its result is withheld. " + r.Reason
		}
		offerException(&r.Judgement)
	}
	for _, w := range p.watchers {
		if w.Reviewed != nil && !result.Partial {
			w.Reviewed(c, d, result.Status, r)
		}
	}
	return r
}

func (p *Pipeline) review(ctx context.Context, c *call.Call, d *call.Decision, result *call.Result, r *call.Review) (err error) {
	defer denyOnPanic(&err)
	set, err := p.PolicyFor(&c.Scene)
	if err != nil {
		return err
	}
	r.Policy = set.Digest()
	if !result.Partial && !p.dry {
		p.finishSnapshot(ctx, c, d)
	}
	if d == nil && c.ID != "" && result.Status == call.Succeeded && !p.dry {
		if err := p.sessions.Ran(ctx, c); err != nil {
			return err
		}
	}
	if !result.Content.Exists() {
		return nil
	}
	report := content.Scan(result.Content, content.Result, p.Masker)
	r.Findings = report.Findings
	seen := observed{call: c, decision: d, result: result, findings: report.Findings, standing: p.lastStanding(c)}
	if d != nil {
		seen.actions = d.Actions
	} else {
		seen.actions = p.Inspector.Call(c, seen.standing.tool).Actions
	}
	stamp := p.stamps.of(set, &seen)
	outcome, err := p.evaluate(ctx, set, &policy.Input{
		Stage: policy.OnResult, Call: c, Actions: seen.actions, Findings: report.Findings,
		Result: &policy.ResultFacts{Content: result.Content, Status: result.Status, Qualifier: stamp.qualifier, Tags: stamp.tags},
	})
	if err != nil {
		return err
	}
	r.Rulings = outcome.Rulings
	for i := range r.Rulings {
		if r.Rulings[i].Verdict == call.Ask { // a result is not kept, so there is nothing to release later
			r.Rulings[i].Verdict = call.Deny
		}
	}
	if contract := seen.standing.contract; !outcome.MaskSecrets && len(report.Masks) > 0 && contract != nil && contract.Redaction == lock.MaskSecrets {
		outcome.MaskSecrets = true
		r.Rulings = append(r.Rulings, integrity("review.redaction", call.Modify, "The review requires this tool's secrets to be masked.", ""))
	}
	if outcome.MaskSecrets {
		r.Edits = report.Masks
	}
	r.Edits = policy.Redact(result.Content, r.Edits, outcome.Redactions)
	if len(r.Edits) == 0 { // a rule that found nothing to change has not acted
		r.Rulings = slices.DeleteFunc(r.Rulings, func(ruling call.Ruling) bool { return ruling.Verdict == call.Modify && !ruling.Observed })
	}
	r.Stamp = p.finishStamp(stamp, &seen, r, outcome.MaskSecrets)
	if p.dry || !call.Found(report.Findings, call.Injection) || !verdictOf(r.Rulings).Runs() {
		return nil
	}
	call.Yield(ctx)
	return p.sessions.Warn(ctx, &c.Scene, p.Masker.Text(call.FullName(c.Server, cmp.Or(c.Tool, c.Operation))), r.Entry)
}

// lastStanding returns the standing under which the call was decided.
func (p *Pipeline) lastStanding(c *call.Call) *standing {
	if c.Pin != "" {
		if it := p.admitted.find(c.Server, c.Source, c.Pin); it != nil {
			return cmp.Or(it.standing.Load(), &noStanding)
		}
	}
	return &noStanding
}
