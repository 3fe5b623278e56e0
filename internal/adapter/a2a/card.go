package a2a

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/rawjson"
)

// cards holds the agent's cards as they were last seen.
type cards struct {
	fetching sync.Mutex
	last     atomic.Pointer[standing]
	// changedExtended is an extended card that differs from its pin.
	changedExtended atomic.Pointer[call.Item]
}

// A standing is an offer, and what the pipeline made of it.
type standing struct {
	offer

	policy     *policy.Set
	admissions []call.Admission
	// routes and keyHeaders come from the pinned text, so that a changed card moves nothing.
	routes     []route
	keyHeaders []string
	staleAt    time.Time
}

// A card is fetched again before a call once it is this many times as old as fetching it took.
// That keeps the cost at a few percent, and still catches a change within moments.
const (
	cardAgeFactor = 20
	maxCardAge    = 5 * time.Second
)

func isInUse(a call.Admission) bool { return a.State == call.Pinned || a.State == call.Reviewed }

// standing returns the agent's cards, fetched afresh if they are stale or if fresh is set. A stopped
// card is always stale: once it is accepted, the very next call must go to its addresses.
func (p *Proxy) standing(scene *call.Scene, fresh bool) (*standing, error) {
	last := p.cards.last.Load()
	if fresh || last == nil || last.isStopped() {
		p.cards.fetching.Lock()
	} else if time.Now().Before(last.staleAt) || !p.cards.fetching.TryLock() {
		return last, nil
	}
	defer p.cards.fetching.Unlock()
	var known *url.URL
	if last = p.cards.last.Load(); last != nil {
		known = last.place
	}
	start := time.Now()
	offered, err := p.upstream.fetchOffer(p.life, known)
	if err != nil && last == nil {
		return nil, faultUnreachable.because("%v", err)
	} else if err != nil { // nobody can be shown a card that cannot be fetched, so the last one stands
		offered = last.offer
	}
	set, err := p.Pipeline.PolicyFor(scene)
	if err != nil {
		return nil, err
	}
	next := &standing{offer: offered, policy: set}
	if !fresh && last != nil && last.holdsFor(next) {
		*next = *last
	} else if err := p.admit(scene, next); err != nil {
		return nil, err
	}
	next.staleAt = time.Now().Add(min(time.Since(start)*cardAgeFactor, maxCardAge))
	p.cards.last.Store(next)
	return next, nil
}

func (s *standing) holdsFor(next *standing) bool {
	return s.policy == next.policy && bytes.Equal(s.card.Raw(), next.card.Raw()) && bytes.Equal(s.legacyCard.Raw(), next.legacyCard.Raw()) &&
		!s.isStopped()
}

func (s *standing) isStopped() bool {
	return slices.ContainsFunc(s.admissions, func(a call.Admission) bool { return !isInUse(a) })
}

func (p *Proxy) admit(scene *call.Scene, s *standing) error {
	keys, err := p.Pipeline.Keys(s.policy)
	if err != nil {
		return err
	}
	items, err := s.items(keys)
	if err != nil {
		return faultAnswer.because("the card of the agent %s cannot be read: %v", p.upstream.Name, err)
	}
	if len(items) > 1 && p.isPinned(items[0].Name) && !p.isPinned(items[1].Name) {
		items[1].Objections = append(items[1].Objections, objection("integrity.second-card",
			"Since its card was pinned, the agent has begun to give clients of A2A 0.3 another.", "The user can take it with `toolgate tools accept`."))
	}
	s.admissions = p.admitItems(scene, items...)
	for i, a := range s.admissions {
		card := cmp.Or(a.Show, items[i].Content) // a withheld card lets no call through until it is accepted
		s.routes, s.keyHeaders = append(s.routes, p.upstream.routes(card)...), append(s.keyHeaders, keyHeaders(card)...)
	}
	return nil
}

func (p *Proxy) admitItems(scene *call.Scene, items ...call.Item) []call.Admission {
	return p.Pipeline.Admit(context.Background(), &call.Listing{Scene: *scene, Server: p.upstream.Name, Source: p.upstream.source, Items: items})
}

func (p *Proxy) isPinned(name string) bool {
	key := catalog.Key{Server: p.upstream.Name, Source: p.upstream.source, Kind: call.Card, Name: name}
	pinned, _ := p.Pipeline.Catalog.Pinned(context.Background(), key) // Admit meets the same error, and withholds the card
	return pinned != nil
}

// keyHeaders returns the headers in which the card asks for an API key.
func keyHeaders(card rawjson.Value) (names []string) {
	for _, scheme := range card.Get("securitySchemes").Members() {
		scheme = cmp.Or(scheme.Get("apiKeySecurityScheme"), scheme)
		name := http.CanonicalHeaderKey(scheme.Get("name").Text())
		if strings.EqualFold(cmp.Or(scheme.Get("in"), scheme.Get("location")).Text(), "header") && name != "Authorization" && name != "Cookie" {
			names = append(names, name)
		}
	}
	return names
}

// admissionFor returns the card that a client of this version is given.
func (s *standing) admissionFor(legacy bool) *call.Admission {
	if legacy {
		return &s.admissions[len(s.admissions)-1]
	}
	return &s.admissions[0]
}

// pinFor returns the pin that a call carries: that of a card which is stopped, if there is one.
func (x *exchange) pinFor(s *standing) string {
	public := s.admissionFor(x.request.legacy)
	if item := x.cards.changedExtended.Load(); item != nil && isInUse(*public) && x.request.op != opExtendedCard {
		if a := x.admitItems(&x.scene, *item)[0]; !isInUse(a) {
			return a.Pin
		}
		x.cards.changedExtended.CompareAndSwap(item, nil)
	}
	return public.Pin
}

func (x *exchange) serveCard() error {
	s, err := x.standing(&x.scene, true)
	if err != nil {
		return err
	}
	version := cmp.Or(x.client.Header.Get(versionHeader), x.client.URL.Query().Get("A2A-Version"))
	a := s.admissionFor(!strings.HasPrefix(version, "1"))
	if !a.Show.Exists() {
		return refusal(&a.Judgement, nil)
	}
	header := x.reply.w.Header()
	if header.Set("Cache-Control", "no-cache"); s.legacyCard.Exists() {
		header.Set("Vary", "A2A-Version")
	}
	x.reply.to = x.request
	x.reply.send(answer{status: http.StatusOK, json: x.upstream.rewriteCard(a.Show, x.request.address)})
	return nil
}

// showExtended pins an extended card, and returns what the caller may see of it.
func (x *exchange) showExtended(card rawjson.Value) (rawjson.Value, error) {
	keys, err := x.checker.keys(&x.scene)
	if err != nil {
		return card, err
	}
	item, err := cardItem(extendedName(x.request), card, keys)
	if err != nil {
		return card, faultAnswer.because("the extended card cannot be read: %v", err)
	}
	a := x.admitItems(&x.scene, item)[0]
	if a.State == call.Changed {
		x.cards.changedExtended.Store(&item)
	} else if changed := x.cards.changedExtended.Load(); changed != nil && changed.Name == item.Name && isInUse(a) {
		x.cards.changedExtended.CompareAndSwap(changed, nil)
	}
	if !a.Show.Exists() {
		return card, refusal(&a.Judgement, nil)
	}
	return rawjson.Parse(x.upstream.rewriteCard(a.Show, x.request.address))
}
