package mcp

import (
	"bytes"
	"context"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/rawjson"
)

// An arrival is how a message came from the server. Over stdio there is nothing to say.
type arrival struct {
	// request is the one in answer to which the server sent it, and route leads to whoever is
	// reading that stream.
	request *request
	route   route
	// resumed marks a stream that the client opened with GET, where answers may come again.
	resumed bool
	status  int
	event   sse.Event
	// outcome is set where the message is the proxy's stand-in for an answer.
	outcome call.Status
}

// fromServer takes one message. It keeps no reference to data.
func (s *session) fromServer(ctx context.Context, data []byte, via arrival) {
	s.heard.Add(1)
	s.passing.Add(1)
	defer s.passing.Add(-1)
	m, f := parseMessage(data)
	switch {
	case f != nil:
		s.refuseFromServer(ctx, outlineOf(data), f, via)
	case m.isResponse():
		s.serverResponse(ctx, &m, via)
	default:
		s.serverMessage(ctx, &m, via)
	}
}

// refuseFromServer drops a message that cannot be judged, and answers whoever waits for it.
func (s *session) refuseFromServer(ctx context.Context, o *outline, f *fault, via arrival) {
	refused := unreachable("the server's answer was refused: %v", f)
	if f.code == codeParse && !o.isRPC && !o.hasMethod && via.request == nil {
		s.proxy.notice("dropped a line of output that is not JSON-RPC; a server should log to standard error")
		return
	}
	s.proxy.notice("dropped a message from the server: %v", f)
	var waiting []*request
	switch {
	case o.hasMethod && !o.isBatch:
		if o.id().Exists() {
			go s.link.send(context.Background(), &outbound{message: f.response(o.id())})
		}
	case via.request != nil:
		waiting = append(waiting, via.request)
	case len(o.all()) > 0:
		for _, id := range o.all() {
			if r := s.takeAnswered(id); r != nil {
				s.conclude(ctx, r, refused.response(r.id), arrival{route: via.route, resumed: via.resumed, outcome: call.Failed})
			}
		}
	case o.isRPC: // it answered someone, and there is no telling whom
		waiting = s.find(func(r *request) bool { return r.forwarded && r.method != methodListen })
	}
	for _, r := range waiting {
		s.fail(ctx, r, refused, call.Failed)
	}
}

func (s *session) serverResponse(ctx context.Context, m *message, via arrival) {
	isAnonymous := m.failure.Exists() && m.id.Kind() != rawjson.String && m.id.Kind() != rawjson.Number
	var r *request
	if !isAnonymous {
		r = s.takeAnswered(m.id)
	} else if via.request != nil && s.take(via.request) {
		r = via.request
	}
	if r != nil && r.reply == nil && r.method == methodListTools && via.request == nil && isPaged(r, m.result) {
		// Judging one page takes the others, whose answers come by the stream being read.
		own, _ := parseMessage(bytes.Clone(m.root.Raw()))
		s.busy.Add(1)
		go func() {
			defer s.busy.Add(-1)
			s.conclude(context.Background(), r, &own, via)
		}()
		return
	}
	if r != nil {
		s.conclude(ctx, r, m, via)
		return
	}
	s.mu.Lock()
	r, _ = s.answered.get(keyOf(m.id))
	s.mu.Unlock()
	switch {
	case r != nil && via.resumed:
		s.deliverAnswer(r, m, s.judgeAnswer(ctx, r, m, call.Result{Partial: true}), via)
	case isAnonymous && via.request == nil && s.kind != survey:
		s.deliver(s.screen(ctx, &request{}, m), via.route)
	}
}

// conclude judges the answer to a request that has been taken, and sends it on.
func (s *session) conclude(ctx context.Context, r *request, m *message, via arrival) {
	if r.reply != nil {
		r.reply <- outgoing{value: m.root.Clone(), status: via.status}
		return
	}
	if via.event.HasID && s.kind == private {
		s.mu.Lock()
		s.answered.put(r.key, r, mostReplayable)
		s.mu.Unlock()
	}
	s.deliverAnswer(r, m, s.judgeAnswer(ctx, r, m, call.Result{Status: via.outcome}), via)
}

// judgeAnswer is the one way from a response to the client.
func (s *session) judgeAnswer(ctx context.Context, r *request, m *message, result call.Result) outgoing {
	switch {
	case r.call != nil:
		return s.reviewCall(ctx, r, m, result)
	case r.method == methodGetTask || r.method == methodTaskResult || r.method == methodCancelTask:
		return s.reviewTaskAnswer(ctx, r, m)
	case m.failure.Exists():
		return s.screen(ctx, r, m)
	case r.method == methodListTools:
		return s.showTools(ctx, r, m)
	case r.method == methodInitialize || r.method == methodDiscover:
		return s.showInstructions(ctx, r, m)
	}
	return s.screen(ctx, r, m)
}

func (s *session) deliverAnswer(r *request, m *message, out outgoing, via arrival) {
	if out.value == m.root {
		out.status = via.status
		if keyOf(m.id) != r.key || r.alias.Exists() {
			out.edits = append(out.edits, rawjson.Set(m.root, "id", r.id.Raw()))
		}
		if r.alias.Exists() {
			out.edits = append(out.edits, rawjson.Replace(m.result.Get("_meta", metaSubscription), r.id.Raw()))
		}
	}
	if via.resumed {
		out.event = via.event
		via.route.send(out)
		r.route.end()
		return
	}
	if via.route == r.route {
		out.event = via.event
	}
	out.isAnswer = true
	r.route.send(out)
}

// serverMessage relays a request or a notification of the server's.
func (s *session) serverMessage(ctx context.Context, m *message, via arrival) {
	if s.kind == survey {
		s.answerInSurvey(m)
		return
	}
	out := outgoing{value: m.root, event: via.event}
	var withheld *call.Review
	if m.method == noteTask || m.method == noteTaskStatus {
		out.edits, withheld = s.reviewTaskState(ctx, m.params, m.method == noteTask)
	} else {
		out.edits, withheld = s.screenContent(ctx, m.method, m.params)
	}
	if m.method == noteToolsChanged {
		s.toolsChanged()
	}
	if withheld != nil {
		if m.isRequest() {
			refusal := compose(envelope{ID: m.id, Error: &errorBody{Code: codeRefused, Message: withheld.Message()}})
			go s.link.send(context.Background(), &outbound{message: refusal})
		}
		return
	}
	if m.isRequest() {
		s.mu.Lock()
		s.asked.put(keyOf(m.id), struct{}{}, mostRemembered)
		s.mu.Unlock()
	}
	if via.route != nil {
		s.deliver(out, via.route)
		return
	}
	owner, reference := s.ownerOf(m)
	if owner == nil {
		s.deliver(out, nil)
		return
	}
	if owner.alias.Exists() && m.method == noteProgress {
		out.edits = append(out.edits, rawjson.Replace(reference, owner.progressToken().Raw()))
	} else if owner.alias.Exists() {
		out.edits = append(out.edits, rawjson.Replace(reference, owner.id.Raw()))
	}
	s.deliver(out, owner.route)
	if m.method == noteCancelled && owner.method == methodListen && s.take(owner) {
		owner.route.end()
	}
}

// ownerOf finds the request on whose route a message from a single stream belongs, and the value
// by which the message names it.
func (s *session) ownerOf(m *message) (owner *request, reference rawjson.Value) {
	var match func(*request) bool
	switch subscription := m.params.Get("_meta", metaSubscription); {
	case m.method == noteProgress:
		reference = m.params.Get("progressToken")
		match = func(r *request) bool {
			return r.alias.Exists() && r.key == keyOf(reference) || s.kind != shared && bytes.Equal(r.progressToken().Raw(), reference.Raw())
		}
	case m.method == noteCancelled || subscription.Exists():
		if reference = subscription; m.method == noteCancelled {
			reference = m.params.Get("requestId")
		}
		match = func(r *request) bool { return r.method == methodListen && r.key == keyOf(reference) }
	case strings.HasSuffix(m.method, "/list_changed") || strings.HasSuffix(m.method, "/updated"):
		return nil, reference
	default:
		match = func(r *request) bool { return r.forwarded && r.method != methodListen }
	}
	if found := s.find(match); len(found) == 1 || len(found) > 1 && s.kind != shared {
		return found[0], reference
	}
	return nil, reference
}

// deliver sends a message that answers nothing: on the preferred route, or else the standing one.
func (s *session) deliver(out outgoing, preferred route) {
	const longestBacklog, largestKept = 64, 1 << 20
	if preferred != nil && preferred.send(out) {
		return
	}
	if out.event.HasID { // the server keeps it for when the client resumes
		return
	}
	s.mu.Lock()
	standing := s.standing
	if standing == nil && s.kind == private && len(s.backlog) < longestBacklog && len(out.value.Raw()) < largestKept {
		kept, _ := rawjson.Parse(out.value.Apply(nil, out.edits...)) // edits keep JSON valid
		s.backlog = append(s.backlog, outgoing{value: kept})
	}
	s.mu.Unlock()
	if standing != nil {
		standing.send(out)
	}
}
