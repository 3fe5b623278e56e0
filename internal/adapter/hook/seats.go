package hook

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/harness"
)

// outranked reports whether another hook judges this event. The administrator's comes before
// the user's, and a harness's own before one that it borrows from another's settings.
func (h *hook) outranked() bool {
	e := h.event
	user, managed := e.Harness.Hooks.UserFile(e.Dirs()), e.Harness.Hooks.ManagedFile(e.Dirs())
	borrowed := h.Harness != "" && h.Harness != e.Harness.Name
	return h.answered(e.Name, slices.DeleteFunc(e.HookFiles(), func(file string) bool {
		return file == managed && h.Managed && !borrowed || file == user && (h.Managed || !borrowed)
	})...)
}

func (h *hook) answered(event string, files ...string) bool {
	return slices.ContainsFunc(files, func(file string) bool { return h.Guard.Answers(file, event) })
}

// stepBack answers, off the record, for a hook that is not the call's judge. It returns nil if
// this hook must judge.
func (h *hook) stepBack(ctx context.Context, earlier note) (*harness.Reply, error) {
	e, goOn := h.event, &harness.Reply{Verdict: call.Allow}
	gated := e.GatePrompts && h.answered(e.Gate, e.HookFiles()...)
	if gated && e.Call.Kind == call.MCP { // only the gate knows the server
		return goOn, nil
	}
	aside, decided := e.Rehearsal || h.outranked(), e.IsGate && time.Now().Before(earlier.GateDue)
	if !aside && !gated && !decided {
		return nil, nil
	}
	d, err := h.preview(ctx, *e.Call)
	switch {
	case err != nil:
		return nil, err
	case aside && d.Verdict == call.Deny:
		return &harness.Reply{Verdict: call.Deny, Reason: d.Message()}, nil
	case aside:
		return goOn, nil
	case d.Verdict == call.Deny || h.rewrites(d):
		return nil, nil
	case d.Verdict.Runs() && d.Approval == nil:
		return goOn, nil
	case decided:
		return nil, nil
	}
	atGate, err := h.preview(ctx, e.AtGate())
	if err != nil || !slices.Equal(atGate.Rules, d.Rules) { // the gate may not see why the call is held
		return nil, err
	}
	return goOn, nil
}

// leaveNote tells the later events of a call that it is on the record, and under which id.
func (h *hook) leaveNote(ctx context.Context, b *Backend, d *call.Decision, reply harness.Reply) (err error) {
	e, rewritten := h.event, reply.Arguments.Exists()
	if rewritten {
		if e, err = e.With(reply.Arguments); err != nil {
			return err
		}
	}
	if err := h.leavePass(ctx, b.Records, d, e); err != nil {
		return err
	}
	left := note{ID: h.event.Call.ID}
	if e.Gate != "" && e.Call.Kind != call.MCP {
		left.GateDue = time.Now().Add(passLife)
	}
	if rewritten && e.GatePrompts && d.Approval == nil {
		left.GateDue = time.Now().Add(passLife)
		left.Prompt = fmt.Sprintf("toolgate policy changed this call (rule %s). It asks, so that the change cannot skip a prompt of %s's own.",
			strings.Join(d.Rules, ", "), e.Harness.Title)
	}
	if e.HasID || !rewritten && left.GateDue.IsZero() {
		return nil
	}
	if err := h.notes.put(e.Fingerprint(), left); left.Prompt != "" {
		return err
	}
	return nil // without the note, the ledger only shows the call twice
}
