package pipeline

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/inspect"
	"github.com/toolgate/toolgate/internal/inspect/content"
)

// An item is something that a server offers, inspected once.
type item struct {
	catalog.Version

	tool *inspect.Tool
	// signed and objections come from the adapter, and from the rest of the listing.
	signed     bool
	objections []call.Ruling
	findings   []call.Finding
	// standing is the last one worked out.
	standing atomic.Pointer[standing]
}

// admitted finds items again by the pin that a call carries.
type admitted struct {
	mu    sync.RWMutex
	items map[itemID]*item
}

type itemID struct{ server, source, pin string }

// maxStale bounds what a server that keeps changing its tools can make a proxy remember.
const maxStale = 4096

func (a *admitted) find(server, source, pin string) *item {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.items[itemID{server, source, pin}]
}

func (a *admitted) add(listing *call.Listing, items []*item) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.items == nil {
		a.items = map[itemID]*item{}
	}
	var stale []itemID
	for id := range a.items {
		if id.server == listing.Server && id.source == listing.Source {
			stale = append(stale, id)
		}
	}
	if len(stale) > maxStale+len(items) {
		for _, id := range stale {
			delete(a.items, id)
		}
	}
	for _, it := range items {
		a.items[itemID{it.Server, it.Source, it.Pin}] = it
	}
}

// Admit implements [call.Gate].
func (p *Pipeline) Admit(ctx context.Context, listing *call.Listing) []call.Admission {
	items := p.inspectListing(listing)
	admissions := make([]call.Admission, len(items))
	err := p.standAll(ctx, listing, items)
	for i, it := range items {
		a := &admissions[i]
		a.State, a.Pin, a.Capabilities, a.Findings = call.Blocked, it.Pin, it.Capabilities, it.findings
		if err != nil {
			a.Rulings = []call.Ruling{fault(err)}
		} else {
			s := it.standing.Load()
			a.State, a.Show, a.Rulings, a.Policy = s.state, s.show, slices.Clone(s.rulings), s.policy.Digest()
		}
		p.conclude(&a.Judgement)
	}
	if err != nil {
		p.notify("the tools of " + listing.Server + " are withheld: " + p.Masker.Text(err.Error()))
	}
	p.admitted.add(listing, items)
	return admissions
}

func (p *Pipeline) standAll(ctx context.Context, listing *call.Listing, items []*item) error {
	set, err := p.PolicyFor(&listing.Scene)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(16) // each first pin waits for the disk, and waits can be shared
	for _, it := range items {
		group.Go(func() error {
			_, err := p.stand(ctx, &listing.Scene, set, it, true)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var pinned []*catalog.Version
	for _, it := range items {
		if it.standing.Load().first {
			pinned = append(pinned, &it.Version)
		}
	}
	if len(pinned) == 0 {
		return nil
	}
	return p.Catalog.Record(ctx, listing.Scene, "pinned on first sight", pinned...)
}

func (p *Pipeline) inspectListing(listing *call.Listing) []*item {
	items := make([]*item, len(listing.Items))
	var tools []*item
	var names []string
	for i := range listing.Items {
		if items[i] = p.inspectItem(listing.Server, listing.Source, &listing.Items[i]); items[i].Kind == call.Tool {
			tools, names = append(tools, items[i]), append(names, items[i].Name)
		}
	}
	for i, collision := range inspect.Collisions(names) {
		objection := integrity(catalog.LookAlikeRule, call.Deny, "One tool could pass for another.", "Report it to the server's maker.")
		if collision.Name == "duplicate" {
			objection.Rule = "integrity.duplicate-name"
		}
		tools[i].objections = append(tools[i].objections, objection)
		tools[i].findings = append(tools[i].findings, collision)
	}
	return items
}

func (p *Pipeline) inspectItem(server, source string, offered *call.Item) *item {
	it := &item{signed: offered.Signed, objections: slices.Clone(offered.Objections)}
	it.Key = catalog.Key{Server: server, Source: source, Kind: offered.Kind, Name: offered.Name}
	it.Pin = catalog.Digest(offered.Content)
	if known := p.admitted.find(server, source, it.Pin); known != nil && known.Kind == it.Kind {
		it.Content, it.tool = known.Content, known.tool
	} else {
		it.Content = offered.Content.Clone()
		it.tool = p.Inspect(offered)
	}
	it.Capabilities, it.findings = it.tool.Capabilities, slices.Clip(it.tool.Findings)
	return it
}

// Inspect returns what an item means and what its text holds. It pins nothing.
func (p *Pipeline) Inspect(offered *call.Item) *inspect.Tool {
	if offered.Kind == call.Tool {
		return p.Inspector.Tool(offered.Content)
	}
	tool := &inspect.Tool{Name: offered.Name, Findings: content.Scan(offered.Content, content.Descriptor, nil).Findings}
	if offered.Kind == call.Card {
		tool.Capabilities = []call.Capability{call.AgentDelegate}
	}
	return tool
}
