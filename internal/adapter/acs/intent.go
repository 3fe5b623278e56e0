package acs

import (
	"cmp"
	"context"
	"net/mail"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

const outsideIntent = "outside_intent"

// readIntent returns nil for an absent one.
func (s *step) readIntent(v rawjson.Value) (*acs.Intent, error) {
	if !v.Exists() {
		return nil, nil
	}
	masked, err := v.Edited(s.pipeline.Masker.JSON(v)...)
	intent := &acs.Intent{}
	return intent, cmp.Or(err, masked.Decode(intent))
}

// planIntent sets the session's Intent once, and refuses any other after that.
func (s *step) planIntent() error {
	given, err := s.readIntent(s.payload.Get("intent"))
	if given == nil || err != nil {
		return err
	}
	mode := s.payload.Get("policy_mode").Text()
	switch {
	case s.intent != nil && !sameIntent(s.intent, given):
		s.object("intent_mismatch", "The session's Intent is set once, and this one differs from it.")
	case s.intent != nil:
	case given.Parsed != nil && given.Provenance.Origin != "user_input":
		s.object("intent_invalid", "An Intent must be parsed from user_input.")
	case mode != "" && given.ScopeMode != "" && mode != given.ScopeMode:
		s.object("intent_invalid", "The Intent's scope_mode must equal policy_mode.")
	default:
		given.ScopeMode = cmp.Or(given.ScopeMode, mode)
		s.record.Intent = given
	}
	return nil
}

// sameIntent compares words only where there is no parsed form.
func sameIntent(set, given *acs.Intent) bool {
	missingFrom := func(all []acs.Capability) func(acs.Capability) bool {
		return func(c acs.Capability) bool { return !slices.Contains(all, c) }
	}
	return !slices.ContainsFunc(set.Parsed, missingFrom(given.Parsed)) && !slices.ContainsFunc(given.Parsed, missingFrom(set.Parsed)) &&
		(set.Parsed != nil || set.Raw == given.Raw) && (given.ScopeMode == "" || given.ScopeMode == set.ScopeMode)
}

// checkIntent holds a call to the Intent: strict denies what lies outside it, and moderate asks.
func (s *step) checkIntent(c *call.Call) {
	if s.intent == nil || s.intent.Parsed == nil || s.intent.ScopeMode != "strict" && s.intent.ScopeMode != "moderate" {
		return
	}
	operation := s.payload.Get("operation").Text()
	var resources []string
	for _, granted := range s.intent.Parsed {
		if (fits(granted.Tool, c.Tool) || fits(granted.Tool, s.payload.Get("tool", "name").Text())) && (operation == "" || fits(granted.Operation, operation)) {
			resources = append(resources, granted.Resource)
		}
	}
	if staysWithin(resources, c.Arguments) {
		return
	}
	if s.object(outsideIntent, "This call lies outside what the user asked for in this session."); s.intent.ScopeMode == "moderate" {
		s.objections[len(s.objections)-1].Verdict = call.Ask
	}
}

func fits(pattern, name string) bool {
	matched, _ := doublestar.Match(pattern, name) // a malformed pattern matches only itself
	return pattern == "" || pattern == "*" || pattern == name || matched
}

// covers reports whether a name is the resource, or something below it.
func covers(resource, name string) bool {
	return resource == "" || resource == "*" ||
		name != "" && (fits(plain(resource), plain(name)) || strings.HasPrefix(plain(name), plain(resource)+"/"))
}

// staysWithin reports whether the arguments name one of the resources, and nothing else of their
// kinds: a model could name a granted file or address in one argument, and act on another.
func staysWithin(resources []string, arguments rawjson.Value) bool {
	covered := func(name string) bool {
		return slices.ContainsFunc(resources, func(resource string) bool { return covers(resource, name) })
	}
	if covered("") {
		return true
	}
	named := false
	for _, value := range stringValues(nil, arguments) {
		kind := resourceKind(value)
		if kind != "" && !covered(value) && slices.ContainsFunc(resources, func(resource string) bool { return resourceKind(resource) == kind }) {
			return false
		}
		named = named || covered(value)
	}
	return named
}

// stringValues gathers the strings in a value, with each item of a list of addresses by itself.
func stringValues(found []string, v rawjson.Value) []string {
	if text := v.Text(); resourceKind(text) == "addresses" {
		return append(found, addressesIn(text)...)
	} else if v.Kind() == rawjson.String {
		return append(found, text)
	}
	_, values := children(v)
	for _, value := range values {
		found = stringValues(found, value)
	}
	return found
}

func addressesIn(text string) (addresses []string) {
	list, _ := mail.ParseAddressList(strings.ReplaceAll(strings.TrimPrefix(text, "mailto:"), ";", ",")) // other text holds none
	for _, a := range list {
		addresses = append(addresses, a.Address)
	}
	return addresses
}

// resourceKind is empty for a plain name, and for prose.
func resourceKind(text string) string {
	switch name := plain(text); {
	case text == "" || strings.Contains(text, "\n"):
		return ""
	case strings.ContainsAny(name[:1], `/~\`) || strings.HasPrefix(name, "..") || strings.HasPrefix(name[1:], `:\`):
		return "path"
	case strings.Contains(text, "://") && isURI([]byte(text)):
		return "url"
	case strings.Contains(text, "@") && len(addressesIn(text)) > 0:
		return "addresses"
	}
	return ""
}

func plain(resource string) string {
	return path.Clean(strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(resource, "file://"), "posix://"), "mailto:"))
}

// A spawn is what a subagent's session starts with.
type spawn struct {
	Denied bool        `json:"denied,omitzero"`
	Intent *acs.Intent `json:"intent,omitzero"`
	Place  place       `json:"place,omitzero"`
}

func (s *step) spawns() store.Table[spawn] {
	return store.Table[spawn]{Records: s.pipeline.Store, Space: "acs-spawn"}
}

func (s *step) spawnKey(session string) string { return s.client.key.ID() + "\x00" + session }

// startSubagent judges a spawn as a call, and leaves its outcome for the child's handshake.
func (s *step) startSubagent(ctx context.Context) (acs.Decision, error) {
	child, err := s.deriveIntent()
	if err != nil {
		return acs.Decision{}, err
	}
	descriptor := s.payload.Get("subagent_descriptor")
	c := s.hookCall(descriptor)
	c.Actions = []call.Action{{Capability: call.AgentSpawn, Resource: descriptor.Get("agent_id").Text()}}
	d := s.decide(ctx, c)
	started := &spawn{Denied: d.Disposition != acs.Allow, Intent: child, Place: place{s.scene.Cwd, s.scene.Workspace}}
	return d, s.spawns().Put(ctx, s.spawnKey(s.payload.Get("subagent_session_id").Text()), started, time.Now().Add(sessionLife))
}

// deriveIntent returns the child's Intent. One that is inherited is enforced as the parent's is.
func (s *step) deriveIntent() (*acs.Intent, error) {
	child, err := s.readIntent(s.payload.Get("subagent_intent"))
	if !s.payload.Get("parent_session_id").Is(s.sessionID) || s.payload.Get("subagent_session_id").Is(s.sessionID) {
		s.object("subagent_invalid", "A subagent is started in its parent's session, and has a session of its own.")
	}
	switch derivation := s.payload.Get("intent_derivation").Text(); {
	case derivation == "derived_from_parent" && child != nil && child.Provenance != nil &&
		!slices.Contains(child.Provenance.DerivedFrom, s.payload.Get("parent_step_id").Text()):
		s.object("subagent_intent_invalid", "A derived Intent must name parent_step_id in its parser_provenance.")
	case !strings.HasPrefix(derivation, "inherit_") || s.intent == nil:
	case child == nil || child.Parsed == nil:
		return s.intent, err
	case s.intent.Parsed != nil && slices.ContainsFunc(child.Parsed, s.beyondIntent):
		s.object("subagent_intent_invalid", "The subagent's capabilities go beyond its parent's.")
	default:
		child.ScopeMode = cmp.Or(s.intent.ScopeMode, child.ScopeMode)
	}
	return child, err
}

func (s *step) beyondIntent(wanted acs.Capability) bool {
	return !slices.ContainsFunc(s.intent.Parsed, func(held acs.Capability) bool {
		return fits(held.Tool, wanted.Tool) && fits(held.Operation, wanted.Operation) && covers(held.Resource, wanted.Resource)
	})
}
