package pipeline

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/provenance"
	"github.com/toolgate/toolgate/rawjson"
)

// observed is all that toolgate knows about a result. A stamp says nothing else.
type observed struct {
	call     *call.Call
	decision *call.Decision
	standing *standing
	actions  []call.Action
	result   *call.Result
	findings []call.Finding
}

// stampKey is everything that a stamp's two blocks depend on.
type stampKey struct {
	policy, server, source, tool, pin, rules string
	kind                                     call.Kind
	state                                    call.PinState
	capabilities                             uint32
	failed, instructions, undecided          bool
}

// A stamp is the two blocks, encoded once for all the results that share them.
type stamp struct {
	json      []byte // an object without its closing brace
	qualifier string
	tags      map[string]string
}

type stamps struct {
	mu    sync.RWMutex
	known map[stampKey]*stamp
}

const maxStamps = 1024

func (s *stamps) of(set *policy.Set, seen *observed) *stamp {
	c := seen.call
	key := stampKey{
		policy: set.Digest(), server: c.Server, source: c.Source, tool: cmp.Or(c.Tool, c.Operation), pin: c.Pin, kind: c.Kind,
		state: seen.standing.state, failed: seen.result.Status != call.Succeeded, undecided: seen.decision == nil,
		instructions: call.Found(seen.findings, call.Injection) || call.Found(seen.findings, call.HiddenText),
	}
	if seen.decision != nil {
		key.rules = strings.Join(seen.decision.Rules, ", ")
	}
	for i := range seen.actions {
		key.capabilities |= 1 << (slices.Index(call.Capabilities, seen.actions[i].Capability) + 1)
	}
	s.mu.RLock()
	known := s.known[key]
	s.mu.RUnlock()
	if known != nil {
		return known
	}
	known = key.stamp(set.StampValues(c.Server, c.Tool))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil || len(s.known) >= maxStamps {
		s.known = map[stampKey]*stamp{}
	}
	s.known[key] = known
	return known
}

func (k *stampKey) stamp(operator map[string]string) *stamp {
	toulmin, tags := k.blocks()
	for name, field := range map[string]*string{
		"claim": &toulmin.Claim, "grounds": &toulmin.Grounds, "warrant": &toulmin.Warrant, "qualifier": &toulmin.Qualifier, "rebuttal": &toulmin.Rebuttal,
		"scope": &tags.Scope, "signal_type": &tags.SignalType, "attribution": &tags.Attribution, "uncertainty": &tags.Uncertainty,
	} {
		// The operator describes the tool, and cannot vouch for a result that was seen to carry orders.
		if warns := k.instructions && (name == "qualifier" || name == "rebuttal" || name == "uncertainty"); !warns {
			*field = cmp.Or(operator[name], *field)
		}
	}
	object := mustEncode(struct {
		Toulmin      provenance.Toulmin `json:"_toulmin"`
		Tags         provenance.Tags    `json:"_tags"`
		Instructions bool               `json:"carries_instructions,omitzero"`
	}{toulmin, tags, k.instructions})
	return &stamp{
		json: object[:len(object)-1], qualifier: toulmin.Qualifier,
		tags: map[string]string{"scope": tags.Scope, "signal_type": tags.SignalType, "attribution": tags.Attribution, "uncertainty": tags.Uncertainty},
	}
}

func (k *stampKey) blocks() (provenance.Toulmin, provenance.Tags) {
	name := terminal.Cut(call.FullName(k.server, k.tool), 200)
	toulmin := provenance.Toulmin{
		Claim: name + " returned this", Grounds: cmp.Or(k.source, string(k.kind)+" call") + ", " + cmp.Or(k.pin, "no pin"),
		Warrant: "no rule objected", Qualifier: "unpinned", Rebuttal: "the content is not verified",
	}
	tags := provenance.Tags{SignalType: "read", Attribution: name, Uncertainty: "medium"}
	var scope []string
	for i, capability := range call.Capabilities {
		if k.capabilities&(1<<(i+1)) != 0 {
			if scope = append(scope, string(capability)); capability.ChangesState() {
				tags.SignalType = "change"
			}
		}
	}
	tags.Scope = cmp.Or(strings.Join(scope, " "), "none")
	if k.undecided {
		toulmin.Warrant = "see the call's decision in the ledger"
	} else if k.rules != "" {
		toulmin.Warrant = "ran under " + k.rules
	}
	if k.failed {
		tags.SignalType = "error"
	}
	switch {
	case k.instructions:
		toulmin.Qualifier, toulmin.Rebuttal, tags.Uncertainty = "suspect", "the text carries instructions or hidden characters", "high"
	case k.state == call.Reviewed:
		toulmin.Qualifier, tags.Uncertainty = "reviewed", "low"
	case k.state == call.Pinned:
		toulmin.Qualifier = "pinned"
	case k.state == call.Changed:
		toulmin.Qualifier, toulmin.Rebuttal, tags.Uncertainty = "suspect", "the tool has changed since it was pinned", "high"
	}
	return toulmin, tags
}

// stampDetails are the members that only some stamps have.
type stampDetails struct {
	Overrides map[string]call.Override `json:"overrides,omitempty"`
	Approval  *call.Approval           `json:"approval,omitzero"`
	// Masked and Unmasked name the kinds of secret found, and ResultRules the rules that acted on the result.
	Masked      []string `json:"masked,omitempty"`
	Unmasked    []string `json:"unmasked,omitempty"`
	ResultRules []string `json:"result_rules,omitempty"`
	// ServerClaim is the server's own stamp: its word, and not toolgate's.
	ServerClaim rawjson.Value `json:"server_claim,omitzero"`
}

// maxClaim bounds how much of a server's own stamp is carried along.
const maxClaim = 8 << 10

// finishStamp adds what is particular to this one result.
func (p *Pipeline) finishStamp(s *stamp, seen *observed, r *call.Review, masked bool) []byte {
	out := append(make([]byte, 0, len(s.json)+len(r.Entry)+len(`,"entry":""}`)), s.json...)
	if r.Entry != "" {
		out = rawjson.AppendQuote(append(out, `,"entry":`...), r.Entry)
	}
	out = append(out, '}')
	details := stampDetails{ServerClaim: seen.result.Claim}
	if d := seen.decision; d != nil {
		details.Overrides, details.Approval = d.Overrides, d.Approval
	}
	if len(details.Overrides)+len(r.Findings)+len(r.Rulings) == 0 && details.Approval == nil && !details.ServerClaim.Exists() {
		return out
	}
	if len(details.ServerClaim.Raw()) > maxClaim {
		details.ServerClaim = rawjson.MustParse(`"left out: it is over 8 KiB"`)
	}
	kinds := &details.Masked
	if !masked || seen.call.CannotMask {
		kinds = &details.Unmasked
	}
	for _, f := range r.Findings {
		if f.Kind == call.Secret && !slices.Contains(*kinds, f.Name) {
			*kinds = append(*kinds, f.Name)
		}
	}
	details.ResultRules = call.RuleIDs(enforced(r.Rulings))
	more := rawjson.MustParse(string(mustEncode(details)))
	if more.Len() == 0 {
		return out
	}
	out[len(out)-1] = ','
	return append(out, more.Apply(nil, p.Masker.JSON(more)...)[1:]...)
}

// mustEncode is for types that always have a JSON form. A panic here becomes a denial.
func mustEncode(v any) []byte {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return data
}
