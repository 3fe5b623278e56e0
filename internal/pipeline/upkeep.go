package pipeline

import (
	"context"
	"sync/atomic"
	"time"
)

// upkeep frees expired working state and applies the ledger's retention. There is no daemon to do
// it, so a process that stays does it in the background, and a hook once its tool has run.
type upkeep struct {
	start      *time.Timer
	stop       context.CancelFunc
	stopped    chan struct{}
	dueOnClose atomic.Bool
}

// longLived tells a proxy or server from a hook or a command.
const longLived = 10 * time.Second

func (p *Pipeline) retention() time.Duration {
	set, err := p.Policy.For("")
	if err != nil {
		return 0 // in doubt, keep everything
	}
	return set.Retention()
}

func (p *Pipeline) startUpkeep() {
	if p.dry {
		return
	}
	u := &p.upkeep
	ctx, stop := context.WithCancel(context.Background())
	u.stop, u.stopped = stop, make(chan struct{})
	u.start = time.AfterFunc(longLived, func() {
		defer close(u.stopped)
		p.Ledger.Maintain(ctx, p.retention)
	})
}

func (p *Pipeline) stopUpkeep() {
	u := &p.upkeep
	if u.start == nil {
		return
	}
	if u.stop(); !u.start.Stop() {
		<-u.stopped
	} else if u.dueOnClose.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = p.Ledger.Tidy(ctx, p.retention()) // what is left waits for the next round
	}
	u.start = nil
}
