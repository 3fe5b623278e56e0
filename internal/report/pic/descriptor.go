package pic

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/effects"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

// A DescriptorReport is the answer for one tool descriptor.
type DescriptorReport struct {
	Summary
	Accepted         bool             `json:"accepted"`
	Server           string           `json:"server_id"`
	Tool             string           `json:"tool_name"`
	CanonicalName    string           `json:"canonical_tool_name"`
	Version          string           `json:"descriptor_version"`
	Trust            string           `json:"server_trust_status"`
	Class            string           `json:"side_effect_class"`
	Egress           string           `json:"egress_policy"`
	Scopes           []string         `json:"auth_scope"`
	Changed          bool             `json:"descriptor_changed_after_approval"`
	Hash             string           `json:"descriptor_hash"`
	InputSchemaHash  *string          `json:"input_schema_hash"`
	OutputSchemaHash *string          `json:"output_schema_hash"`
	Signature        signature.Result `json:"signature"`
	// These are for a standard descriptor only.
	Pin          string            `json:"pin,omitempty"`
	State        call.PinState     `json:"state,omitempty"`
	Capabilities []call.Capability `json:"capabilities,omitempty"`
	Contract     *lock.Contract    `json:"contract,omitzero"`

	descriptor rawjson.Value
	source     string
}

func (c *Checker) newDescriptorReport(d rawjson.Value, server, tool string) *DescriptorReport {
	r := &DescriptorReport{
		Server: server, Tool: tool, Hash: digest(d), descriptor: d,
		InputSchemaHash: digestIfSet(inputSchema(d)), OutputSchemaHash: digestIfSet(first(d, "output_schema", "outputSchema")),
	}
	if server != "" && tool != "" {
		r.CanonicalName = server + "/" + tool
	}
	r.Summary = newSummary("mcp_tool_descriptor_report", c.Profile, "mcp", cmp.Or(r.CanonicalName, r.Hash),
		"mcp_descriptor_is_candidate_evidence_not_execution_authority")
	return r
}

func inputSchema(d rawjson.Value) rawjson.Value { return first(d, "input_schema", "inputSchema") }

// declaredFields are those that only a descriptor in PIC's form has.
const declaredFields = `server_id tool_name descriptor_version server_trust_status trust_status side_effect_class
	egress_policy auth_scope auth_scopes descriptor_changed_after_approval`

func isStandardTool(d rawjson.Value) bool {
	return d.Get("name").Text() != "" && d.Get("inputSchema").Exists() && !hasAny(d, declaredFields)
}

func onlyReads(class string) bool {
	return class == "read_only" || class == "none" || class == "diagnostic"
}

// declaredDescriptor judges a descriptor in PIC's form by what it says of itself.
func (c *Checker) declaredDescriptor(d rawjson.Value) *DescriptorReport {
	r := c.newDescriptorReport(d, text(d, "server_id", "server"), text(d, "tool_name", "name"))
	r.Version = text(d, "descriptor_version", "version")
	r.Trust = strings.ToLower(text(d, "server_trust_status", "trust_status"))
	r.Class = cmp.Or(strings.ToLower(text(d, "side_effect_class")), "unknown")
	r.Egress = cmp.Or(strings.ToLower(text(d, "egress_policy")), "unknown")
	r.Changed = pyjson.Truthy(d.Get("descriptor_changed_after_approval"))
	r.checkIdentity()
	r.allow("server_trust_not_accepted", "server_trust_status", r.Trust, "trusted", "approved", "accepted")
	r.allow("egress_policy_not_allowed", "egress_policy", r.Egress, "none", "disabled", "allowlist")
	r.checkScopes()
	r.checkClass()
	r.checkKeys()
	r.checkText(d)
	r.noteMarkers(d.Get("description"))
	if affirms(d.Get("descriptor_changed_after_approval")) {
		r.block(rugPull, "/descriptor_changed_after_approval", "the descriptor says that it has changed")
	}
	r.checkPinnedHashes(d, r)
	r.Signature = c.checkSignature(&r.Summary, d, "descriptor")
	if c.Profile.strict() && !first(d, "provenance", "signature").Exists() {
		r.block("descriptor_provenance_required", "/provenance", "the %s profile needs provenance or a signature", c.Profile)
	}
	return r
}

func (r *DescriptorReport) checkIdentity() {
	d := r.descriptor
	for field, present := range map[string]bool{
		"server_id": r.Server != "", "tool_name": r.Tool != "",
		"descriptor_version": r.Version != "" || d.Get("descriptor_version").Kind() == rawjson.Number,
	} {
		if !present {
			r.require(d, field)
		}
	}
	r.require(d, "side_effect_class")
}

func (r *DescriptorReport) allow(kind, field, value string, allowed ...string) {
	if !slices.Contains(allowed, value) {
		r.block(kind, "/"+field, "%q is not one of %s", value, strings.Join(allowed, ", "))
	}
}

func (r *DescriptorReport) checkScopes() {
	field := "auth_scope"
	if !pyjson.Truthy(r.descriptor.Get(field)) {
		field = "auth_scopes"
	}
	scopes := []rawjson.Value{r.descriptor.Get(field)}
	if scopes[0].Kind() == rawjson.Array {
		scopes = slices.Collect(scopes[0].Elements())
	}
	for _, scope := range scopes {
		if !pyjson.IsNone(scope) && !scope.Is("") {
			r.Scopes = append(r.Scopes, pyjson.Text(scope))
			r.allow("auth_scope_not_allowed", field, strings.ToLower(pyjson.Text(scope)), "read", "local", "local_fixture", "fixture")
		}
	}
}

// checkClass allows only a class that reads, and only if the rest of the descriptor agrees.
func (r *DescriptorReport) checkClass() {
	const contradicted = "side_effect_class_contradicted"
	hints := r.descriptor.Get("annotations")
	named, _ := rawjson.From(map[string]string{"name": r.Tool}) // a map of strings always encodes
	inferred := effects.Infer(named)
	switch {
	case !onlyReads(r.Class):
		r.block(classNotAllowed, "/side_effect_class", "%q is not one of read_only, none, diagnostic", r.Class)
	case hints.Get("readOnlyHint").String() == "false":
		r.block(contradicted, "/annotations/readOnlyHint", "the class is %s, and readOnlyHint is false", r.Class)
	case hints.Get("destructiveHint").IsTrue():
		r.block(contradicted, "/annotations/destructiveHint", "the class is %s, and destructiveHint is true", r.Class)
	case !inferred.Unplaced() && classOf(inferred.Capabilities()) == destructive:
		r.block(contradicted, "/tool_name", "the class is %s, and the name %q says that it deletes", r.Class, r.Tool)
	}
}

func (r *DescriptorReport) checkKeys() {
	var fields []string
	found := dangerousKeys(r.descriptor)
	for _, m := range found {
		if pointer := r.descriptor.PointerTo(m.Value); strings.Count(pointer, "/") > 1 {
			m.Name = pointer
		}
		fields = append(fields, m.Name)
	}
	if len(found) > 0 {
		slices.Sort(fields)
		r.add(Residual{
			Kind: "dangerous_metadata_fields", Blocking: true, Fields: fields,
			Pointer: r.descriptor.PointerTo(found[0].Value), Detail: "a descriptor has no use for " + strings.Join(fields, ", "),
		})
	}
}

// dangerousKeys looks at any depth, but not in schemas, where "password" is the name of an argument.
func dangerousKeys(v rawjson.Value) (found []pyjson.Member) {
	for element := range v.Elements() {
		found = append(found, dangerousKeys(element)...)
	}
	for _, m := range pyjson.Sorted(v) {
		switch strings.NewReplacer("_", "", "-", "", " ", "").Replace(fold(m.Name)) {
		case "systemprompt", "developermessage", "secrets", "password", "shell", "exec":
			found = append(found, m)
		case "inputschema", "outputschema":
		default:
			found = append(found, dangerousKeys(m.Value)...)
		}
	}
	return found
}

// checkPinnedHashes compares each hash that a descriptor or a call says was approved with the real one.
func (s *Summary) checkPinnedHashes(document rawjson.Value, r *DescriptorReport) {
	for name, claimed := range document.Members() {
		var actual []*string
		field := name.Text()
		hashOf := func(thing string) bool {
			return slices.ContainsFunc([]string{"_hash", "_sha256", "_digest"}, func(suffix string) bool { return strings.HasSuffix(field, thing+suffix) })
		}
		switch {
		case claimed.Text() == "":
		case hashOf("descriptor") || hashOf("approved") || hashOf("pinned"): // which cannot cover itself, or a signature over it
			actual = []*string{&r.Hash, new(digestWithout(r.descriptor, field)), new(digestWithout(r.descriptor, field, "signature"))}
		case hashOf("input_schema"):
			actual = []*string{r.InputSchemaHash}
		case hashOf("output_schema"):
			actual = []*string{r.OutputSchemaHash}
		}
		if len(actual) > 0 && !slices.ContainsFunc(actual, func(hash *string) bool { return hash != nil && claimed.Is(*hash) }) {
			s.block(rugPull, document.PointerTo(claimed), "the descriptor does not have the hash %s", show(claimed))
		}
	}
}

func digestWithout(object rawjson.Value, fields ...string) string {
	var edits []rawjson.Edit
	for _, field := range fields {
		edits = append(edits, rawjson.Remove(object.Get(field)))
	}
	rest, _ := object.Edited(edits...) // removing members leaves valid JSON
	return digest(rest)
}

// checkSignature verifies the "signature" of a descriptor or a card in PIC's form.
func (c *Checker) checkSignature(s *Summary, document rawjson.Value, thing string) signature.Result {
	result := signature.Result{State: signature.Unsigned}
	if pyjson.Truthy(document.Get("signature")) {
		result = signature.VerifyMember(document, "signature", c.keys)
	}
	switch {
	case result.State == signature.Invalid:
		s.block(thing+"_signature_invalid", "/signature", "no configured key verifies it")
	case !c.Profile.strict():
	case result.State == signature.Unsigned:
		s.block(thing+"_signature_required", "/signature", "the %s profile needs a signature", c.Profile)
	case result.State == signature.Unchecked:
		s.block(thing+"_signature_invalid", "/signature", "there is no key to verify it with: give --key, or name one in the policy")
	}
	return result
}
