package pic

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/a2a"
	"github.com/toolgate/toolgate/internal/agentcard"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

// A CardReport is the answer for one agent card.
type CardReport struct {
	Summary
	Accepted     bool             `json:"accepted"`
	Agent        string           `json:"agent_id"`
	Endpoint     rawjson.Value    `json:"endpoint"`
	EndpointHash *string          `json:"endpoint_hash"`
	TaskSchema   rawjson.Value    `json:"task_schema"`
	Authority    rawjson.Value    `json:"declared_authority"`
	Signature    signature.Result `json:"signature"`
	// These are for a standard card only.
	Endpoints     []agentcard.Endpoint `json:"endpoints,omitempty"`
	SignatureForm agentcard.Form       `json:"signature_form,omitempty"`
	Pin           string               `json:"pin,omitempty"`
	State         call.PinState        `json:"state,omitempty"`

	server, source string
}

func isStandardCard(card rawjson.Value) bool {
	return hasAny(card, "url supportedInterfaces skills") && card.Get("name").Exists() &&
		!hasAny(card, "agent_id endpoint task_schema declared_authority")
}

// Card judges an agent card.
func (c *Checker) Card(ctx context.Context, f File) (r *CardReport, err error) {
	if isStandardCard(f.Value) {
		r, err = c.standardCard(ctx, f)
	} else {
		r, err = c.declaredCard(ctx, f.Value)
	}
	if err != nil {
		return nil, err
	}
	if r.Endpoint.Kind() == rawjson.Object {
		r.EndpointHash = digestIfSet(r.Endpoint)
	}
	r.Accepted = r.Outcome() == Accepted
	return r, nil
}

func (c *Checker) newCardReport(agent string) *CardReport {
	return &CardReport{Agent: agent, server: agent,
		Summary: newSummary("a2a_agent_card_report", c.Profile, "a2a-card", agent, "a2a_agent_card_is_not_delegated_tool_authority")}
}

func (c *Checker) declaredCard(ctx context.Context, card rawjson.Value) (*CardReport, error) {
	r := c.newCardReport(text(card, "agent_id", "id"))
	r.Endpoint, r.TaskSchema, r.Authority = card.Get("endpoint"), card.Get("task_schema"), card.Get("declared_authority")
	if r.Agent == "" {
		r.subject = digest(card) // for the missing fields alone
		r.require(card, "agent_id")
	}
	r.require(card, "endpoint", "task_schema", "declared_authority")
	r.subject = r.Agent
	if address := first(r.Endpoint, "url"); address.Exists() && !isAddress(address.Text()) {
		r.block("endpoint_url_invalid", "/endpoint/url", "%s is not a network address", show(address))
	} else if !first(r.Endpoint, "url", "provenance").Exists() {
		r.block("endpoint_provenance_required", "/endpoint", "it is %s, and must be an object with a url or a provenance", show(r.Endpoint))
	}
	r.checkBounded(r.Authority)
	r.checkText(card)
	r.Signature = c.checkSignature(&r.Summary, card, "agent_card")
	if r.Agent == "" {
		return r, nil
	}
	key := catalog.Key{Server: r.Agent, Source: declaredSource, Kind: call.Card, Name: a2a.CardItem}
	_, err := c.checkPin(ctx, &r.Summary, key, card, cardChanged)
	return r, err
}

func isAddress(text string) bool {
	if host, port, err := net.SplitHostPort(text); err == nil && !strings.Contains(text, "/") {
		_, err = strconv.ParseUint(port, 10, 16)
		return err == nil && host != "" && !strings.Contains(host, " ")
	}
	u, err := url.Parse(text)
	return err == nil && u.Hostname() != "" && !slices.Contains([]string{"", "file", "javascript", "data"}, u.Scheme)
}

func (s *Summary) checkBounded(authority rawjson.Value) {
	if slices.ContainsFunc(scopesIn(authority), agentcard.Unbounded) {
		s.block("declared_authority_unbounded", "/declared_authority", "%s allows everything", show(authority))
	}
}

// scopesIn reads a scope or an authority: a name, a list of names, or an object that holds either.
func scopesIn(v rawjson.Value) (scopes []string) {
	switch v.Kind() {
	case rawjson.String:
		return strings.FieldsFunc(v.Text(), func(r rune) bool { return r == ' ' || r == ',' })
	case rawjson.Array:
		for element := range v.Elements() {
			scopes = append(scopes, scopesIn(element)...)
		}
	case rawjson.Object:
		for field := range strings.FieldsSeq("scope scopes action actions permissions capabilities skills allow") {
			scopes = append(scopes, scopesIn(v.Get(field))...)
		}
	}
	return scopes
}

func (c *Checker) standardCard(ctx context.Context, f File) (*CardReport, error) {
	card, err := agentcard.Read(f.Value, c.keys)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	r := c.newCardReport(card.Name)
	if err := r.describe(card); err != nil {
		return nil, err
	}
	if card.Name == "" {
		r.block("missing_agent_id", "/name", "name is %s", show(f.Get("name")))
	}
	if _, usable := card.Endpoint(); len(card.Endpoints) == 0 {
		r.block("missing_endpoint", "/url", "the card has no address")
	} else if e := card.Endpoints[0]; !usable {
		r.block("endpoint_url_invalid", e.Pointer, "no A2A client can reach %s by %s", show(card.JSON.At(e.Pointer)), e.Binding)
	}
	if len(card.Uncovered) > 0 {
		r.add(Residual{
			Kind: "agent_card_fields_unsigned", Pointer: card.Uncovered[0], Fields: card.Uncovered,
			Detail: "the signature does not cover these fields, so they are left out",
		})
	}
	if len(r.Blockers) > 0 && c.Record { // a card that nobody can use is not pinned
		return r, nil
	}
	if err := c.recall(ctx, call.Card, a2a.CardItem); err != nil {
		return nil, err
	}
	items := []call.Item{card.Item(a2a.CardItem)}
	listing, admissions := c.admit(ctx, c.agentNamed(card.Name), items)
	r.server, r.source, r.Pin, r.State = listing.Server, listing.Source, admissions[0].Pin, admissions[0].State
	c.explainAdmission(&r.Summary, keyOf(listing, &items[0]), items[0].Content, &admissions[0])
	return r, nil
}

// agentNamed returns the name under which a card's agent is on record, or else the card's own.
func (c *Checker) agentNamed(name string) string {
	for _, v := range c.known() {
		if v.Kind == call.Card && v.Source != declaredSource && v.Content.Get("name").Is(name) {
			return v.Server
		}
	}
	return name
}

// describe fills in PIC's fields. A2A has no schema for tasks and no statement of authority:
// the media types and the skills are what a card says of them.
func (r *CardReport) describe(card *agentcard.Card) (err error) {
	r.Endpoints, r.Signature, r.SignatureForm = card.Endpoints, card.Signature, card.Form
	if endpoint, usable := card.Endpoint(); usable {
		if r.Endpoint, err = rawjson.From(map[string]string{"url": endpoint.URL, "binding": endpoint.Binding}); err != nil {
			return err
		}
	}
	if r.Authority, err = rawjson.From(map[string][]string{"skills": card.Skills}); err != nil {
		return err
	}
	r.TaskSchema, err = rawjson.From(map[string]rawjson.Value{
		"input_modes": card.JSON.Get("defaultInputModes"), "output_modes": card.JSON.Get("defaultOutputModes"),
	})
	return err
}
