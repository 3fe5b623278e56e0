package mcp

import (
	"context"
	"net/url"
	"path/filepath"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// refuseFromClient answers a message that cannot be judged.
func (s *session) refuseFromClient(ctx context.Context, o *outline, f *fault, from route) {
	id := o.id()
	s.mu.Lock()
	_, answersServer := s.asked.get(keyOf(id))
	s.mu.Unlock()
	if answersServer && !o.hasMethod {
		s.link.send(ctx, &outbound{message: unreachable("the client's answer was refused: %v", f).response(id)})
		id = rawjson.Value{}
	}
	from.send(f.answer(id))
}

// fromClient takes one message. It may keep the message until its answer has come.
func (s *session) fromClient(ctx context.Context, m *message, from route) {
	switch {
	case m.isRequest():
		s.clientRequest(ctx, &request{message: *m, route: from})
	case m.isResponse():
		s.clientResponse(ctx, m, from)
	case m.method == noteCancelled:
		s.clientCancels(ctx, m, from)
	default:
		s.link.send(ctx, &outbound{message: m, from: from})
	}
}

// isModern tells the era of one request, since a client may try both on one connection.
func (r *request) isModern() bool {
	return r.params.Get("_meta", metaVersion).Exists() || r.header().Get(headerVersion) >= firstModern
}

func (s *session) clientRequest(ctx context.Context, r *request) {
	if s.kind == shared {
		r.alias = ownID()
	}
	r.key, r.modern, r.changes = keyOf(r.sentID()), r.isModern(), s.tools.changes.Load()
	if f := s.register(r); f != nil {
		r.route.send(f.answer(r.id))
		return
	}
	if x, ok := r.route.(*exchange); ok {
		x.opened = r
	}
	switch {
	case isJudged(r.method):
		s.judge(ctx, r)
	case s.namesAnothersTask(r):
		s.refuse(r, (&fault{code: codeBadParams, text: "there is no such task for this caller"}).answer(r.id))
	case r.method == methodInitialize:
		capabilities := r.params.Get("capabilities")
		s.mu.Lock()
		s.elicits, s.hasRoots = takesForms(capabilities), capabilities.Get("roots").Exists()
		s.mu.Unlock()
		fallthrough
	default:
		s.forward(ctx, r)
	}
}

// clientResponse passes on the answer to a request of the server's. An answer to the proxy's own
// prompt stops here, and so does one that nobody asked for.
func (s *session) clientResponse(ctx context.Context, m *message, from route) {
	key := keyOf(m.id)
	s.mu.Lock()
	prompt := s.prompts[key]
	delete(s.prompts, key)
	_, asked := s.asked.take(key)
	s.mu.Unlock()
	switch {
	case prompt != nil:
		prompt <- *m
	case asked || s.kind == transient:
		s.noteRoots(m.result)
		s.link.send(ctx, &outbound{message: m, from: from})
	}
}

// noteRoots takes the client's first root as the workspace.
func (s *session) noteRoots(result rawjson.Value) {
	if roots := rootsIn(result); len(roots) > 0 && s.kind == private {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.scene.SetRoots(roots)
	}
}

func rootsIn(result rawjson.Value) (roots []string) {
	for root := range result.Get("roots").Elements() {
		if u, err := url.Parse(root.Get("uri").Text()); err == nil && u.Scheme == "file" && u.Path != "" {
			if filepath.VolumeName(u.Path[1:]) != "" { // file:///C:/work
				u.Path = u.Path[1:]
			}
			roots = append(roots, filepath.Clean(u.Path))
		}
	}
	return roots
}

func (s *session) clientCancels(ctx context.Context, m *message, from route) {
	key := keyOf(m.params.Get("requestId"))
	notice := &outbound{message: m, from: from}
	s.mu.Lock()
	r := s.open[key]
	ticket, wasHeld := s.held.take(key)
	s.mu.Unlock()
	switch {
	case s.kind == shared: // the id could be any client's; these cancel by disconnecting
	case wasHeld:
		s.settle(ctx, ticket, call.Withdrawn)
	case r == nil:
		s.link.send(ctx, notice)
	case r.reply == nil:
		s.cancelRequest(ctx, r, notice)
	}
}
