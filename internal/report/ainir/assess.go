package ainir

import (
	"fmt"
	"slices"
	"time"

	"github.com/toolgate/toolgate/rawjson"
)

// An Assessment is the answer for one call. Only [Passed] lets the host run it.
type Assessment struct {
	Kind           string   `json:"kind"`
	Version        string   `json:"version"`
	Status         Status   `json:"overall_status"`
	HandoffAllowed bool     `json:"host_handoff_allowed"`
	Executed       bool     `json:"execution_performed"`
	ProfileID      optional `json:"profile_id"`
	ProfileSHA256  optional `json:"profile_sha256"`
	EnvelopeID     optional `json:"envelope_id"`
	EnvelopeSHA256 optional `json:"envelope_sha256"`
	ContextID      optional `json:"context_id"`
	ContextSHA256  optional `json:"context_sha256"`
	Tool           optional `json:"tool_name"`
	RiskClass      optional `json:"risk_class"`
	Effects        []string `json:"effects"`
	Capabilities   []string `json:"capabilities"`
	Checks         Checks   `json:"checks"`
	HostActions    []string `json:"required_host_actions"`
	Ready          bool     `json:"production_runtime_ready"`
	SHA256         string   `json:"assessment_sha256,omitempty"`
	ID             string   `json:"assessment_id,omitempty"`
}

// A Result is all that a preflight makes. Envelope and Context are nil if an input was too
// broken for them, and Fault says what makes the assessment [Invalid].
type Result struct {
	Envelope   *Envelope
	Context    *Context
	Assessment *Assessment
	Fault      error
}

const normalizationException = "normalization.exception"

// Unusable returns the result for input from which no assessment can be built.
func Unusable(fault error) *Result {
	a := new(Assessment)
	a.Checks.add(normalizationException, false, "well-formed input", fault.Error())
	a.conclude(Invalid)
	return &Result{Assessment: a, Fault: fault}
}

// assessFiles is [Profile.Assess] for inputs that read has yet to fetch.
func (p *Profile) assessFiles(read func(name string) (File, error), descriptor, call, transport, host string) *Result {
	request, err := readRequest(read, descriptor, call, transport)
	if err != nil {
		return Unusable(err)
	}
	statement, err := read(host)
	if err != nil {
		return Unusable(err)
	}
	return p.Assess(request, statement)
}

// Assess judges a request and a host's statement about it, at that statement's own time.
func (p *Profile) Assess(r Request, host File) *Result {
	e, err := p.Normalize(r)
	if err != nil {
		return Unusable(err)
	}
	c, err := e.Bind(host)
	if err != nil {
		return Unusable(err)
	}
	tool, known := p.tool(e.Tool)
	if published := referenceDigests(tool.Name); p.builtIn && known && e.sharesAny(published) {
		tool.Digests = published
	}
	j := &judge{profile: p, tool: tool, known: known, envelope: e, context: c}
	j.checkIdentity()
	j.checkCall()
	j.checkAnnotations()
	j.checkServer()
	j.checkAccess()
	j.checkConsent()
	j.checkTransaction()
	a := &Assessment{
		ProfileID: optional(p.ID), ProfileSHA256: optional(p.SHA256),
		EnvelopeID: optional(e.ID), EnvelopeSHA256: optional(e.SHA256),
		ContextID: optional(c.ID), ContextSHA256: optional(c.SHA256),
		Tool: optional(e.Tool), RiskClass: optional(tool.RiskClass),
		Effects: sortedSet(tool.Effects), Capabilities: sortedSet(tool.Capabilities), Checks: j.Checks,
	}
	switch {
	case c.Fault != nil:
		a.conclude(Invalid)
	case len(a.Checks.Failed()) > 0:
		a.conclude(Refused)
	case tool.DecisionMode == string(ReviewRequired):
		a.conclude(ReviewRequired)
	default:
		a.conclude(Passed)
	}
	return &Result{e, c, a, c.Fault}
}

func (a *Assessment) conclude(status Status) {
	a.Kind, a.Version = "AiNIRMCPToolCallAssessment", "ainir.mcp-tool-call-assessment.v1"
	a.Status, a.HandoffAllowed = status, status == Passed
	const preserve = "preserve_assessment_for_audit"
	switch status {
	case Passed:
		a.HostActions = []string{"execute_outside_ainir_core", preserve, "resolve_resource_identity_and_scope_at_execution", "revalidate_authorization_at_execution"}
	case ReviewRequired:
		a.HostActions = []string{"do_not_execute", "obtain_final_destructive_action_confirmation", preserve, "reassess_after_final_confirmation"}
	default:
		a.HostActions = []string{"do_not_execute", preserve, "review_failed_checks"}
	}
	a.SHA256, a.ID = "", ""
	a.SHA256 = hash(encode(a))
	a.ID = idOf("assessment", a.SHA256)
}

// A judge makes the checks, in the order that the format gives them.
type judge struct {
	Checks
	profile  *Profile
	tool     Tool // the zero Tool if it is not known
	known    bool
	envelope *Envelope
	context  *Context
}

func (j *judge) checkIdentity() {
	e := j.envelope
	j.add("profile.valid", true, true, Passed) // Load and Normalize return nothing else
	j.add("envelope.valid", true, true, Passed)
	j.add("context.valid", j.context.Fault == nil, true, statusOf(j.context.Fault == nil))
	j.add("profile.tool_known", j.known, "reviewed tool contract", e.Tool)
	j.equal("profile.binding", j.profile.ID, e.ProfileID)
	j.equal("tool.descriptor_sha256", j.tool.DescriptorSHA256, e.DescriptorSHA256)
	j.equal("tool.input_schema_sha256", j.tool.InputSchemaSHA256, e.InputSchemaSHA256)
	j.equal("tool.output_schema_sha256", j.tool.OutputSchemaSHA256, e.OutputSchemaSHA256)
	j.add("protocol.supported", slices.Contains(j.profile.ProtocolVersions, e.Protocol), j.profile.ProtocolVersions, e.Protocol)
}

func (j *judge) checkCall() {
	e := j.envelope
	header := func(code, want string, given rawjson.Value) {
		if e.Protocol == newerProtocol {
			j.equal(code, want, given)
		} else {
			j.add(code, given.Kind() != rawjson.String || given.Is(want), "null|"+want, given)
		}
	}
	header("transport.method_header", toolsCall, e.Headers.Method)
	header("transport.name_header", e.Tool, e.Headers.Name)
	j.equal("task.not_requested", false, e.TaskRequested)
	j.equal("mrtr.not_present", false, e.Resumed)
	limit := "<= None"
	if j.known {
		limit = fmt.Sprint("<= ", j.tool.MaxArgumentsBytes)
	}
	j.add("arguments.size", e.ArgumentsSize <= j.tool.MaxArgumentsBytes, limit, e.ArgumentsSize)
	j.equal("arguments.sensitive_paths", []string{}, e.SensitivePaths)
	j.equal("resources.normalized", []Finding{}, e.Findings)
}

// checkAnnotations holds a descriptor's hints against the review. A hint can only count against it.
func (j *judge) checkAnnotations() {
	hints := func(name, value string) bool { return j.envelope.Metadata.Annotations.Get(name).String() == value }
	if hints("readOnlyHint", "true") {
		j.equal("annotations.read_only_not_understated", false, j.tool.Mutating)
	}
	if hints("destructiveHint", "false") {
		j.equal("annotations.destructive_not_understated", false, j.tool.Destructive)
	}
	if hints("openWorldHint", "false") {
		outward := []string{"effect.network.outbound", "effect.financial.charge", "effect.account.modify", "effect.credentials.access"}
		j.equal("annotations.open_world_not_understated", false, slices.ContainsFunc(j.tool.Effects, among(outward)))
	}
	if hints("idempotentHint", "true") {
		var idempotent *bool
		if j.known {
			idempotent = &j.tool.Idempotent
		}
		j.equal("annotations.idempotence_not_overstated", true, idempotent)
	}
}

func (j *judge) checkServer() {
	e, server, schema := j.envelope, j.context.Server, j.context.Schema
	j.equal("host.server.authenticated", true, server.Authenticated)
	j.equal("host.server.id", optional(j.tool.ServerID), server.ID)
	j.equal("host.server.origin", optional(j.tool.ServerOrigin), server.Origin)
	j.equal("host.authorization.audience", optional(j.tool.AuthorizationAudience), server.Audience)
	j.equal("host.protocol.binding", e.Protocol, server.Protocol)
	if e.Protocol == newerProtocol {
		j.equal("host.method_header.binding", toolsCall, server.Method)
		j.equal("host.name_header.binding", e.Tool, server.Name)
	}
	j.equal("host.schema_validation.status", Passed, schema.Status)
	j.add("host.schema_validation.validator", isToken(schema.Validator.Text()), "safe host validator id", schema.Validator)
	j.equal("host.schema_validation.schema_hash", e.InputSchemaSHA256, schema.InputSchemaSHA256)
	j.equal("host.schema_validation.arguments_hash", e.ArgumentsSHA256, schema.ArgumentsSHA256)
}

// tighten fails the latest check, if it passed, for a reason that AiNIR does not know. A check
// that had failed keeps its words, and so the assessment keeps AiNIR's digest.
func (j *judge) tighten(ok bool, expected string, actual any) {
	if latest := &j.Checks[len(j.Checks)-1]; !ok && latest.Status == Passed {
		*latest = Check{latest.Code, Failed, expected, actual}
	}
}

func (j *judge) checkAccess() {
	e, c := j.envelope, j.context
	grants, scopes := c.host.Get("capability_grants"), c.host.Get("resource_scope_ids")
	j.equal("host.capabilities.exact", sortedSet(j.tool.Capabilities), c.Grants)
	j.tighten(isList(grants), "capability_grants as a list of strings", grants)
	j.equal("host.resource_resolution.status", Passed, c.Resolution.Status)
	j.equal("host.resource_resolution.hash", e.ResourcesSHA256, c.Resolution.ResourcesSHA256)
	if slices.ContainsFunc(e.Resources, func(r Resource) bool { return r.Type == WorkspacePath }) {
		j.equal("host.resource_resolution.symlinks", true, c.Resolution.Symlinks)
	}
	j.add("host.resource_resolution.scope_ids", c.hasScopes(), "non-empty unique safe scope ids", c.Resolution.Scopes)
	j.tighten(isList(scopes), "resource_scope_ids as a list of strings", scopes)
	outside := outsideScopes(e.Resources, c.Resolution.Scopes)
	j.tighten(outside == "", "a scope that holds "+outside, c.Resolution.Scopes)
}

// longestConsent is the widest window that can still be called consent to one call.
const longestConsent = 24 * time.Hour

func (j *judge) checkConsent() {
	e, c := j.envelope, j.context.Consent
	j.equal("host.consent.decision", "approved", c.Decision)
	j.equal("host.consent.actor", j.context.ActorID, c.ActorID)
	j.equal("host.consent.envelope", e.SHA256, c.EnvelopeSHA256)
	j.equal("host.consent.arguments", e.ArgumentsSHA256, c.ArgumentsSHA256)
	j.equal("host.consent.resources", e.ResourcesSHA256, c.ResourcesSHA256)
	issued, now, until := time.Time(c.Issued), time.Time(j.context.Time), time.Time(c.Until)
	window := map[string]instant{"issued_at": c.Issued, "evaluation_time": j.context.Time, "valid_until": c.Until}
	j.add("host.consent.validity", !now.Before(issued) && now.Before(until), "issued_at <= evaluation_time < valid_until", window)
	j.tighten(until.Sub(issued) <= longestConsent, "valid_until at most 24 hours after issued_at", window)
}

func (j *judge) checkTransaction() {
	t := j.context.Transaction
	switch {
	case !j.tool.TransactionRequired && t == nil:
		j.add("host.transaction.not_required", true, nil, nil)
	case !j.tool.TransactionRequired:
		j.add("host.transaction.not_required", false, nil, "dict")
	case t == nil:
		j.add("host.transaction.present", false, "prepared transaction", nil)
	default:
		j.add("host.transaction.present", true, "prepared transaction", t.Status)
		j.equal("host.transaction.status", "prepared", t.Status)
		j.equal("host.transaction.envelope", j.envelope.SHA256, t.EnvelopeSHA256)
		j.equal("host.transaction.resources", j.envelope.ResourcesSHA256, t.ResourcesSHA256)
		if j.tool.RollbackRequired {
			j.equal("host.transaction.rollback_available", true, t.RollbackAvailable)
			j.add("host.transaction.rollback_plan", isDigest(t.RollbackPlan.Text()), digestForm, t.RollbackPlan)
		}
	}
}
