package policy

import (
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// warnings finds what is valid, and does not do what its writer is likely to think.
func (c *checker) warnings(file rawjson.Value, entries []rawjson.Value, rules []*rule) []fault {
	var w reader
	for i, r := range rules {
		switch v := entries[i]; {
		case r.decision == call.Allow && (c.fallback == call.Allow || r.stage != OnCall) && r.budget == (call.Budget{}):
			w.fail(v, "the rule %s has no effect: allow only lifts a default of ask or deny; to lift another rule, use except", r.id)
		case slices.ContainsFunc(r.match, match.impossible):
			w.fail(v.Get("match"), "the rule %s can never match: one action has a path or a host, and a path only with a filesystem capability", r.id)
		case !r.decision.Runs() && r.decision != "" && r.stage == OnCall && r.when == nil && r.unless == nil && len(r.match[0]) == 0:
			w.fail(v, "the rule %s has no match, so it applies to every call", r.id)
		}
	}
	for entry := range file.Get("except").Elements() {
		if !entry.Get("match").Exists() {
			w.fail(entry, "this exception has no match, so it lifts %s everywhere", entry.Get("rule").Text())
		}
	}
	if c.production && len(c.approvers) == 0 && c.authority == call.User {
		w.fail(file.Get("profile"), "the production profile needs a second person, and this file names no approvers")
	}
	if c.authority == call.Project && file.Get("builtin").Exists() && !file.Get("builtin").IsTrue() {
		w.fail(file.Get("builtin"), "builtin has no effect in a project's policy")
	}
	return w.faults
}

func (m match) impossible() bool {
	if !slices.ContainsFunc(m, func(t test) bool { return t.key == keyPath }) {
		return false
	}
	return slices.ContainsFunc(m, func(t test) bool {
		onPath := func(c call.Capability) bool { return hasPath(&call.Action{Capability: c}) && t.fits(string(c)) }
		return t.key == keyHost || t.key == keyCapability && !slices.ContainsFunc(call.Capabilities, onPath)
	})
}
