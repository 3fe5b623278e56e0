package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// HandlerOptions say how a [Handler] learns who is calling.
type HandlerOptions struct {
	// Caller returns the authenticated identity behind a request. Nil means the OS user.
	// Sessions, tool listings and tasks are kept apart by caller.
	Caller func(*http.Request) (name string, groups []string)
	// Remote says that clients are on other machines, so the proxy's own folder is no workspace.
	Remote bool
}

// A Handler serves the guarded server as a Streamable HTTP endpoint, at whatever path it is
// mounted. It checks neither credentials nor Host and Origin: wrap it for those.
type Handler struct {
	proxy    *Proxy
	options  HandlerOptions
	sessions sessions
}

// Handler returns a handler for any number of clients. Close it to stop what it started.
func (p *Proxy) Handler(options HandlerOptions) *Handler {
	return &Handler{proxy: p, options: options, sessions: sessions{proxy: p}}
}

// Close ends every session, which also ends the streams that would keep an [http.Server] open.
func (h *Handler) Close() error {
	h.sessions.closeAll()
	h.proxy.loseTasks()
	return nil
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := newExchange(w, r)
	var f *fault
	switch r.Method {
	case http.MethodPost:
		f = h.post(x)
	case http.MethodGet, http.MethodDelete:
		f = h.getOrDelete(x)
	default:
		f = notAllowed(x)
	}
	if f != nil {
		x.send(f.answer(rawjson.Value{}))
	}
	x.reply(http.StatusAccepted)
}

func notAllowed(x *exchange) *fault {
	x.writer.Header().Set("Allow", http.MethodPost)
	return &fault{code: codeInvalid, status: http.StatusMethodNotAllowed, text: "this endpoint takes POST, and GET or DELETE within a session"}
}

func (h *Handler) scene(r *http.Request) call.Scene {
	scene := h.proxy.scene
	if h.options.Caller != nil {
		scene.Caller, scene.Groups = h.options.Caller(r)
	}
	if scene.Caller != "" {
		scene.Session += "/" + scene.Caller
	}
	if h.options.Remote {
		scene.Cwd, scene.Remote = "", true
	}
	return scene
}

// readBody reads the whole message before any of it is judged or sent on.
func readBody(r *http.Request) ([]byte, *outline, error) {
	var body bytes.Buffer
	body.Grow(int(min(max(r.ContentLength, 0), keptBuffer)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(r.Body, rawjson.MaxSize+1)); err != nil || body.Len() <= rawjson.MaxSize {
		return body.Bytes(), nil, err
	}
	o := outlineOf(body.Bytes())
	_, err := io.CopyN(o, r.Body, 4*rawjson.MaxSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return nil, o, err
}

func (h *Handler) post(x *exchange) *fault {
	if !hasMediaType(x.request.Header, "application/json") {
		return &fault{code: codeInvalid, status: http.StatusUnsupportedMediaType, text: "the Content-Type must be application/json"}
	}
	data, refused, err := readBody(x.request)
	if err != nil {
		return invalid("the request's body could not be read: %v", err)
	}
	m, f := parseMessage(data)
	if refused != nil {
		f = tooLarge()
	} else if f == nil && m.isRequest() {
		f = checkMirrored(&m, x.request.Header)
	}
	if f != nil && refused == nil {
		refused = outlineOf(data)
	}
	// A decision and its outcome are recorded whether or not the client stays to hear of them.
	ctx := context.WithoutCancel(x.request.Context())
	if f != nil {
		if s, unknown := h.sessions.find(x.request.Header.Get(headerSession), h.scene(x.request).Caller); unknown == nil {
			defer h.sessions.release(s, x)
			s.refuseFromClient(ctx, refused, f, x)
		} else {
			x.send(f.answer(refused.id()))
		}
		return nil
	}
	s, f := h.sessions.forPost(x, &m, h.scene(x.request))
	if f != nil {
		x.send(f.answer(m.id))
		return nil
	}
	defer h.sessions.release(s, x)
	if x.isShared = s.hasOneStream(); x.isShared && s.kind == private && m.method != methodInitialize {
		if f := s.checkVersion(x.request.Header.Get(headerVersion)); f != nil {
			x.send(f.answer(m.id))
			return nil
		}
	}
	s.fromClient(ctx, &m, x)
	if x.opened != nil {
		s.awaitAnswer(ctx, x)
	}
	return nil
}

// checkVersion refuses an unknown revision in the place of a server that never sees the header.
func (s *session) checkVersion(sent string) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains([]string{"", s.version, "2024-11-05", "2025-03-26", firstWithElicitation, lastLegacy}, sent) {
		return nil
	}
	return invalid("the %s header names the unknown revision %.40q; this session speaks %s", headerVersion, sent, s.version)
}

// hasOneStream reports whether all that the server says comes by one stream, and not in response
// to each POST.
func (s *session) hasOneStream() bool {
	l, isRemote := s.link.(*remote)
	if !isRemote {
		return true
	}
	_, endpoint := l.state()
	return endpoint != nil
}

// awaitAnswer keeps the exchange open for its answer, and deals with a client that leaves first.
func (s *session) awaitAnswer(ctx context.Context, x *exchange) {
	select {
	case <-x.done:
		return
	case <-x.request.Context().Done():
	}
	switch r := x.opened; {
	case r.modern:
		s.cancelRequest(ctx, r, &outbound{message: cancellation(r.sentID(), "The client disconnected.")})
	case !x.resumable && !s.hasOneStream(): // hanging up cancels nothing, but the answer cannot come now
		s.fail(ctx, r, unreachable("the client disconnected"), call.Lost)
	}
}

func (h *Handler) getOrDelete(x *exchange) *fault {
	id, scene := x.request.Header.Get(headerSession), h.scene(x.request)
	if id == "" && h.proxy.URL == "" {
		return notAllowed(x)
	}
	s, f := h.sessions.find(id, scene.Caller)
	if id == "" {
		s, f = h.sessions.sessionless(scene)
	}
	if f != nil {
		return f
	}
	defer h.sessions.release(s, x)
	l, _ := s.link.(*remote)
	x.isShared = s.hasOneStream()
	switch {
	case x.request.Method == http.MethodGet && x.isShared:
		s.listen(x)
	case x.request.Method == http.MethodGet || id == "":
		l.relay(x)
	case x.isShared || !l.hasSession():
		h.sessions.end(s)
		x.reply(http.StatusNoContent)
	case l.relay(x)/100 == 2:
		l.forgetSession()
		h.sessions.end(s)
	}
	return nil
}

// listen makes a GET the standing route of a session whose server has only one stream.
func (s *session) listen(x *exchange) {
	s.mu.Lock()
	previous, backlog := s.standing, s.backlog
	s.standing, s.backlog = x, nil
	s.mu.Unlock()
	if previous != nil {
		previous.end()
	}
	x.startStream()
	for _, out := range backlog {
		x.send(out)
	}
	select {
	case <-x.done:
	case <-x.request.Context().Done():
	case <-s.ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.standing == x {
		s.standing = nil
	}
}
