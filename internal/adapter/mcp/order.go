package mcp

import (
	"context"
	"time"

	"github.com/toolgate/toolgate/call"
)

// A place keeps calls in the order in which they came, where client and server share one pipe.
// Without it a read would overtake the write before it, whose decision waits for the disk.
// The zero place orders nothing.
type place struct {
	before <-chan struct{}
	passed chan struct{}
}

// longestTurn bounds the wait behind a call that is slow to decide, such as one before a model.
const longestTurn = 250 * time.Millisecond

// takePlace must be called on the goroutine that reads the client, before it yields.
func (s *session) takePlace() (p place) {
	if s.keepsOrder {
		p = place{s.lastPlace, make(chan struct{})}
		s.lastPlace = p.passed
	}
	return p
}

// await returns once the calls before this one have gone on.
func (p *place) await(ctx context.Context) {
	before := p.before
	if p.before = nil; before == nil {
		return
	}
	select {
	case <-before:
	default:
		call.Yield(ctx)
		within(longestTurn, before)
	}
}

// leave lets the later calls go on. It may be called again.
func (p *place) leave(ctx context.Context) {
	if p.await(ctx); p.passed != nil {
		close(p.passed)
		p.passed = nil
	}
}
