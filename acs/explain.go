package acs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// CheckPrefix starts the rule id of a check that the standard itself makes. The rest is its reason code.
const CheckPrefix = "acs."

// Explain puts a toolgate judgement into the standard's words. The model is nil if none took part.
func Explain(j *call.Judgement, model *call.ModelAnswer) Decision {
	d := Decision{Disposition: Disposition(j.Verdict), Metadata: Evaluation{Evaluator: call.Deterministic}}
	if model != nil { // rules always run first, so a model never decides alone
		d.Metadata = Evaluation{Evaluator: call.Composite, ModelID: model.Model, Confidence: &model.Confidence}
	}
	if d.Reasoning = strings.TrimSpace(j.Reason + " " + j.Advice); d.Reasoning == "" && j.Verdict != call.Allow {
		d.Reasoning = "The policy says " + string(j.Verdict) + "."
	}
	for _, r := range j.Rulings {
		code := strings.TrimPrefix(r.Rule, CheckPrefix)
		if r.Rule == call.FaultRule { // what went wrong inside is for the ledger alone
			return Decision{
				Disposition: Deny, ReasonCodes: []string{"evaluation_failed"}, Metadata: d.Metadata,
				Reasoning: "The Guardian could not judge or record this step. Its operator can run `toolgate doctor`.",
			}
		}
		if r.Observed || slices.Contains(d.ReasonCodes, code) {
			continue
		}
		d.ReasonCodes = append(d.ReasonCodes, code)
		d.PolicyReferences = append(d.PolicyReferences, PolicyReference{
			PolicyID: string(cmp.Or(r.Authority, call.Integrity)), PolicyVersion: j.Policy, RuleID: r.Rule,
		})
	}
	return d
}

// ExitStatus returns the standard's word for how a call ended.
func ExitStatus(status call.Status) string {
	switch status {
	case call.Succeeded:
		return "success"
	case call.TimedOut:
		return "timeout"
	case call.Cancelled:
		return "blocked"
	}
	return "failure"
}
