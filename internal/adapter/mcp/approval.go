package mcp

import (
	"context"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// hold presents a held call to a person. It returns the decision that then stands, or nil if the
// request needs nothing more. The edits are those that took the proxy's state out of the request.
func (s *session) hold(ctx context.Context, r *request, d *call.Decision, edits []rawjson.Edit) *call.Decision {
	prompts := !d.Ticket.SecondPerson && s.canPrompt(r)
	if prompts && r.modern {
		s.refuse(r, s.inputRequired(r, d.Ticket, edits))
		return nil
	}
	if prompts || s.proxy.Wait > 0 {
		if d = s.waitForAnswer(ctx, r, d, prompts); d == nil {
			return nil
		}
	}
	if d.Verdict == call.Ask && d.Ticket != nil {
		s.mu.Lock()
		cancelled := s.open[r.key] != r
		s.held.put(r.key, d.Ticket.ID, mostRemembered)
		s.mu.Unlock()
		if cancelled {
			s.settle(ctx, d.Ticket.ID, call.Withdrawn)
		}
	}
	return d
}

func (s *session) canPrompt(r *request) bool {
	if r.modern {
		return takesForms(r.params.Get("_meta", metaCapabilities))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.elicits && s.version >= firstWithElicitation
}

// takesForms reports whether a client with these capabilities can show a form.
func takesForms(capabilities rawjson.Value) bool {
	modes := capabilities.Get("elicitation")
	return modes.Kind() == rawjson.Object && (modes.Get("form").Exists() || !modes.Get("url").Exists())
}

// waitForAnswer keeps the call open until a person answers, in the client or in the queue.
func (s *session) waitForAnswer(ctx context.Context, r *request, d *call.Decision, prompts bool) *call.Decision {
	call.Yield(ctx)
	open, release := s.attach(lifetime(s, r.route), r)
	defer release()
	var again bool
	if prompts {
		again = s.prompt(open, r, d.Ticket)
	} else {
		waiting, stop := context.WithTimeout(open, s.proxy.Wait)
		again = s.proxy.Gate.Await(waiting, d.Ticket.ID)
		stop()
	}
	if open.Err() != nil {
		// A client of the legacy era that only hung up has not cancelled, and may retry.
		if onlyHungUp := s.take(r); !onlyHungUp || r.modern {
			s.settle(ctx, d.Ticket.ID, call.Withdrawn)
		}
		return nil
	}
	if !again {
		return d
	}
	// The descriptor may have changed during the wait; Decide checks policy and paths again.
	if r.method == methodCallTool && !s.bindTool(ctx, r) {
		return nil
	}
	return s.proxy.Gate.Decide(ctx, r.call)
}

// prompt asks inside a client of the legacy era. It reports whether to decide the call again;
// if the client cannot show the prompt after all, the call stays in the queue.
func (s *session) prompt(open context.Context, r *request, ticket *call.Ticket) bool {
	id, answers := ownID(), make(chan message, 1)
	s.mu.Lock()
	if s.prompts == nil {
		s.prompts = map[idKey]chan message{}
	}
	s.prompts[keyOf(id)] = answers
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		_, unanswered := s.prompts[keyOf(id)]
		delete(s.prompts, keyOf(id))
		s.mu.Unlock()
		if unanswered {
			r.route.send(outgoing{value: cancellation(id, "The call no longer waits for this answer.").root})
		}
	}()
	if !r.route.send(outgoing{value: compose(envelope{ID: id, Method: methodElicit, Params: question(ticket)}).root}) {
		return false
	}
	waiting, stop := context.WithTimeout(open, s.proxy.PromptTimeout)
	defer stop()
	elsewhere := make(chan struct{})
	go func() {
		if s.proxy.Gate.Await(waiting, ticket.ID) {
			close(elsewhere)
		}
	}()
	select {
	case <-elsewhere:
	case answer := <-answers:
		if answer.failure.Exists() {
			return false
		}
		s.settle(context.WithoutCancel(open), ticket.ID, answerIn(answer.result))
	case <-waiting.Done():
		if open.Err() == nil {
			s.settle(context.WithoutCancel(open), ticket.ID, call.Declined)
		}
	}
	return true
}

// A form is the question as elicitation carries it.
type form struct {
	Message string        `json:"message"`
	Schema  rawjson.Value `json:"requestedSchema"`
}

func question(ticket *call.Ticket) form {
	return form{ticket.Prompt, rawjson.MustParse(`{"type":"object","properties":{"approve":` +
		`{"type":"boolean","title":"Run this call","description":"It runs once, exactly as shown."}},"required":["approve"]}`)}
}

// answerIn reads the reply to a prompt. Only accepting the form with an explicit true approves.
func answerIn(reply rawjson.Value) call.Answer {
	if reply.Get("action").Is("accept") && reply.Get("content", "approve").IsTrue() {
		return call.Approved
	}
	return call.Declined
}

// settle ignores a ticket that was answered meanwhile: the next decision goes by what is on file.
func (s *session) settle(ctx context.Context, ticket string, answer call.Answer) {
	if err := s.proxy.Gate.Settle(ctx, ticket, answer); err != nil && answer == call.Approved {
		s.proxy.notice("the approval given in the client was not recorded: %v", err)
	}
}

// covers reports whether an approved decision already answers everything that a later round of
// the same call is held for.
func covers(approved, held *call.Decision) bool {
	sameAction := func(a, b call.Action) bool { return a.Capability == b.Capability && a.Resource == b.Resource }
	return approved.Policy == held.Policy && slices.EqualFunc(approved.Actions, held.Actions, sameAction) &&
		!slices.ContainsFunc(held.Rules, func(rule string) bool { return !slices.Contains(approved.Rules, rule) })
}
