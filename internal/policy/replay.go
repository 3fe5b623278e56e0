package policy

import (
	"slices"

	"github.com/toolgate/toolgate/call"
)

// Gaps say what the record of a past call no longer holds.
type Gaps struct {
	// These say that the call's arguments, its command line or its programs' arguments were cut.
	Arguments, Command, ActionArgs bool
	// Masked reports whether a text holds a mask in place of a secret.
	Masked func(text string) bool
}

// Replay is [Set.Evaluate] for a recorded call. It also returns the rules that looked at a
// missing value, and whose answer may therefore have been another.
func (s *Set) Replay(in *Input, gaps Gaps) (_ Outcome, doubtful []string) {
	e := evaluation{variables: &variables{Input: in, gaps: &gaps}}
	outcome := s.evaluate(&e, in)
	for i := range in.Actions {
		if action := &in.Actions[i]; gaps.Masked(action.Resource) {
			e.doubtful = append(e.doubtful, s.rulesOnResource(subject{in, action, &s.homes})...)
		}
	}
	slices.Sort(e.doubtful)
	return outcome, slices.Compact(e.doubtful)
}

// rulesOnResource lists the rules for which all depends on the action's resource.
func (s *Set) rulesOnResource(about subject) (ids []string) {
	onResource := func(t test) bool { return t.key == keyResource || t.key == keyPath && hasPath(about.action) }
	depends := func(m match) bool {
		return slices.ContainsFunc(m, onResource) && matches{slices.DeleteFunc(slices.Clone(m), onResource)}.hold(about, wide)
	}
	for _, layer := range s.layers {
		for number := range layer.rules {
			r := layer.rule(uint32(number))
			if r.stage == about.Stage && (slices.ContainsFunc(r.match, depends) || r.match.hold(about, wide) && slices.ContainsFunc(r.unless, depends)) {
				ids = append(ids, r.id)
			}
		}
	}
	return ids
}

// NotReplayed returns the rules on results and descriptors, whose subjects the ledger does not
// keep. It leaves out the built-in ones unless an exception names them.
func (s *Set) NotReplayed() (ids []string) {
	for _, layer := range s.layers {
		for _, from := range []*Layer{layer, s.builtin} {
			for number := range from.rules {
				r := from.rule(uint32(number))
				excepted := slices.ContainsFunc(layer.exceptions, func(x exception) bool { return x.rule == r.id })
				if r.stage != OnCall && (from == layer || excepted) {
					ids = append(ids, r.id)
				}
			}
		}
	}
	return ids
}

// With returns the set with this layer in place of its authority's, to try a policy that is not in force.
func (s *Set) With(layer *Layer) *Set {
	var layers []*Layer
	for _, authority := range []call.Authority{call.Organisation, call.User, call.Project} {
		if i := slices.IndexFunc(s.layers, func(l *Layer) bool { return l.Authority == authority }); authority == layer.Authority {
			layers = append(layers, layer)
		} else if i >= 0 {
			layers = append(layers, s.layers[i])
		}
	}
	return newSet(s.builtin, s.homes, layers...)
}
