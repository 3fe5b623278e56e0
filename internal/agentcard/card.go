// Package agentcard reads A2A agent cards, verifies their signatures, and compares a handoff's
// scope with an authority. The live proxy and the offline reports both rely on it.
//
// Real cards omit required fields, mix the 0.3 and 1.0 shapes and misstate their version, so a
// card is read for whatever it holds.
package agentcard

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

// The protocol bindings that A2A defines.
const (
	JSONRPC = "JSONRPC"
	REST    = "HTTP+JSON"
	GRPC    = "GRPC"
)

// A Card is what an agent says about itself.
type Card struct {
	// JSON is the card as received, less the members in Uncovered.
	JSON rawjson.Value
	// Uncovered points at members that the verified signature leaves out. Anyone could have added them.
	Uncovered []string
	Signature signature.Result
	// Form says which payload the verified signature is over.
	Form Form

	Name, Version string
	// Endpoints holds every address in the card, the preferred one first.
	Endpoints []Endpoint
	// Skills holds the skills' ids.
	Skills []string
}

// An Endpoint is one address at which the agent claims to answer.
type Endpoint struct {
	URL string `json:"url"`
	// Binding is [JSONRPC], [REST], [GRPC], or the card's own word for something else.
	Binding         string `json:"binding"`
	ProtocolVersion string `json:"protocol_version,omitempty"`
	Tenant          string `json:"tenant,omitempty"`
	// Pointer is where the URL stands in the card.
	Pointer string `json:"pointer"`
}

// Usable reports whether an A2A client could connect to the endpoint.
func (e Endpoint) Usable() bool {
	address := e.URL
	if e.Binding == GRPC && !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	known := e.Binding == JSONRPC || e.Binding == REST || e.Binding == GRPC
	return known && err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// Read reads a card and verifies its signatures, if there are keys.
func Read(document rawjson.Value, keys []signature.Key) (*Card, error) {
	if document.Kind() != rawjson.Object {
		return nil, errors.New("an agent card is a JSON object")
	}
	c := &Card{JSON: document}
	if err := c.verify(keys); err != nil {
		return nil, err
	}
	c.Name, c.Version = c.JSON.Get("name").Text(), c.JSON.Get("version").Text()
	for entry := range c.JSON.Get("supportedInterfaces").Elements() {
		c.addEndpoint(entry)
	}
	c.addEndpoint(c.JSON)
	for entry := range c.JSON.Get("additionalInterfaces").Elements() {
		c.addEndpoint(entry)
	}
	for skill := range c.JSON.Get("skills").Elements() {
		if id := cmp.Or(skill.Get("id").Text(), skill.Get("name").Text(), skill.Text()); id != "" {
			c.Skills = append(c.Skills, id)
		}
	}
	return c, nil
}

func (c *Card) addEndpoint(entry rawjson.Value) {
	address := entry.Get("url")
	if address.Text() == "" {
		return
	}
	binding := cmp.Or(entry.Get("protocolBinding").Text(), entry.Get("transport").Text(), entry.Get("preferredTransport").Text())
	switch strings.ToUpper(binding) {
	case "", JSONRPC, "JSON-RPC", "JSONRPC2", "JSON-RPC-2.0":
		binding = JSONRPC
	case REST, "HTTP_JSON", "HTTP-JSON", "REST", "HTTP", "HTTPS":
		binding = REST
	case GRPC:
		binding = GRPC
	}
	c.Endpoints = append(c.Endpoints, Endpoint{
		URL: address.Text(), Binding: binding, Tenant: entry.Get("tenant").Text(), Pointer: c.JSON.PointerTo(address),
		ProtocolVersion: cmp.Or(entry.Get("protocolVersion").Text(), c.JSON.Get("protocolVersion").Text()),
	})
}

// Endpoint returns the preferred endpoint among the usable ones. Failing that, it reads the card's
// own url as JSON-RPC, as a client does that does not know the transport which the card names.
func (c *Card) Endpoint() (Endpoint, bool) {
	for _, e := range c.Endpoints {
		if e.Usable() {
			return e, true
		}
	}
	if fallback := (Endpoint{URL: c.JSON.Get("url").Text(), Binding: JSONRPC, Pointer: "/url"}); fallback.Usable() {
		return fallback, true
	}
	return Endpoint{}, false
}

// Item returns the card as [call.Gate.Admit] takes it. The pin leaves the signatures out, since
// SDKs sign a card anew for each request.
func (c *Card) Item(name string) call.Item {
	text, _ := c.JSON.Edited(rawjson.Remove(c.JSON.Get("signatures"))) // removing a member leaves valid JSON
	return call.Item{
		Kind: call.Card, Name: name, Content: text,
		Signed: c.Signature.State == signature.Verified, Objections: c.Signature.Objections(),
	}
}
