package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// In the modern era a call that needs input ends, and comes again with the answers and a state.
// The proxy's state is a random name for a round that it keeps in memory, so it cannot be forged,
// and is spent when it is used.
const (
	statePrefix = "toolgate."
	questionKey = "toolgate-approval"
	roundLife   = 15 * time.Minute
)

// A round is what the proxy knows of a call between two of its requests.
type round struct {
	binding [sha256.Size]byte
	expires time.Time
	// ticket is set if the proxy asked, and approved if the server asked during an approved call.
	ticket   string
	approved *call.Decision
	// state and responses are the server's own, to be put back in the request.
	state, responses rawjson.Value
}

// bindingOf ties a round to one caller, one descriptor and one set of arguments.
func (s *session) bindingOf(c *call.Call) [sha256.Size]byte {
	var text []byte
	for _, part := range []string{s.currentScene().Caller, c.Operation, c.Tool, c.Pin} {
		text = rawjson.AppendQuote(text, part)
	}
	return sha256.Sum256(c.Arguments.AppendCanonical(text))
}

func (s *session) keepRound(r *request, next *round) (state string) {
	p := s.proxy
	next.binding, state = s.bindingOf(r.call), statePrefix+rand.Text()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rounds.put(state, next, mostRemembered)
	return state
}

// inputRequired answers a held call with the question for its approver.
func (s *session) inputRequired(r *request, ticket *call.Ticket, edits []rawjson.Edit) outgoing {
	type inputRequest struct {
		Method string `json:"method"`
		Params form   `json:"params"`
	}
	params, _ := r.params.Edited(edits...) // the edits only put back what was parsed before
	state := s.keepRound(r, &round{
		ticket: ticket.ID, expires: ticket.Expires,
		state: params.Get("requestState").Clone(), responses: params.Get("inputResponses").Clone(),
	})
	return outgoing{value: compose(envelope{ID: r.id, Result: struct {
		ResultType string                  `json:"resultType"`
		Requests   map[string]inputRequest `json:"inputRequests"`
		State      string                  `json:"requestState"`
		Meta       ownMeta                 `json:"_meta"`
	}{"input_required", map[string]inputRequest{questionKey: {methodElicit, question(ticket)}}, state, ownMeta{Info: ownInfo()}}}).root}
}

// wrapState hides the server's state behind the proxy's, where an approval has to carry over to
// the next round, or where the server's could be taken for the proxy's.
func (s *session) wrapState(r *request, result rawjson.Value) []rawjson.Edit {
	state := result.Get("requestState")
	if r.approved == nil && !strings.HasPrefix(state.Text(), statePrefix) && !result.Get("inputRequests", questionKey).Exists() {
		return nil
	}
	wrapped := s.keepRound(r, &round{approved: r.approved, expires: time.Now().Add(roundLife), state: state.Clone()})
	return []rawjson.Edit{rawjson.Set(result, "requestState", rawjson.AppendQuote(nil, wrapped))}
}

// resume takes up a call that comes with the proxy's state. It returns the edits that put the
// server's own state back, and the decision that an earlier round was approved with.
func (s *session) resume(ctx context.Context, r *request) (edits []rawjson.Edit, approved *call.Decision) {
	state, answer := r.params.Get("requestState").Text(), r.params.Get("inputResponses", questionKey)
	if !strings.HasPrefix(state, statePrefix) && !answer.Exists() {
		return nil, nil
	}
	const advice = "It has not run. Send the call again, without requestState, to be asked anew."
	s.proxy.mu.Lock()
	last, known := s.proxy.rounds.take(state)
	s.proxy.mu.Unlock()
	switch {
	case !known:
		r.object("approval-state", "This answer belongs to no open prompt: it is forged, or was used before.", advice)
	case last.binding != s.bindingOf(r.call):
		r.object("approval-state", "This answer was given for another call, or the tool has changed since.", advice)
	case time.Now().After(last.expires):
		r.object("approval-state", "This answer came after the prompt had expired.", advice)
	case last.ticket == "":
		return []rawjson.Edit{restore(r.params, "requestState", last.state)}, last.approved
	default:
		s.settle(ctx, last.ticket, answerIn(answer))
		return []rawjson.Edit{restore(r.params, "requestState", last.state), restore(r.params, "inputResponses", last.responses)}, nil
	}
	return nil, nil
}

func restore(params rawjson.Value, name string, value rawjson.Value) rawjson.Edit {
	if !value.Exists() {
		return rawjson.Remove(params.Get(name))
	}
	return rawjson.Set(params, name, value.Raw())
}
