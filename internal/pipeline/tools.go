package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
)

// A Tool is how one pinned or stopped item stands, for people to look at.
type Tool struct {
	catalog.Key

	State        call.PinState     `json:"state"`
	Capabilities []call.Capability `json:"capabilities"`
	Pin          string            `json:"pin"`
	// Reason says why it is blocked, and Note what else is worth knowing.
	Reason string `json:"reason,omitempty"`
	Note   string `json:"note,omitempty"`

	Pinned  *catalog.Version `json:"-"`
	Offered *catalog.Offer   `json:"-"`
	// Locked says that toolgate.lock decides its text, so that only a new review can change it.
	Locked bool `json:"locked,omitzero"`
}

// Tools lists every item that a server has offered, under the review of the scene's workspace.
func (p *Pipeline) Tools(ctx context.Context, scene *call.Scene) ([]*Tool, error) {
	set, err := p.PolicyFor(scene)
	if err != nil {
		return nil, err
	}
	review, err := p.ReviewFor(ctx, scene, set)
	if err != nil {
		return nil, err
	}
	entries, err := p.Catalog.List(ctx)
	tools := make([]*Tool, len(entries))
	for i, e := range entries {
		t := &Tool{Key: e.Key, State: call.Pinned, Pinned: e.Pinned, Offered: e.Offered}
		current := e.Pinned
		if e.Offered != nil {
			current = &e.Offered.Version
			verdict := call.Judgement{Rulings: e.Offered.Objections, Findings: e.Offered.Findings}
			p.conclude(&verdict)
			t.State, t.Reason = e.Offered.State, verdict.Reason
		}
		t.Pin, t.Capabilities = current.Pin, current.Capabilities
		if contract := review.Server(e.Server, e.Source).Contract(e.Kind, e.Name); contract != nil {
			t.Locked, t.Pinned = true, &catalog.Version{Key: e.Key, Pin: contract.Pin, Content: contract.Descriptor}
			if contract.Pin == t.Pin && !slices.ContainsFunc(objectionsOf(e.Offered), notAboutReview) {
				t.State, t.Reason, t.Capabilities, t.Offered = call.Reviewed, "", contract.Capabilities, nil
			}
		}
		if j := slices.IndexFunc(entries, func(o *catalog.Entry) bool {
			return o.Kind == call.Tool && o.Name == e.Name && o.Server != e.Server
		}); j >= 0 {
			t.Note = "the server " + entries[j].Server + " has a tool of the same name"
		}
		tools[i] = t
	}
	return tools, err
}

func objectionsOf(offer *catalog.Offer) []call.Ruling {
	if offer == nil {
		return nil
	}
	return offer.Objections
}

func notAboutReview(r call.Ruling) bool { return r.Rule != reviewRequired }

// Diff returns what has changed, with secrets masked, or "" for an item that is in use.
func (p *Pipeline) Diff(t *Tool) string {
	if t.Offered == nil {
		return ""
	}
	var old catalog.Version
	if t.Pinned != nil {
		old = *t.Pinned
	}
	return p.Masker.Text(catalog.Diff(old.Content, t.Offered.Content))
}

// Clean reports whether the item has changed, and nothing speaks against its new text.
func (t *Tool) Clean() bool { return t.State == call.Changed && !t.Locked }

// Accept takes an item's offered text as its pin.
func (p *Pipeline) Accept(ctx context.Context, t *Tool, by string) error {
	switch {
	case t.Offered == nil:
		return errors.New(t.FullName() + " has no change to accept")
	case t.Locked && t.Pinned.Pin != t.Offered.Pin:
		return errors.New(t.FullName() + " is reviewed in toolgate.lock: take its change with `toolgate tools review`")
	}
	return p.Catalog.Accept(ctx, t.Offered, by)
}
