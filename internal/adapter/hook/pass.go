package hook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/store"
)

// A pass says that a hook has just spent an approval on a call. Each other hook may honour it once.
type pass struct {
	Approval string   `json:"approval"`
	Seat     string   `json:"seat"`
	Rules    []string `json:"rules"`
}

// passLife leaves time for a prompt of the harness's own between two events.
const passLife = 2 * time.Minute

func passes(records store.Records) store.Table[pass] {
	return store.Table[pass]{Records: records, Space: "hook-passes"}
}

// seat tells apart the hooks that see one call. A retry comes to the same seat again.
func (h *hook) seat() string {
	return fmt.Sprintf("%s/%t/%s/%t", h.Harness, h.Managed, h.event.Name, h.event.Parent != "")
}

func (h *hook) parentKey(id string) string { return h.event.Call.Session + "/" + id }

// leavePass leaves one for the call as it was sent, and as it will run.
func (h *hook) leavePass(ctx context.Context, records store.Records, d *call.Decision, runs *harness.Event) error {
	if records == nil || d.Approval == nil || d.Approval.Via == "grant" { // a grant is not used up
		return nil
	}
	p := &pass{Approval: d.Entry, Seat: h.seat(), Rules: call.RuleIDs(d.Rulings)}
	keys := slices.Compact([]string{h.event.Fingerprint(), runs.Fingerprint()})
	if h.event.Call.Kind == call.Shell {
		keys = append(keys, h.parentKey(h.event.Call.ID))
	}
	for _, key := range keys {
		if err := passes(records).Put(ctx, key, p, time.Now().Add(passLife)); err != nil {
			return err
		}
	}
	return nil
}

// underPass returns a decision to go on if the call would be held, and a person has just approved
// it at another seat. Otherwise it returns nil.
func (h *hook) underPass(ctx context.Context, records store.Records) (*call.Decision, error) {
	if records == nil {
		return nil, nil
	}
	key := h.event.Fingerprint()
	if h.event.Parent != "" {
		key = h.parentKey(h.event.Parent)
	}
	p, err := passes(records).Get(ctx, key)
	if p == nil || p.Seat == h.seat() {
		return nil, err
	}
	d, err := h.preview(ctx, *h.event.Call)
	if err != nil || d.Verdict != call.Ask && d.Approval == nil {
		return nil, err
	}
	needsOthers := func(r call.Ruling) bool { return len(r.Approvers) > 0 && !slices.Contains(p.Rules, r.Rule) }
	if slices.ContainsFunc(d.Rulings, needsOthers) {
		return nil, nil
	}
	err = passes(records).Create(ctx, p.Approval+"/"+h.seat(), p, time.Now().Add(passLife))
	if errors.Is(err, store.ErrExists) {
		return nil, nil
	}
	d.Verdict = call.Allow
	return d, err
}
