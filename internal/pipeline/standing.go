package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/inspect"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

// A standing is how an item stands against its pin, its review and the policy.
type standing struct {
	state call.PinState
	// rulings apply to every call to the item.
	rulings []call.Ruling
	// show is the text that the model may see, and tool what that text means.
	show     rawjson.Value
	tool     *inspect.Tool
	change   string
	contract *lock.Contract
	server   *lock.Server
	first    bool // it was pinned just now

	// What it was worked out from.
	policy *policy.Set
	review *lock.Review
	caller string
}

// ReviewFor returns the lock file in force for a scene that [Pipeline.PolicyFor] has completed.
func (p *Pipeline) ReviewFor(ctx context.Context, scene *call.Scene, set *policy.Set) (*lock.Review, error) {
	return p.Locks.For(ctx, projectDir(scene), set.Digest(), func() ([]signature.Key, error) { return p.Keys(set) })
}

// stand works out an item's standing. One that is in use and whose grounds are unchanged is
// reused; one that is stopped is looked at again, since a person may have accepted it.
// Only an item that its server really offers is pinned or reported.
func (p *Pipeline) stand(ctx context.Context, scene *call.Scene, set *policy.Set, it *item, offered bool) (*standing, error) {
	review, err := p.ReviewFor(ctx, scene, set)
	if err != nil {
		return nil, err
	}
	if s := it.standing.Load(); s != nil && len(s.rulings) == 0 && s.policy == set && s.review == review && s.caller == scene.Caller {
		return s, nil
	}
	call.Yield(ctx)
	pinned, err := p.Catalog.Pinned(ctx, it.Key)
	if err != nil {
		return nil, err
	}
	s := &standing{tool: it.tool, policy: set, review: review, caller: scene.Caller}
	s.server = review.Server(it.Server, it.Source)
	s.contract = s.server.Contract(it.Kind, it.Name)
	if s.rulings, err = p.objectionsTo(scene, it, s, pinned); err != nil {
		return nil, err
	}
	stores := offered && !p.dry
	if pinned, err = p.pin(ctx, it, s, pinned, stores); err != nil {
		return nil, err
	}
	objections := enforced(s.rulings)
	p.place(it, s, pinned)
	if stores && !s.first {
		if s.state == call.Changed || s.state == call.Blocked {
			err = p.Catalog.Report(ctx, *scene, &catalog.Offer{Version: it.seenNow(), State: s.state, Objections: objections, Findings: it.findings})
		} else {
			err = p.Catalog.Settle(ctx, it.Key)
		}
	}
	it.standing.Store(s)
	return s, err
}

func (it *item) seenNow() catalog.Version {
	version := it.Version
	version.Seen = time.Now().UTC()
	return version
}

// objectionsTo gathers what speaks against the offered text itself, whatever was pinned before.
func (p *Pipeline) objectionsTo(scene *call.Scene, it *item, s *standing, pinned *catalog.Version) ([]call.Ruling, error) {
	about := &call.Call{Scene: *scene, Kind: call.MCP, Server: it.Server, Source: it.Source, Tool: it.Name, Descriptor: it.Content}
	switch it.Kind {
	case call.Card:
		about.Kind = call.A2A
	case call.Skill:
		about.Kind = call.Unknown
	}
	in := &policy.Input{Stage: policy.OnDescriptor, Call: about, Findings: it.findings}
	for _, capability := range it.Capabilities {
		in.Actions = append(in.Actions, call.Action{Capability: capability})
	}
	rulings := slices.DeleteFunc(s.policy.Evaluate(in).Rulings, func(r call.Ruling) bool { return r.Verdict.Runs() })
	rulings = append(rulings, it.objections...)
	signed := it.signed
	if it.Kind == call.Tool {
		keys, err := p.Keys(s.policy)
		if err != nil {
			return nil, err
		}
		result := signature.VerifyDescriptor(it.Content, keys)
		signed, rulings = signed || result.State == signature.Verified, append(rulings, result.Objections()...)
	}
	if pinned != nil && pinned.Pin == it.Pin {
		rulings = slices.DeleteFunc(rulings, func(r call.Ruling) bool {
			return r.Authority != call.Organisation && slices.Contains(pinned.Waived, r.Rule)
		})
	}
	if it.Kind == call.Skill { // a skill is bound by its digest, and has no server to review
		return rulings, nil
	}
	reviewed := s.contract != nil && s.contract.Pin == it.Pin
	return append(rulings, reviewObjections(s, it.Source, reviewed, signed)...), nil
}

const reviewRequired = "review.required"

// reviewObjections holds a server to its trust status, and to what production requires.
func reviewObjections(s *standing, source string, reviewed, signed bool) []call.Ruling {
	deny := func(rule, reason, advice string) []call.Ruling {
		return []call.Ruling{integrity(rule, call.Deny, reason, advice)}
	}
	switch entry := s.server; {
	case entry != nil && entry.Trust == lock.Blocked:
		return deny("review.blocked-server", "The review in toolgate.lock blocks the server "+entry.Name+".", "Use another server.")
	case !s.policy.Production():
		return nil
	case !reviewed:
		reason := "Under the production profile a tool is blocked until toolgate.lock holds a review of its present text."
		return deny(reviewRequired, strings.TrimSpace(reason+" "+s.review.Problem), "A reviewer can draft one with `toolgate tools review`.")
	case !signed && !entry.IsSigned():
		return deny("review.signature-required", "Under the production profile a trusted key must sign the descriptor, or toolgate.lock.",
			"A reviewer can sign the file with `toolgate tools review --key FILE`; the policy lists the key under `keys`.")
	case strings.HasPrefix(source, "http://") && !isLoopback(source):
		return deny("review.unauthenticated-server", "Under the production profile a remote server must prove who it is.", "Reach it by https.")
	}
	return nil
}

func isLoopback(url string) bool {
	address := paths.Egress(url)
	return address.Has(call.Loopback)
}

// pin returns the version that is accepted: the reviewed one, the earlier one, or a clean first sight.
func (p *Pipeline) pin(ctx context.Context, it *item, s *standing, pinned *catalog.Version, stores bool) (*catalog.Version, error) {
	offered, clean := it.seenNow(), len(enforced(s.rulings)) == 0
	switch {
	case s.contract != nil && s.contract.Pin != it.Pin:
		return &catalog.Version{Key: it.Key, Pin: s.contract.Pin, Content: s.contract.Descriptor}, nil
	case !clean || pinned != nil && (pinned.Pin == it.Pin || s.contract == nil):
		return pinned, nil
	case !stores:
		return &offered, nil
	case pinned != nil:
		s.first = true
		return &offered, errors.Join(p.Catalog.Adopt(ctx, &offered), p.Catalog.Settle(ctx, it.Key))
	}
	held, err := p.Catalog.PinFirst(ctx, &offered)
	if err != nil {
		return nil, err
	}
	s.first = held == &offered
	return held, p.Catalog.Settle(ctx, it.Key)
}

// place sets the state, and what the model may see.
func (p *Pipeline) place(it *item, s *standing, pinned *catalog.Version) {
	clean := len(enforced(s.rulings)) == 0
	switch {
	case clean && pinned.Pin == it.Pin:
		s.state, s.show = call.Pinned, it.Content
		if s.contract != nil {
			s.state = call.Reviewed
		}
		return
	case clean:
		s.state, s.change = call.Changed, p.Masker.Text(catalog.Diff(pinned.Content, it.Content))
		advice := fmt.Sprintf("The user can read the change with `toolgate tools diff %s`, and take it with `toolgate tools accept %[1]s`.", it.FullName())
		if s.contract != nil {
			advice = "A reviewer can take the change with `toolgate tools review`."
		}
		s.rulings = append(s.rulings, integrity("integrity.changed-descriptor", call.Ask, "The server has changed this since it was pinned.", advice))
	default:
		s.state = call.Blocked
		for i := range s.rulings {
			s.rulings[i].Verdict = call.Deny // a text that is withheld cannot be called
		}
	}
	if s.state == call.Changed {
		s.show = pinned.Content
		s.tool = p.Inspect(&call.Item{Kind: it.Kind, Name: it.Name, Content: pinned.Content})
	}
}
