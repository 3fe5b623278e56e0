package acs

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// judge decides a step that has been entered in its session.
func (s *step) judge(ctx context.Context) (d acs.Decision) {
	defer func() {
		if cause := recover(); cause != nil {
			d = s.fault("evaluation_failed", fmt.Errorf("internal error: %v", cause))
		}
	}()
	d, err := s.route(ctx)
	if err != nil {
		return s.fault("evaluation_failed", err)
	}
	return d
}

func (s *step) route(ctx context.Context) (acs.Decision, error) {
	if s.record.Entry == nil {
		return s.objected(), nil
	}
	switch s.method {
	case acs.ToolCallRequest:
		return s.decide(ctx, s.call), nil
	case acs.ToolCallResult:
		return s.reviewResult(ctx, statusOf(s.payload.Get("exit_status").Text()), s.values("outputs"))
	case acs.SubagentStart:
		return s.startSubagent(ctx)
	case acs.MemoryStore:
		return s.storeMemory(ctx)
	}
	if inner, _ := acs.UnwrapMCP(s.method); inner != "" {
		return s.judgeWrapped(ctx, inner)
	} else if len(s.objections) > 0 && s.method != acs.PostCompact {
		return s.objected(), nil
	}
	switch s.audited = true; s.method {
	case acs.SkillRegister:
		return s.registerSkill(ctx)
	case acs.SkillLoad:
		return s.loadSkill(ctx)
	case acs.AgBOMSnapshot, acs.AgBOMChanged:
		return s.takeInventory(ctx)
	case acs.UserMessage:
		return s.reviewContent(ctx, s.values("content"))
	case acs.AgentResponse:
		return s.reviewContent(ctx, append(s.values("content"), s.part("/reasoning")...))
	case acs.KnowledgeRetrieval, acs.MemoryContextRetrieval:
		return s.reviewContent(ctx, s.values("results"))
	case acs.AgentTrigger:
		return s.reviewContent(ctx, s.part("/trigger_source"))
	case acs.PostCompact:
		for _, r := range s.objections { // the summary is masked all the same
			s.note(r.Rule[len(acs.CheckPrefix):], "%s", r.Reason)
		}
		return s.reviewContent(ctx, s.part("/summary/value"))
	case acs.SessionStart:
		return s.opensSession(ctx, s.reviewNotice(ctx))
	}
	return s.reviewNotice(ctx), nil
}

// objected is the denial of a step that is no call, or that cannot be put to the pipeline.
func (s *step) objected() acs.Decision {
	s.audited = true
	j := call.Judgement{Verdict: call.Deny, Rulings: s.objections}
	for _, r := range s.objections {
		j.Reason = sentences(j.Reason, s.mask(r.Reason))
	}
	return acs.Explain(&j, nil)
}

// hookCall stands for a step that is not a tool's. Rules know it by its name, such as memoryStore.
func (s *step) hookCall(arguments rawjson.Value) *call.Call {
	c := s.newCall(call.Builtin, path.Base(s.method))
	c.Operation, c.Arguments, c.Actions = s.method, arguments, []call.Action{}
	return c
}

// reviewContent judges content that no call asked for, under the rules for results.
func (s *step) reviewContent(ctx context.Context, carried parts) (acs.Decision, error) {
	content, err := carried.content()
	if err != nil {
		return acs.Decision{}, err
	}
	review := s.pipeline.Review(ctx, s.hookCall(rawjson.Value{}), nil, call.Result{Status: call.Succeeded, Content: content, Partial: true})
	return s.reviewed(review, carried, content)
}

// reviewNotice judges a step that carries nothing to the model, so that there is nothing to mask.
func (s *step) reviewNotice(ctx context.Context) acs.Decision {
	review := s.pipeline.Review(ctx, s.hookCall(rawjson.Value{}), nil, call.Result{Status: call.Succeeded, Content: s.payload, Partial: true})
	if review.Verdict.Runs() {
		return acs.Decision{Disposition: acs.Allow}
	}
	return acs.Explain(&review.Judgement, nil)
}

// opensSession ends a session whose start, or whose inventory, the policy has refused.
func (s *step) opensSession(ctx context.Context, d acs.Decision) (acs.Decision, error) {
	if d.Disposition == acs.Allow || slices.Contains(d.ReasonCodes, "evaluation_failed") {
		return d, nil
	}
	return d, s.amend(ctx, record{Ends: "session_refused"})
}

// amend adds to the session what a decision changes.
func (s *step) amend(ctx context.Context, r record) error {
	return s.sessions.update(ctx, s.sessionID, func(session *state) (*record, error) {
		if session.terms == nil {
			return nil, nil
		}
		return &r, nil
	})
}

func (s *step) reviewed(review *call.Review, carried parts, content rawjson.Value) (acs.Decision, error) {
	d := acs.Explain(&review.Judgement, nil)
	if d.Disposition != acs.Modify {
		return d, nil
	}
	edited, err := content.Edited(review.Edits...)
	d.Modifications = &acs.Modifications{Redactions: carried.redactions(edited, call.Deterministic)}
	return d, err
}

// storeMemory judges the write as a call, and then what it stores as content.
func (s *step) storeMemory(ctx context.Context) (acs.Decision, error) {
	carried := s.part("/content/value")
	arguments, err := rawjson.From(map[string]rawjson.Value{"content": carried[0].value})
	if err != nil {
		return acs.Decision{}, err
	}
	c := s.hookCall(arguments)
	c.Actions = []call.Action{{Capability: call.ResourceWrite, Resource: s.payload.Get("memory_store", "name").Text()}}
	if labels := s.record.Labels; len(labels) > 0 {
		c.Origins = map[string]call.Origin{"content": originOf(s.payload.Get("content", "provenance"), labels[0].Trusted)}
	}
	d := s.decide(ctx, c)
	if !s.decided.Verdict.Runs() {
		return d, nil
	}
	content, layer := s.decided.Arguments.Get("content"), call.Deterministic
	if override, ok := s.decided.Overrides["content"]; ok {
		layer = override.Layer
	}
	review := s.pipeline.Review(ctx, c, s.decided, call.Result{Status: call.Succeeded, Content: content})
	if review.Verdict != call.Allow {
		d = acs.Explain(&review.Judgement, s.decided.Model)
	}
	if review.Verdict.Runs() && d.Disposition == acs.Modify {
		content, err = content.Edited(review.Edits...)
		d.Modifications = &acs.Modifications{Redactions: carried.redactions(content, layer)}
	}
	return d, err
}
