package rehearsal

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/rawjson"
)

// A Replay is what another policy would have done to past calls.
type Replay struct {
	Calls     int `json:"calls"`
	Unchanged int `json:"unchanged"`
	// Changed are the calls whose verdict or rewrites differ, and Unjudged those that cannot be told.
	Changed  []Replayed `json:"changed"`
	Unjudged []Replayed `json:"unjudged"`
	// NotReplayed are the rules on results and descriptors, which the ledger keeps only as digests.
	NotReplayed []string `json:"rules_not_replayed"`
}

// A Replayed is one past call.
type Replayed struct {
	Entry  string    `json:"entry"`
	Time   time.Time `json:"time"`
	Server string    `json:"server,omitempty"`
	Tool   string    `json:"tool"`
	// Subject is the command, or the first thing that the call touched.
	Subject string `json:"subject,omitempty"`
	// Before is what the rules said then, whatever a person answered, and After what they say now.
	Before    call.Verdict             `json:"before"`
	After     call.Verdict             `json:"after,omitempty"`
	Rules     []string                 `json:"rules"`
	Overrides map[string]call.Override `json:"overrides,omitempty"`
	// Why says what keeps a call from being judged.
	Why string `json:"why,omitempty"`
}

// ReplayLedger judges recorded calls again, on the facts that were recorded with them. The
// candidate, if there is one, stands in for its layer. Observe mode counts as enforcing, both
// then and now, so that a policy can be tried in it first.
func ReplayLedger(ctx context.Context, p *pipeline.Pipeline, candidate *policy.Layer, filter ledger.Filter, progress func(calls int)) (*Replay, error) {
	report, sets := &Replay{}, map[string]*policy.Set{}
	filter.Type = ledger.TypeDecision
	for entry, err := range p.Ledger.All(ctx, filter) {
		if err != nil {
			return nil, err
		}
		c := RecordedCall(entry)
		set, err := p.PolicyFor(new(c.Scene))
		if err != nil {
			return nil, err
		}
		if sets[set.Digest()] == nil {
			if sets[set.Digest()] = set; candidate != nil {
				sets[set.Digest()] = set.With(candidate)
			}
			report.NotReplayed = slices.Compact(slices.Sorted(slices.Values(append(report.NotReplayed, sets[set.Digest()].NotReplayed()...))))
		}
		report.Calls++
		progress(report.Calls)
		switch replayed, changed := replay(sets[set.Digest()], entry, c); {
		case replayed.Why != "":
			report.Unjudged = append(report.Unjudged, replayed)
		case changed:
			report.Changed = append(report.Changed, replayed)
		default:
			report.Unchanged++
		}
	}
	return report, nil
}

// RecordedCall returns the call behind a decision, as far as the ledger kept it.
func RecordedCall(e *ledger.Entry) *call.Call {
	c := &call.Call{
		Scene: call.Scene{Caller: e.Caller, Groups: e.Groups, Harness: e.Harness, Session: e.Session, Cwd: e.Cwd, Workspace: e.Workspace, Remote: e.Remote},
		Kind:  e.Kind, Tool: e.Tool, Operation: e.Operation, Server: e.Server, Source: e.Source,
		Arguments: e.Arguments, Command: e.Command, Origins: e.Origins, Handoff: e.Handoff,
	}
	if slices.Contains(e.Cut, "arguments") {
		c.Arguments = rawjson.Value{}
	}
	return c
}

func replay(set *policy.Set, e *ledger.Entry, c *call.Call) (r Replayed, changed bool) {
	r = Replayed{Entry: e.ID, Time: e.Time, Server: e.Server, Tool: cmp.Or(e.Tool, e.Operation), Subject: subjectOf(e), Before: e.Decision}
	if r.Why = missingFacts(e); r.Why != "" {
		return r, false
	}
	r.Before = strictest(e.Rulings, func(call.Ruling) bool { return true })
	outcome, doubtful := set.Replay(&policy.Input{Call: c, Actions: e.Actions, Findings: e.Findings}, policy.Gaps{
		Arguments: slices.Contains(e.Cut, "arguments"), Command: slices.Contains(e.Cut, "command"),
		ActionArgs: slices.Contains(e.Cut, "args") || call.Found(e.Findings, call.Secret),
		Masked: func(text string) bool {
			return secrets.HasMask([]byte(text)) || len(e.Cut) > 0 && strings.HasSuffix(text, "…")
		},
	})
	// No policy lifts an integrity check, so those that failed then would fail again.
	rulings := append(slices.DeleteFunc(slices.Clone(e.Rulings), func(r call.Ruling) bool { return r.Authority != call.Integrity }), outcome.Rulings...)
	certain := strictest(rulings, func(r call.Ruling) bool { return !slices.Contains(doubtful, r.Rule) })
	switch {
	case certain == call.Deny && !slices.ContainsFunc(rulings, func(r call.Ruling) bool { return r.Rule == policy.DefaultRule && len(doubtful) > 0 }):
	case len(doubtful) > 0:
		r.Rules, r.Why = doubtful, "a value that "+strings.Join(doubtful, ", ")+" reads was masked or cut"
		return r, false
	case len(outcome.Delegations) > 0:
		r.Rules, r.Why = []string{outcome.Delegations[0].Rule}, "it would go to the model layer"
		return r, false
	}
	r.After, r.Overrides = certain, outcome.Overrides
	for _, ruling := range call.DistinctRulings(rulings) {
		r.Rules = append(r.Rules, ruling.Rule)
	}
	return r, r.Before != r.After || r.After == call.Modify && e.Decision == call.Modify && spelled(e.Overrides) != spelled(r.Overrides)
}

func missingFacts(e *ledger.Entry) string {
	if e.Erased {
		return "its content was redacted"
	}
	for _, member := range []string{"actions", "findings", "rulings", "origins", "handoff", "groups"} {
		if slices.Contains(e.Cut, member) {
			return "its " + member + " were cut from the record"
		}
	}
	return ""
}

// strictest leaves out a fault and a person's refusal, which say nothing of the policy.
func strictest(rulings []call.Ruling, counts func(call.Ruling) bool) call.Verdict {
	verdict := call.Allow
	for _, r := range rulings {
		if counts(r) && r.Rule != "integrity.refused" && r.Rule != call.FaultRule {
			verdict = call.Stricter(verdict, r.Verdict)
		}
	}
	return verdict
}

func spelled(overrides map[string]call.Override) string {
	value, _ := rawjson.From(overrides) // overrides are JSON already
	return string(value.AppendCanonical(nil))
}

func subjectOf(e *ledger.Entry) string {
	subject := cmp.Or(e.Command, e.Arguments.Get("command").Text())
	if subject == "" && len(e.Actions) > 0 {
		return e.Actions[0].Resource
	}
	return subject
}
