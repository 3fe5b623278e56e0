package acs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/rawjson"
)

const maxDeferrals = 3

func (s *step) cannotModify() bool { return s.client.NoModify || s.terms.NoModify }

// substitute replaces an answer that the hook forbids or the client cannot handle.
func (s *step) substitute(ctx context.Context, d *acs.Decision) {
	switch {
	case d.Disposition == acs.Modify && acs.Permits(s.method, acs.Modify):
		s.fitEdits(d)
	case d.Disposition == acs.Ask && acs.Permits(s.method, acs.Ask) && (s.client.NoAsk || s.terms.NoAsk):
		s.postpone(ctx, d)
	}
	if !acs.Permits(s.method, d.Disposition) {
		s.replace(d, "disposition_not_permitted", fmt.Sprintf("This step cannot be answered with %s.", d.Disposition))
	}
	if d.Disposition == acs.Allow || d.Disposition == acs.Modify {
		return
	}
	if s.decided != nil && s.decided.Verdict.Runs() && s.method != acs.MemoryStore {
		s.pipeline.Review(ctx, s.call, s.decided, call.Result{Status: call.Cancelled})
	}
	if open := s.record.Opens; open != nil && open.Method != "" { // the message is not sent, so its id is free again
		if err := s.amend(ctx, record{Closes: open.Key}); err != nil {
			*d = s.fault("store_unavailable", err)
		}
	}
}

// replace denies, or allows where the hook cannot be denied.
func (s *step) replace(d *acs.Decision, code, why string) {
	d.Disposition, d.Modifications, d.Ask = acs.Allow, nil, nil
	if acs.Permits(s.method, acs.Deny) {
		d.Disposition = acs.Deny
	}
	s.note(code, "%s", why)
}

func (s *step) fitEdits(d *acs.Decision) {
	m := d.Modifications
	if len(m.Overrides)+len(m.Redactions) == 0 { // a rule set what was there already
		d.Disposition, d.Modifications = acs.Allow, nil
		return
	}
	targets := slices.Sorted(maps.Keys(m.Overrides))
	for _, r := range m.Redactions[:min(len(m.Redactions), 5)] {
		targets = append(targets, r.Path)
	}
	edit := "The policy changes " + cut(s.mask(strings.Join(targets, ", ")))
	switch {
	case s.cannotModify():
		s.replace(d, "modify_unsupported", edit+", and this client cannot apply edits.")
	case !signable(m.Overrides):
		s.replace(d, "modify_unsupported", edit+" to a number that cannot be signed.")
	case s.client.WholeContent && m.Redactions != nil:
		edited, err := m.Apply(s.method, s.payload)
		before, after := acs.MainText(s.method, s.payload), acs.MainText(s.method, edited)
		whole := differences(nil, "", rawjson.Value{}, after)
		if rest := edited.Apply(nil, rawjson.Replace(after, before.Raw())); err != nil || !after.Exists() || string(rest) != s.payload.String() {
			s.replace(d, "modify_unsupported", edit+", and this client can only replace a step's single text.")
		} else {
			d.Modifications = &acs.Modifications{Content: whole[0].Replacement}
		}
	}
}

func signable(values map[string]rawjson.Value) bool {
	for _, value := range values {
		if len(acs.Unsignable(value)) > 0 {
			return false
		}
	}
	return true
}

// postpone answers an ask with defer. The request is in the queue either way.
func (s *step) postpone(ctx context.Context, d *acs.Decision) {
	var allowed bool
	err := s.sessions.update(ctx, s.sessionID, func(session *state) (*record, error) {
		if allowed = session.terms != nil && session.deferrals < maxDeferrals; !allowed {
			return nil, nil
		}
		return &record{Deferred: true}, nil
	})
	switch {
	case err != nil:
		*d = s.fault("store_unavailable", err)
	case !allowed:
		s.replace(d, "deferral_bound_exceeded", "This client cannot wait for an approver, and the session has used up its deferrals.")
	default:
		d.Defer = &acs.DeferDetails{
			Reason: "pending_dependency", ResolutionMethod: "human_approval", TimeoutMilliseconds: d.Ask.TimeoutSeconds * 1000, TimeoutDecision: acs.Deny,
		}
		d.Disposition, d.Ask = acs.Defer, nil
		s.note("ask_unsupported", "This client cannot wait for an approver, so the step is deferred.")
	}
}

// An event is the ledger's record of a step that is no call, or whose answer is not the pipeline's.
type event struct {
	Method      string          `json:"method"`
	RequestID   string          `json:"request_id"`
	Decision    acs.Disposition `json:"decision"`
	ReasonCodes []string        `json:"reason_codes,omitzero"`
	Reasoning   string          `json:"reasoning,omitempty"`
	ChainHash   string          `json:"chain_hash,omitempty"`
	// Failures are those that the client reports at the end of its session.
	Failures rawjson.Value `json:"decision_failures,omitzero"`
}

func (s *step) audit(ctx context.Context, d *acs.Decision) error {
	method := s.mask(cut(s.method))
	detail := event{method, s.requestID, d.Disposition, d.ReasonCodes, s.mask(d.Reasoning), d.ChainHash, rawjson.Value{}}
	if s.method == acs.SessionEnd && d.ChainHash != "" {
		detail.Failures = s.payload.Get("summary", "decision_failures")
	}
	e := ledger.Event{Type: "acs", Scene: s.scene, Summary: sentences(method+": "+string(d.Disposition)+".", detail.Reasoning), Detail: detail}
	if s.decided != nil {
		e.Ref = s.decided.Entry
	}
	_, err := s.pipeline.Ledger.Event(ctx, e)
	return err
}
