package mcp

import (
	"context"
	"io"
	"time"
)

// How a run winds down. Together with the time that a child gets to leave, a quiet server is gone
// within five seconds.
const (
	// quietLimit is how long open requests are waited for after the server's last word, and
	// drainLimit how long in all, which also covers a server that is still starting.
	quietLimit = 3 * time.Second
	drainLimit = 30 * time.Second
	// lastWords is how long requests that were already on their way to a dead server are answered.
	lastWords = 200 * time.Millisecond
)

// ServeStdio guards the server for one client until its input ends or ctx is done, and then stops
// the server. It returns an error if the server could not start, or went away first.
func (p *Proxy) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, clientGone := context.WithCancel(ctx)
	defer clientGone()
	s := p.newSession(private, p.scene, &toolset{})
	client := &lineWriter{out: out, broken: func(error) { clientGone() }}
	s.standing = client
	if err := p.connect(s); err != nil {
		s.link = absent{}
		s.end(unreachable("%v", err))
	}
	reader := &lineReader{
		in: in, copies: true, busy: &s.busy, done: make(chan struct{}),
		handle: func(ctx context.Context, line []byte) {
			if m, f := parseMessage(line); f != nil {
				s.refuseFromClient(ctx, outlineOf(line), f, client)
			} else {
				s.fromClient(ctx, &m, client)
			}
		},
		refuse: func(ctx context.Context, o *outline) { s.refuseFromClient(ctx, o, tooLarge(), client) },
	}
	if c, ok := s.link.(*child); ok {
		reader.out, s.keepsOrder = c.input, true
	}
	go reader.run()

	grace := exitGrace
	select {
	case <-ctx.Done():
	case <-reader.done:
		grace = max(grace-s.drain(ctx), grace/4)
	case <-s.ctx.Done():
		select {
		case <-reader.done:
		case <-time.After(lastWords):
		}
		s.drain(ctx)
	}
	stopping := unreachable("toolgate is stopping, and the server had not answered")
	// Answering may block on a client that has stopped reading, which must not keep the server alive.
	go s.end(stopping)
	<-s.ctx.Done()
	s.close(stopping, grace)
	p.loseTasks()
	waitFor(lastWords, client.isIdle)
	if s.ended != stopping && ctx.Err() == nil {
		return s.ended
	}
	return nil
}

// drain waits for the answers to a client that has sent its last message, and says how long it took.
func (s *session) drain(ctx context.Context) time.Duration {
	start := time.Now()
	heard, lastHeard := s.heard.Load(), start
	waitFor(drainLimit, func() bool {
		if now := s.heard.Load(); now != heard || now == 0 {
			heard, lastHeard = now, time.Now()
		}
		s.mu.Lock()
		prompting := len(s.prompts)
		s.mu.Unlock()
		waiting := s.find(func(r *request) bool { return r.method != methodListen })
		done := len(waiting) <= prompting || time.Since(lastHeard) > quietLimit
		return done && s.passing.Load() == 0 || ctx.Err() != nil
	})
	return time.Since(start)
}

// absent is the link to a server that could not be started.
type absent struct{}

func (absent) send(context.Context, *outbound) {}
func (absent) close(time.Duration)             {}
