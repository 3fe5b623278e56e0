// Package ledger keeps the evidence: every decision, its outcome, and the events around them.
//
// Each process appends to a hash-chained stream of its own, so none waits for another. An entry
// has a head, which the chain covers, and content, which the head commits to by a salted digest
// and which can therefore be erased. docs/ledger.md says what that proves and what it does not.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
)

// ErrNotFound is the error for an id that names no entry.
var ErrNotFound = errors.New("no such entry")

// Options configure a [Ledger].
type Options struct {
	// Secret is the installation's key. Checkpoints are signed with a key derived from it.
	Secret []byte
	// Mask hides the secrets in a text. It is applied to all but arguments, stamps and an event's
	// detail, which come masked.
	Mask func(string) string
	// Now is the clock. Nil means the system's.
	Now func() time.Time
	// Progress is told how far long work has come, in entries. The total is 0 if it is not known.
	// An empty task says that the work is over.
	Progress func(task string, done, total uint64)
}

// A Ledger reads and writes a store's entries. It is safe for concurrent use.
type Ledger struct {
	store   store.Store
	options Options
	host    func() string

	current atomic.Pointer[appender]
	taking  singleflight.Group
	closed  atomic.Bool
}

// Open returns a store's ledger. It does no work until the first entry is written or read.
func Open(s store.Store, options Options) *Ledger {
	if options.Mask == nil {
		options.Mask = func(text string) string { return text }
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Ledger{store: s, options: options, host: sync.OnceValue(func() string {
		name, _ := os.Hostname()
		return name
	})}
}

// Mask hides the secrets in a text that is meant for an event's detail.
func (l *Ledger) Mask(text string) string { return l.options.Mask(text) }

// Close syncs what was written and frees the stream. The store stays open.
func (l *Ledger) Close() error {
	l.closed.Store(true)
	if a := l.current.Swap(nil); a != nil {
		return a.close()
	}
	return nil
}

// commit appends a draft. If the stream has failed, it tries once more on a fresh one.
func (l *Ledger) commit(ctx context.Context, d *draft, need need) (stream string, seq uint64, err error) {
	defer d.release()
	head, content := d.finish()
	digest := store.Sum(content)
	for range 2 {
		var a *appender
		if a, err = l.appender(ctx); err != nil {
			break
		}
		if seq, err = a.add(ctx, head, content, &digest, need); err == nil {
			return a.name, seq, nil
		}
		if l.current.CompareAndSwap(a, nil) {
			_ = a.close()
		}
		if seq != 0 && !errors.Is(err, store.ErrStreamLost) {
			break // the entry may have been stored, and must not be there twice
		}
	}
	return "", 0, fmt.Errorf("the ledger cannot be written: %w", err)
}

func (l *Ledger) appender(ctx context.Context) (*appender, error) {
	if a := l.current.Load(); a != nil {
		return a, nil
	}
	call.Yield(ctx)
	taken, err, _ := l.taking.Do("", func() (any, error) {
		if a := l.current.Load(); a != nil {
			return a, nil
		} else if l.closed.Load() {
			return nil, errClosed
		}
		writer, err := l.store.Take(context.WithoutCancel(ctx))
		if err != nil {
			return nil, err
		}
		a := newAppender(writer, l.options.Now)
		if l.current.Store(a); l.closed.Load() {
			return nil, cmp.Or(l.Close(), errClosed)
		}
		return a, nil
	})
	a, _ := taken.(*appender)
	return a, err
}

func (l *Ledger) flush() {
	if a := l.current.Load(); a != nil {
		a.flush()
	}
}

// Get returns one entry as it was recorded, without its outcome.
func (l *Ledger) Get(ctx context.Context, id string) (*Entry, error) {
	l.flush()
	if stream, seq, ok := store.SplitID(id); ok {
		for text, err := range l.store.Read(ctx, stream, seq) {
			if err != nil {
				return nil, err
			}
			if e, err := decode(text); err != nil || e.ID == id {
				return e, err
			}
			break
		}
	}
	return nil, fmt.Errorf("%w: %q", ErrNotFound, id)
}

// Streams describes the ledger's streams.
func (l *Ledger) Streams(ctx context.Context) ([]store.Stream, error) {
	l.flush()
	return l.store.Streams(ctx)
}

// A progress reports on long work now and then.
type progress struct {
	report      func(task string, done, total uint64)
	task        string
	done, total uint64
}

func (l *Ledger) progress(task string, total uint64) *progress {
	return &progress{report: l.options.Progress, task: task, total: total}
}

func (p *progress) step() {
	if p.done++; p.done%(1<<14) == 0 && p.report != nil {
		p.report(p.task, p.done, p.total)
	}
}

func (p *progress) end() {
	if p.report != nil {
		p.report("", 0, 0)
	}
}

func size(streams []store.Stream) (entries uint64) {
	for _, s := range streams {
		entries += s.Head.Seq - s.Base.Seq
	}
	return entries
}
