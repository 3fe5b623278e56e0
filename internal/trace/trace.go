// Package trace exports decisions as OpenTelemetry spans and OCSF events, in the names that the
// Agent Control Standard gives them.
//
// Deciding never waits for it. Events queue in memory and are sent in the background. What a
// process has not sent when it ends, which for a hook is everything, goes to a spool in the state
// folder, and a detached process delivers it.
package trace

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/pipeline"
)

const (
	batchDelay = 200 * time.Millisecond
	maxBatch   = 512
	maxQueued  = 16 * maxBatch
)

// SenderCommand is the toolgate command that calls [Deliver].
const SenderCommand = "send-traces"

type options struct {
	// Home is the state folder.
	Home   string
	Mask   func(string) string
	Notify func(message string)
}

// A Tracer is safe for concurrent use.
type Tracer struct {
	options options
	queues  []*queue
}

// Watch exports a pipeline's decisions. It returns nil if the environment names nowhere to export to.
func Watch(p *pipeline.Pipeline, notify func(message string)) *Tracer {
	sinks, err := configuredSinks()
	if err != nil {
		notify("tracing: " + err.Error())
	}
	if len(sinks) == 0 {
		return nil
	}
	t := &Tracer{options: options{p.Home, p.Masker.Text, notify}}
	for _, s := range sinks {
		q := &queue{sink: s, options: &t.options}
		q.ctx, q.cancel = context.WithCancel(context.Background())
		t.queues = append(t.queues, q)
	}
	p.Watch(pipeline.Watcher{Decided: t.decided, Reviewed: t.reviewed})
	return t
}

// Emission says what is exported. A nil Tracer exports nothing.
func (t *Tracer) Emission() (e acs.TraceEmission) {
	if t != nil {
		e.OTel = slices.ContainsFunc(t.queues, func(q *queue) bool { return q.sink.format == otlp })
		e.OCSF = slices.ContainsFunc(t.queues, func(q *queue) bool { return q.sink.format == ocsf })
	}
	return e
}

func (t *Tracer) emit(e *event) {
	for _, q := range t.queues {
		q.add(e)
	}
}

// Close gives the collectors up to patience to take what is left, and spools the rest.
// A nil Tracer has nothing to close.
func (t *Tracer) Close(patience time.Duration) {
	if t == nil {
		return
	}
	var err error
	unattended := false
	for _, q := range t.queues {
		if left := q.close(patience); len(left) > 0 && q.sink.file != "" {
			err = errors.Join(err, q.sink.send(context.Background(), q.sink.encode(left, t.options.Mask)))
		} else if len(left) > 0 {
			spool := q.sink.spoolIn(t.options.Home)
			err = errors.Join(err, spool.add(q.sink.encode(left, t.options.Mask)))
			unattended = unattended || spool.idle()
		}
	}
	if unattended {
		err = errors.Join(err, startSender(t.options.Home))
	}
	if err != nil {
		t.options.Notify("tracing: " + err.Error())
	}
}

// A queue holds one sink's events, so that a stalled sink holds up no other.
type queue struct {
	sink    *sink
	options *options
	ctx     context.Context
	cancel  context.CancelFunc

	mu                    sync.Mutex
	events                []*event
	due, dropping, closed bool
	// sending is held while a batch is under way.
	sending sync.Mutex
	failing bool
}

func (q *queue) add(e *event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.events) == maxQueued {
		q.dropping = true
		return
	}
	if q.events = append(q.events, e); !q.due {
		q.due = true
		time.AfterFunc(batchDelay, q.flush)
	}
}

// flush sends batches until none is left, and tries again later if the sink fails.
func (q *queue) flush() {
	q.sending.Lock()
	defer q.sending.Unlock()
	for batch := q.next(0); len(batch) > 0; batch = q.next(len(batch)) {
		err := q.sink.send(q.ctx, q.sink.encode(batch, q.options.Mask))
		if err != nil && !q.failing && q.ctx.Err() == nil {
			q.options.Notify("tracing: " + q.options.Mask(err.Error()))
		}
		if q.failing = err != nil; q.failing && !errors.Is(err, errRejected) {
			time.AfterFunc(retryDelay, q.flush)
			return
		}
	}
}

// next drops the events that were sent, and returns the following batch.
func (q *queue) next(sent int) []*event {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.events = slices.Delete(q.events, 0, sent); q.dropping && sent > 0 {
		q.dropping = false
		go q.options.Notify("tracing: the collector fell behind, and events were dropped; the ledger has them all")
	}
	if q.due = len(q.events) > 0; q.closed {
		return nil
	}
	return slices.Clone(q.events[:min(len(q.events), maxBatch)])
}

// close returns the events that were not sent.
func (q *queue) close(patience time.Duration) []*event {
	if patience > 0 {
		defer time.AfterFunc(patience, q.cancel).Stop()
		q.flush()
	}
	q.cancel()
	q.sending.Lock()
	defer q.sending.Unlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	return q.events
}
