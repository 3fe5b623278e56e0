// Package hook answers one hook event of a coding agent.
//
// A harness can show one call to several hooks: Cursor raises a second event for it, some
// harnesses run Claude Code's hooks beside their own, and an administrator's hook runs beside the
// user's. Exactly one of them judges the call. The others step back only once they have seen in
// the harness's settings that the judge is installed, and still repeat its denials. Where two do
// judge, the first leaves the second a note, so that the call is recorded once, and a pass, so that
// one approval carries it through both.
package hook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/prefault"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/wiring"
	"github.com/toolgate/toolgate/rawjson"
)

// Deadline is when a hook gives up and denies. A harness that times out first lets the call run.
const Deadline = harness.TimeoutSeconds * time.Second * 2 / 3

// A Backend is an open guard.
type Backend struct {
	call.Gate

	// Records keeps passes. It is nil for a guard elsewhere, whose approvals are its own affair.
	Records store.Records
	// Close returns once the ledger is safe.
	Close func() error
}

// Options describe the hook.
type Options struct {
	harness.Options

	// Managed says that the hook is the administrator's.
	Managed bool
	// Guard is how this process was started.
	Guard wiring.Guard
	// Open opens the guard. A dry one records and spends nothing.
	Open func(dry bool) (*Backend, error)
	// Notice returns what the guard has had to tell a person, such as an error in a policy, or nil.
	Notice func() *string
}

// Answer reads one event and returns what to print, once the ledger holds the decision.
// After an error the process must print nothing, explain on standard error and exit with 2,
// which every harness takes for a denial.
func Answer(ctx context.Context, input io.Reader, o Options) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()
	var event atomic.Pointer[harness.Event]
	var output []byte
	done := make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- fmt.Errorf("internal fault: %v", fault)
			}
		}()
		prefault.Stack()
		e, err := read(input, o)
		if err == nil {
			event.Store(e)
			output, err = (&hook{o, e, NotesOf(o.Guard)}).answer(ctx)
		}
		done <- err
	}()
	var err error
	select {
	case err = <-done:
		if err == nil {
			return output, nil
		}
	case <-ctx.Done():
		err = fmt.Errorf("there was no decision within %s", Deadline)
	}
	if e := event.Load(); e != nil && e.Stage == harness.After { // exit status 2 would leave the result on show
		return e.Withhold(fmt.Sprintf("The tool ran, but toolgate could not inspect its result: %v. A person can run `toolgate doctor`.", err)), nil
	}
	return nil, fmt.Errorf("this call is denied, because it could not be judged: %w. A person can run `toolgate doctor`", err)
}

func read(input io.Reader, o Options) (*harness.Event, error) {
	payload, err := io.ReadAll(io.LimitReader(input, rawjson.MaxSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(payload, o.Options, NotesOf(o.Guard))
}

type hook struct {
	Options

	event *harness.Event
	notes Notes
}

func (h *hook) answer(ctx context.Context) ([]byte, error) {
	e := h.event
	if e.Stage != harness.Before && e.Stage != harness.After || h.Guard.ProxiesCall(e) {
		return e.NoOpinion(), nil
	}
	var earlier note
	if !e.HasID {
		earlier = h.notes.get(e.Fingerprint())
		e.Call.ID = cmp.Or(earlier.ID, e.Call.ID)
	}
	if e.Stage == harness.After {
		if h.outranked() {
			return e.NoOpinion(), nil
		}
		return using(h, false, func(b *Backend) ([]byte, error) { return h.review(ctx, b), nil })
	}
	return h.before(ctx, earlier)
}

func (h *hook) before(ctx context.Context, earlier note) ([]byte, error) {
	e := h.event
	answer := func(reply harness.Reply) []byte {
		if e.IsGate && !earlier.GateDue.IsZero() && !h.outranked() {
			_ = h.notes.put(e.Fingerprint(), note{ID: earlier.ID}) // if it stays, it soon expires
			if earlier.Prompt != "" && reply.Verdict.Runs() {
				reply = harness.Reply{Verdict: call.Ask, Reason: earlier.Prompt}
			}
		}
		return e.Answer(reply)
	}
	if reply, err := h.stepBack(ctx, earlier); err != nil {
		return nil, err
	} else if reply != nil {
		return answer(*reply), nil
	}
	return using(h, false, func(b *Backend) ([]byte, error) {
		reply, err := h.decide(ctx, b)
		if err != nil {
			return nil, err
		}
		if output := answer(reply); !slices.Equal(output, e.NoOpinion()) {
			return output, nil
		}
		return h.noObjection(ctx, b.Records), nil
	})
}

// noObjection passes on a notice, once an hour in each session. Harnesses hide the standard error
// of a hook that succeeds, so nobody would otherwise learn that their rules are not in force.
func (h *hook) noObjection(ctx context.Context, records store.Records) []byte {
	if h.Notice == nil || h.Notice() == nil || records == nil {
		return h.event.NoOpinion()
	}
	notice := *h.Notice()
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(h.event.Call.Session+"\x00"+notice)))
	if errors.Is(records.Create(ctx, "hook-notice", key, nil, time.Now().Add(time.Hour)), store.ErrExists) {
		return h.event.NoOpinion()
	}
	return h.event.Warn("toolgate: " + terminal.Cut(terminal.Text(secrets.Hide(notice)), 1000))
}

// using opens the guard for one piece of work, whose result counts only if the guard closes well.
func using[T any](h *hook, dry bool, work func(*Backend) (T, error)) (result T, err error) {
	b, err := h.Open(dry)
	if err != nil {
		return result, err
	}
	result, err = work(b)
	return result, cmp.Or(err, b.Close())
}

func (h *hook) preview(ctx context.Context, c call.Call) (*call.Decision, error) {
	c.Actions = slices.Clone(c.Actions)
	return using(h, true, func(b *Backend) (*call.Decision, error) { return b.Decide(ctx, &c), nil })
}

func (h *hook) decide(ctx context.Context, b *Backend) (harness.Reply, error) {
	d, err := h.underPass(ctx, b.Records)
	if err != nil {
		return harness.Reply{}, err
	}
	passed := d != nil
	if !passed {
		d = b.Decide(ctx, h.event.Call)
	}
	reply := h.reply(d)
	switch {
	case reply.Verdict == call.Deny && d.Verdict.Runs():
		b.Review(ctx, h.event.Call, d, call.Result{Status: call.Cancelled})
	case reply.Verdict != call.Deny && !passed:
		err = h.leaveNote(ctx, b, d, reply)
	}
	return reply, err
}

func (h *hook) reply(d *call.Decision) harness.Reply {
	reply := harness.Reply{Verdict: d.Verdict}
	prompts := d.Verdict == call.Ask && h.event.Call.HarnessAsks && (d.Ticket == nil || !d.Ticket.SecondPerson)
	switch {
	case prompts:
		reply.Reason = strings.TrimSpace(fmt.Sprintf("toolgate asks first (rule %s). %s\n%s", strings.Join(d.Rules, ", "), d.Reason, d.Advice))
	case !d.Verdict.Runs():
		return harness.Reply{Verdict: call.Deny, Reason: d.Message()}
	}
	if h.rewrites(d) {
		if reply.Arguments = d.Arguments; !h.event.CanRewrite {
			return harness.Reply{Verdict: call.Deny, Reason: resend(d)}
		}
	}
	return reply
}

func (h *hook) rewrites(d *call.Decision) bool {
	for name, override := range d.Overrides {
		if h.event.Shows(name) && !slices.Equal(override.Value.AppendCanonical(nil), h.event.Call.Arguments.Get(name).AppendCanonical(nil)) {
			return true
		}
	}
	return false
}

// resend asks the agent to make an edit that its harness will not take from a hook.
func resend(d *call.Decision) string {
	var changes []string
	for name, override := range d.Overrides {
		changes = append(changes, name+" = "+override.Value.String())
	}
	slices.Sort(changes)
	return fmt.Sprintf("toolgate policy changes this call (rule %s), and the change cannot be made here; it has not run. Send it again with %s.",
		strings.Join(d.Rules, ", "), strings.Join(changes, ", "))
}

func (h *hook) review(ctx context.Context, b *Backend) []byte {
	e := h.event
	r := b.Review(ctx, e.Call, nil, e.Result)
	if !r.Verdict.Runs() {
		return e.Withhold(r.Message())
	}
	if len(r.Edits) == 0 {
		return e.NoOpinion()
	}
	return e.Replace(rawjson.MustParse(string(e.Result.Content.Apply(nil, r.Edits...))))
}
