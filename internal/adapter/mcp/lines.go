package mcp

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

const (
	lineBuffer = 64 << 10
	// keptBuffer is the largest buffer that outlives the message that needed it.
	keptBuffer = 4 << 20
	// batchBytes is how much output is gathered, while more input waits, before it is written.
	batchBytes = 8 << 10
)

// A lineReader reads one message a line, and handles each on the goroutine that read it. If the
// handler has to wait, it yields: a new goroutine reads on, and the old one ends with its message.
type lineReader struct {
	in io.Reader
	// out is where most of these messages go. Its writes are gathered while more input waits.
	out *lineWriter
	// handle takes a line, and refuse what is known of one that is over the limit.
	handle func(ctx context.Context, line []byte)
	refuse func(ctx context.Context, o *outline)
	// copies says that handle keeps its line, and so needs its own copy.
	copies bool
	// busy counts the goroutines that have yielded. done is closed at the end of the input.
	busy *atomic.Int64
	done chan struct{}

	buffer          []byte
	start, searched int
	gathering       bool
}

func (r *lineReader) run() {
	var yielded atomic.Bool // a gate may wait on several goroutines at once
	ctx := call.WithYield(context.Background(), func() {
		if yielded.Swap(true) {
			return
		}
		r.busy.Add(1)
		if !r.copies {
			r.moveTo(make([]byte, 0, max(lineBuffer, len(r.buffer)-r.start)))
		}
		r.flush()
		go r.run()
	})
	for !yielded.Load() {
		line, oversized, ok := r.next()
		switch line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf"))); {
		case !ok:
			close(r.done)
			return
		case oversized != nil:
			r.refuse(ctx, oversized)
		case len(line) > 0 && r.copies:
			r.handle(ctx, bytes.Clone(line))
		case len(line) > 0:
			r.handle(ctx, line)
		}
	}
	r.busy.Add(-1)
}

// next returns a line, or the outline of one that is over the limit. The last needs no newline.
func (r *lineReader) next() (line []byte, oversized *outline, ok bool) {
	for atEnd := false; ; {
		end := bytes.IndexByte(r.buffer[r.searched:], '\n')
		if end >= 0 || atEnd {
			line = r.buffer[r.start:]
			if end >= 0 {
				line = r.buffer[r.start : r.searched+end+1]
			}
			r.start += len(line)
			r.searched = r.start
			if r.out != nil && r.start < len(r.buffer) {
				r.gathering = true
				r.out.gather.Store(true)
			}
			if oversized != nil {
				_, _ = oversized.Write(line)
			}
			return line, oversized, len(line) > 0 || oversized != nil
		}
		r.searched = len(r.buffer)
		if oversized == nil && r.searched-r.start > rawjson.MaxSize+len("\r") {
			oversized = &outline{}
		}
		if oversized != nil {
			_, _ = oversized.Write(r.buffer[r.start:])
			r.start = r.searched
		}
		r.flush()
		atEnd = !r.fill()
	}
}

func (r *lineReader) fill() bool {
	switch unread := len(r.buffer) - r.start; {
	case r.buffer == nil:
		r.buffer = make([]byte, 0, lineBuffer)
	case unread < lineBuffer/2 && cap(r.buffer) > keptBuffer:
		r.moveTo(make([]byte, 0, lineBuffer))
		reclaim()
	case unread == cap(r.buffer): // few large steps leave little garbage, and unused room costs nothing
		r.moveTo(make([]byte, 0, min(4*unread, rawjson.MaxSize+lineBuffer)))
		widen(r.in)
	case r.start > 0:
		r.moveTo(r.buffer[:0])
	}
	n, err := r.in.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer = r.buffer[:len(r.buffer)+n]
	return n > 0 || err == nil
}

// reclaim collects the garbage of a very large message now. Left to itself, the collector would
// wait until there was as much again.
func reclaim() { go runtime.GC() }

func (r *lineReader) moveTo(buffer []byte) {
	r.buffer, r.searched, r.start = append(buffer, r.buffer[r.start:]...), r.searched-r.start, 0
}

func (r *lineReader) flush() {
	if r.gathering {
		r.gathering = false
		r.out.flush()
	}
}

// A lineWriter writes one message a line, for any number of goroutines.
type lineWriter struct {
	out io.Writer
	// broken is called once, on its own goroutine, if a write fails.
	broken func(error)
	gather atomic.Bool

	mu     sync.Mutex
	buffer []byte
	failed bool
}

func (w *lineWriter) write(value rawjson.Value, edits []rawjson.Edit) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	start := len(w.buffer)
	if raw := value.Raw(); len(raw) < lineBuffer || bytes.IndexByte(raw, '\n') >= 0 || bytes.IndexByte(raw, '\r') >= 0 {
		w.buffer = value.Apply(w.buffer, edits...)
	} else {
		widen(w.out)
		w.buffer = value.ApplyInParts(w.buffer, func(gathered, large []byte) {
			flatten(gathered[start:])
			w.put(gathered)
			w.put(large)
			start = 0
		}, edits...)
	}
	flatten(w.buffer[start:])
	w.buffer = append(w.buffer, '\n')
	if !w.gather.Load() || len(w.buffer) >= batchBytes {
		w.flushLocked()
	}
	return !w.failed
}

// flatten turns the line breaks between a message's tokens into spaces. A peer that ends lines at
// a lone CR would otherwise find messages inside the one that was judged.
func flatten(message []byte) {
	for _, lineBreak := range [...]byte{'\n', '\r'} {
		for rest := message; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
}

func (w *lineWriter) flush() {
	w.gather.Store(false)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flushLocked()
}

// isIdle reports whether everything has been written.
func (w *lineWriter) isIdle() bool {
	if !w.mu.TryLock() {
		return false
	}
	defer w.mu.Unlock()
	return len(w.buffer) == 0
}

func (w *lineWriter) flushLocked() {
	w.put(w.buffer)
	if w.buffer = w.buffer[:0]; cap(w.buffer) > keptBuffer {
		w.buffer = nil
	}
}

func (w *lineWriter) put(data []byte) {
	if len(data) > 0 && !w.failed {
		if _, err := w.out.Write(data); err != nil {
			w.failed = true
			go w.broken(err)
		}
	}
}

// As a route, a lineWriter is the client's one stream.

func (w *lineWriter) send(out outgoing) bool { return w.write(out.value, out.edits) }
func (w *lineWriter) end()                   {}
