package mcp

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/rawjson"
)

// A route leads to the client.
type route interface {
	// send reports whether the route could still take the message. It keeps no reference to it.
	send(outgoing) bool
	// end says that the route's request will get no answer, because it was cancelled.
	end()
}

// outgoing is a message on its way to the client.
type outgoing struct {
	value rawjson.Value
	edits []rawjson.Edit
	// isAnswer marks the response to the request that opened the route.
	isAnswer bool
	// status and event are how it travelled, for a client that speaks HTTP too.
	status int
	event  sse.Event
}

// A link leads to the server. What comes back goes to [session.fromServer].
type link interface {
	// send passes a message on. If a request cannot be delivered, the link fails it.
	send(ctx context.Context, out *outbound)
	// close lets the server go, giving a process that long to leave by itself.
	close(grace time.Duration)
}

// outbound is a message on its way to the server.
type outbound struct {
	*message

	edits []rawjson.Edit
	// request is set if the message is one, and cancels if the message cancels one.
	request, cancels *request
	// from is where the message came from. It is nil for one that the proxy wrote.
	from route
	// lastEvent is where to resume, for a request that only asks for a stream.
	lastEvent string
}

// A request is a request to the server that has not been answered yet.
type request struct {
	message

	// key is the id as the server sees it. That is the client's own, unless there is an alias.
	key    idKey
	alias  rawjson.Value
	modern bool
	route  route
	// changes is how often the server had announced new tools when the request was made.
	changes int64
	// reply takes the answer to a request that the proxy made for itself.
	reply chan outgoing

	// These belong to the goroutine that decides, and are fixed once the request is forwarded.
	call     *call.Call
	decision *call.Decision
	tool     *tool
	// approved is the decision that spent an approval, in this round of the call or an earlier one.
	approved *call.Decision

	// These need the session's lock.
	forwarded bool
	abort     context.CancelFunc
	timer     *time.Timer
}

// sentID returns the id under which the server knows the request.
func (r *request) sentID() rawjson.Value {
	if r.alias.Exists() {
		return r.alias
	}
	return r.id
}

// header returns the HTTP header that the request came with, if any.
func (r *request) header() http.Header {
	if x, ok := r.route.(*exchange); ok {
		return x.request.Header
	}
	return nil
}

// wasHungUpOn reports whether the client has cancelled by hanging up, as the modern era does.
func (r *request) wasHungUpOn() bool {
	x, ok := r.route.(*exchange)
	return ok && r.modern && x.request.Context().Err() != nil
}

// Bounds on what a session remembers.
const (
	mostOpen       = 1 << 14
	mostRemembered = 1 << 10
	mostReplayable = 1 << 6
)

// A session is one conversation with the server, with one space of request ids.
type session struct {
	proxy *Proxy
	link  link
	tools *toolset
	kind  sessionKind
	// ctx ends with the session.
	ctx    context.Context
	cancel context.CancelFunc
	// busy counts the goroutines that are finishing a message, heard the server's messages, and
	// passing those among them that are on their way to the client.
	busy, heard, passing atomic.Int64
	// These belong to the goroutine that reads a client on stdio.
	keepsOrder bool
	lastPlace  <-chan struct{}

	mu      sync.Mutex
	scene   call.Scene
	version string
	// elicits and hasRoots are what the client said of itself in initialize.
	elicits, hasRoots bool
	open              map[idKey]*request
	// cancelled holds the ids that the server may yet answer, and held the tickets of calls that
	// were answered as pending.
	cancelled recent[idKey, struct{}]
	held      recent[idKey, string]
	// answered holds requests whose answers a resumed stream may bring again.
	answered recent[idKey, *request]
	// asked holds the server's open requests, and prompts the proxy's.
	asked   recent[idKey, struct{}]
	prompts map[idKey]chan message
	// standing takes messages that belong to no request, and backlog keeps them until it is there.
	standing route
	backlog  []outgoing
	ended    *fault
}

type sessionKind int

const (
	// A private session has one client, from its first message to its last.
	private sessionKind = iota
	// A transient session lasts for one POST to a server that keeps no sessions.
	transient
	// A shared session carries many sessionless clients to one process, under ids of its own.
	shared
	// A survey has no client and no gate: the proxy only asks what the server offers.
	survey
)

func (p *Proxy) newSession(kind sessionKind, scene call.Scene, tools *toolset) *session {
	s := &session{proxy: p, kind: kind, scene: scene, tools: tools, open: map[idKey]*request{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

func (s *session) currentScene() call.Scene {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scene
}

// register opens a request, unless its id is taken or the session is over.
func (s *session) register(r *request) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, mayBeAnswered := s.cancelled.get(r.key)
	switch {
	case s.ended != nil:
		return s.ended
	case s.open[r.key] != nil || mayBeAnswered:
		return invalid("the id %s belongs to a request that is still in flight", r.id)
	case len(s.open) >= mostOpen:
		return unreachable("there are %d requests in flight, which is the limit", mostOpen)
	}
	s.held.take(r.key)
	s.answered.take(r.key)
	s.open[r.key] = r
	return nil
}

// take closes a request. Only the one caller that gets true may answer it and record its outcome.
func (s *session) take(r *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.takeLocked(r)
}

func (s *session) takeLocked(r *request) bool {
	if s.open[r.key] != r {
		return false
	}
	delete(s.open, r.key)
	if r.timer != nil {
		r.timer.Stop()
	}
	return true
}

// takeAnswered closes the request that a response with this id answers.
func (s *session) takeAnswered(id rawjson.Value) *request {
	key := keyOf(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.open[key]
	if _, late := s.cancelled.take(key); r == nil && !late {
		r = s.withRoundedID(key)
	}
	if r == nil || !r.forwarded {
		return nil
	}
	s.takeLocked(r)
	return r
}

// withRoundedID finds the one request that a server which reads ids as floats could mean.
func (s *session) withRoundedID(answered idKey) (found *request) {
	number, err := strconv.ParseFloat(answered.text, 64)
	if err != nil || answered.isString {
		return nil
	}
	for key, r := range s.open {
		if sent, err := strconv.ParseFloat(key.text, 64); err == nil && !key.isString && sent == number {
			if found != nil {
				return nil
			}
			found = r
		}
	}
	return found
}

// attach derives a context that ends when the request is abandoned.
func (s *session) attach(parent context.Context, r *request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.abort = cancel; s.open[r.key] != r {
		cancel()
	}
	return ctx, cancel
}

// forward sends a request to the server, unless it was cancelled while it was being decided.
func (s *session) forward(ctx context.Context, r *request, edits ...rawjson.Edit) {
	s.mu.Lock()
	isOpen := s.open[r.key] == r
	if isOpen {
		r.forwarded, r.abort = true, nil
		if r.decision != nil && r.decision.Budget.Time() > 0 {
			r.timer = time.AfterFunc(r.decision.Budget.Time(), func() { s.outOfTime(r) })
		}
	}
	s.mu.Unlock()
	if !isOpen {
		s.record(ctx, r, call.Cancelled)
		return
	}
	if r.alias.Exists() {
		edits = append(edits, rawjson.Replace(r.id, r.alias.Raw()), rawjson.Replace(r.progressToken(), r.alias.Raw()))
	}
	out := &outbound{message: &r.message, edits: edits, request: r}
	if r.reply == nil {
		out.from = r.route
	}
	s.link.send(ctx, out)
}

func (r *request) progressToken() rawjson.Value { return r.params.Get("_meta", "progressToken") }

// abandon closes a request that no longer needs an answer, and tells the server with the notice.
// It calls first, once it is sure that nobody else will answer.
func (s *session) abandon(ctx context.Context, r *request, notice *outbound, first func(forwarded bool)) {
	mayAnswer := !r.modern || s.hasOneStream()
	s.mu.Lock()
	taken := s.takeLocked(r)
	forwarded, abort := r.forwarded, r.abort
	if taken && forwarded && mayAnswer {
		s.cancelled.put(r.key, struct{}{}, mostRemembered)
	}
	s.mu.Unlock()
	if !taken {
		return
	}
	first(forwarded)
	if forwarded && notice != nil {
		notice.cancels = r
		s.link.send(ctx, notice)
	}
	if abort != nil {
		abort()
	}
}

// cancelRequest carries out the client's wish. A call that is still held is withdrawn by the
// goroutine that waits for it.
func (s *session) cancelRequest(ctx context.Context, r *request, notice *outbound) {
	s.abandon(ctx, r, notice, func(forwarded bool) {
		if forwarded {
			s.record(ctx, r, call.Cancelled)
		}
		r.route.end()
	})
}

// refuse answers a request that was never forwarded.
func (s *session) refuse(r *request, answer outgoing) {
	if answer.isAnswer = true; s.take(r) {
		r.route.send(answer)
	}
}

// fail answers a forwarded request whose own answer will not come.
func (s *session) fail(ctx context.Context, r *request, f *fault, status call.Status) {
	if s.take(r) {
		s.conclude(ctx, r, f.response(r.id), arrival{status: f.status, outcome: status})
	}
}

// end fails every open request, and every later one. It does not close the link.
func (s *session) end(f *fault) {
	s.mu.Lock()
	if s.ended != nil {
		s.mu.Unlock()
		return
	}
	s.ended = f
	s.busy.Add(1)
	defer s.busy.Add(-1)
	open, standing := s.open, s.standing
	s.open = nil
	s.mu.Unlock()
	s.cancel()
	for _, r := range open {
		if r.timer != nil {
			r.timer.Stop()
		}
		switch {
		case r.forwarded && r.wasHungUpOn(): // its handler may not have woken yet
			s.record(context.Background(), r, call.Cancelled)
		case r.forwarded:
			s.conclude(context.Background(), r, f.response(r.id), arrival{status: f.status, outcome: call.Lost})
		case r.reply == nil:
			r.route.send(f.answer(r.id))
		}
		if r.abort != nil {
			r.abort()
		}
	}
	if standing != nil {
		standing.end()
	}
}

// close ends the session, lets the server go, and waits for outcomes that are being recorded.
func (s *session) close(f *fault, grace time.Duration) {
	s.end(f)
	s.link.close(grace)
	waitFor(time.Second, func() bool { return s.busy.Load() == 0 })
}

// waitFor polls until done or the limit. It serves shutdown, which is too rare to deserve signals
// on the path of every call.
func waitFor(limit time.Duration, done func() bool) {
	for deadline := time.Now().Add(limit); !done() && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
}

// find returns the open requests of the client that match.
func (s *session) find(match func(*request) bool) (found []*request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.open {
		if r.reply == nil && match(r) {
			found = append(found, r)
		}
	}
	return found
}

// ask makes a request of the proxy's own, on behalf of the client's request, and returns the
// response. Whatever the server says meanwhile goes to that client.
func (s *session) ask(ctx context.Context, on route, modern bool, method string, params any) outgoing {
	const patience = 30 * time.Second
	call.Yield(ctx)
	r := &request{message: *compose(envelope{ID: ownID(), Method: method, Params: params}), modern: modern, route: on, reply: make(chan outgoing, 1)}
	r.key = keyOf(r.id)
	if f := s.register(r); f != nil {
		return f.answer(r.id)
	}
	timer := time.AfterFunc(patience, func() {
		s.abandon(context.Background(), r, nil, func(bool) {
			r.reply <- unreachable("the server did not answer %s within %s", method, patience).answer(r.id)
		})
	})
	defer timer.Stop()
	s.forward(ctx, r)
	select {
	case answer := <-r.reply:
		return answer
	case <-s.ctx.Done():
		return s.ended.answer(r.id)
	}
}
