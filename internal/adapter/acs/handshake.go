package acs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/rawjson"
)

// terms are what a handshake settled.
type terms struct {
	KeyID string          `json:"key_id"`
	Agent string          `json:"agent_id"`
	Hello acs.ServerHello `json:"hello"`
	// Offer is a digest of the client's hello, by which a repetition is known.
	Offer string `json:"offer"`
	// Labelled says that every value comes with its provenance.
	Labelled bool `json:"labelled,omitzero"`
	NoAsk    bool `json:"no_ask,omitzero"`
	NoModify bool `json:"no_modify,omitzero"`
}

func (s *step) shakeHands(ctx context.Context, session *state) error {
	if s.refused = s.checkPayload(false); s.refused != nil {
		return nil
	}
	offer := digestOfOffer(s.payload)
	if session.terms != nil {
		if session.ended != "" || session.terms.Offer != offer {
			s.refused = refusal(acs.CodeSessionRefused, "session_exists", "this session has ended, or has other terms; there is no renegotiation")
		}
		return nil
	}
	spawn, err := s.spawns().Get(ctx, s.spawnKey(s.sessionID))
	if err != nil {
		return err
	}
	t := &terms{
		KeyID: s.client.key.ID(), Agent: s.agentID, Offer: offer, Labelled: s.payload.Get("provenance_producer").Is("deterministic"),
		NoAsk: s.payload.Get("supports_ask").String() == "false", NoModify: s.payload.Get("supports_modify").String() == "false",
	}
	switch t.Hello = s.serverHello(t.Labelled); {
	case t.Hello.Version == "":
		s.refused = unsupportedVersion()
	case t.Hello.Transport == "":
		s.refused = refusal(acs.CodeSessionRefused, "no_common_transport", "this request came over %s, which the hello does not offer", s.transports[0])
	case t.Hello.RequiresProvenance && !t.Labelled:
		s.refused = refusal(acs.CodeProvenanceRequired, "provenance_required", `the policy requires provenance_producer "deterministic"`)
	case spawn != nil && spawn.Denied:
		s.refused = refusal(acs.CodeSessionRefused, "denied_at_spawn", "the start of this subagent was denied")
	default:
		if s.terms, s.record.Terms = t, t; spawn != nil {
			s.record.Intent, s.record.Place = spawn.Intent, spawn.Place
		}
	}
	return nil
}

func (s *step) serverHello(labelled bool) acs.ServerHello {
	offered := func(name string, accept func(string) bool) []string {
		accepted := []string{}
		for _, word := range texts(s.payload.Get(name)) {
			if accept(word) && !slices.Contains(accepted, word) {
				accepted = append(accepted, word)
			}
		}
		return accepted
	}
	hello := acs.ServerHello{
		Methods:  offered("methods_implemented", s.evaluates),
		Timeouts: acs.Timeouts{Default: s.options.Timeout.Milliseconds()}, SkewMilliseconds: s.options.Skew.Milliseconds(),
		Algorithms: []string{s.client.key.Algorithm()}, OnDecisionFailure: "deny", ApproverTypes: []string{"human"},
		RequiresProvenance: s.requiresProvenance(), AgBOMSerializations: []string{"canonical", "cyclonedx-1.6"}, Trace: s.options.Tracer.Emission(),
	}
	hello.Profiles = offered("profiles_supported", func(profile string) bool {
		switch profile {
		case "acs-trace":
			return s.options.Tracer != nil
		case "acs-provenance":
			return labelled
		case "acs-crypto":
			return s.client.key.Algorithm() == acs.MLDSA65
		}
		return true
	})
	if versions := offered("acs_versions_supported", compatible); len(versions) > 0 {
		hello.Version = slices.Min(versions)
	}
	if common := offered("transports_supported", func(t string) bool { return slices.Contains(s.transports, t) }); len(common) > 0 {
		hello.Transport = slices.Max(common) // https before http
	}
	return hello
}

// evaluates accepts the form wrapped:mcp-VERSION only at a version that the hello declares.
func (s *step) evaluates(method string) bool {
	_, version := acs.UnwrapMCP(method)
	declared := version == ""
	for wrapped := range s.payload.Get("wrapped_protocols").Elements() {
		declared = declared || wrapped.Get("protocol").Is("MCP") && wrapped.Get("version").Is(version)
	}
	return declared && defined(method)
}

// digestOfOffer compares lists as sets.
func digestOfOffer(hello rawjson.Value) string {
	var facts []string
	for name, value := range hello.Members() {
		if value.Kind() != rawjson.Array {
			facts = append(facts, name.Text()+"="+string(value.AppendCanonical(nil)))
		}
		for element := range value.Elements() {
			facts = append(facts, name.Text()+"+"+string(element.AppendCanonical(nil)))
		}
	}
	slices.Sort(facts)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", slices.Compact(facts))))
}

func texts(array rawjson.Value) (all []string) {
	for element := range array.Elements() {
		all = append(all, element.Text())
	}
	return all
}
