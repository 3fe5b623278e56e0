package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
)

// A Grant lifts rules that ask, for one caller's tool in one workspace, for a while.
type Grant struct {
	ID        string    `json:"id"`
	Rules     []string  `json:"rules"`
	Caller    string    `json:"caller"`
	Workspace string    `json:"workspace,omitempty"`
	Server    string    `json:"server,omitempty"`
	Source    string    `json:"source,omitempty"`
	Tool      string    `json:"tool"`
	By        string    `json:"by"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
}

func (g *Grant) request() *Request {
	return &Request{
		ID: g.ID, Created: g.Created, Expires: g.Expires, Server: g.Server, Source: g.Source, Tool: g.Tool,
		Scene: call.Scene{Caller: g.Caller, Workspace: g.Workspace},
	}
}

// Liftable says why the person who runs the agent cannot set a ruling aside, or returns nil.
func Liftable(ruling *call.Ruling) error {
	switch {
	case ruling.Authority == call.Integrity:
		return fmt.Errorf("%s is an integrity check, which nothing lifts", ruling.Rule)
	case ruling.Authority == call.Organisation:
		return fmt.Errorf("%s is the organisation's rule, which only its policy can change", ruling.Rule)
	case ruling.NeedsSecondPerson():
		return fmt.Errorf("%s needs a second person, who can sign a standing approval", ruling.Rule)
	}
	return nil
}

func (r *Request) liftable() error {
	for i := range r.Rulings {
		if err := Liftable(&r.Rulings[i]); err != nil {
			return err
		}
	}
	if r.SecondPerson {
		return errors.New("under the production profile a second person approves, and can sign a standing approval")
	}
	return nil
}

// Grant lifts the rules that hold a call. The request need not be in the queue; if it is, the
// grant takes its id and stands in for its answer.
func (d *Desk) Grant(ctx context.Context, r *Request, by string, lasts time.Duration) (*Grant, error) {
	if err := r.liftable(); err != nil {
		return nil, err
	}
	if len(r.Rulings) == 0 {
		return nil, fmt.Errorf("%s is not a held call", r.ID)
	}
	if i := slices.IndexFunc(r.Rulings, func(ruling call.Ruling) bool { return ruling.Verdict != call.Ask }); i >= 0 {
		return nil, fmt.Errorf("a grant lifts rules that ask, and %s does not; `toolgate allow ID` writes an exception", r.Rulings[i].Rule)
	}
	if lasts <= 0 || lasts > longestValid {
		return nil, errors.New("a grant lasts up to 24 hours; for longer, write an exception with `toolgate allow ID`")
	}
	now := time.Now().UTC()
	g := &Grant{
		ID: r.ID, Rules: r.Rules(), Caller: r.Caller, Workspace: r.place(), Server: r.Server, Source: r.Source, Tool: r.Tool,
		By: by, Created: now, Expires: now.Add(lasts),
	}
	if r.ID == "" {
		g.ID = newID()
	} else if err := d.end(ctx, r, Granted); errors.Is(err, store.ErrExists) {
		g.ID = newID() // the request has ended already, and keeps its own story
	} else if err != nil {
		return nil, err
	}
	if err := d.record(ctx, "grant", g.request(), by, fmt.Sprintf("%s lifted for %s", strings.Join(g.Rules, ", "), lasts), g); err != nil {
		return nil, err
	}
	if r.heldAfterInjection() {
		if err := d.sessions.Clear(ctx, &r.Scene); err != nil {
			return nil, err
		}
	}
	return g, d.grants.Put(ctx, g.ID, g, g.Expires)
}

// place is the workspace, or the working folder where there is none.
func (r *Request) place() string {
	if r.Workspace != "" {
		return r.Workspace
	}
	return r.Cwd
}

// granted returns an approval if grants lift every rule that holds the call.
func (d *Desk) granted(ctx context.Context, r *Request) (*call.Approval, error) {
	if r.liftable() != nil {
		return nil, nil
	}
	grants, err := d.grants.List(ctx)
	if err != nil {
		return nil, err
	}
	var approval *call.Approval
	for _, rule := range r.Rules() {
		i := slices.IndexFunc(grants, func(g *Grant) bool {
			return !postdated(g.Created) && g.Caller == r.Caller && g.Workspace == r.place() &&
				g.Server == r.Server && g.Source == r.Source && g.Tool == r.Tool && slices.Contains(g.Rules, rule)
		})
		if i < 0 {
			return nil, nil
		}
		approval = &call.Approval{ID: grants[i].ID, By: grants[i].By, Via: ViaGrant}
	}
	return approval, nil
}

func (d *Desk) dropGrant(ctx context.Context, g *Grant) error {
	return errors.Join(d.grants.Delete(ctx, g.ID), d.ends.Put(ctx, g.ID, new(Revoked), g.Created.Add(keptFor)))
}

// withGrants shows each grant on the request that it answers, or as an item of its own.
func (d *Desk) withGrants(ctx context.Context, items []*Item) ([]*Item, error) {
	grants, err := d.grants.List(ctx)
	for _, g := range grants {
		i := slices.IndexFunc(items, func(item *Item) bool { return item.ID == g.ID })
		if i < 0 {
			i, items = len(items), append(items, &Item{Request: *g.request()})
		}
		items[i].State, items[i].Grant = Granted, g
	}
	return items, err
}
