package mcp

import (
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
)

// Clients often leave without ending their session, so the longest idle one makes room for a new
// one. Its client gets 404, which is the cue to start again.
const (
	mostSessions  = 4096
	mostProcesses = 32
)

// sessions holds the sessions of the clients of one [Handler].
type sessions struct {
	proxy *Proxy

	mu     sync.Mutex
	usage  map[*session]*usage
	byID   map[string]*session
	shared map[string]*session // by caller
	// tools holds each caller's listing where there are no sessions to hold it.
	tools   recent[string, *toolset]
	closed  bool
	closing sync.WaitGroup
}

type usage struct {
	id, caller string
	exchanges  int
	lastUsed   time.Time
}

func noSuchSession() *fault {
	return &fault{code: codeInvalid, status: http.StatusNotFound, text: "there is no such session: initialize a new one"}
}

// find returns the caller's session with that id. Every session that is returned must be released.
func (t *sessions) find(id, caller string) (*session, *fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byID[id]
	if s == nil || t.usage[s].caller != caller {
		return nil, noSuchSession()
	}
	if s.ctx.Err() != nil {
		t.endLocked(s)
		return nil, noSuchSession()
	}
	t.usage[s].exchanges++
	return s, nil
}

func (t *sessions) forPost(x *exchange, m *message, scene call.Scene) (*session, *fault) {
	id := x.request.Header.Get(headerSession)
	modern := (&request{message: *m, route: x}).isModern()
	switch {
	case m.method == methodInitialize && m.isRequest() && !modern:
		return t.initialize(x, scene)
	case id != "" && !modern:
		return t.find(id, scene.Caller)
	case !modern && t.proxy.URL == "":
		return nil, invalid("the %s header is missing: initialize first, and send the id that comes back", headerSession)
	}
	return t.sessionless(scene)
}

// initialize starts a session, which gets its id once the server has agreed.
func (t *sessions) initialize(x *exchange, scene call.Scene) (*session, *fault) {
	scene.Session = newSessionName()
	t.mu.Lock()
	defer t.mu.Unlock()
	s, f := t.startLocked(private, scene, &toolset{})
	if f == nil {
		x.beforeHeader = func(header http.Header) { t.name(s, header) }
	}
	return s, f
}

// name gives a session the server's own id. If the server keeps no sessions, the proxy makes an
// id only where it has something to remember about the client.
func (t *sessions) name(s *session, header http.Header) {
	var id string
	if l, ok := s.link.(*remote); ok {
		id, _ = l.state()
	}
	s.mu.Lock()
	remembers := s.elicits || s.hasRoots
	s.mu.Unlock()
	if id == "" && !remembers && !s.hasOneStream() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if id == "" || t.byID[id] != nil {
		id = rand.Text()
	}
	if u := t.usage[s]; u != nil {
		u.id, t.byID[id] = id, s
		header.Set(headerSession, id)
	}
}

// sessionless returns the session for a request that belongs to none.
func (t *sessions) sessionless(scene call.Scene) (*session, *fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.proxy.URL != "" {
		tools, known := t.tools.get(scene.Caller)
		if !known {
			tools = &toolset{}
			t.tools.put(scene.Caller, tools, mostSessions)
		}
		return t.startLocked(transient, scene, tools)
	}
	if s := t.shared[scene.Caller]; s != nil {
		if s.ctx.Err() == nil {
			t.usage[s].exchanges++
			return s, nil
		}
		t.endLocked(s)
	}
	s, f := t.startLocked(shared, scene, &toolset{})
	if f == nil {
		t.shared[scene.Caller] = s
	}
	return s, f
}

func (t *sessions) startLocked(kind sessionKind, scene call.Scene, tools *toolset) (*session, *fault) {
	if t.usage == nil {
		t.usage, t.byID, t.shared = map[*session]*usage{}, map[string]*session{}, map[string]*session{}
	}
	limit := mostSessions
	if t.proxy.URL == "" {
		limit = mostProcesses
	}
	if t.closed || kind != transient && len(t.usage) >= limit && !t.evictLocked() {
		return nil, &fault{code: codeUnreachable, status: http.StatusServiceUnavailable, text: "no new session can be opened: toolgate is stopping, or all are in use"}
	}
	s := t.proxy.newSession(kind, scene, tools)
	if err := t.proxy.connect(s); err != nil {
		s.cancel()
		t.proxy.notice("%v", err)
		return nil, unreachable("%v", err)
	}
	t.usage[s] = &usage{caller: scene.Caller, exchanges: 1}
	return s, nil
}

func (t *sessions) evictLocked() bool {
	var idlest *session
	for s, u := range t.usage {
		if u.exchanges == 0 && (idlest == nil || u.lastUsed.Before(t.usage[idlest].lastUsed)) {
			idlest = s
		}
	}
	if idlest != nil {
		t.endLocked(idlest)
	}
	return idlest != nil
}

// release notes that an exchange is over, and ends a session that has no future.
func (t *sessions) release(s *session, x *exchange) {
	x.reply(http.StatusAccepted)
	l, isRemote := s.link.(*remote)
	expired := isRemote && x.status == http.StatusNotFound && l.hasSession()
	if expired {
		l.forgetSession()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	u := t.usage[s]
	switch {
	case u == nil:
	case s.kind == transient: // its one request is over, and it has no session to end on the server
		delete(t.usage, s)
		s.cancel()
	case expired || s.kind == private && u.id == "" || s.ctx.Err() != nil:
		t.endLocked(s)
	default:
		u.exchanges, u.lastUsed = u.exchanges-1, time.Now()
	}
}

func (t *sessions) end(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLocked(s)
}

func (t *sessions) endLocked(s *session) {
	u := t.usage[s]
	if u == nil {
		return
	}
	delete(t.usage, s)
	delete(t.byID, u.id)
	if t.shared[u.caller] == s {
		delete(t.shared, u.caller)
	}
	t.closing.Go(func() { s.close(unreachable("the session ended before the server answered"), exitGrace) })
}

func (t *sessions) closeAll() {
	t.mu.Lock()
	t.closed = true
	for s := range t.usage {
		t.endLocked(s)
	}
	t.mu.Unlock()
	t.closing.Wait()
}
