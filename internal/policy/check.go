package policy

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/rawjson"
)

// A checker holds a file's values against each other, and against what its layer may do.
type checker struct {
	reader
	settings
	authority call.Authority
	// skipConditions is for text whose conditions were compiled when it was signed.
	skipConditions bool
}

func (c *checker) checkRules(entries []rawjson.Value) (rules []*rule) {
	seen := map[string]bool{}
	for _, v := range entries {
		before := len(c.faults)
		r := c.rule(v)
		if len(c.faults) == before {
			c.checkRule(r, v)
		}
		if seen[r.id] && r.id != "" {
			c.fail(v.Get("id"), "another rule already has the id %q; give each its own", r.id)
		}
		seen[r.id] = true
		rules = append(rules, r)
	}
	return rules
}

func (c *checker) checkRule(r *rule, v rawjson.Value) {
	c.need(v, "a rule", "id")
	if r.budget == (call.Budget{}) {
		c.need(v, "a rule", "decision")
	}
	family, _, dotted := strings.Cut(r.id, ".")
	reserved := r.id == DefaultRule || r.id == call.ProductionRule || dotted && slices.Contains([]string{"builtin", "integrity", "review"}, family)
	if reserved && c.authority != shipped {
		c.fail(v.Get("id"), "the id %q is kept for toolgate's own rules; choose another", r.id)
	}
	c.checkEffect(r, v)
	for _, t := range slices.Concat(slices.Concat(r.match, r.unless)...) {
		if r.stage != OnResult && t.key >= keyStatus && t.key <= keyTags {
			c.fail(v, "only a result has %q; add \"on: result\" to this rule", keyNames[t.key])
		}
	}
	if slices.ContainsFunc(r.unless, func(m match) bool { return len(m) == 0 }) {
		c.fail(v.Get("unless"), "an empty unless would switch the rule off; give it a key or remove it")
	}
	for _, name := range r.approvers {
		if c.authority == call.Project {
			c.fail(v.Get("approvers"), "a project's policy cannot name an approver; move this rule to the user policy")
		} else if names := c.approverNames(); len(names) == 0 {
			c.fail(v.Get("approvers"), "unknown approver %q; list the name and key under approvers at the top of the file", name)
		} else if !slices.Contains(names, name) {
			c.fail(v.Get("approvers"), "unknown approver %q; %s", name, suggest.Hint(name, names))
		}
	}
	if r.when != nil && !c.skipConditions {
		if err := r.when.compile(); err != nil {
			c.fail(v.Get("when"), "when: %v", err)
		}
	}
}

// checkEffect checks that a rule has the keys that its decision needs, and none that it would ignore.
func (c *checker) checkEffect(r *rule, v rawjson.Value) {
	onCall := r.stage == OnCall
	for _, use := range []struct {
		key, place   string
		fits, needed bool
	}{
		{"set", "decision: modify, on a call", onCall && r.decision == call.Modify, !v.Get("redact").Exists()},
		{"redact", "decision: modify", r.decision == call.Modify, r.stage == OnResult},
		{"question", "decision: delegate", r.decision == delegate, true},
		{"may_set", "decision: delegate", r.decision == delegate, false},
		{"approvers", "decision: ask or delegate, on a call", onCall && (r.decision == call.Ask || r.decision == delegate), false},
		{"budget", "a rule on a call", onCall, false},
	} {
		if value := v.Get(use.key); value.Exists() && !use.fits {
			c.fail(value, "%s goes with %s", use.key, use.place)
		} else if use.fits && use.needed {
			c.need(v, "a rule with decision: "+string(r.decision), use.key)
		}
	}
	switch decision := v.Get("decision"); {
	case r.set.Exists() && (r.set.Kind() != rawjson.Object || r.set.Len() == 0):
		c.fail(r.set, "set must give arguments their new values, such as {limit: 100}")
	case onCall && r.maskSecrets:
		c.fail(v.Get("redact"), `"redact: secrets" goes with on: result; to stop a call that holds one, match {finding: secret} and deny`)
	case r.set.Exists() && r.redaction.Pattern != nil:
		c.fail(r.set, "a rule has either set or redact; make it two rules")
	case c.authority == call.Project && (onCall && r.decision == call.Modify || r.decision == delegate):
		c.fail(decision, "a project's policy cannot rewrite arguments or ask a model; move this rule to the user policy")
	case r.decision == delegate && !onCall, r.decision == call.Modify && r.stage == OnDescriptor:
		c.fail(decision, "a rule on a %s cannot %s; use deny", stageNames[r.stage], r.decision)
	case r.decision == delegate && c.settings.model == nil:
		c.fail(decision, "delegate needs a model; add model: {url: ..., name: ...} at the top of the file")
	}
}

func (c *checker) checkSettings(file rawjson.Value, rules []*rule) {
	if c.authority == call.Project {
		for name, value := range file.Members() {
			empty := value.Kind() == rawjson.Null || value.Kind() == rawjson.Array && value.Len() == 0
			if !empty && slices.ContainsFunc([]string{"model", "approvers", "except", "keys", "ledger", "stamps"}, name.Is) {
				c.fail(name, "a project's policy arrives with a repository, so it cannot have %q; move this to the user policy", name.Text())
			}
		}
		return
	}
	if c.authority == call.Organisation && c.production && len(c.approvers) == 0 {
		c.fail(file.Get("profile"), "an organisation's production profile needs approvers, or each user would name their own")
	}
	for entry := range file.Get("approvers").Elements() {
		if key := entry.Get("key"); key.Text() != "" {
			if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key.Text())); err != nil {
				c.fail(key, "this is not an SSH public key; paste the line from the approver's .pub file")
			}
		}
	}
	for entry := range file.Get("keys").Elements() {
		if key := entry.Get("key"); strings.Contains(key.Text(), "PRIVATE KEY") || key.Get("d").Exists() {
			c.fail(key, "this is a private key; give the public one")
		} else if _, err := signature.ParseKeys("", cmp.Or(key.Text(), key.String())); key.Exists() && err != nil {
			c.fail(key, "%v", err)
		}
	}
	c.checkExceptions(file.Get("except"), rules)
}

func (c *checker) checkExceptions(entries rawjson.Value, rules []*rule) {
	if len(c.exceptions) == 0 {
		return
	}
	ids := append([]string{DefaultRule}, builtinIDs()...)
	for _, r := range rules {
		ids = append(ids, r.id)
	}
	for entry := range entries.Elements() {
		if id := entry.Get("rule").Text(); id != "" && !slices.Contains(ids, id) {
			c.fail(entry.Get("rule"), "an exception can lift a built-in rule or one of this file, and %q is neither; %s", id, suggest.Hint(id, ids))
		}
	}
}
