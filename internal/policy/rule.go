package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/rawjson"
)

// delegate is a rule's decision to leave the verdict to the model layer.
const delegate call.Verdict = "delegate"

type rule struct {
	id            string
	stage         Stage
	match, unless matches
	when          *Condition
	observe       bool

	// decision is empty for a rule that only sets a budget.
	decision       call.Verdict
	reason, advice string
	approvers      []string
	set            rawjson.Value
	redaction      Redaction
	maskSecrets    bool
	question       string
	maySet         []string
	budget         call.Budget
}

var (
	ruleKeys = []string{
		"id", "on", "match", "unless", "when", "mode", "decision", "reason", "advice",
		"approvers", "set", "redact", "question", "may_set", "budget",
	}
	stageNames = []string{"call", "result", "descriptor"}
	modeNames  = []string{"enforce", "observe"}
	decisions  = []call.Verdict{call.Allow, call.Modify, call.Ask, call.Deny, delegate}
	layerNames = []call.Layer{call.Deterministic, call.Agent, call.Composite}
	statuses   = []call.Status{call.Succeeded, call.Failed, call.Cancelled, call.TimedOut, call.Lost}
	tagNames   = []string{"scope", "signal_type", "attribution", "uncertainty"}
	budgetKeys = []string{"time", "bytes"}
	redactKeys = []string{"pattern", "with"}
)

// rule reads a rule's values. Whether they fit together is for [reader.checkRule].
func (r *reader) rule(v rawjson.Value) *rule {
	if !r.object(v, "a rule", ruleKeys) {
		return &rule{}
	}
	rule := &rule{
		id:        r.text(v.Get("id"), "id"),
		stage:     Stage(max(0, slices.Index(stageNames, choose(r, v.Get("on"), "stage", stageNames)))),
		match:     r.matches(v.Get("match"), "match"),
		unless:    r.matches(v.Get("unless"), "unless"),
		observe:   choose(r, v.Get("mode"), "mode", modeNames) == "observe",
		decision:  choose(r, v.Get("decision"), "decision", decisions),
		reason:    strings.TrimSpace(r.text(v.Get("reason"), "reason")),
		advice:    strings.TrimSpace(r.text(v.Get("advice"), "advice")),
		approvers: r.texts(v.Get("approvers"), "approvers"),
		set:       v.Get("set"),
		question:  r.text(v.Get("question"), "question"),
		maySet:    r.texts(v.Get("may_set"), "may_set"),
	}
	slices.Sort(rule.maySet)
	rule.maySet = slices.Compact(rule.maySet)
	if rule.match == nil {
		rule.match = matches{nil}
	}
	if when := r.text(v.Get("when"), "when"); when != "" {
		rule.when = &Condition{source: when, stage: rule.stage}
	}
	if budget := v.Get("budget"); budget.Exists() && r.object(budget, "budget", budgetKeys) {
		rule.budget.Milliseconds = r.duration(budget.Get("time"), "time").Milliseconds()
		rule.budget.Bytes = r.size(budget.Get("bytes"), "bytes")
	}
	switch redact := v.Get("redact"); {
	case redact.Is("secrets"):
		rule.maskSecrets = true
	case redact.Exists() && r.object(redact, `redact, unless it is "secrets",`, redactKeys):
		rule.redaction = r.redaction(redact)
	}
	return rule
}

func (r *reader) redaction(v rawjson.Value) Redaction {
	r.need(v, "redact", "pattern")
	source := r.text(v.Get("pattern"), "pattern")
	pattern, err := regexp.Compile(source)
	if err != nil {
		r.fail(v.Get("pattern"), "%v; patterns use RE2 syntax", err)
	} else if source != "" && pattern.MatchString("") {
		r.fail(v.Get("pattern"), "this pattern matches empty text, and so everywhere; use + in place of *")
	}
	with := v.Get("with")
	switch {
	case !with.Exists():
		return Redaction{pattern, "[redacted]"}
	case with.Is(""):
		return Redaction{pattern, ""}
	}
	return Redaction{pattern, r.text(with, "with")}
}

func (r *reader) matches(v rawjson.Value, what string) (all matches) {
	for _, alternative := range r.several(v, what) {
		if !r.object(alternative, what, keyNames) {
			continue
		}
		var m match
		for name, value := range alternative.Members() {
			if k := slices.IndexFunc(keyNames, name.Is); k == int(keyTags) {
				m = append(m, r.tagTests(value)...)
			} else if k >= 0 {
				m = append(m, r.test(key(k), value))
			}
		}
		all = append(all, m)
	}
	return all
}

func (r *reader) tagTests(v rawjson.Value) (tests []test) {
	r.object(v, "tags", tagNames)
	for name, value := range v.Members() {
		t := r.test(keyTags, value)
		t.tag = name.Text()
		tests = append(tests, t)
	}
	return tests
}

func (r *reader) test(k key, v rawjson.Value) test {
	t := test{key: k}
	for _, value := range r.several(v, keyNames[k]) {
		t.patterns = append(t.patterns, r.pattern(k, value))
	}
	return t
}

func (r *reader) pattern(k key, v rawjson.Value) string {
	switch k {
	case keyToolKind:
		return string(choose(r, v, "tool_kind", call.Kinds))
	case keyTrait, keyAllTraits:
		return string(choose(r, v, "trait", call.Traits))
	case keyOverrideLayer:
		return string(choose(r, v, "layer", layerNames))
	case keyStatus:
		return string(choose(r, v, "status", statuses))
	}
	pattern := r.text(v, keyNames[k])
	if pattern == "" {
		return ""
	}
	if strings.TrimSpace(strings.Trim(pattern, "“”‘’")) != pattern {
		r.fail(v, "%q would never match: it starts or ends with a space or a curly quote", pattern)
	}
	switch k {
	case keyCapability:
		if !slices.ContainsFunc(call.Capabilities, func(c call.Capability) bool { return fitsName(pattern, string(c)) }) {
			r.fail(v, "unknown capability %q; %s", pattern, suggest.Hint(pattern, call.Capabilities))
		}
	case keyFinding:
		if kind, _, _ := strings.Cut(pattern, ":"); !slices.Contains(call.FindingKinds, call.FindingKind(kind)) {
			r.fail(v, "unknown finding %q; %s", kind, suggest.Hint(kind, call.FindingKinds))
		}
	case keyHost:
		if strings.Contains(pattern, "/") || strings.Count(pattern, ":") == 1 {
			r.fail(v, "host takes a name alone, with no scheme, port or path; to match a whole URL use resource")
		}
		pattern = bareHost(pattern)
	case keyServer, keyTool:
		pattern = dashed(pattern)
	case keyMediaType:
		pattern = strings.ToLower(pattern)
	case keyPath, keyWorkspace:
		pattern = r.pathPattern(v, pattern)
	}
	if !doublestar.ValidatePattern(pattern) {
		r.fail(v, "%q has a bracket that is not closed; write \\[ or \\{ for the character itself", pattern)
	}
	return pattern
}

// pathPattern gives a pattern the spelling that resolved paths have.
func (r *reader) pathPattern(v rawjson.Value, pattern string) string {
	for _, home := range []string{"$HOME", "${HOME}", "%USERPROFILE%"} {
		if rest, ok := strings.CutPrefix(pattern, home); ok && (rest == "" || rest[0] == '/' || rest[0] == '\\') {
			pattern = "~" + rest
		}
	}
	if strings.HasPrefix(pattern, `~\`) || strings.HasPrefix(pattern[1:], `:\`) {
		pattern = strings.ReplaceAll(pattern, `\`, "/")
	}
	if pattern[0] == '$' || slices.Contains(strings.Split(pattern, "/"), "..") {
		r.fail(v, "%q would never match, since paths are resolved first; start it with / or ~/", pattern)
	}
	switch clean := path.Clean(pattern); {
	case clean == "~" || clean == ".":
		return clean + "/"
	case strings.HasSuffix(pattern, "/") && clean != "/":
		return clean + "/**"
	case strings.HasPrefix(pattern, "./"):
		return "./" + clean
	default:
		return clean
	}
}
