package a2a

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/rawjson"
)

// holdBack is how long a chunk that may end in half a secret waits for the next.
const holdBack = time.Second / 2

// An outlet gathers events, and writes them whenever the agent has to be waited for. Events that
// arrive together thus leave together.
type outlet struct {
	from io.Reader
	to   http.ResponseWriter

	mu     sync.Mutex
	events []byte
	// cleared is how much of events may go. The rest is held back until the timer fires.
	cleared int
	timer   *time.Timer
	err     error
}

func (o *outlet) Read(p []byte) (int, error) {
	if err := o.flush(false); err != nil {
		return 0, err
	}
	return o.from.Read(p)
}

func (o *outlet) add(event sse.Event, hold bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	held := o.cleared < len(o.events)
	if o.events = event.Append(o.events); !hold {
		o.cleared = len(o.events)
	} else if o.timer == nil {
		o.timer = time.AfterFunc(holdBack, func() { _ = o.flush(true) }) // the next read meets the error
	} else if !held {
		o.timer.Reset(holdBack)
	}
}

func (o *outlet) flush(all bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if all {
		o.cleared = len(o.events)
	}
	if o.cleared > 0 && o.err == nil {
		if _, o.err = o.to.Write(o.events[:o.cleared]); o.err == nil {
			o.err = http.NewResponseController(o.to).Flush()
		}
	}
	o.events, o.cleared = o.events[:copy(o.events, o.events[o.cleared:])], 0
	return o.err
}

// close writes what is left, with or without what is held back. The handler's return flushes it.
func (o *outlet) close(all bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !all {
		o.events = o.events[:o.cleared]
	}
	if o.timer != nil {
		o.timer.Stop()
	}
	_, _ = o.to.Write(o.events) // a caller that has left needs none
	o.events, o.cleared = nil, 0
}

func (x *exchange) relayStream(body io.Reader, hangUp context.CancelFunc) (err error) {
	_ = x.reply.startStream() // the first event is kept even if the caller has left
	x.tails = map[string]*tail{}
	out := &outlet{from: body, to: x.reply.w}
	defer func() { out.close(err == nil) }()
	var buffer []byte
	for events, first := sse.NewReader(out, rawjson.MaxSize), true; ; {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(event.Data) == 0 {
			out.add(sse.Event{}, x.holdsBack)
			continue
		}
		a, err := x.judge(event.Data, http.StatusOK, true)
		if err != nil {
			x.outcome = call.Failed
			return err
		}
		relayed := x.reply.event(buffer[:0], a)
		out.add(relayed, x.holdsBack)
		if buffer = relayed.Data; first { // from here on a retry gets the task, so the stream need not outlive its caller
			first = false
			defer context.AfterFunc(x.client.Context(), hangUp)()
		}
	}
}
