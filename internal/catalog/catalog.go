// Package catalog keeps pins: the descriptors, cards and instructions that were accepted, and
// beside them whatever a server has since offered in their place.
package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// A Key identifies an item. Two projects' servers of one name differ in Source.
type Key struct {
	Server string        `json:"server"`
	Source string        `json:"source,omitempty"`
	Kind   call.ItemKind `json:"kind"`
	Name   string        `json:"tool"`
}

func (k Key) id() string {
	return k.Server + "\x00" + k.Source + "\x00" + string(k.Kind) + "\x00" + k.Name
}

// FullName returns the name that commands take: SERVER/TOOL.
func (k Key) FullName() string { return call.FullName(k.Server, k.Name) }

// A Version is one text of an item.
type Version struct {
	Key

	Pin          string            `json:"pin"`
	Content      rawjson.Value     `json:"content"`
	Capabilities []call.Capability `json:"capabilities"`
	Seen         time.Time         `json:"seen"`
	// Waived are the rules that stopped this text until a person accepted it all the same.
	Waived []string `json:"waived,omitempty"`
}

// An Offer is a version that a server offers and that is not in use.
type Offer struct {
	Version

	State call.PinState `json:"state"`
	// Objections are why it is blocked. A change without any is clean.
	Objections []call.Ruling  `json:"objections,omitempty"`
	Findings   []call.Finding `json:"findings,omitempty"`
}

// Digest returns the pin of a text. Key order, white space and escapes do not change it.
func Digest(content rawjson.Value) string {
	sum := sha256.Sum256(content.AppendCanonical(nil))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// A Catalog is the pins of a store.
type Catalog struct {
	ledger  *ledger.Ledger
	pins    store.Table[Version]
	offers  store.Table[Offer]
	rosters store.Table[roster]
}

// New returns the catalog of a store.
func New(records store.Records, l *ledger.Ledger) *Catalog {
	return &Catalog{
		ledger:  l,
		pins:    store.Table[Version]{Records: records, Space: "pin"},
		offers:  store.Table[Offer]{Records: records, Space: "pin-offer"},
		rosters: store.Table[roster]{Records: records, Space: "pin-roster"},
	}
}

// Pinned returns an item's accepted version, or nil.
func (c *Catalog) Pinned(ctx context.Context, key Key) (*Version, error) {
	return c.pins.Get(ctx, key.id())
}

// PinFirst pins an item that has no pin. It returns the version that holds, which is another if
// a second process was quicker. The caller records the new pins of a listing with [Catalog.Record].
func (c *Catalog) PinFirst(ctx context.Context, v *Version) (*Version, error) {
	err := c.pins.Create(ctx, v.id(), v, time.Time{})
	if errors.Is(err, store.ErrExists) {
		return c.Pinned(ctx, v.Key)
	}
	return v, err
}

// Adopt pins a version in place of any other, because a person's review covers it.
func (c *Catalog) Adopt(ctx context.Context, v *Version) error {
	return c.pins.Put(ctx, v.id(), v, time.Time{})
}

// Record notes new pins of one server, with one ledger entry.
func (c *Catalog) Record(ctx context.Context, scene call.Scene, summary string, versions ...*Version) error {
	if err := c.enrol(ctx, versions); err != nil {
		return err
	}
	return c.log(ctx, scene, summary, versions...)
}

func (c *Catalog) log(ctx context.Context, scene call.Scene, summary string, versions ...*Version) error {
	pins := map[string]string{}
	for _, v := range versions {
		pins[c.ledger.Mask(v.Name)] = v.Pin
	}
	event := ledger.Event{Type: "pin", Scene: scene, Server: versions[0].Server, Summary: summary, Detail: pins}
	if len(versions) == 1 {
		event.Tool = versions[0].Name
	}
	_, err := c.ledger.Event(ctx, event)
	return err
}

// Report keeps an offer for a person to look at, and records it the first time.
func (c *Catalog) Report(ctx context.Context, scene call.Scene, offer *Offer) error {
	known, err := c.offers.Get(ctx, offer.id())
	if err != nil {
		return err
	}
	rules := call.RuleIDs(offer.Objections)
	if known != nil && known.Pin == offer.Pin && known.State == offer.State && slices.Equal(call.RuleIDs(known.Objections), rules) {
		return nil
	}
	if err := c.log(ctx, scene, strings.TrimSpace(string(offer.State)+" "+strings.Join(rules, ", ")), &offer.Version); err != nil {
		return err
	}
	return c.offers.Put(ctx, offer.id(), offer, time.Time{})
}

// Settle forgets an item's offer, since its server offers what is in use.
func (c *Catalog) Settle(ctx context.Context, key Key) error {
	if offer, err := c.offers.Get(ctx, key.id()); offer == nil {
		return err
	}
	return c.offers.Delete(ctx, key.id())
}

// An Entry is all that is known of an item. It has a pin, an offer, or both.
type Entry struct {
	Key

	Pinned  *Version
	Offered *Offer
}

// List returns every item, sorted by server and name.
func (c *Catalog) List(ctx context.Context) ([]*Entry, error) {
	pins, err := c.pins.List(ctx)
	if err != nil {
		return nil, err
	}
	offers, err := c.offers.List(ctx)
	if err != nil {
		return nil, err
	}
	var entries []*Entry
	places := map[Key]int{}
	for i, pin := range pins {
		entries, places[pin.Key] = append(entries, &Entry{Key: pin.Key, Pinned: pin}), i
	}
	for _, offer := range offers {
		if i, pinned := places[offer.Key]; pinned {
			entries[i].Offered = offer
		} else {
			entries = append(entries, &Entry{Key: offer.Key, Offered: offer})
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return a.compare(b.Key) })
	return entries, nil
}

// LookAlikeRule is the one integrity check that a person can overrule by accepting the tool.
const LookAlikeRule = "integrity.look-alike-name"

// Accept makes an offer the pin, in the name of the person who has read it.
func (c *Catalog) Accept(ctx context.Context, offer *Offer, by string) error {
	for _, objection := range offer.Objections {
		if objection.Authority == call.Organisation || objection.Authority == call.Integrity && objection.Rule != LookAlikeRule {
			return fmt.Errorf("%s cannot be accepted. %s %s", offer.FullName(), objection.Reason, objection.Advice)
		}
	}
	accepted := offer.Version
	accepted.Waived = call.RuleIDs(offer.Objections)
	if err := c.Record(ctx, call.Scene{Caller: by}, "accepted by "+by, &accepted); err != nil {
		return err
	}
	if err := c.Adopt(ctx, &accepted); err != nil {
		return err
	}
	return c.offers.Delete(ctx, offer.id())
}

// Readable lays a text out for comparison: keys sorted, one value a line.
func Readable(content rawjson.Value) string {
	if !content.Exists() {
		return ""
	}
	text := jsontext.Value(content.AppendCanonical(nil))
	_ = text.Indent(jsontext.WithIndent("  ")) // it was parsed before, so it is valid
	return string(text) + "\n"
}

// Diff returns the unified difference of two texts. The old one may be absent.
func Diff(old, offered rawjson.Value) string {
	return udiff.Unified("pinned", "offered", Readable(old), Readable(offered))
}
