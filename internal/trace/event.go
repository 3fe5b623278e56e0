package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

// An event is one step with its verdict. It holds no argument and no content.
type event struct {
	method, requestID, session, agent string
	started, ended                    time.Time
	// step, verdict and failure are the attributes of the span and of its two events.
	step, verdict, failure attributes
	disposition            acs.Disposition
}

// An attribute's value is a string, a list of strings, an int64, a float64 or a bool.
type attribute struct {
	name  string
	value any
}

type attributes []attribute

const (
	maxText = 1000
	maxList = 256
	// maxUnmasked is far more than is exported, so that no cut hides a secret from the mask.
	maxUnmasked = 16 << 10
)

func bounded(text string) string {
	if len(text) > maxUnmasked {
		return strings.Clone(text[:maxUnmasked])
	}
	return text
}

// text and list leave out what is empty, as the standard asks.
func (a *attributes) text(name, value string) {
	if value != "" {
		*a = append(*a, attribute{name, bounded(value)})
	}
}

func (a *attributes) list(name string, values []string) {
	if len(values) > 0 {
		values = slices.Clone(values[:min(len(values), maxList)])
		for i := range values {
			values[i] = bounded(values[i])
		}
		*a = append(*a, attribute{name, values})
	}
}

func (a *attributes) count(name string, n int) { *a = append(*a, attribute{name, int64(n)}) }

// json adds a value of a payload, if it is there.
func (a *attributes) json(name string, v rawjson.Value) {
	switch v.Kind() {
	case rawjson.String:
		*a = append(*a, attribute{name, bounded(v.Text())})
	case rawjson.Bool:
		*a = append(*a, attribute{name, v.IsTrue()})
	case rawjson.Number:
		n, _ := v.Int()
		*a = append(*a, attribute{name, n})
	case rawjson.Array:
		if a.list(name, column(slices.Collect(v.Elements()))); v.Len() == 0 {
			*a = append(*a, attribute{name, []string{}})
		}
	}
}

// column returns the text of one member of each value.
func column(values []rawjson.Value, member ...string) (texts []string) {
	for _, v := range values[:min(len(values), maxList)] {
		texts = append(texts, v.Get(member...).Text())
	}
	return texts
}

func valueOf[T any](a attributes, name string) (value T) {
	if i := slices.IndexFunc(a, func(found attribute) bool { return found.name == name }); i >= 0 {
		value, _ = a[i].value.(T)
	}
	return value
}

func (e *event) masked(mask func(string) string) *event {
	clean := func(text string) string { return terminal.Cut(strings.ToValidUTF8(mask(text), "\uFFFD"), maxText) }
	m := *e
	m.method, m.session, m.agent = clean(e.method), clean(e.session), clean(e.agent)
	for _, list := range []*attributes{&m.step, &m.verdict, &m.failure} {
		*list = slices.Clone(*list)
		for i, a := range *list {
			switch value := a.value.(type) {
			case string:
				(*list)[i].value = clean(value)
			case []string:
				cleaned := make([]string, len(value))
				for j := range value {
					cleaned[j] = clean(value[j])
				}
				(*list)[i].value = cleaned
			}
		}
	}
	return &m
}

func (e *event) decided(d *acs.Decision) {
	e.disposition = d.Disposition
	a := &e.verdict
	a.text("acs.decision", string(d.Disposition))
	a.text("acs.evaluator", string(d.Metadata.Evaluator))
	a.text("acs.evaluator_version", d.Metadata.Version)
	a.text("acs.model_id", d.Metadata.ModelID)
	if d.Metadata.Confidence != nil {
		*a = append(*a, attribute{"acs.confidence", *d.Metadata.Confidence})
	}
	a.text("acs.reasoning", d.Reasoning)
	a.list("acs.reason_codes", d.ReasonCodes)
	a.list("acs.cited_provenance_ids", d.CitedProvenance)
	a.text("acs.chain_hash", d.ChainHash)
	var ids, versions, rules []string
	for _, r := range d.PolicyReferences {
		ids, versions, rules = append(ids, r.PolicyID), append(versions, r.PolicyVersion), append(rules, r.RuleID)
	}
	a.list("acs.policy.ids", ids)
	a.list("acs.policy.versions", versions)
	a.list("acs.policy.rule_ids", rules)
}

// called adds what toolgate knows of a call beyond the standard.
func (e *event) called(d *call.Decision) {
	e.step.text("acs.tool_kind", string(d.Kind))
	e.verdict.text("toolgate.ledger.entry", d.Entry)
	e.verdict.text("toolgate.observed", string(d.Observed))
	names := slices.Sorted(maps.Keys(d.Overrides))
	var layers []string
	for _, name := range names {
		layers = append(layers, string(d.Overrides[name].Layer))
	}
	e.verdict.list("acs.override.names", names)
	e.verdict.list("acs.override.layers", layers)
}

// A Step is an ACS request that was accepted and answered.
type Step struct {
	Request  rawjson.Value
	Caller   string
	Started  time.Time
	Decision *acs.Decision
	// Call is the pipeline's decision, if the step was a call.
	Call *call.Decision
}

// Step exports a step. It keeps no reference to it.
func (t *Tracer) Step(s *Step) {
	params := s.Request.Get("params")
	e := &event{
		method: bounded(s.Request.Get("method").Text()), requestID: params.Get("request_id").Text(), started: s.Started, ended: time.Now(),
		session: params.Get("metadata", "session_id").Text(), agent: bounded(params.Get("metadata", "agent_id").Text()),
	}
	e.step.text("toolgate.caller", s.Caller)
	e.step.json("acs.tenant_id", params.Get("tenant_id"))
	if e.method != acs.TurnStart && e.method != acs.TurnEnd {
		e.step.json("acs.turn.id", params.Get("metadata", "turn_id"))
	}
	e.describe(params.Get("payload"))
	if e.decided(s.Decision); s.Call != nil {
		e.called(s.Call)
	}
	t.emit(e)
}

func local(method string, c *call.Call) *event {
	now := time.Now()
	e := &event{
		method: method, requestID: uuid.NewString(), session: cmp.Or(c.Session, "none"), agent: cmp.Or(c.Harness, "toolgate"),
		started: now, ended: now,
	}
	e.step.text("gen_ai.tool.name", cmp.Or(c.Tool, c.Operation))
	e.step.text("gen_ai.tool.call.id", c.ID)
	e.step.text("acs.tool.provider", c.Server)
	e.step.text("acs.operation", c.Operation)
	e.step.text("toolgate.caller", c.Caller)
	return e
}

// decided exports the decision of a hook or a proxy, as the ACS step that it would have been.
func (t *Tracer) decided(c *call.Call, d *call.Decision) {
	if c.Step {
		return
	}
	e := local(acs.ToolCallRequest, c)
	e.decided(new(acs.Explain(&d.Judgement, d.Model)))
	e.called(d)
	for _, r := range d.Rulings {
		if class, failed := strings.CutPrefix(r.Rule, FailureRule); failed {
			e.failure = attributes{{"acs.failure.class", class}, {"acs.failure.posture", "fail_closed"}, {"acs.failure.reported_by", "observed_agent"}}
		}
	}
	t.emit(e)
}

// FailureRule starts the id of the rule that denies a call for which a remote Guardian gave no
// decision. The rest is the class of the [acs.Failure].
const FailureRule = "guardian.failure."

// reviewed exports the review of a result that came through a hook or a proxy.
func (t *Tracer) reviewed(c *call.Call, _ *call.Decision, status call.Status, r *call.Review) {
	if c.Step {
		return
	}
	e := local(acs.ToolCallResult, c)
	e.step.text("acs.exit_status", acs.ExitStatus(status))
	e.step.text("acs.tool_kind", string(c.Kind))
	e.decided(new(acs.Explain(&r.Judgement, nil)))
	e.verdict.text("toolgate.ledger.entry", r.Entry)
	t.emit(e)
}
