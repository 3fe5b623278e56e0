package approval

import (
	"context"
	"errors"
	"time"
)

// A Pause switches one caller's user and project rules to observe mode.
type Pause struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until"`
}

// Pause starts a pause, or changes the end of the one that is running.
func (d *Desk) Pause(ctx context.Context, caller string, lasts time.Duration) (*Pause, error) {
	if lasts <= 0 || lasts > longestValid {
		return nil, errors.New("a pause lasts up to 24 hours; for longer, set `mode: observe` in the policy")
	}
	now := time.Now().UTC()
	pause := &Pause{Since: now, Until: now.Add(lasts)}
	if err := d.record(ctx, "pause", &Request{}, caller, "paused for "+lasts.String(), pause); err != nil {
		return nil, err
	}
	return pause, d.pauses.Put(ctx, caller, pause, pause.Until)
}

// Resume ends a pause, and reports whether there was one.
func (d *Desk) Resume(ctx context.Context, caller string) (bool, error) {
	if pause, err := d.Paused(ctx, caller); pause == nil {
		return false, err
	}
	if err := d.pauses.Delete(ctx, caller); err != nil {
		return false, err
	}
	return true, d.record(ctx, "pause", &Request{}, caller, "resumed", nil)
}

// Paused returns the caller's running pause, or nil.
func (d *Desk) Paused(ctx context.Context, caller string) (*Pause, error) {
	pause, err := d.pauses.Get(ctx, caller)
	if pause != nil && postdated(pause.Since) {
		return nil, nil
	}
	return pause, err
}
