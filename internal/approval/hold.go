package approval

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/session"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// A Hold is a call that the policy asks about.
type Hold struct {
	// Request describes the call. The desk fills in its id, times and digests.
	Request Request
	// Input is the call as it will run, unmasked, as the policy saw it.
	Input  *policy.Input
	Policy *policy.Set
	// Peek looks for an approval, and spends or opens nothing.
	Peek bool
}

// A Resolution is what the desk has on file for a held call.
type Resolution struct {
	// Approval lets the call run; otherwise Refusal denies it; otherwise it stays held.
	Approval *call.Approval
	Refusal  string
	// Request is the call's place in the queue, and New says that it was opened just now.
	Request *Request
	New     bool
	// Note says why an approval that seems to fit does not.
	Note string
}

// Resolve looks for a grant, a standing approval or an answer that covers the call, and spends
// it. Without one, the call joins the queue, where identical calls share one request.
func (d *Desk) Resolve(ctx context.Context, h *Hold) (Resolution, error) {
	h.Request.Digest, h.Request.Effect = d.Digests(h.Input.Call, h.Input.Actions)
	if approval, err := d.granted(ctx, &h.Request); approval != nil || err != nil {
		return Resolution{Approval: approval}, err
	}
	approval, note, err := d.underStanding(ctx, h)
	if approval != nil || err != nil {
		return Resolution{Approval: approval}, err
	}
	return d.follow(ctx, h, note)
}

// Digests identifies a call by what will run, and then by that together with what it resolved to.
func (d *Desk) Digests(c *call.Call, actions []call.Action) (digest, effect string) {
	var incidental []rawjson.Edit
	for _, name := range c.Incidental {
		incidental = append(incidental, rawjson.Remove(c.Arguments.At("/"+name)))
	}
	arguments, _ := c.Arguments.Edited(incidental...) // removing members leaves valid JSON
	digest = d.digest(c.Caller, c.Workspace, c.Cwd, string(c.Kind), c.Server, c.Source, c.Tool, c.Operation, c.Pin,
		c.Command, string(arguments.AppendCanonical(nil)))
	if c.Step {
		digest = d.digest(digest, c.Session)
	}
	parts := []string{digest}
	for _, action := range actions {
		parts = append(parts, string(action.Capability), action.Resource)
	}
	return digest, d.digest(parts...)
}

func (d *Desk) digest(parts ...string) string {
	mac := hmac.New(sha256.New, d.key)
	for _, part := range parts {
		mac.Write([]byte(strconv.Itoa(len(part)) + ":" + part))
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// follow walks the requests made for this call, each linked from the one before, to the one that
// is still usable. Whoever creates the next link opens the next request.
func (d *Desk) follow(ctx context.Context, h *Hold, note string) (Resolution, error) {
	effect := h.Request.Effect
	id, err := d.link(ctx, effect)
	for err == nil {
		resolution, usable, useErr := d.use(ctx, h, id)
		if usable || useErr != nil {
			resolution.Note = note
			return resolution, useErr
		}
		if resolution.Note != "" {
			note = resolution.Note
		}
		var next string
		if next, err = d.link(ctx, effect+"/"+id); next != "" || err != nil {
			id = next
			continue
		}
		if note == "" {
			note = d.nearMiss(ctx, &h.Request)
		}
		if h.Peek || h.Input.Call.HarnessAsks && !h.Request.SecondPerson {
			return Resolution{Note: note}, nil
		}
		if err = d.open(ctx, &h.Request, id); err == nil {
			return Resolution{Request: &h.Request, New: true, Note: note}, nil
		} else if errors.Is(err, store.ErrExists) {
			id, err = d.link(ctx, effect+"/"+id)
		}
	}
	return Resolution{}, err
}

func (d *Desk) link(ctx context.Context, from string) (string, error) {
	id, err := d.links.Get(ctx, from)
	if id == nil {
		return "", err
	}
	return *id, nil
}

// use reports whether an earlier request settles this call: by waiting still, or by its answer.
func (d *Desk) use(ctx context.Context, h *Hold, id string) (_ Resolution, usable bool, _ error) {
	if id == "" {
		return Resolution{}, false, nil
	}
	item, err := d.load(ctx, id)
	if item == nil || item.Effect != h.Request.Effect {
		return Resolution{}, false, err
	}
	switch {
	case item.State == Denied:
		return d.refuse(ctx, h, item)
	case item.State == Pending && item.covers(&h.Request):
		return Resolution{Request: &item.Request}, true, nil
	case item.State == Approved:
		return d.spend(ctx, h, item)
	case item.State == Expired && item.Answer != nil && item.Answer.Approved:
		return Resolution{Note: fmt.Sprintf("Approval %s expired before it was used.", id)}, false, nil
	case item.State == Used:
		return Resolution{Note: fmt.Sprintf("Approval %s was for one call, and has been used.", id)}, false, nil
	}
	return Resolution{}, false, nil
}

// refuse repeats a no from the queue until it expires. A no inside the client answers only that
// prompt, since its author is at hand to be asked again.
func (d *Desk) refuse(ctx context.Context, h *Hold, item *Item) (Resolution, bool, error) {
	refusal := fmt.Sprintf("%s refused this call (request %s).", item.Answer.By, item.ID)
	if item.Answer.Reason != "" {
		refusal += " Their reason: " + item.Answer.Reason
	}
	if item.Answer.Via == ViaClient && !h.Peek {
		refusal = "This call was not approved in the client's prompt."
		if err := d.end(ctx, &item.Request, Declined); err != nil && !errors.Is(err, store.ErrExists) {
			return Resolution{}, false, err
		}
	}
	return Resolution{Refusal: refusal}, true, nil
}

func (d *Desk) spend(ctx context.Context, h *Hold, item *Item) (Resolution, bool, error) {
	if !item.covers(&h.Request) {
		return Resolution{Note: fmt.Sprintf("Approval %s does not count: the call is now held for a reason that the approver did not see.", item.ID)}, false, nil
	}
	if err := d.authorised(&item.Request, &h.Request, item.Answer, h.Policy); err != nil {
		return Resolution{Note: fmt.Sprintf("Approval %s does not count: %v.", item.ID, err)}, false, nil
	}
	if !h.Peek {
		if err := d.end(ctx, &item.Request, Used); errors.Is(err, store.ErrExists) {
			return Resolution{}, false, nil
		} else if err != nil {
			return Resolution{}, false, err
		}
	}
	return Resolution{Approval: &call.Approval{ID: item.ID, By: item.Answer.By, Via: item.Answer.Via}}, true, nil
}

// lastApprovedKey links a caller's tool to its newest approval, to explain a near miss.
func (d *Desk) lastApprovedKey(r *Request) string {
	return "approved/" + d.digest(r.Caller, r.Workspace, r.Server, r.Tool)
}

// nearMiss only explains, so it says nothing where it cannot read the store.
func (d *Desk) nearMiss(ctx context.Context, r *Request) string {
	id, _ := d.link(ctx, d.lastApprovedKey(r))
	if id == "" {
		return ""
	}
	last, _ := d.load(ctx, id)
	switch {
	case last == nil || last.State != Approved:
		return ""
	case last.Digest == r.Digest:
		return fmt.Sprintf("Approval %s does not cover this call: a path in it leads somewhere else now.", id)
	case last.Pin != r.Pin:
		return fmt.Sprintf("Approval %s does not cover this call: the tool has changed since.", id)
	}
	return fmt.Sprintf("Approval %s does not cover this call: it is for other arguments.", id)
}

// open queues a request after the finished one, or returns [store.ErrExists] if another process did.
func (d *Desk) open(ctx context.Context, r *Request, after string) error {
	waiting, err := d.records.List(ctx, d.waiting.Space)
	if err != nil {
		return err
	}
	if len(waiting) >= maxPending {
		return fmt.Errorf("the approval queue is full, with %d calls waiting", len(waiting))
	}
	r.ID, r.Created = newID(), time.Now().UTC().Truncate(time.Millisecond)
	r.Expires = r.Created.Add(waitsFor)
	if r.SecondPerson {
		r.Expires = r.Created.Add(waitsForChecker)
	}
	if err := d.requests.Create(ctx, r.ID, r, keepUntil(r)); err != nil {
		return err
	}
	if err := d.links.Create(ctx, r.Effect+"/"+after, &r.ID, keepUntil(r)); err != nil {
		return errors.Join(err, d.requests.Delete(ctx, r.ID))
	}
	hash, err := r.Hash()
	if err != nil {
		return err
	}
	proposal := Proposal{Hash: hash, Pin: r.Pin, Rules: r.Rules(), SecondPerson: r.SecondPerson, Expires: r.Expires}
	return errors.Join(
		d.record(ctx, "proposal", r, r.Caller, "held for approval", proposal),
		d.waiting.Put(ctx, r.ID, &r.ID, r.Expires),
		d.links.Put(ctx, r.Effect, &r.ID, keepUntil(r)), // a short cut past the finished requests
	)
}

// A Proposal is the ledger's record of a request. The decisions that name it hold the call itself.
type Proposal struct {
	Hash         string    `json:"request_sha256"`
	Pin          string    `json:"pin,omitempty"`
	Rules        []string  `json:"rules"`
	SecondPerson bool      `json:"second_person,omitzero"`
	Expires      time.Time `json:"expires"`
}

func (d *Desk) record(ctx context.Context, kind string, r *Request, by, summary string, detail any) error {
	scene := r.Scene
	scene.Caller = by
	_, err := d.ledger.Event(ctx, ledger.Event{Type: kind, Scene: scene, Server: r.Server, Tool: r.Tool, Ref: r.ID, Summary: summary, Detail: detail})
	return err
}

func (r *Request) heldAfterInjection() bool {
	return slices.ContainsFunc(r.Actions, session.Suspect)
}
