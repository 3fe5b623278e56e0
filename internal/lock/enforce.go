package lock

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/rawjson"
)

const reviewAdvice = "If that is meant to be allowed, a reviewer must change toolgate.lock."

// Actions returns what a call means under the review. The reviewer's word replaces what was
// inferred about the tool and about the arguments that it names; what other arguments give rise to stays.
func (c *Contract) Actions(made *call.Call, inferred []call.Action, r *paths.Resolver) []call.Action {
	declared := c.declared(made.Arguments, r)
	for _, folder := range made.Folders {
		declared = append(declared, c.declared(made.Arguments, r.In(folder))...)
	}
	if c.Kind == call.Card { // the protocol says what each operation does, so nothing was guessed
		return append(declared, inferred...)
	}
	var actions []call.Action
	for _, a := range inferred {
		named := slices.ContainsFunc(declared, func(d call.Action) bool { return d.Resource == a.Resource })
		if granted := slices.Contains(c.Capabilities, a.Capability); granted && !a.Has(call.Unplaced) || a.From != "" && !named {
			actions = append(actions, a)
		}
	}
	for _, d := range declared {
		if !slices.ContainsFunc(actions, func(a call.Action) bool { return a.Capability == d.Capability && a.Resource == d.Resource }) {
			actions = append(actions, d)
		}
	}
	for _, capability := range c.Capabilities {
		if !slices.ContainsFunc(actions, func(a call.Action) bool { return a.Capability == capability }) {
			actions = append(actions, call.Action{Capability: capability})
		}
	}
	return actions
}

func (c *Contract) declared(arguments rawjson.Value, r *paths.Resolver) (actions []call.Action) {
	for _, pointer := range slices.Sorted(maps.Keys(c.Resources)) {
		argument := arguments.At(pointer)
		for _, value := range append(slices.Collect(argument.Elements()), argument) {
			if value.Kind() != rawjson.String {
				continue
			}
			for _, capability := range c.Resources[pointer] {
				a := call.Action{Capability: capability, Resource: value.Text()}
				if capability.OnFiles() {
					a = r.Action(capability, a.Resource)
				} else if capability == call.NetworkEgress {
					a = paths.Egress(a.Resource)
				}
				a.From = pointer
				actions = append(actions, a)
			}
		}
	}
	return actions
}

// Rulings apply to every call to the server, also to a tool that it has added since the review.
func (s *Server) Rulings() []call.Ruling {
	if s == nil || s.Trust != Untrusted {
		return nil
	}
	return []call.Ruling{{Rule: "review.untrusted-server", Verdict: call.Ask, Authority: call.Integrity, Reason: "The review does not trust the server " + s.Name + "."}}
}

// Rulings holds a call to the review. No rule, exception or pause lifts them.
func (c *Contract) Rulings(made *call.Call, actions []call.Action, r *paths.Resolver) (rulings []call.Ruling) {
	rule := func(id string, verdict call.Verdict, a *call.Action, reason string, args ...any) {
		ruling := call.Ruling{Rule: "review." + id, Verdict: verdict, Authority: call.Integrity, Action: a, Reason: fmt.Sprintf(reason, args...)}
		if verdict == call.Deny {
			ruling.Advice = reviewAdvice
		}
		rulings = append(rulings, ruling)
	}
	if c.MaxDecision != call.Allow {
		rule("max-decision", c.MaxDecision, nil, "The most that the review gives this tool is %s.", c.MaxDecision)
	}
	if limit, size := c.Budget.ArgumentBytes, int64(len(made.Arguments.Raw())); limit > 0 && size > limit {
		rule("argument-budget", call.Deny, nil, "The arguments take %d bytes, and the review allows %d.", size, limit)
	}
	for _, scope := range c.AuthScope {
		if !slices.Contains(made.Groups, scope) {
			rule("auth-scope", call.Deny, nil, "The caller is not in the group %s, which the review requires.", scope)
		}
	}
	for i := range actions {
		switch a := &actions[i]; {
		case !slices.Contains(c.Capabilities, a.Capability):
			rule("capability", call.Deny, a, "The review does not grant this tool %s.", a.Capability)
		case a.Capability.OnFiles() && a.From != "" && !c.inScope(a, r):
			rule("scope", call.Deny, a, "The path lies outside the reviewed scopes [%s].", strings.Join(c.Scopes, ", "))
		case a.Host != "" && !slices.ContainsFunc(c.Egress, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, a.Host) }):
			rule("egress", call.Deny, a, "The host %s is not among the reviewed ones [%s].", a.Host, strings.Join(c.Egress, ", "))
		}
	}
	return rulings
}

// inScope compares real paths: the action's, and that of the folder in which a scope starts.
func (c *Contract) inScope(a *call.Action, r *paths.Resolver) bool {
	return !a.Has(call.Unresolved) && slices.ContainsFunc(c.Scopes, func(scope string) bool {
		base, rest := doublestar.SplitPattern(scope)
		folder := strings.TrimSuffix(r.In(c.dir).List(base).Resource, "/")
		return doublestar.MatchUnvalidated(policy.Literal(folder)+"/"+rest, a.Resource)
	})
}

// Tighten returns the stricter of the contract's budget and another.
func (c *Contract) Tighten(other call.Budget) call.Budget {
	lasts, _ := time.ParseDuration(c.Budget.Time) // checked on reading; empty gives no bound
	return call.Budget{Milliseconds: lasts.Milliseconds(), Bytes: c.Budget.ResultBytes}.Within(other)
}
