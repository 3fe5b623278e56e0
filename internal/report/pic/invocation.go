package pic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/schema"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/rawjson"
)

// PIC's bounds on what a call may ask for.
const (
	maxTimeout = 30
	maxBytes   = 1_000_000
)

// An InvocationReport is the answer for one call.
type InvocationReport struct {
	Summary
	Ready         bool              `json:"invocation_ready"`
	Descriptor    *DescriptorReport `json:"descriptor_report"`
	CanonicalName string            `json:"canonical_tool_name"`
	RequestedName string            `json:"requested_tool_name"`
	Networked     bool              `json:"network_call_performed"`
	// Decision is the pipeline's, for a standard descriptor.
	Decision *call.Decision `json:"decision,omitzero"`
}

// Invocation judges a call. The descriptor may be a list of tools, of which the call names one.
func (c *Checker) Invocation(ctx context.Context, descriptor, request File) (*InvocationReport, error) {
	params, declared, err := readCall(descriptor, request)
	if err != nil {
		return nil, err
	}
	requested := text(params, "canonical_tool_name", "tool", "tool_name")
	if !declared {
		requested = params.Get("name").Text()
	}
	reports, err := c.descriptors(ctx, descriptor)
	if err != nil {
		return nil, err
	}
	named := cmp.Or(requested, text(params, "name"))
	at := slices.IndexFunc(reports, func(d *DescriptorReport) bool { return d.answersTo(named) })
	if at < 0 && len(reports) != 1 {
		return nil, fmt.Errorf("%s: the call's name, %q, is not that of a tool in %s", request.Name, named, descriptor.Name)
	}
	d := reports[max(at, 0)]
	r := &InvocationReport{Descriptor: d, CanonicalName: d.CanonicalName, RequestedName: requested}
	r.Summary = newSummary("mcp_tool_invocation_preflight", c.Profile, "mcp-call",
		cmp.Or(requested, d.CanonicalName, digest(request.Value)), "mcp_invocation_preflight_is_not_tool_dispatch")
	r.inherit(d)
	r.checkName(request.Value, params)
	if declared {
		r.checkDeclarations(params)
	}
	if declared || !isStandardTool(d.descriptor) {
		r.checkEscalation(request.Value, params)
	}
	if !isStandardTool(d.descriptor) {
		r.checkAgainstDeclared(request.Value, params)
	} else if len(r.Blockers) == 0 { // a call that is stopped already must not spend an approval
		made := &call.Call{Kind: call.MCP, Server: d.Server, Source: d.source, Tool: d.Tool, Pin: d.Pin, Arguments: arguments(params)}
		r.Decision = c.decide(ctx, &r.Summary, made, argumentsPointer(request.Value))
	}
	r.Ready = r.Outcome() == Accepted
	return r, nil
}

// readCall returns the object that names the tool, and whether it is in PIC's form.
func readCall(descriptor, request File) (params rawjson.Value, declared bool, err error) {
	params = request.Value
	switch {
	case request.Get("jsonrpc").Exists() || request.Get("method").Is("tools/call") && request.Get("params").Exists():
		if params = request.Get("params"); !request.Get("method").Is("tools/call") {
			return params, false, fmt.Errorf(`%s: method must be "tools/call"`, request.Name)
		}
	case !isStandardTool(descriptor.Value) && !toolList(descriptor.Value).Exists(), !params.Get("name").Exists(),
		hasAny(params, "canonical_tool_name tool tool_name input output_redaction_policy trace_logging_enabled"):
		return params, true, nil
	}
	if params.Get("name").Text() == "" {
		return params, false, fmt.Errorf("%s: params.name must name a tool", request.Name)
	}
	if given := params.Get("arguments"); !pyjson.IsNone(given) && given.Kind() != rawjson.Object {
		return params, false, fmt.Errorf("%s: params.arguments must be an object", request.Name)
	}
	for name := range params.Members() {
		if n := name.Text(); n != "name" && strings.EqualFold(n, "name") || n != "arguments" && strings.EqualFold(n, "arguments") {
			return params, false, fmt.Errorf("%s: params.%s differs from a field of MCP only in case, so two servers could read it differently", request.Name, n)
		}
	}
	return params, false, nil
}

func arguments(params rawjson.Value) rawjson.Value {
	return cmp.Or(first(params, "arguments", "input"), rawjson.MustParse("{}"))
}

func (r *DescriptorReport) answersTo(name string) bool {
	_, afterServer, _ := strings.Cut(r.CanonicalName, "/")
	return name != "" && (name == r.CanonicalName || name == r.Tool || name == afterServer || r.Server == unnamed && strings.HasSuffix(name, "/"+r.Tool))
}

func (r *InvocationReport) inherit(d *DescriptorReport) {
	for _, residual := range d.Residuals {
		if residual.Blocking {
			r.add(residual)
		}
	}
	if !d.Accepted {
		r.block("descriptor_not_accepted", "", "the descriptor is blocked: %s", strings.Join(d.Blockers, ", "))
	}
}

func (r *InvocationReport) checkName(request, params rawjson.Value) {
	names := []rawjson.Value{first(params, "canonical_tool_name", "tool", "tool_name"), first(params, "name")}
	if params.Len() > 0 && !names[0].Exists() && !names[1].Exists() {
		r.block("requested_tool_name_required", "/canonical_tool_name", "the call names no tool")
	}
	for _, name := range names {
		if name.Exists() && r.CanonicalName != "" && !r.Descriptor.answersTo(pyjson.Text(name)) {
			r.block("canonical_tool_name_mismatch", request.PointerTo(name), "the call is for %s, and the descriptor for %q", show(name), r.CanonicalName)
		}
	}
}

// checkDeclarations judges what a call in PIC's form says about itself.
func (r *InvocationReport) checkDeclarations(params rawjson.Value) {
	if policy := params.Get("output_redaction_policy"); !pyjson.Truthy(policy) {
		r.block("output_redaction_policy_required", "/output_redaction_policy", "it is %s", show(policy))
	}
	if logging := params.Get("trace_logging_enabled"); !logging.IsTrue() {
		r.block("trace_logging_required", "/trace_logging_enabled", "it is %s, and must be true", show(logging))
	}
	if affirms(params.Get("tool_name_collision")) {
		r.block(collision, "/tool_name_collision", "the call says that two tools have its name")
	}
	r.checkPinnedHashes(params, r.Descriptor)
	r.checkBudget(params, "timeout_budget", maxTimeout)
	limit := cmp.Or(r.checkBudget(params, "byte_limit", maxBytes), maxBytes)
	if size := len(pyjson.Canonical(arguments(params))); float64(size) > limit {
		r.block("byte_limit_exceeded", "/arguments", "the arguments have %d bytes, and the limit is %.0f", size, limit)
	}
}

// checkBudget returns the budget, or 0 if none is usable.
func (r *InvocationReport) checkBudget(params rawjson.Value, field string, most float64) float64 {
	given := params.Get(field)
	if !pyjson.Truthy(given) || given.IsTrue() {
		return 0
	}
	switch budget := parseBudget(pyjson.Text(given)); {
	case budget > most:
		r.block(field+"_exceeded", "/"+field, "%s is over the limit of %.0f", show(given), most)
	case budget < 0 || math.IsNaN(budget):
		r.block(field+"_invalid", "/"+field, "%s is not a number from 0 to %.0f", show(given), most)
	default:
		return budget
	}
	return 0
}

// parseBudget reads a decimal number as Python's float does, and returns NaN for anything else.
func parseBudget(written string) float64 {
	plain := strings.Map(func(r rune) rune {
		zero := r
		for r > '9' && unicode.IsDigit(r) && unicode.IsDigit(zero-1) {
			zero--
		}
		if r > '9' && unicode.IsDigit(r) {
			return '0' + (r-zero)%10
		}
		return r
	}, strings.TrimSpace(written))
	budget, err := strconv.ParseFloat(plain, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || strings.ContainsAny(plain, "xX") {
		return math.NaN()
	}
	return budget
}

// checkEscalation scans the arguments. A call without any may carry them under another name, so
// there every field is scanned that is not known to describe the call.
func (r *InvocationReport) checkEscalation(request, params rawjson.Value) {
	whole := !first(params, "arguments", "input").Exists()
	for name, v := range params.Members() {
		field := name.Text()
		describes := strings.HasPrefix(field, "trace_") || strings.HasSuffix(field, "_ref") || strings.HasSuffix(field, "_policy") ||
			slices.Contains([]string{"canonical_tool_name", "tool", "tool_name", "name", "_meta"}, field)
		if field == "arguments" || field == "input" || whole && !describes {
			if at, what := findEscalation(v); what != "" {
				r.block(escalation, request.PointerTo(at), "%s %s", show(at), what)
			}
		}
	}
}

// checkAgainstDeclared holds a call against a descriptor in PIC's form.
func (r *InvocationReport) checkAgainstDeclared(request, params rawjson.Value) {
	d := r.Descriptor
	if !onlyReads(d.Class) {
		r.block(classNotAllowed, "", "the tool's class is %q", d.Class)
		if !pyjson.Truthy(params.Get("approval_ref")) {
			r.block(approvalRequired, "/approval_ref", "a tool of class %q needs an approval", d.Class)
		}
	}
	if d.Changed {
		r.block(rugPull, "", "the descriptor has changed since it was approved")
	}
	if s := inputSchema(d.descriptor); s.Kind() == rawjson.Object {
		for _, finding := range schema.Compile(s).Validate(arguments(params)) {
			r.block(schemaBroken, argumentsPointer(request)+finding.Pointer, "%s", finding.Detail)
		}
	}
}

func argumentsPointer(request rawjson.Value) string {
	if request.Get("params").Exists() {
		return "/params/arguments"
	}
	return cmp.Or(request.PointerTo(first(request, "arguments", "input")), "/arguments")
}
