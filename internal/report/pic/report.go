// Package pic makes the offline safety reports on MCP descriptors and calls and on A2A cards and
// handoffs, with the fields, codes and hashes of the Percolation Inversion Compiler (PIC).
//
// A file in PIC's own form is judged by PIC's rules, with their gaps closed. A standard descriptor,
// call, card or message goes through the pipeline, as it would in the live proxy.
package pic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

// A Report is any of this package's reports.
type Report interface {
	// Outcome says whether what was judged may go on.
	Outcome() Outcome
}

// Outcome is a report's verdict.
type Outcome int

// The outcomes.
const (
	Accepted Outcome = iota
	Blocked
	NeedsApproval // and nothing else stands in the way
)

// The codes that more than one report gives.
const (
	approvalRequired = "per_call_approval_required"
	classNotAllowed  = "side_effect_class_not_allowed"
	rugPull          = "descriptor_rug_pull_blocked"
	cardChanged      = "agent_card_changed"
	collision        = "tool_name_collision"
	injectionRisk    = "prompt_injection_bearing_description_risk"
	escalation       = "hidden_escalation_in_arguments"
	nonceReused      = "replay_nonce_reused"
	keyConflict      = "idempotency_key_conflict"
	scopeExceeded    = "handoff_scope_exceeds_authority"
	schemaBroken     = "arguments_schema_invalid"
)

// A Residual is one finding.
type Residual struct {
	Kind        string `json:"kind"`
	Blocking    bool   `json:"blocking"`
	Description string `json:"description"`
	ID          string `json:"residual_id"`
	// Pointer is the JSON Pointer of the value that caused it, and Detail says what is wrong there.
	Pointer string `json:"pointer"`
	Detail  string `json:"detail"`
	// Rule is the policy's rule, or the integrity check, behind a finding on standard input.
	Rule   string   `json:"rule,omitempty"`
	Fields []string `json:"fields,omitempty"`
}

// A Summary is what every report has.
type Summary struct {
	SchemaVersion string     `json:"schema_version"`
	Profile       Profile    `json:"profile"`
	Residuals     []Residual `json:"residuals"`
	Blockers      []string   `json:"blockers"`
	NonClaims     []string   `json:"non_claims"`
	// OK says that a report was made. It is not the verdict.
	OK       bool `json:"ok"`
	Settled  bool `json:"settled"`
	Executed bool `json:"executed"`

	// A residual's id is made from these two and its kind.
	prefix, subject string
}

func newSummary(schema string, profile Profile, prefix, subject string, nonClaims ...string) Summary {
	return Summary{
		SchemaVersion: "pic." + schema + ".v1", Profile: profile, OK: true, prefix: prefix, subject: subject,
		NonClaims: append([]string{"not_real_asi_proof", "not_model_weight_update", "not_execution_authority"}, nonClaims...),
	}
}

// Outcome implements [Report].
func (s *Summary) Outcome() Outcome {
	switch {
	case len(s.Blockers) == 0:
		return Accepted
	case len(s.Blockers) == 1 && s.Blockers[0] == approvalRequired:
		return NeedsApproval
	}
	return Blocked
}

// block adds a blocking finding. Of several of one kind, the first stands for all.
func (s *Summary) block(kind, pointer, format string, args ...any) {
	s.add(Residual{Kind: kind, Blocking: true, Pointer: pointer, Detail: fmt.Sprintf(format, args...)})
}

func (s *Summary) add(r Residual) {
	r.Description = strings.ReplaceAll(r.Kind, "_", " ")
	id := fmt.Appendf(rawjson.AppendQuote([]byte("["), s.subject), ",%q]", r.Kind)
	r.ID = cmp.Or(r.ID, s.prefix+":"+short(rawjson.MustParse(string(id))))
	if slices.ContainsFunc(s.Residuals, func(other Residual) bool { return other.ID == r.ID && other.Rule == r.Rule }) {
		return
	}
	s.Residuals = append(s.Residuals, r)
	slices.SortStableFunc(s.Residuals, func(a, b Residual) int { return strings.Compare(a.Kind, b.Kind) })
	if at, found := slices.BinarySearch(s.Blockers, r.Kind); r.Blocking && !found {
		s.Blockers = slices.Insert(s.Blockers, at, r.Kind)
	}
}

// require blocks each field that says nothing.
func (s *Summary) require(document rawjson.Value, fields ...string) {
	for _, field := range fields {
		if !pyjson.Truthy(document.Get(field)) {
			s.block("missing_"+field, "/"+field, "%s is %s", field, show(document.Get(field)))
		}
	}
}

type compactReport struct {
	SchemaVersion string   `json:"schema_version"`
	Source        string   `json:"source_schema_version"`
	Accepted      bool     `json:"accepted"`
	Blockers      []string `json:"blockers"`
	NonClaims     []string `json:"non_claims"`
	OK            bool     `json:"ok"`
	Settled       bool     `json:"settled"`
	Executed      bool     `json:"executed"`
	Residuals     int      `json:"residual_count"`
	NextAction    string   `json:"next_safe_action"`

	outcome Outcome
}

func (c *compactReport) Outcome() Outcome { return c.outcome }

// Compact returns the verdict and the blockers alone.
func (s *Summary) Compact() Report {
	return &compactReport{
		SchemaVersion: "pic.compact_report.v1", Source: s.SchemaVersion, Accepted: s.Outcome() == Accepted,
		Blockers: s.Blockers, NonClaims: s.NonClaims, OK: s.OK, Residuals: len(s.Residuals), outcome: s.Outcome(),
	}
}

// Encode returns a report as JSON in plain ASCII, with sorted keys and with secrets masked.
func Encode(r Report) ([]byte, error) {
	masked, err := report.Masked(r)
	if err != nil {
		return nil, err
	}
	return report.Indent(pyjson.CanonicalASCII(masked))
}

func digest(v rawjson.Value) string { return pyjson.Digest(pyjson.CanonicalASCII(v)) }

func short(v rawjson.Value) string { return strings.TrimPrefix(digest(v), "sha256:")[:16] }

func digestIfSet(v rawjson.Value) *string {
	if !pyjson.Truthy(v) {
		return nil
	}
	return new(digest(v))
}

// first returns the first of the fields that is set, or an absent value.
func first(object rawjson.Value, fields ...string) rawjson.Value {
	for _, field := range fields {
		if v := object.Get(field); pyjson.Truthy(v) {
			return v
		}
	}
	return rawjson.Value{}
}

// text returns the first of the fields that is set, as text, or "".
func text(object rawjson.Value, fields ...string) string {
	if v := first(object, fields...); v.Exists() {
		return pyjson.Text(v)
	}
	return ""
}

func hasAny(object rawjson.Value, fields string) bool {
	return slices.ContainsFunc(strings.Fields(fields), func(field string) bool { return object.Get(field).Exists() })
}

// affirms reports whether a flag is set to anything but a spelling of "no".
func affirms(flag rawjson.Value) bool {
	return pyjson.Truthy(flag) && !slices.Contains([]string{"false", "no", "0"}, strings.ToLower(flag.Text()))
}

// show quotes a value for a finding's detail. It masks before it cuts, or half a secret would show.
func show(v rawjson.Value) string {
	if !v.Exists() {
		return "absent"
	}
	return terminal.Cut(report.Mask(string(pyjson.Canonical(v))), 80)
}
