package session

import (
	"context"
	"slices"
	"time"

	"github.com/toolgate/toolgate/call"
)

// A prompt is a call that a warning holds and that the harness asks about itself. toolgate never
// hears that answer, but the call's result shows that it was yes.
type prompt struct {
	// Warned is the time of the warning that the person was shown.
	Warned time.Time `json:"warned"`
}

// Suspect reports whether the action is one that a warning holds.
func Suspect(a call.Action) bool { return a.Has(call.AfterInjection) && a.Has(call.NewDestination) }

func promptKey(c *call.Call) string { return scope(&c.Scene) + "\x00" + c.Session + "\x00" + c.ID }

// Prompted notes that the harness is asking a person about a call.
func (t *Tracker) Prompted(ctx context.Context, c *call.Call, actions []call.Action, shown *Warning) error {
	if c.ID == "" || shown == nil || !slices.ContainsFunc(actions, Suspect) {
		return nil
	}
	return t.prompts.Put(ctx, promptKey(c), &prompt{shown.At}, shown.At.Add(warningLasts))
}

// Ran ends the warning that a person was shown before they let this call run. A later one stays.
func (t *Tracker) Ran(ctx context.Context, c *call.Call) error {
	asked, err := t.prompts.Get(ctx, promptKey(c))
	if asked == nil {
		return err
	}
	warning, err := t.Warning(ctx, &c.Scene)
	if warning == nil || !warning.At.Equal(asked.Warned) {
		return err
	}
	return t.Clear(ctx, &c.Scene)
}
