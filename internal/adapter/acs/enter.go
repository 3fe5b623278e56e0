package acs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
)

// A plan is what a session's state makes of a request. It is made anew if the state was stale.
type plan struct {
	// refused answers the request with an error.
	refused *acs.Error
	record  record
	terms   *terms
	scene   call.Scene
	// unbound marks a request from another key or agent than the session's.
	unbound bool
	// objections are the standard's checks that failed, and notes those that stop nothing.
	objections []call.Ruling
	notes      []note
	// call is the tool call that the step makes or answers, and paired the step that made it.
	call   *call.Call
	paired *openCall
	intent *acs.Intent
	// untrusted are the step's provenance ids that cannot be trusted.
	untrusted []string
}

type note struct{ code, text string }

func (p *plan) object(code, format string, args ...any) {
	p.objections = append(p.objections, call.Ruling{
		Rule: acs.CheckPrefix + code, Verdict: call.Deny, Authority: call.Integrity, Reason: fmt.Sprintf(format, args...),
	})
}

func (p *plan) note(code, format string, args ...any) {
	p.notes = append(p.notes, note{code, fmt.Sprintf(format, args...)})
}

// enter checks the request against its session, spends its id and extends the chain.
func (s *step) enter(ctx context.Context) error {
	return s.sessions.update(ctx, s.sessionID, func(session *state) (*record, error) {
		s.plan = plan{terms: session.terms, intent: session.intent}
		s.record = record{Request: s.requestID, Nonce: s.params.Get("nonce").Text()}
		s.scene = call.Scene{
			Caller: s.client.Caller, Groups: s.client.Groups, Session: s.sessionID, Remote: true,
			Harness: cut(cmp.Or(s.metadata.Get("platform").Text(), "acs")), Cwd: session.place.Cwd, Workspace: session.place.Workspace,
		}
		if s.admissible(session); s.refused != nil || s.unbound {
			return nil, nil
		}
		if s.method == acs.Hello {
			if err := s.shakeHands(ctx, session); err != nil || s.terms == nil {
				return nil, err
			}
			return &s.record, nil
		}
		if s.refused = s.wellFormed(); s.refused != nil {
			return &s.record, nil
		}
		if session.ended != "" {
			s.object(session.ended, "This session has ended or was refused. Start a new one.")
			return &s.record, nil
		}
		return &s.record, s.extend(session)
	})
}

// admissible makes the checks whose failure leaves the session as it was.
func (s *step) admissible(session *state) {
	sent, _ := parseTime(s.params.Get("timestamp").Text()) // the envelope has been checked
	switch t := session.terms; {
	case t == nil && s.method != acs.Hello:
		s.refused = refusal(acs.CodeNotNegotiated, "handshake_required", "this session has had no %s", acs.Hello)
		s.refused.Data.Method = cut(s.method)
	case t != nil && (t.KeyID != s.client.key.ID() || t.Agent != s.agentID):
		code := "agent_id_not_bound"
		if t.KeyID != s.client.key.ID() {
			code = "key_not_bound"
		}
		s.unbound = true
		if s.object(code, "This session belongs to another key or agent."); s.method == acs.Hello {
			s.refused = refusal(acs.CodeSessionRefused, code, "this session belongs to another key or agent")
		}
	case s.started.Sub(sent).Abs() > s.options.Skew:
		s.refused = refusal(acs.CodeOutOfWindow, "timestamp_out_of_window", "the timestamp is more than %s from the Guardian's clock", s.options.Skew)
		s.refused.Data.SkewMilliseconds = s.options.Skew.Milliseconds()
	case session.replays(&s.record):
		s.refused = refusal(acs.CodeReplay, "replay_detected", "this request_id or nonce has been used; a retry needs new ones")
	}
}

func (s *step) wellFormed() *acs.Error {
	switch {
	case !defined(s.method):
		return refusal(acs.CodeMethodNotFound, "method_not_found", "ACS %s has no such method", acs.Version)
	case !slices.Contains(s.terms.Hello.Methods, s.method):
		refused := refusal(acs.CodeNotNegotiated, "method_not_negotiated", "this method was not agreed in the handshake")
		refused.Data.Method = cut(s.method)
		return refused
	case !compatible(s.params.Get("acs_version").Text()):
		return unsupportedVersion()
	}
	return s.checkPayload(s.terms.Labelled)
}

func (s *step) checkPayload(labelled bool) *acs.Error {
	if f := checkPayload(s.method, s.payload, labelled); f != nil {
		return refusal(acs.CodeInvalidParams, "invalid_payload", "%s", s.mask(f.in(s.root)))
	}
	return nil
}

// compatible follows the rule that under 0.x the minor version must match too.
func compatible(version string) bool { return strings.HasPrefix(version, "0.1.") }

func unsupportedVersion() *acs.Error {
	refused := refusal(acs.CodeUnsupportedVersion, "unsupported_version", "this Guardian speaks ACS %s", acs.Version)
	refused.Data.SupportedVersions = []string{acs.Version}
	return refused
}

// extend chains the step, and makes the standard's checks that depend on the session's past.
func (s *step) extend(session *state) error {
	entry, err := acs.Link(s.root, session.head)
	if err != nil {
		return err
	}
	s.record.Entry = &entry
	if seen := s.metadata.Get("session_state", "chain_hash"); seen.Exists() && !seen.Is(session.head) {
		s.object("chain_mismatch", "The chain head that the client last saw is not the Guardian's.")
	}
	if !s.terms.Labelled && s.requiresProvenance() {
		s.object("provenance_required", "The policy now requires provenance, which this session does not send.")
	}
	s.traceLineage(&session.lineage)
	switch s.method {
	case acs.ToolCallRequest:
		return s.planCall()
	case acs.ToolCallResult:
		s.planResult(session)
	case acs.SessionStart:
		context := s.payload.Get("platform_context")
		s.record.Place = place{context.Get("cwd").Text(), context.Get("workspace").Text()}
		return s.planIntent()
	case acs.AgentTrigger:
		return s.planIntent()
	case acs.PostCompact:
		s.checkCompaction(session)
	case acs.SessionEnd:
		if s.record.Ends = "session_closed"; s.payload.Get("final_chain_hash").Exists() && !s.payload.Get("final_chain_hash").Is(session.head) {
			s.note("final_chain_mismatch", "The client's final chain head is not the Guardian's.")
		}
	default:
		if inner, _ := acs.UnwrapMCP(s.method); inner != "" {
			s.planWrapped(session, inner)
		}
	}
	return nil
}

// requiresProvenance leaves a policy that cannot be loaded to the pipeline, which denies.
func (s *step) requiresProvenance() bool {
	set, err := s.pipeline.PolicyFor(&s.scene)
	return err == nil && set.RequireProvenance()
}
