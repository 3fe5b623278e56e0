package call

import "github.com/toolgate/toolgate/rawjson"

// ItemKind is the kind of text that a peer offers to the model.
type ItemKind string

// The things that are pinned.
const (
	Tool         ItemKind = "tool"
	Instructions ItemKind = "instructions"
	Card         ItemKind = "card"
	Skill        ItemKind = "skill"
)

// An Item is one descriptor, card, skill or set of instructions.
type Item struct {
	Kind ItemKind
	// Name tells the item from the server's others of its kind.
	Name string
	// Content is the item as received. Instructions are a JSON string.
	Content rawjson.Value
	// Signed says that the adapter verified the item's signature against a configured key.
	Signed bool
	// Objections are the adapter's own checks that failed, such as a bad signature.
	Objections []Ruling
}

// A Listing is what a server offers. Tools are given all together, from every page, so that
// names which collide can be seen.
type Listing struct {
	Scene

	Server, Source string
	Items          []Item
}

// PinState is how an item stands against its pin.
type PinState string

// The states of an item.
const (
	Pinned   PinState = "pinned"
	Reviewed PinState = "reviewed"
	Changed  PinState = "changed"
	Blocked  PinState = "blocked"
)

// An Admission is the answer for one [Item].
type Admission struct {
	Judgement

	State PinState `json:"state"`
	// Pin is the digest of the item as offered now. Calls carry it in [Call.Pin].
	Pin string `json:"pin"`
	// Show is what the model may see: the item itself, its pinned text if it has changed,
	// or nothing if it is withheld.
	Show         rawjson.Value `json:"-"`
	Capabilities []Capability  `json:"capabilities,omitempty"`
}
