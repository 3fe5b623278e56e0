package acs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A deadline is a context that sets its timer only once something waits on it. Most steps wait
// for nothing, and a timer would wake another thread for each.
type deadline struct {
	context.Context

	at    time.Time
	once  sync.Once
	armed atomic.Bool
	timed context.Context
	stop  context.CancelFunc
}

func (d *deadline) arm() context.Context {
	d.once.Do(func() {
		d.timed, d.stop = context.WithDeadline(d.Context, d.at)
		d.armed.Store(true)
	})
	return d.timed
}

func (d *deadline) Deadline() (time.Time, bool) { return d.at, true }
func (d *deadline) Done() <-chan struct{}       { return d.arm().Done() }

func (d *deadline) Err() error {
	if !d.armed.Load() && time.Now().Before(d.at) {
		return d.Context.Err()
	}
	return d.arm().Err()
}

func (d *deadline) release() {
	if d.armed.Load() {
		d.stop()
	}
}
