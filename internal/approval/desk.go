package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/session"
	"github.com/toolgate/toolgate/internal/store"
)

// How long things last.
const (
	waitsFor        = time.Hour
	waitsForChecker = 24 * time.Hour // who may be in another time zone
	// ValidFor and SignedValidFor bound the time from an approval to the retry, unless the approver says otherwise.
	ValidFor       = 15 * time.Minute
	SignedValidFor = time.Hour
	longestValid   = 24 * time.Hour
	// keptFor outlasts the longest wait and the longest validity, so that no approval outlives
	// the record that it was spent.
	keptFor    = waitsForChecker + longestValid + time.Hour
	maxPending = 1000
)

// ErrUnknown is the error for an id that names nothing in the queue.
var ErrUnknown = errors.New("no such approval; see `toolgate approvals list`")

// A Desk holds calls and takes answers, for every process that shares a store.
type Desk struct {
	// TrustSignIn lets an answer from a signed-in person count as a second person's. Only a server
	// that authenticates people sets it: anywhere else the record could be the maker's own work.
	TrustSignIn bool

	ledger   *ledger.Ledger
	sessions *session.Tracker
	key      []byte
	records  store.Records

	requests  store.Table[Request]
	answers   store.Table[Answer]
	ends      store.Table[State]  // how a request stopped being usable
	waiting   store.Table[string] // the ids of unanswered requests
	links     store.Table[string] // from a call, or a finished request for it, to the next request
	grants    store.Table[Grant]
	standings store.Table[Signed]
	pauses    store.Table[Pause]
}

// NewDesk returns the desk of a store. The key is for digests of arguments.
func NewDesk(records store.Records, l *ledger.Ledger, sessions *session.Tracker, key []byte) *Desk {
	return &Desk{
		ledger: l, sessions: sessions, key: key, records: records,
		requests:  store.Table[Request]{Records: records, Space: "approval-request"},
		answers:   store.Table[Answer]{Records: records, Space: "approval-answer"},
		ends:      store.Table[State]{Records: records, Space: "approval-end"},
		waiting:   store.Table[string]{Records: records, Space: "approval-waiting"},
		links:     store.Table[string]{Records: records, Space: "approval-link"},
		grants:    store.Table[Grant]{Records: records, Space: "approval-grant"},
		standings: store.Table[Signed]{Records: records, Space: "approval-standing"},
		pauses:    store.Table[Pause]{Records: records, Space: "pause"},
	}
}

// State is where a request, a grant or a standing approval stands.
type State string

// The states.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Denied    State = "denied"
	Declined  State = "declined" // denied inside the client
	Used      State = "used"
	Revoked   State = "revoked"
	Withdrawn State = "withdrawn"
	Expired   State = "expired"
	Granted   State = "granted"  // its rules are lifted for a while
	InForce   State = "standing" // a standing approval
)

// An Item is one row of the queue.
type Item struct {
	Request

	State    State     `json:"state"`
	Answer   *Answer   `json:"answer,omitempty"`
	Grant    *Grant    `json:"grant,omitempty"`
	Standing *Standing `json:"standing,omitempty"`
}

func newID() string { return strings.ToLower(rand.Text()[:8]) }

func keepUntil(r *Request) time.Time { return r.Created.Add(keptFor) }

// load returns nil for a request that is gone.
func (d *Desk) load(ctx context.Context, id string) (*Item, error) {
	request, err := d.requests.Get(ctx, id)
	if request == nil {
		return nil, err
	}
	return d.itemOf(ctx, request)
}

func (d *Desk) itemOf(ctx context.Context, request *Request) (*Item, error) {
	answer, err := d.answers.Get(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	end, err := d.ends.Get(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	item, now := &Item{Request: *request, Answer: answer, State: Expired}, time.Now()
	switch {
	case end != nil:
		item.State = *end
	case answer == nil:
		if now.Before(request.Expires) {
			item.State = Pending
		}
	case now.After(answer.Expires), postdated(answer.At):
	case answer.Approved:
		item.State = Approved
	default:
		item.State = Denied
	}
	return item, nil
}

// postdated reports that the clock has been set back since a time. What was given then does not
// count, or it would last for as long as the clock jumped. Machines may disagree by a little.
func postdated(given time.Time) bool { return time.Until(given) > 5*time.Minute }

// end makes a request unusable. It returns [store.ErrExists] to all but the first caller.
func (d *Desk) end(ctx context.Context, r *Request, how State) error {
	if err := d.ends.Create(ctx, r.ID, &how, keepUntil(r)); err != nil {
		return err
	}
	return d.waiting.Delete(ctx, r.ID)
}

// Get returns a request, a grant or a standing approval.
func (d *Desk) Get(ctx context.Context, id string) (*Item, error) {
	item, err := d.load(ctx, id)
	if err != nil || item != nil && item.State != Granted {
		return item, err
	}
	items, err := d.List(ctx)
	if i := slices.IndexFunc(items, func(item *Item) bool { return item.ID == id }); i >= 0 {
		return items[i], nil
	} else if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%q: %w", id, ErrUnknown)
}

// Pending returns the requests that wait for an answer, the oldest first.
func (d *Desk) Pending(ctx context.Context) ([]*Item, error) {
	ids, err := d.waiting.List(ctx)
	if err != nil {
		return nil, err
	}
	var items []*Item
	for _, id := range ids {
		item, err := d.load(ctx, *id)
		if err != nil {
			return nil, err
		}
		if item != nil && item.State == Pending {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, queueOrder)
	return items, nil
}

// List returns the pending requests, the oldest first, and then everything else, the newest first.
func (d *Desk) List(ctx context.Context) ([]*Item, error) {
	requests, err := d.requests.List(ctx)
	if err != nil {
		return nil, err
	}
	return d.itemsOf(ctx, requests)
}

// itemsOf adds the grants and standing approvals, and puts all in order.
func (d *Desk) itemsOf(ctx context.Context, requests []*Request) (items []*Item, err error) {
	items = make([]*Item, len(requests))
	for i, request := range requests {
		if items[i], err = d.itemOf(ctx, request); err != nil {
			return nil, err
		}
		if items[i].State == Granted {
			items[i].State = Expired // unless its grant is still there
		}
	}
	if items, err = d.withGrants(ctx, items); err != nil {
		return nil, err
	}
	standings, err := d.standingItems(ctx)
	items = append(items, standings...)
	slices.SortFunc(items, queueOrder)
	return items, err
}

func queueOrder(a, b *Item) int {
	switch {
	case a.State == Pending && b.State == Pending:
		return a.Created.Compare(b.Created)
	case a.State == Pending:
		return -1
	case b.State == Pending:
		return 1
	}
	return b.Created.Compare(a.Created)
}

// Await returns true once the request is no longer pending, and false if ctx ends first.
func (d *Desk) Await(ctx context.Context, id string) bool {
	for {
		if item, err := d.load(ctx, id); err == nil && (item == nil || item.State != Pending) {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(100 * time.Millisecond):
		}
	}
}
