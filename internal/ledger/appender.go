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
	now    func() time.Time

	mu      sync.Mutex
	changed sync.Cond
	chain   *store.Chain
	clock   clock
	queue   []byte
	synced  uint64
	syncing bool
	err     error

	writeDue, syncDue bool
}

func newAppender(writer store.Writer, now func() time.Time) *appender {
	name, head := writer.Stream()
	a := &appender{writer: writer, name: name, now: now, chain: store.NewChain(name, head), synced: head.Seq}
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
	a.clock.write(head[len(timeKey):], a.now()) // under the lock, so that time follows sequence
	a.queue = a.chain.Seal(a.queue, head, content, digest)
	seq = a.chain.Seq()
	if wait {
		return seq, a.syncThrough(seq)
	}
	if need == written || len(a.queue) > maxQueued {
		a.write()
	} else if !a.writeDue {
		a.writeDue = true
		time.AfterFunc(writeDelay, a.flush)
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

// flush lets readers see what is queued. A failure stays in a.err, where the next entry finds it.
func (a *appender) flush() {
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

// A clock formats times as timeLayout, and works out each second's date only once.
type clock struct {
	second int64
	text   []byte
}

func (c *clock) write(dst []byte, now time.Time) {
	if second := now.Unix(); second != c.second || c.text == nil {
		c.second, c.text = second, now.UTC().AppendFormat(c.text[:0], timeLayout)
	}
	copy(dst[:len(timeLayout)], c.text)
	for i, micros := len(timeLayout)-2, now.Nanosecond()/1e3; timeLayout[i] != '.'; i, micros = i-1, micros/10 {
		dst[i] = byte('0' + micros%10)
	}
}
