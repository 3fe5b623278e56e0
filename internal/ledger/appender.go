package ledger

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
)

// A need is how safe an entry must be before its caller goes on.
type need int

const (
	queued  need = iota // in memory, to ride along with the next write
	written             // safe from the death of the process
	synced              // safe from a power cut
)

const (
	writeDelay = 10 * time.Millisecond
	syncDelay  = 500 * time.Millisecond
	maxQueued  = 256 << 10
)

var errClosed = errors.New("the ledger is closed")

// An appender writes one stream. Its first failure ends it, and the ledger takes another.
type appender struct {
	writer store.Writer
	name   string

	mu      sync.Mutex
	changed sync.Cond
	chain   *store.Chain
	queue   []byte
	synced  uint64
	syncing bool
	err     error

	writeDue, syncDue bool
}

func newAppender(writer store.Writer) *appender {
	name, head := writer.Stream()
	a := &appender{writer: writer, name: name, chain: store.NewChain(name, head), synced: head.Seq}
	a.changed.L = &a.mu
	return a
}

// add seals an entry and sees to its need. It returns 0 if the appender had already ended.
func (a *appender) add(ctx context.Context, head, content []byte, digest *store.Hash, need need) (seq uint64, err error) {
	wait := need == synced || need == written && a.writer.Buffers()
	if wait {
		call.Yield(ctx)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err != nil {
		return 0, a.err
	}
	a.queue = a.chain.Seal(a.queue, head, content, digest)
	seq = a.chain.Seq()
	if wait {
		return seq, a.syncThrough(seq)
	}
	if need == written || len(a.queue) > maxQueued {
		a.write()
	} else if !a.writeDue {
		a.writeDue = true
		time.AfterFunc(writeDelay, a.writeLater)
	}
	if !a.syncDue {
		a.syncDue = true
		time.AfterFunc(syncDelay, a.syncLater)
	}
	return seq, a.err
}

func (a *appender) write() {
	if len(a.queue) > 0 && a.err == nil {
		a.err = a.writer.Append(a.queue, a.chain.Head())
	}
	if a.queue = a.queue[:0]; cap(a.queue) > 2*maxQueued {
		a.queue = nil
	}
}

// syncThrough is the group commit: one waiter writes and syncs for all who came before it began.
func (a *appender) syncThrough(seq uint64) error {
	for a.synced < seq {
		if a.syncing {
			a.changed.Wait()
			continue
		}
		if a.write(); a.err != nil {
			return a.err
		}
		through := a.chain.Seq()
		a.syncing = true
		a.mu.Unlock()
		err := a.writer.Sync()
		a.mu.Lock()
		if a.syncing, a.err = false, cmp.Or(a.err, err); err == nil {
			a.synced = through
		}
		a.changed.Broadcast()
	}
	return nil
}

// A failure in the background stays in a.err, where the next entry finds it.
func (a *appender) writeLater() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.writeDue = false
	if a.write(); a.writer.Buffers() {
		_ = a.syncThrough(a.chain.Seq())
	}
}

func (a *appender) syncLater() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.syncDue = false
	_ = a.syncThrough(a.chain.Seq())
}

// flush lets readers in this process see what is queued.
func (a *appender) flush() { a.writeLater() }

func (a *appender) close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var err error
	for err == nil && a.synced < a.chain.Seq() {
		err = a.syncThrough(a.chain.Seq())
	}
	a.err = cmp.Or(a.err, errClosed)
	return cmp.Or(err, a.writer.Close())
}
